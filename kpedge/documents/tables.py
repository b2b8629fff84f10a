"""Finds a table's column names, and writes each row as a line that can be read alone: `column: value; …`."""

import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from kpedge.documents.draft import Block, require_room
from kpedge.documents.source import Source

# A header is sought among this many rows, so a sheet is never held whole.
_HEAD = 30
_FORM_ROWS = 16
_NUMBER = re.compile(r"[-+−(]?[$€£¥₩]? ?\d[\d.,' ]*(?:[eE][-+]?\d+)? ?[%$€£)]?")
_MISSING = re.compile(r"\W*(?:n[./]?[ad]|nan|null|none|unknown|missing|pending|tb[acd]|)\W*", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True, slots=True)
class Row:
    """`cells` has the text of the filled cells, by column. A merged cell fills every column and row that it covers.

    `merged` has the columns that only continue the cell on their left. `header` is None if the format does not say.
    """

    number: int
    cells: dict[int, str]
    merged: frozenset[int] = frozenset()
    header: bool | None = None

    @property
    def values(self) -> list[str]:
        return [text for column, text in self.cells.items() if column not in self.merged]


def with_forms(rows: Iterable[Row]) -> Iterator[Row]:
    """Takes a short table of two columns for labels and values. A header that it has after all stands near its rows."""
    unread = iter(rows)
    head = list(itertools.islice(unread, _FORM_ROWS + 1))
    is_small = len(head) <= _FORM_ROWS and not any(row.header or len(row.cells) > 2 for row in head)
    values = [row.values[1] for row in head if len(row.values) == 2]
    if is_small and not all(map(_NUMBER.fullmatch, values[1:])):
        head = [replace(row, header=False) for row in head]
    return itertools.chain(head, unread)


def block(rows: Iterable[Row], source: Source) -> Block:
    """A table that stands among paragraphs."""
    written, size = [], 0
    for _, line in lines(rows):
        written.append(line)
        require_room(source, size := size + len(line))
    return Block("\n".join(written))


def lines(rows: Iterable[Row]) -> Iterator[tuple[int, str]]:
    """Each row's number and line. Titles stay as they are, and a header is left out if the rows repeat all of it."""
    unread = (row for row in rows if row.cells)
    ahead = deque(itertools.islice(unread, _HEAD))

    def take() -> Row:
        ahead.extend(itertools.islice(unread, 1))
        return ahead.popleft()

    while ahead:
        head = list(ahead)
        first, end = _find_header(head)
        names = _names(head[first:end])
        repeated = names.keys() <= {column for row in head[end:] for column in row.cells if not _is_banner(row)}
        for index in range(end):
            row = take()
            if index < first or not repeated:
                yield row.number, _line(row, {})
        recent: deque[Row] = deque(maxlen=_HEAD)
        while ahead and not (recent and _starts_table(ahead, recent)):
            recent.append(row := take())
            yield row.number, _line(row, names)


def _line(row: Row, names: dict[int, str]) -> str:
    values = row.values
    if not names or _is_banner(row):
        labelled = len(values) == 2 and (row.header is False or values[0].endswith(":"))
        return f"{values[0].rstrip(':')}: {values[1]}" if labelled else "; ".join(values)
    return "; ".join(
        f"{names[column]}: {text}" if column in names else text
        for column, text in row.cells.items()
        if column not in row.merged or names.get(column) != names.get(column - 1)
    )


def _is_banner(row: Row) -> bool:
    """One cell across several columns, which titles the rows below it."""
    return bool(row.merged) and len(row.values) == 1


def _find_header(rows: Sequence[Row]) -> tuple[int, int]:
    """The indexes at which the header starts and ends. They are equal if there is none."""
    marked = next((index for index, row in enumerate(rows) if row.header and not _is_banner(row)), None)
    if marked is not None and all(len(row.values) == 1 for row in rows[:marked]):
        end = next((index for index in range(marked, len(rows)) if not rows[index].header), marked + 1)
        return marked, end
    if any(row.header is False for row in rows):
        return 0, 0
    first = _first_full_row(rows)
    if not _could_name(rows[first], left=min(min(row.cells) for row in rows[first:])):
        return 0, 0
    # Merged cells in a header group the names in the row below them.
    grouped = rows[first].merged and first + 2 < len(rows) and _could_name(rows[first + 1], left=None)
    return first, first + (2 if grouped else 1)


def _first_full_row(rows: Sequence[Row]) -> int:
    """Skips titles and notes, which fill fewer columns than the table does, or stand apart from it."""
    widths = [1 if _is_banner(row) else len(row.cells) for row in rows]
    widest = max(widths)
    has_numbers = not _could_name(rows[-1], left=None)
    for index, (row, below) in enumerate(itertools.pairwise(rows)):
        # A header may leave the corner empty.
        width = widths[index] + (min(row.cells) == min(below.cells) + 1)
        stands_apart = below.number > row.number + 1 or row.values[0].endswith(":")
        groups = widths[index + 1] > len(row.cells) + 1 and _could_name(below, left=None)
        if width >= widest or (width > max(widest / 2, 1) and not stands_apart and not (groups and has_numbers)):
            return index
    return len(rows) - 1


def _could_name(row: Row, left: int | None) -> bool:
    """Numbers make a row data, unless they are years, count the columns, or follow an empty corner."""
    values = row.values
    if values[0].endswith(":") and not values[-1].endswith(":"):
        return False
    numbers = [text for text in values if _NUMBER.fullmatch(text) and not _YEAR.fullmatch(text)]
    counting = len(numbers) > 2 and numbers == [str(n + 1) for n in range(len(numbers))] and numbers != values
    return not numbers or counting or (left is not None and left not in row.cells)


def _names(header: Sequence[Row]) -> dict[int, str]:
    parts: dict[int, dict[str, None]] = {}
    for row in header:
        for column, text in row.cells.items():
            parts.setdefault(column, {})[text.rstrip(":") or text] = None
    return {column: " ".join(texts) for column, texts in parts.items()}


def _starts_table(ahead: deque[Row], above: deque[Row]) -> bool:
    """After an empty row, a row of new words where there were numbers, or in new columns, is another header."""
    if ahead[0].number == above[-1].number + 1:
        return False
    rows = list(itertools.dropwhile(lambda row: len(row.values) == 1, itertools.islice(ahead, 5)))
    if len(rows) < 2:
        return False
    header, below = rows[0].cells, rows[1].cells
    if not _could_name(rows[0], left=None) or len(set(header.values())) < len(header):
        return False
    before = {column: [row.cells[column] for row in above if column in row.cells] for column in header}
    if any(text in before[column] for column, text in header.items()):
        return False
    numeric = [column for column, texts in before.items() if texts and all(map(_NUMBER.fullmatch, texts))]
    if any(_NUMBER.fullmatch(header[column]) for column in numeric):
        return False
    # One word among numbers may be no more than "unknown". A title above, or another width, settles it.
    is_gap = all(_MISSING.fullmatch(header[column]) for column in numeric)
    reshaped = header.keys() == below.keys() != above[-1].cells.keys()
    titled = rows[0] is not ahead[0]
    over_numbers = any(_NUMBER.fullmatch(text) for column, text in below.items() if column in header)
    return (bool(numeric) and ((over_numbers and not is_gap) or reshaped or titled)) or (
        reshaped and (over_numbers or titled)
    )
