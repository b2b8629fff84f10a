"""Workbooks of Excel 2003 and before."""

import contextlib
import io
from collections.abc import Callable, Iterator
from typing import Any

import xlrd

from kpedge.documents import cells, formats, workbook
from kpedge.documents.document import Document
from kpedge.documents.source import SourceFile
from kpedge.documents.workbook import Runs, Sheet, SheetRow, Style

# A newer workbook with a password is wrapped in this format's container, under this name.
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def read(source: SourceFile) -> Document:
    source.file.seek(0)
    data = source.file.read(source.size)
    try:
        book = xlrd.open_workbook(
            file_contents=data, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error) or _ENCRYPTED in data:
            raise source.refusal(formats.LOCKED) from error
        raise
    with book:
        return workbook.read(source, _sheets(book, source), "xls", from_1904=book.datemode == 1)


def _sheets(book: Any, source: SourceFile) -> Iterator[Sheet]:
    styles = [_style(book, each) for each in book.xf_list]
    advance = source.progress(book.nsheets, "steps")
    for index in range(book.nsheets):
        stored = book.sheet_by_index(index)
        sheet = Sheet(stored.name, stored.visibility != 0, _rows(stored, styles, source.reporter.check))
        sheet.hidden_columns = {column for column, info in stored.colinfo_map.items() if info.hidden}
        for top, bottom, left, right in stored.merged_cells:
            sheet.merge(top + 1, bottom, left, right - 1)
        # xlrd does not tell whether a filter is in use, only where one is.
        if area := book.name_and_scope_map.get(("_filterdatabase", index)):
            with contextlib.suppress(xlrd.XLRDError):
                _, top, bottom, _, _ = area.area2d(clipped=False)
                sheet.headers.add(top + 1)
                sheet.filtered.append(range(top + 1, bottom + 1))
        yield sheet
        book.unload_sheet(index)
        advance(1)


def _style(book: Any, stored: Any) -> Style:
    key, font = stored.format_key, book.font_list[stored.font_index]
    written = book.format_map[key].format_str if key in book.format_map else None
    return Style(written or cells.built_in_format(key), bool(font.struck_out), font.weight >= 700)


def _rows(stored: Any, styles: list[Style], check: Callable[[], None]) -> Iterator[SheetRow]:
    for row in range(stored.nrows):
        check()
        found: list[tuple[int, object, Style]] = []
        for column, (kind, value) in enumerate(zip(stored.row_types(row), stored.row_values(row), strict=True)):
            if kind in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            if kind == xlrd.XL_CELL_BOOLEAN:
                value = bool(value)
            elif kind == xlrd.XL_CELL_ERROR:
                value = xlrd.error_text_from_code.get(value, "#N/A")
            elif starts := stored.rich_text_runlist_map.get((row, column)):
                fonts = stored.book.font_list
                value = Runs.cut(value, [(start, bool(fonts[font].struck_out)) for start, font in starts])
            found.append((column, value, styles[stored.cell_xf_index(row, column)]))
        info = stored.rowinfo_map.get(row)
        yield SheetRow(row + 1, found, bool(info and info.hidden))
