"""Writes each row of a table as a line that can be read alone, `column: value; …`, and keeps its cells."""

import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kpedge.documents import headers
from kpedge.documents.datatable import Table, TableBuilder
from kpedge.documents.draft import Block, require_room
from kpedge.documents.rows import Row
from kpedge.documents.source import SourceFile

__all__ = ["Row", "block", "lines", "with_forms"]

# A header is sought among this many rows, so a sheet is never held whole.
_HEAD = 30
_SIGN = re.compile(r"[$€£¥₩%()]{1,2}")


def with_forms(rows: Iterable[Row]) -> Iterator[Row]:
    """Takes a short table of two columns for labels and values, unless it has an evident header."""
    unread = iter(rows)
    head = list(itertools.islice(unread, headers.FORM_ROWS + 1))
    is_small = len(head) <= headers.FORM_ROWS and not any(row.header or len(row.cells) > 2 for row in head)
    filled = [row for row in head if row.cells]
    if is_small and filled and not headers.find(filled).names:
        head = [replace(row, header=False) for row in head]
    return itertools.chain(head, unread)


def block(rows: Iterable[Row], source: SourceFile) -> Block:
    """A table that stands among paragraphs."""
    written, size = [], 0
    found: list[Table] = []
    for _, line in lines(rows, found):
        written.append(line)
        require_room(source, size := size + len(line))
    return Block("\n".join(written), tables=tuple(found))


def lines(rows: Iterable[Row], found: list[Table] | None = None) -> Iterator[tuple[int, str]]:
    """Each row's number and line. Titles stay as they are, and a header is left out if the rows repeat all of it.

    Each table is added to `found` once its last line has been taken.
    """
    unread = (row for row in rows if row.cells)
    ahead = deque(itertools.islice(unread, _HEAD))

    def take() -> Row:
        ahead.extend(itertools.islice(unread, 1))
        return ahead.popleft()

    while ahead:
        head = list(ahead)
        header = headers.find(head)
        details = TableBuilder({}, head[: header.start])
        for index in range(header.end):
            row = take()
            if index < header.start and len(row.values) > 1:
                details.add(row)
            if index < header.start or not header.whole:
                yield row.number, _line(replace(row, header=None), {})

        folds = _folds(header.names, head[header.end :])
        names = {column: name for column, name in header.names.items() if column not in folds}
        body = TableBuilder(names, [_folded(row, folds) for row in head[header.end :]])
        recent: deque[Row] = deque(maxlen=_HEAD)
        while ahead:
            if recent and not ahead[0].follows(recent[-1]) and headers.starts_table(list(ahead), list(recent)):
                break
            recent.append(row := take())
            row = _folded(row, folds)
            body.add(row)
            yield row.number, _line(row, names)
        if found is not None:
            found += [builder.finish() for builder in (details, body) if builder.is_table]


def _line(row: Row, names: dict[int, str]) -> str:
    if not names or row.is_banner:
        values = row.values
        labelled = len(values) == 2 and (row.header is False or values[0].endswith(":"))
        return f"{values[0].rstrip(':')}: {values[1]}" if labelled else "; ".join(values)
    return "; ".join(
        f"{names[column]}: {text}" if column in names else text
        for column, text in row.cells.items()
        if column not in row.merged or names.get(column) != names.get(column - 1)
    )


def _folds(names: dict[int, str], rows: Sequence[Row]) -> dict[int, int]:
    """Accounts give "$" a cell of its own, under the name of its number. Maps such columns to the first of the name."""
    folds: dict[int, int] = {}
    for _, group in itertools.groupby(names, names.get):
        first, *rest = group
        if rest and any(_SIGN.fullmatch(row.cells.get(each, "")) for row in rows for each in (first, *rest)):
            folds |= dict.fromkeys(rest, first)
    return folds


def _folded(row: Row, folds: dict[int, int]) -> Row:
    if not folds or row.is_banner:
        return row
    cells: dict[int, str] = {}
    for column, text in row.cells.items():
        target = folds.get(column, column)
        if target not in cells:
            cells[target] = text
        elif column not in row.merged:
            is_sign = _SIGN.fullmatch(text) or _SIGN.fullmatch(cells[target])
            cells[target] += text if is_sign else f"; {text}"
    exact = row.exact and {folds.get(column, column): value for column, value in row.exact.items()}
    return replace(row, cells=cells, merged=row.merged.difference(folds), exact=exact)
