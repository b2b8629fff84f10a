"""A file's text, and where each part of it stands."""

import unicodedata
from dataclasses import dataclass
from typing import TYPE_CHECKING

import xxhash

if TYPE_CHECKING:
    from kpedge.documents.datatable import Table

TRAIL_SEPARATOR = " › "
_MAX_HEADING = 80


@dataclass(frozen=True)
class Section:
    """Text that no passage reaches out of. It ends where the next section starts.

    Its heading line, if it has one, lies between the offsets `start` and `body`. `row` is the number of its first row.
    `part` names the message or attachment that it belongs to, and `date` is that part's own, as YYYY-MM-DD. With
    `ocr`, the text was recognized in a picture.
    """

    start: int
    body: int
    heading: str = ""
    page: int | None = None
    row: int | None = None
    part: str = ""
    date: str = ""
    ocr: bool = False


@dataclass(frozen=True)
class Document:
    """`kind` is "text", "facts", "markdown", "code", "csv", "xlsx", "pdf" or another key of `reading.VERSIONS`.

    `date` is YYYY-MM-DD, or empty. `unread` counts the scanned pages and pictures that still wait for OCR.
    `tables` has the rows and values of the tables in `text`.
    """

    path: str
    text: str
    kind: str
    sections: tuple[Section, ...] = ()
    title: str = ""
    date: str = ""
    unread: int = 0
    tables: tuple["Table", ...] = ()

    @property
    def digest(self) -> str:
        digest = xxhash.xxh3_128(f"{self.kind}\n{self.text}".encode())
        for section in self.sections:
            place = section.start, section.body, section.heading, section.page, section.row
            origin = section.part, section.date, section.ocr
            digest.update(f"\0{place}{origin if any(origin) else ''}".encode())
        return digest.hexdigest()


class Trail:
    """The headings that are open at a place in a document. As a string: "Leave › Adoption"."""

    def __init__(self) -> None:
        self._titles: dict[int, str] = {}

    def enter(self, level: int, title: str) -> None:
        title = " ".join(title.split())
        self._titles = {outer: name for outer, name in self._titles.items() if outer < level}
        self._titles[level] = title if len(title) <= _MAX_HEADING else title[: _MAX_HEADING - 1] + "…"

    def __str__(self) -> str:
        return TRAIL_SEPARATOR.join(filter(None, self._titles.values()))


def normalize(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
