"""Excel workbooks, Transitional or Strict. openpyxl's streaming shows neither hidden rows nor struck-through runs."""

import functools
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element
from zipfile import ZipInfo

from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import from_ISO8601

from kpedge.documents import cells, parts, workbook
from kpedge.documents.archive import Archive
from kpedge.documents.document import Document
from kpedge.documents.source import SourceFile
from kpedge.documents.workbook import Runs, Sheet, SheetRow, Style

_LAYOUT = re.compile(
    rb"<(?:\w+:)?(mergeCell|autoFilter)\s[^<>]{0,200}?\bref=[\"']([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)[\"'][^<>]{0,200}>"
    rb"(\s*<(?:\w+:)?filterColumn)?"
)
_OVERLAP = 1000
# Excel writes a control character, such as a carriage return, as _x000D_.
_ESCAPE = re.compile(r"_x00[01][0-9A-F]_")
_ON = ("1", "true")
_PLAIN = Style()


def read(source: SourceFile) -> Document:
    book = _Book(source)
    document = workbook.read(source, book.sheets(), "xlsx", from_1904=book.from_1904)
    if book.uncomputed:
        source.notice("has formulas without saved results, which were left out. Open it in a spreadsheet and save it.")
    return document


class _Book:
    """One workbook's strings, styles and sheets."""

    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._archive = archive = Archive(source)
        root, links = archive.xml("xl/workbook.xml"), archive.links("xl/workbook.xml")
        by_type = dict(links.values())
        self.uncomputed = False
        self.from_1904 = any(each.get("date1904") in _ON for each in root.iterfind("{*}workbookPr"))
        self._styles = _styles(archive.xml(by_type.get("styles", "xl/styles.xml")))
        self._strings = list(self._shared_strings(by_type.get("sharedStrings", "xl/sharedStrings.xml")))
        self._sheets: list[tuple[Sheet, str]] = []
        for entry in root.iterfind("{*}sheets/{*}sheet"):
            link = next((value for name, value in entry.items() if name.endswith("}id")), None)
            if link and links[link][0] == "worksheet":
                hidden = entry.get("state", "visible") != "visible"
                self._sheets.append((Sheet(entry.get("name", ""), hidden), links[link][1]))

    def sheets(self) -> Iterator[Sheet]:
        members = {part: self._archive.member(part) for sheet, part in self._sheets if not sheet.hidden}
        advance = self._source.progress(sum(member.file_size for member in members.values()), "bytes")
        for sheet, part in self._sheets:
            if not sheet.hidden:
                for name in (
                    part,
                    *(name for kind, name in self._archive.links(part).values() if kind == "table"),
                ):
                    _survey(sheet, self._chunks(name, members.get(name)))
                sheet.rows = self._rows(sheet, parts.chunks(self._archive, members[part], advance))
            yield sheet

    def _chunks(self, name: str, member: ZipInfo | None = None) -> Iterator[bytes]:
        if name in self._archive:
            member = member or self._archive.member(name)
            yield from parts.chunks(self._archive, member, lambda _: self._source.reporter.check())

    def _shared_strings(self, part: str) -> Iterator[str | Runs]:
        for _, element in parts.elements(self._chunks(part)) if part in self._archive else ():
            if element.tag.endswith("}si"):
                yield _string(element)
                element.clear()

    def _rows(self, sheet: Sheet, data: Iterator[bytes]) -> Iterator[SheetRow]:
        number = 0
        for _, element in parts.elements(data):
            tag = element.tag
            if tag.endswith("}row"):
                number = int(float(element.get("r", number + 1)))
                yield SheetRow(number, list(self._cells(element)), _is_hidden(element, "ht"))
                element.clear()
            elif tag.endswith("}col") and _is_hidden(element, "width"):
                sheet.hide_columns(int(element.attrib["min"]) - 1, int(element.attrib["max"]) - 1)

    def _cells(self, row: Element) -> Iterator[tuple[int, object, Style]]:
        space, column = row.tag.removesuffix("row"), -1
        for cell in row:
            reference = cell.get("r")
            column = _column(reference.rstrip("0123456789")) if reference else column + 1
            if len(cell) and (value := self._value(cell, space)) is not None:
                yield column, value, self._styles.get(cell.get("s") or "0", _PLAIN)

    def _value(self, cell: Element, space: str) -> object:
        kind, text = cell.get("t", "n"), cell.findtext(f"{space}v")
        if kind == "inlineStr" and (string := cell.find(f"{space}is")) is not None:
            return _string(string)
        if not text:
            self.uncomputed |= kind != "str" and cell.find(f"{space}f") is not None
            return None
        match kind:
            case "n":
                return int(text) if text.lstrip("-").isdigit() else float(text)
            case "s":
                return self._strings[int(text)]
            case "b":
                return text in _ON
            case "d":
                return from_ISO8601(text)
        return _ESCAPE.sub(" ", text)


def _survey(sheet: Sheet, data: Iterator[bytes]) -> None:
    """Merged cells and filters are listed after the rows, and are needed before them."""
    found: set[tuple[bytes, bytes, bytes]] = set()
    rest = b""
    for chunk in data:
        text = rest + chunk
        if b"mergeCell" in text or b"autoFilter" in text:
            found.update(_LAYOUT.findall(text))
        rest = text[-_OVERLAP:]
    for tag, area, is_filtering in sorted(found):
        left, top, right, bottom = range_boundaries(area.decode())
        if tag == b"mergeCell":
            sheet.merge(top, bottom, left - 1, right - 1)
            continue
        sheet.headers.add(top)
        if is_filtering:
            sheet.filtered.append(range(top, bottom + 1))


def _styles(root: Element) -> dict[str, Style]:
    """By the index that cells refer to them with."""
    formats = {each.get("numFmtId"): each.get("formatCode") for each in root.iterfind("{*}numFmts/{*}numFmt")}
    fonts = {str(index): font for index, font in enumerate(root.iterfind("{*}fonts/{*}font"))}
    styles = {}
    for index, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        code, font = style.get("numFmtId", "0"), fonts.get(style.get("fontId", "0"), Element("font"))
        number_format = formats.get(code) or cells.built_in_format(int(code))
        styles[str(index)] = Style(number_format, _has(font, "strike"), _has(font, "b"))
    return styles


def _string(item: Element) -> str | Runs:
    """Leaves out the phonetic guides, which stand beside the runs."""
    if len(item) == 1 and item[0].tag.endswith("}t"):
        return _ESCAPE.sub(" ", item[0].text or "")
    pieces = []
    for run in (item, *item.iterfind("{*}r")):
        font = run.find("{*}rPr")
        pieces.append((_ESCAPE.sub(" ", run.findtext("{*}t", "")), None if font is None else _has(font, "strike")))
    return Runs(pieces)


def _has(font: Element, effect: str) -> bool:
    return any(each.get("val", "1") in _ON for each in font.iterfind(f"{{*}}{effect}"))


def _is_hidden(element: Element, size: str) -> bool:
    return element.get("hidden") in _ON or element.get(size) == "0"


@functools.cache
def _column(letters: str) -> int:
    return int(column_index_from_string(letters)) - 1
