"""A chart in a PPTX file, as the table of the values that were saved with it."""

import contextlib
import datetime
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from kpedge.documents import cells
from kpedge.documents.draft import Block, require_room, squeezed
from kpedge.documents.source import SourceFile

_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]')


def blocks(root: Element, source: SourceFile) -> Iterator[Block]:
    """Each category is a line: `2024; Sales: 12; Costs: 9`."""
    is_1904 = any(each.get("val", "1") in ("1", "true") for each in root.iterfind("{*}date1904"))
    epoch = datetime.datetime(1904, 1, 1) if is_1904 else datetime.datetime(1899, 12, 30)
    titles = [*root.iterfind("{*}chart/{*}title"), *root.iterfind("{*}chart/{*}plotArea/*/{*}title")]
    names = [squeezed("".join(part.text or "" for part in _text_parts(title))) for title in titles]
    if any(names):
        yield Block(f"Chart: {'; '.join(filter(None, names))}")
    lines: dict[tuple[int, str], list[str]] = {}
    size = 0
    for series in root.iterfind(".//{*}ser"):
        name = squeezed(" ".join(each.text or "" for each in series.iterfind("{*}tx//{*}v")))
        categories = _points(series, "cat", epoch) or _points(series, "xVal", epoch)
        for index, value in (_points(series, "val", epoch) or _points(series, "yVal", epoch)).items():
            category = categories.get(index, "")
            lines.setdefault((index, category), [category]).append(f"{name}: {value}" if name else value)
            require_room(source, size := size + len(name) + len(value))
    yield Block("\n".join("; ".join(filter(None, lines[key])) for key in sorted(lines)))


def _text_parts(title: Element) -> list[Element]:
    return title.findall("{*}tx//{*}t") or title.findall("{*}tx//{*}v")


def _points(series: Element, tag: str, epoch: datetime.datetime) -> dict[int, str]:
    """By index. Where categories come in levels, an outer name holds until the next one."""
    number_format = series.findtext(f"{{*}}{tag}//{{*}}formatCode")
    found: dict[int, str] = {}
    for level in series.findall(f"{{*}}{tag}//{{*}}lvl") or series.findall(f"{{*}}{tag}"):
        texts = {
            int(point.get("idx", 0)): _shown(point.findtext("{*}v", ""), point.get("formatCode", number_format), epoch)
            for point in level.iterfind(".//{*}pt")
        }
        if not found:
            found = {index: text for index, text in texts.items() if text}
            continue
        outer = ""
        for index in sorted(found):
            outer = texts.get(index, outer)
            found[index] = squeezed(f"{outer} {found[index]}")
    return found


def _shown(text: str, number_format: str | None, epoch: datetime.datetime) -> str:
    if number_format is not None:
        with contextlib.suppress(ValueError, OverflowError):
            is_date = re.search("[dy]|mmm", _LITERALS.sub("", number_format).lower().replace("standard", ""))
            return cells.shown(epoch + datetime.timedelta(float(text)) if is_date else float(text), number_format)
    return squeezed(text)
