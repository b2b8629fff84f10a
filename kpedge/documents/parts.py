"""The parts of a zipped workbook, read as streams."""

import zipfile
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element, XMLPullParser

from kpedge.documents.archive import Archive

_CHUNK = 1 << 16


def chunks(archive: Archive, member: zipfile.ZipInfo, advance: Callable[[int], None]) -> Iterator[bytes]:
    with archive.zip.open(member) as file:
        while chunk := file.read(_CHUNK):
            advance(len(chunk))
            yield chunk


def elements(data: Iterator[bytes], *, starts: bool = False) -> Iterator[tuple[str, Element]]:
    """Each element once it has ended, and with `starts` also when it starts. The caller clears what it has read."""
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end") if starts else ("end",))
    for chunk in data:
        parser.feed(chunk)
        yield from parser.read_events()  # type: ignore[misc]
    parser.close()
    yield from parser.read_events()  # type: ignore[misc]
