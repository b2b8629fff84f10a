"""Excel's binary workbooks, whose records are those of [MS-XLSB]. No library gives their formats and hidden rows."""

import struct
from collections.abc import Iterator

from xlrd import error_text_from_code

from kpedge.documents import cells, workbook
from kpedge.documents.archive import Archive
from kpedge.documents.document import Document
from kpedge.documents.source import SourceFile
from kpedge.documents.workbook import Runs, Sheet, SheetRow, Style

WORKBOOK = "xl/workbook.bin"
_ROW, _SHARED_STRING, _FONT, _FORMAT, _STYLE, _COLUMNS, _RICH_TEXT = 0, 19, 43, 44, 47, 60, 62
_PROPERTIES, _SHEET, _FILTER, _FILTER_COLUMN, _MERGE, _CELL_STYLES = 153, 156, 161, 163, 176, 617
# The kinds of cell. The second of a pair is the result of a formula.
_PACKED, _SHARED = 2, 7
_ERROR, _BOOLEAN, _REAL, _TEXT = (3, 11), (4, 10), (5, 9), (6, 8)
# These stand for the kinds 1 to 7, in the column after the last cell.
_SHORT = range(12, 19)


def read(source: SourceFile, archive: Archive) -> Document:
    book = _Book(source, archive)
    return workbook.read(source, book.sheets(), "xlsb", from_1904=book.from_1904)


class _Book:
    """One workbook's strings, styles and sheets."""

    def __init__(self, source: SourceFile, archive: Archive) -> None:
        self._source, self._archive = source, archive
        self._links = archive.links(WORKBOOK)
        by_type = dict(self._links.values())
        self._entries = list(self._records(self._part(WORKBOOK)))
        self.from_1904 = any(kind == _PROPERTIES and data[0] & 1 for kind, data in self._entries)
        self._fonts: list[tuple[bool, bool]] = []
        self._styles: list[Style] = []
        self._read_styles(self._part(by_type.get("styles")))
        strings = self._records(self._part(by_type.get("sharedStrings")))
        self._strings = [self._rich_text(data) for kind, data in strings if kind == _SHARED_STRING]

    def sheets(self) -> Iterator[Sheet]:
        entries = [data for kind, data in self._entries if kind == _SHEET]
        advance = self._source.progress(len(entries), "steps")
        for entry in entries:
            link, end = _text(entry, 8)
            kind, part = self._links.get(link, ("", ""))
            if kind == "worksheet":
                sheet = Sheet(_text(entry, end)[0], hidden=entry[0] != 0)
                if not sheet.hidden:
                    data = self._part(part)
                    tables = [name for kind, name in self._archive.links(part).values() if kind == "table"]
                    for each in (data, *map(self._part, tables)):
                        self._survey(sheet, each)
                    sheet.rows = self._rows(data)
                yield sheet
            advance(1)

    def _part(self, name: str | None) -> bytes:
        return self._archive.zip.read(self._archive.member(name)) if name else b""

    def _records(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        position = 0
        while position < len(data):
            kind, position = _varint(data, position)
            size, position = _varint(data, position)
            if position + size > len(data):
                raise ValueError("A record is cut off.")
            if kind == _ROW:
                self._source.reporter.check()
            yield kind, data[position : position + size]
            position += size

    def _read_styles(self, part: bytes) -> None:
        formats: dict[int, str] = {}
        for kind, data in self._records(part):
            if kind == _FORMAT:
                formats[struct.unpack_from("<H", data)[0]] = _text(data, 2)[0]
            elif kind == _FONT:
                _, effects, weight = struct.unpack_from("<3H", data)
                self._fonts.append((bool(effects & 8), weight >= 700))
            elif kind == _CELL_STYLES:  # The styles before it are named ones, which cells do not refer to.
                self._styles.clear()
            elif kind == _STYLE:
                _, code, font = struct.unpack_from("<3H", data)
                self._styles.append(Style(formats.get(code) or cells.built_in_format(code), *self._fonts[font]))

    def _survey(self, sheet: Sheet, part: bytes) -> None:
        rows = range(0)
        for kind, data in self._records(part):
            if kind == _COLUMNS and data[16] & 1:
                sheet.hide_columns(*struct.unpack_from("<2I", data))
            elif kind == _MERGE:
                top, bottom, left, right = struct.unpack_from("<4I", data)
                sheet.merge(top + 1, bottom + 1, left, right)
            elif kind == _FILTER:
                top, bottom = struct.unpack_from("<2I", data)
                sheet.headers.add(top + 1)
                rows = range(top + 1, bottom + 2)
            elif kind == _FILTER_COLUMN:
                sheet.filtered.append(rows)

    def _rows(self, part: bytes) -> Iterator[SheetRow]:
        row, column = SheetRow(0, []), -1
        for kind, data in self._records(part):
            if kind == _ROW:
                yield row
                row, column = SheetRow(struct.unpack_from("<I", data)[0] + 1, [], bool(data[11] & 0x10)), -1
                continue
            if kind in _SHORT:
                kind, column = kind - _SHORT.start + 1, column + 1
            elif kind < _SHORT.start or kind == _RICH_TEXT:
                column, data = struct.unpack_from("<I", data)[0], data[4:]
            else:
                continue
            if (value := self._value(kind, data[4:])) is not None:
                index = int.from_bytes(data[:3], "little")
                row.cells.append((column, value, self._styles[index] if index < len(self._styles) else Style()))
        yield row

    def _value(self, kind: int, data: bytes) -> object:
        if kind == _PACKED:
            (packed,) = struct.unpack_from("<i", data)
            number = packed >> 2 if packed & 2 else struct.unpack("<d", struct.pack("<ii", 0, packed & ~3))[0]
            return number / 100 if packed & 1 else number
        if kind == _SHARED:
            return self._strings[struct.unpack_from("<I", data)[0]]
        if kind in _REAL:
            return struct.unpack_from("<d", data)[0]
        if kind in _TEXT:
            return _text(data, 0)[0]
        if kind in _BOOLEAN:
            return bool(data[0])
        if kind in _ERROR:
            return error_text_from_code.get(data[0], "#N/A")
        return self._rich_text(data) if kind == _RICH_TEXT else None

    def _rich_text(self, data: bytes) -> str | Runs:
        text, end = _text(data, 1)
        if not data[0] & 1:
            return text
        (count,) = struct.unpack_from("<I", data, end)
        starts = struct.iter_unpack("<2H", data[end + 4 : end + 4 + 4 * count])
        return Runs.cut(text, [(start, self._fonts[font][0]) for start, font in starts])


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """A number of up to four bytes with seven bits in each, and the position after it."""
    number = 0
    for shift in (0, 7, 14, 21):
        byte = data[position]
        number, position = number | (byte & 0x7F) << shift, position + 1
        if byte < 0x80:
            break
    return number, position


def _text(data: bytes, position: int) -> tuple[str, int]:
    """A string, and the position after it. A length of -1 stands for none."""
    end = position + 4 + 2 * max(struct.unpack_from("<i", data, position)[0], 0)
    return data[position + 4 : end].decode("utf-16-le", "replace"), end
