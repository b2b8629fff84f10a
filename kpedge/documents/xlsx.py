"""Excel workbooks: every sheet, row by row."""

import itertools
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import openpyxl
from openpyxl.utils.cell import range_boundaries

from kpedge.documents import cells, limits, tables
from kpedge.documents.archive import Archive
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, Draft
from kpedge.documents.source import Source

_MERGED = re.compile(rb"<(?:\w+:)?mergeCell ref=[\"']([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)")
_UNCOMPUTED = re.compile(rb"<c (?![^<>]*t=\"str\")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>")
_ESCAPE = re.compile(r"_x00[01][0-9A-F]_")
_CHUNK = 1 << 20
_MAX_ROWS = 1_048_576
_ROWS_PER_REPORT = 500

# By first row: the first column, the last column and the last row.
_Merges = dict[int, list[tuple[int, int, int]]]


def read(source: Source) -> Document:
    archive, draft = Archive(source), Draft(source)
    # openpyxl warns about every extension that it would lose on saving.
    warnings.filterwarnings("ignore", module=r"openpyxl\.")
    workbook = openpyxl.load_workbook(source.file, read_only=True, data_only=True, keep_links=False)
    try:
        grid = _Grid(source, archive, workbook.worksheets)
        for sheet in workbook.worksheets:
            lines = tables.lines(grid.rows(sheet))
            if first := next(lines, None):
                draft.add([Block(sheet.title, level=1)])
                draft.add_rows(itertools.chain([first], lines))
    finally:
        workbook.close()
    if grid.uncomputed:
        source.notice("has formulas without saved results, which were left out. Open it in a spreadsheet and save it.")
    return draft.finish("xlsx")


class _Grid:
    """Reads the sheets of one workbook, and counts their cells against the limit."""

    def __init__(self, source: Source, archive: Archive, sheets: list[Any]) -> None:
        self.uncomputed = False
        self._source = source
        self._archive = archive
        self._cells = 0
        # openpyxl has no public name for a sheet's part.
        self._members = {sheet.title: archive.member(sheet._worksheet_path) for sheet in sheets}
        self._advance: Callable[[int], None] = source.progress(
            sum(member.file_size for member in self._members.values()), "bytes"
        )

    def rows(self, sheet: Any) -> Iterator[tables.Row]:
        merges, stored_rows = self._survey(sheet)
        size = unreported = self._members[sheet.title].file_size
        # The declared size is often wrong, and openpyxl would cut or pad every row to it.
        sheet.reset_dimensions()
        open_merges: list[tuple[int, int, int, str]] = []
        seen = 0
        for number, found in enumerate(sheet.iter_rows(), 1):
            self._count(len(found), number)
            if not found:
                continue
            texts = {cell.column: text for cell in found if cell.value is not None and (text := _text(cell))}
            open_merges = [merge for merge in open_merges if merge[2] >= number]
            open_merges += [(*merge, texts[merge[0]]) for merge in merges.get(number, ()) if merge[0] in texts]
            if texts:
                self._count(sum(last - first for first, last, _, _ in open_merges), number)
                yield _row(number, texts, open_merges)
            if (seen := seen + 1) % _ROWS_PER_REPORT == 0:
                step = min(unreported, size * _ROWS_PER_REPORT // max(stored_rows, 1))
                self._advance(step)
                unreported -= step
        self._advance(unreported)

    def _survey(self, sheet: Any) -> tuple[_Merges, int]:
        """Merged cells are listed after the rows, where openpyxl's streaming does not look. Also counts the rows."""
        merges: _Merges = {}
        rows, rest = 0, b""
        with self._archive.zip.open(self._members[sheet.title]) as file:
            while chunk := file.read(_CHUNK):
                self._source.reporter.check()
                rows += chunk.count(b"row>")
                data = rest + chunk
                self.uncomputed = self.uncomputed or (b"</f>" in data and _UNCOMPUTED.search(data) is not None)
                for match in _MERGED.finditer(data) if b"mergeCell " in data else ():
                    if len(rest) <= match.end() < len(data):
                        left, top, right, bottom = range_boundaries(match[1].decode())
                        merges.setdefault(top, []).append((left, right, bottom))
                rest = data[-100:]
        return merges, rows

    def _count(self, count: int, row: int) -> None:
        self._cells += count
        if self._cells > limits.CELLS or row > _MAX_ROWS:
            raise self._source.refusal(
                f"spans more than {limits.CELLS:,} cells or {_MAX_ROWS:,} rows, the limit for one file. "
                "Delete the unused rows and columns, or split it."
            )


def _text(cell: Any) -> str:
    # Excel writes a control character, such as a carriage return, as _x000D_.
    value = _ESCAPE.sub(" ", cell.value) if isinstance(cell.value, str) else cell.value
    return cells.shown(value, cell.number_format or "General")


def _row(number: int, texts: dict[int, str], merges: list[tuple[int, int, int, str]]) -> tables.Row:
    if not merges:
        return tables.Row(number, texts)
    filled = {column: text for first, last, _, text in merges for column in range(first, last + 1)}
    merged = frozenset(column for first, last, _, _ in merges for column in range(first + 1, last + 1))
    return tables.Row(number, dict(sorted((texts | filled).items())), merged - {min(texts | filled)})
