"""Finds tables among the lines of a region: runs of lines whose wide gaps line up."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence

from kpedge.documents.pdf import spelling
from kpedge.documents.pdf.geometry import WIDE_GAP, Fragment
from kpedge.documents.tables import Row

LIST_MARK = re.compile(r"[-–•◦▪■●○‣*o]|\(?(?:\d{1,3}|[a-z]|[ivx]+)[.)]|\[\d+\]")
_SENTENCE = re.compile(r"\s\S+\s\S+\.$|^>|[={}]")
_MIN_ROWS = 3
_MAX_NAME = 60

_Line = list[Fragment]
_Extent = tuple[float, float]


def find(lines: Sequence[_Line]) -> Iterator[tuple[int, int, list[Row]]]:
    """The first line of each table, the line after it, and its rows."""
    start = 0
    while start < len(lines):
        end, columns = _extend(lines, start)
        rows = _rows(lines[start:end], columns) if end - start >= _MIN_ROWS else []
        if len(rows) >= _MIN_ROWS and _is_table(rows, len(columns)):
            yield start, end, rows
            start = end
        else:
            start = max(start + 1, end - 1) if end - start > 4 * _MIN_ROWS else start + 1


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
    lefts = [left for left, _ in columns]
    steps = [0.0, *(b[0].baseline - a[0].baseline for a, b in itertools.pairwise(lines))]
    # Where rows are set apart, the lines within a cell are closer than any two rows.
    closest, em = min(steps[1:]), lines[0][0].size
    spaced = closest < 1.35 * em and sum(step > closest + 0.2 * em for step in steps) > 1
    rows: list[Row] = []
    for line, step in zip(lines, steps, strict=True):
        cells: dict[int, str] = {}
        for fragment in line:
            column = max(bisect.bisect(lefts, fragment.left) - 1, 0)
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
        and len(set(names)) * 2 > len(names)
        and all(len(name) <= _MAX_NAME and not _SENTENCE.search(name) for name in names)
        and sum(any(map(str.isalpha, name)) or len(name) == 4 for name in names) >= max(len(names) - 1, 2)
        and sum(len(row.cells) > 1 for row in rows) * 3 >= len(rows) * 2
    )
