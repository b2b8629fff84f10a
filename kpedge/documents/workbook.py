"""What every kind of spreadsheet has in common: sheets of cells, of which only what a reader sees is kept."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kpedge.documents import cells, limits, tables, values
from kpedge.documents.datatable import Table
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, Draft, squeezed
from kpedge.documents.source import SourceFile

MAX_COLUMNS = 16_384
_MAX_ROWS = 1_048_576


class Style(NamedTuple):
    number_format: str = "General"
    struck: bool = False
    bold: bool = False


class Runs(NamedTuple):
    """Text in several fonts: each piece, and whether it is struck through. None leaves that to the cell's style."""

    pieces: list[tuple[str, bool | None]]

    @classmethod
    def cut(cls, text: str, starts: list[tuple[int, bool]]) -> "Runs":
        """From the places where the font changes, which Excel counts in UTF-16."""
        data = text.encode("utf-16-le", "replace")
        spans = itertools.pairwise([(0, None), *starts, (len(data), None)])
        return cls([(data[2 * a : 2 * b].decode("utf-16-le", "ignore"), struck) for (a, struck), (b, _) in spans])


class Formatted(NamedTuple):
    """A number, and the text that the file has for it."""

    number: float
    text: str
    percent: bool


class SheetRow(NamedTuple):
    """A row's number, from 1, and the column, value and style of its filled cells. Columns count from 0."""

    number: int
    cells: list[tuple[int, object, Style]]
    hidden: bool = False


@dataclass
class Sheet:
    """A sheet's rows and layout. A reader may fill in the layout as it goes, ahead of the row that it concerns.

    `merges` has, by first row, the first column, the last column and the last row. `filtered` has the rows that a
    filter may be hiding: they are data like any other. `headers` has the rows with filter buttons.
    """

    name: str
    hidden: bool = False
    rows: Iterable[SheetRow] = ()
    hidden_columns: set[int] = field(default_factory=set)
    merges: dict[int, list[tuple[int, int, int]]] = field(default_factory=dict)
    filtered: list[range] = field(default_factory=list)
    headers: set[int] = field(default_factory=set)

    def merge(self, top: int, bottom: int, left: int, right: int) -> None:
        self.merges.setdefault(top, []).append((left, min(right, MAX_COLUMNS), bottom))

    def hide_columns(self, first: int, last: int) -> None:
        self.hidden_columns.update(range(max(first, 0), min(last, MAX_COLUMNS) + 1))


def read(source: SourceFile, sheets: Iterable[Sheet], kind: str, *, from_1904: bool = False) -> Document:
    draft, grid = Draft(source), _Grid(source, from_1904)
    for sheet in sheets:
        if sheet.hidden:
            grid.left_out["hidden sheets"] = None
            continue
        found: list[Table] = []
        lines = tables.lines(grid.rows(sheet), found)
        if first := next(lines, None):
            draft.add([Block(sheet.name, level=1)])
            draft.add_rows(itertools.chain([first], lines))
            draft.add_tables(found)
    document = draft.finish(kind)
    if grid.left_out:
        *others, last = grid.left_out
        left_out = f"{', '.join(others)} and {last}" if others else last
        advice = "To add them, unhide or restore them in a spreadsheet, and save it."
        if not document.text:
            raise source.refusal(f"holds nothing but {left_out}. {advice}")
        source.notice(f"has {left_out}, which were left out. {advice}")
    return document


class _Grid:
    """Turns the rows of one workbook into text, and counts their cells against the limit."""

    def __init__(self, source: SourceFile, from_1904: bool) -> None:
        self.left_out: dict[str, None] = {}
        self._source = source
        self._from_1904 = from_1904
        self._cells = 0

    def rows(self, sheet: Sheet) -> Iterator[tables.Row]:
        open_merges: list[tuple[int, int, int, str]] = []
        skipped = 0
        for number, found, hidden in sheet.rows:
            texts, exact = self._texts(found)
            open_merges = [merge for merge in open_merges if merge[2] >= number]
            open_merges += [(*merge, texts[merge[0]]) for merge in sheet.merges.get(number, ()) if merge[0] in texts]
            merged: set[int] = set()
            if found:
                self._count(found[-1][0] + 1 + sum(last - first for first, last, _, _ in open_merges), number)
            if texts and open_merges:
                for first, last, _, text in open_merges:
                    covered = range(first, last + 1)
                    exact |= {column: values.REPEATED for column in covered if column not in texts}
                    texts |= dict.fromkeys(covered, text)
                    merged.update([column for column in covered if column not in sheet.hidden_columns][1:])
                texts = dict(sorted(texts.items()))
            if hidden and not any(number in rows for rows in sheet.filtered):
                self._leave_out("hidden rows", texts, list(texts))
            self._leave_out("hidden columns", texts, sheet.hidden_columns.intersection(texts))
            if not texts:
                skipped += bool(found) or hidden
                continue
            prominent = number in sheet.headers or all(style.bold for column, _, style in found if column in texts)
            yield tables.Row(
                number,
                texts,
                frozenset(merged - {min(texts)}),
                prominent=prominent,
                hidden_above=skipped,
                exact=exact,
            )
            skipped = 0

    def _texts(self, found: list[tuple[int, object, Style]]) -> tuple[dict[int, str], dict[int, str]]:
        """What each cell shows, and the value behind it."""
        texts, exact = {}, {}
        for column, value, style in found:
            if style.number_format == ";;;":
                self.left_out["hidden cells"] = None
                continue
            if isinstance(value, Runs):
                text = self._unstruck(value, style)
            elif style.struck:
                text = self._unstruck(Runs([(str(value), True)]), style)
            elif isinstance(value, str):
                text = squeezed(value)
            elif isinstance(value, Formatted):
                text = squeezed(value.text)
                exact[column] = values.exact(value.number, "", percent=value.percent)
            else:
                value = cells.dated(value, style.number_format, self._from_1904)
                text = cells.shown(value, style.number_format)
                exact[column] = values.exact(value, text, percent=cells.is_percent(style.number_format))
            if text:
                texts[column] = text
        return texts, exact

    def _unstruck(self, runs: Runs, style: Style) -> str:
        kept = []
        for text, struck in runs.pieces:
            if not (style.struck if struck is None else struck):
                kept.append(text)
            elif text.strip():
                self.left_out["struck-through words"] = None
                kept.append(" " * (text != text.strip()))
        return squeezed("".join(kept))

    def _leave_out(self, what: str, texts: dict[int, str], columns: Iterable[int]) -> None:
        for column in columns:
            del texts[column]
            self.left_out[what] = None

    def _count(self, count: int, row: int) -> None:
        self._cells += count
        if self._cells > limits.CELLS or row > _MAX_ROWS:
            raise self._source.refusal(
                f"spans more than {limits.CELLS:,} cells or {_MAX_ROWS:,} rows, the limit for one file. "
                "Delete the unused rows and columns, or split it."
            )
