"""OpenDocument spreadsheets, which store each cell's text as it is shown beside its value."""

import datetime
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from kpedge.documents import formats, open_document, parts, workbook
from kpedge.documents.archive import Archive
from kpedge.documents.document import Document
from kpedge.documents.open_document import FORMAT, OFFICE, STYLE, TABLE, TEXT
from kpedge.documents.source import SourceFile
from kpedge.documents.workbook import Formatted, Runs, Sheet, SheetRow, Style

_STRUCK, _WEIGHT, _DISPLAY = f"{STYLE}text-line-through-style", f"{FORMAT}font-weight", f"{TABLE}display"
_SPACES = (f"{TEXT}s", f"{TEXT}tab", f"{TEXT}line-break")


def read(source: SourceFile, archive: Archive) -> Document:
    if archive.xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
        raise source.refusal(formats.LOCKED)
    return workbook.read(source, _Book(source, archive).sheets(), "ods")


class _Book:
    """One pass over the content, in which the styles come before the sheets."""

    def __init__(self, source: SourceFile, archive: Archive) -> None:
        content = archive.member("content.xml")
        advance = source.progress(content.file_size, "bytes")
        self._body = Element("spreadsheet")
        self._check = source.reporter.check
        self._events = parts.elements(parts.chunks(archive, content, advance), starts=True)
        self._styles: dict[str | None, dict[str, str]] = {}
        for style in archive.xml("styles.xml").iterfind(f"{OFFICE}styles/{STYLE}style"):
            self._learn(style)

    def sheets(self) -> Iterator[Sheet]:
        for event, element in self._events:
            if event == "end" and element.tag == f"{STYLE}style":
                self._learn(element)
            elif event == "end" and element.tag == f"{TABLE}table-row":  # Of a hidden sheet.
                element.clear()
            elif event == "start" and element.tag == f"{OFFICE}spreadsheet":
                self._body = element
            elif event == "start" and element.tag == f"{TABLE}table" and element in self._body:
                hidden = self._styles.get(element.get(f"{TABLE}style-name"), {}).get(_DISPLAY) == "false"
                sheet = Sheet(element.get(f"{TABLE}name", ""), hidden)
                sheet.rows = self._rows(sheet, element)
                yield sheet

    def _learn(self, style: Element) -> None:
        properties = dict(self._styles.get(style.get(f"{STYLE}parent-style-name"), {}))
        for group in style:
            properties |= group.attrib
        self._styles[style.get(f"{STYLE}name", "")] = properties

    def _rows(self, sheet: Sheet, table: Element) -> Iterator[SheetRow]:
        number = 1
        column_styles: list[str | None] = []
        for event, element in self._events:
            if element is table:
                return
            if event == "start":
                continue
            if element.tag == f"{TABLE}table-column":
                first = len(column_styles)
                count = min(open_document.count(element, "columns-repeated"), workbook.MAX_COLUMNS - first)
                column_styles += [element.get(f"{TABLE}default-cell-style-name")] * count
                if _is_hidden(element):
                    sheet.hide_columns(first, first + count - 1)
            elif element.tag == f"{TABLE}table-row":
                found = list(self._cells(sheet, element, number, column_styles))
                count = open_document.count(element, "rows-repeated")
                # Empty rows are repeated down to the end of the sheet.
                for offset in range(count if found else 1):
                    self._check()
                    yield SheetRow(number + offset, found, _is_hidden(element))
                number += count
                element.clear()

    def _cells(
        self, sheet: Sheet, row: Element, number: int, column_styles: list[str | None]
    ) -> Iterator[tuple[int, object, Style]]:
        column = 0
        for cell in row:
            end = min(column + open_document.count(cell, "columns-repeated"), workbook.MAX_COLUMNS)
            if cell.tag == f"{TABLE}table-cell" and (value := self._value(cell)) is not None:
                own = cell.get(f"{TABLE}style-name") or row.get(f"{TABLE}default-cell-style-name")
                for each in range(column, end):
                    name = own or (column_styles[each] if each < len(column_styles) else None)
                    font = self._styles.get(name, {})
                    bold = font.get(_WEIGHT) in ("bold", "700")
                    yield each, value, Style("yyyy-mm-dd h:mm", font.get(_STRUCK, "none") != "none", bold)
                rows, columns = open_document.count(cell, "rows-spanned"), open_document.count(cell, "columns-spanned")
                if rows > 1 or columns > 1:
                    sheet.merge(number, number + rows - 1, column, column + columns - 1)
            column = end

    def _value(self, cell: Element) -> object:
        pieces = [piece for paragraph in cell.findall(f"{TEXT}p") for piece in (*self._runs(paragraph), (" ", False))]
        text = "".join(text for text, _ in pieces).strip()
        kind, number = cell.get(f"{OFFICE}value-type"), cell.get(f"{OFFICE}value")
        if kind == "date":
            return datetime.datetime.fromisoformat(cell.attrib[f"{OFFICE}date-value"])
        # A formula that failed has the value 0.
        if kind in ("float", "percentage", "currency") and number and not text.startswith(("#", "Err:")):
            return Formatted(float(number), text if pieces else number, percent=kind == "percentage" and bool(pieces))
        return Runs(pieces) if text else cell.get(f"{OFFICE}string-value") or None

    def _runs(self, element: Element, struck: bool | None = None) -> Iterator[tuple[str, bool | None]]:
        if line := self._styles.get(element.get(f"{TEXT}style-name"), {}).get(_STRUCK):
            struck = line != "none"
        yield " " if element.tag in _SPACES else element.text or "", struck
        for child in element:
            yield from self._runs(child, struck)
            yield child.tail or "", struck


def _is_hidden(element: Element) -> bool:
    """What a filter hides has the visibility "filter", and is data like any other."""
    return element.get(f"{TABLE}visibility") == "collapse"
