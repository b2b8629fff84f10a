"""Finds tables among the lines of a region: runs of lines whose wide gaps line up."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kpedge.documents import tables
from kpedge.documents.pdf import spelling
from kpedge.documents.pdf.geometry import WIDE_GAP, Fragment
from kpedge.documents.pdf.lattices import Lattice
from kpedge.documents.tables import Row

LIST_MARK = re.compile(r"[-–•◦▪■●○‣*o☐☑☒✓✗]|\(?(?:\d{1,3}|[a-z]|[ivx]+)[.)]|\[\d+\]")
_SENTENCE = re.compile(r"\s\S+\s\S+\.$|^>|[={}]")
# A sum of money, which names no column.
AMOUNT = re.compile(r"(?<![\d.,])\d[\d.,' ]*[.,]\d\d(?![.,]?\d)")
_TICK = re.compile(r"\[[x ]\]|[☐☑☒]")
_MIN_ROWS = 3
_MAX_LABEL = 30
_MAX_NAME = 60
# Enough of a table's start to find its header by.
_KEPT_ROWS = 30

_Line = list[Fragment]
_Extent = tuple[float, float]


@dataclass(frozen=True)
class Grid:
    """A table in the lines from `start` up to `end`. `earlier` are its first rows, if it began on a page before."""

    start: int
    end: int
    columns: list[_Extent]
    rows: list[Row]
    earlier: Sequence[Row] = ()


def of_lattice(lattice: Lattice, above: Grid | None) -> Grid | None:
    """A ruled table, which may be the rest of the one above. None if it is too small to be more than a frame."""
    columns, rows, lines = list(itertools.pairwise(lattice.edges)), lattice.rows, lattice.fragments
    widths = [[right - left for left, right in each] for each in (columns, above.columns if above else [])]
    is_alike = len(widths[0]) == len(widths[1]) and all(abs(a - b) < 3 for a, b in zip(*widths, strict=True))
    if above and is_alike and (grid := _continued(above, rows, lines, 0, 0)):
        return grid
    if len(rows) < 2:
        return None
    first = next((row for row in rows if len(row.values) > 1), None)
    if first is rows[0] and not first.merged and not _is_table(rows, len(first.cells)):
        return Grid(0, 0, columns, [replace(row, header=False) for row in rows])
    return Grid(0, 0, columns, _with_header(rows, lines)) if first else None


def find(lines: Sequence[_Line], start: int = 0) -> Iterator[Grid]:
    while start < len(lines):
        end, columns = _extend(lines, start)
        rows = _rows(lines[start:end], columns) if end - start >= _MIN_ROWS else []
        if len(rows) >= _MIN_ROWS and _is_table(rows, len(columns)):
            yield Grid(start, end, columns, _with_header(rows, lines[start:end]))
            start = end
        else:
            start = max(start + 1, end - 1) if end - start > 4 * _MIN_ROWS else start + 1


def resume(above: Grid, lines: Sequence[_Line], start: int) -> Grid | None:
    """The rest of a table from the page before, if the lines from `start` stand in its columns, under no new names."""
    end = start
    for index in range(start, len(lines)):
        line, em = lines[index], lines[index][0].size
        places = [_column_of(each, above.columns) for each in line]
        step = line[0].baseline - lines[index - 1][0].baseline if index > start else 0
        if None in places or step > 3.5 * em or index - end > 3:
            break
        if len(set(places)) > 1 or (index == end > start and step < 1.35 * em and places[0]):
            end = index + 1
    if end == start or len(lines[start]) < 2:
        return None
    return _continued(above, _rows(lines[start:end], above.columns), lines[start:end], start, end)


def _continued(above: Grid, rows: list[Row], lines: Sequence[_Line], start: int, end: int) -> Grid | None:
    earlier = list(above.earlier or above.rows[:_KEPT_ROWS])
    if rows[0].cells == earlier[0].cells:
        repeated = len(
            list(itertools.takewhile(bool, (a.cells == b.cells for a, b in zip(rows, earlier, strict=False))))
        )
        rows = rows[repeated:]
    elif _is_new_header(rows, earlier, lines):
        return None
    return Grid(start, end, above.columns, rows, earlier) if rows else None


def with_names(grid: Grid) -> list[Row]:
    """The rows of a table's later page, under the header of its first page if that has one."""
    if not grid.earlier:
        return grid.rows
    written = dict(tables.lines(grid.earlier))
    header = list(itertools.takewhile(lambda row: row.number not in written, grid.earlier))
    # A header that names an empty column is written too.
    if not header and any(f"{name}: " in written[max(written)] for name in grid.earlier[0].values[1:]):
        header = [grid.earlier[0]]
    rows = [replace(row, header=True) for row in header] + [replace(row, header=False) for row in grid.rows]
    return [replace(row, number=number) for number, row in enumerate(rows, 1)]


def _column_of(fragment: Fragment, columns: list[_Extent]) -> int | None:
    touched = [n for n, (left, right) in enumerate(columns) if fragment.left < right and fragment.right > left]
    if len(touched) != 1:
        return None
    # A cell is set to the left, the middle or the right of its column.
    left, right = columns[touched[0]]
    offsets = fragment.left - left, fragment.right - right, (fragment.left + fragment.right - left - right) / 2
    is_inside = left <= fragment.left and fragment.right <= right
    return touched[0] if is_inside or min(map(abs, offsets)) < fragment.size else None


def _is_new_header(rows: list[Row], earlier: list[Row], lines: Sequence[_Line]) -> bool:
    """Names stand out in bold, or are words in a column that had only figures."""
    figures = []
    for column, text in rows[0].cells.items():
        cells = [row.cells[column] for row in earlier[1:] if column in row.cells]
        if cells and all(any(map(str.isdigit, cell)) for cell in cells):
            figures.append(any(map(str.isdigit, text)))
    return _is_table(rows, len(rows[0].cells)) and (_is_bold_on_top(lines) or (bool(figures) and not any(figures)))


def _is_bold_on_top(lines: Sequence[_Line]) -> bool:
    return (
        len(lines) > 1
        and all(each.bold for each in lines[0])
        and not all(each.bold for line in lines[1:3] for each in line)
    )


def _with_header(rows: list[Row], lines: Sequence[_Line]) -> list[Row]:
    """Says whether the first row names the columns, where its font or the table's shape tells."""
    if _is_bold_on_top(lines):
        is_alone = len(rows[0].values) > 1 and not rows[0].merged and not all(each.bold for each in lines[1])
        return [replace(rows[0], header=True), *rows[1:]] if is_alone else rows
    labels_are_bold = all(len(line) < 2 or (line[0].bold and not line[1].bold) for line in lines)
    if labels_are_bold and 0 in rows[0].cells and len(rows[0].cells) % 2 == 0:
        return [replace(row, header=False) for row in rows]
    has_labels = sum(len(row.values[0]) <= _MAX_LABEL for row in rows) * 2 > len(rows)
    is_numbered = all(row.values[0][0].isdigit() for row in rows[1:]) and not rows[0].values[0][0].isdigit()
    return list(tables.with_forms(rows)) if has_labels and not is_numbered else rows


def _extend(lines: Sequence[_Line], start: int) -> tuple[int, list[_Extent]]:
    """Takes lines for as long as none closes a gap between the columns. Returns the end and the columns."""
    columns: list[_Extent] = []
    end = start
    if len(lines[start]) < 2:
        return end, columns
    for index in range(start, len(lines)):
        line, em = lines[index], lines[index][0].size
        step = line[0].baseline - lines[index - 1][0].baseline if index > start else 0
        widened = _union([*columns, *((each.left, each.right) for each in line)], WIDE_GAP * em / 2)
        if len(widened) < max(len(columns), len(line)) or step > 3.5 * em:
            break
        # A single fragment may be a cell's second line, or else the text below the table.
        if len(line) > 1 or (index == end and step < 1.35 * em and line[0].left > widened[0][1]):
            end, columns = index + 1, widened
        elif index - end > 3:
            break
    return end, columns


def _union(extents: list[_Extent], gap: float) -> list[_Extent]:
    united: list[_Extent] = []
    for left, right in sorted(extents):
        if united and left < united[-1][1] + gap:
            united[-1] = (united[-1][0], max(united[-1][1], right))
        else:
            united.append((left, right))
    return united


def _rows(lines: Sequence[_Line], columns: list[_Extent]) -> list[Row]:
    # Halfway across each gap, since on a later page a cell may be wider than any before.
    lefts = [(before[1] + after[0]) / 2 for before, after in itertools.pairwise(columns)]
    steps = [0.0, *(b[0].baseline - a[0].baseline for a, b in itertools.pairwise(lines))]
    # Where rows are set apart, the lines within a cell are closer than any two rows.
    closest, em = min(steps[1:], default=0), lines[0][0].size
    spaced = closest < 1.35 * em and sum(step > closest + 0.2 * em for step in steps) > 1
    rows: list[Row] = []
    for line, step in zip(lines, steps, strict=True):
        cells: dict[int, str] = {}
        for fragment in line:
            column = _column_of(fragment, columns)
            column = bisect.bisect(lefts, fragment.left) if column is None else column
            cells[column] = f"{cells.get(column, '')} {fragment.text}".lstrip()
        wraps = len(cells) < len(columns) or any(text[0].islower() for text in cells.values())
        continues = step < closest + 0.1 * em and wraps if spaced else 0 not in cells and len(cells) * 2 <= len(columns)
        if rows and continues:
            above = rows.pop().cells
            cells = above | {n: spelling.run_on(above[n], text) if n in above else text for n, text in cells.items()}
        rows.append(Row(len(rows) + 1, dict(sorted(cells.items()))))
    return rows


def _is_table(rows: list[Row], width: int) -> bool:
    """Lists, contents pages and code line up too, but have no row of names on top."""
    names = rows[0].values
    is_list = LIST_MARK.fullmatch(names[0]) is not None
    return (
        not is_list
        and len(names) >= max(width - 1, 2)
        and not any(AMOUNT.search(name) or _TICK.search(name) for name in names)
        and len(set(names)) * 2 > len(names)
        and all(len(name) <= _MAX_NAME and not _SENTENCE.search(name) for name in names)
        and sum(any(map(str.isalpha, name)) or len(name) == 4 for name in names) >= max(len(names) - 1, 2)
        and sum(len(row.cells) > 1 for row in rows) * 3 >= len(rows) * 2
    )
