"""Finds a table's header. A row is taken for one only if it differs from the rows below it as names do from data."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kpedge.documents import values
from kpedge.documents.cell_kinds import (
    DIGIT,
    MISSING,
    YEAR,
    case_of,
    column_kind,
    is_like,
    is_proper_name,
    kind_of,
    looks_like_name,
)
from kpedge.documents.column_words import is_label
from kpedge.documents.rows import Row

# No form of labels and values is expected to be longer.
FORM_ROWS = 16
_MAX_GROUP_ROWS = 3


@dataclass(frozen=True)
class Header:
    """The indexes at which a header's rows start and end, and the name of each column. `whole` if they say no more."""

    start: int = 0
    end: int = 0
    names: dict[int, str] = field(default_factory=dict)
    whole: bool = True


def find(rows: Sequence[Row]) -> Header:
    """The header among the first rows of a table. It has no names if there is none, or if it is in doubt."""
    marked = next((index for index, row in enumerate(rows) if row.header and not row.is_banner), None)
    if marked is not None and all(len(row.values) == 1 for row in rows[:marked]):
        return _marked(rows, marked)
    if any(row.header is False for row in rows):
        return Header()
    first = _first_full_row(rows)
    outdone = False
    for index in range(first, len(rows) - 1):
        row = rows[index]
        # Further down, a header must be told from a row that happens to lack its numbers.
        is_set_off = outdone or not row.follows(rows[index - 1]) or row.prominent or _share_of_labels(row) > 0.5
        if index > first and (len(row.values) < 2 or not is_set_off):
            continue
        if header := _stacked(rows, index):
            return header
        outdone = _is_outdone(rows[index:])
        if not outdone and _is_header(rows[index:]):
            return _with_groups_above(rows, index)
    return Header()


def starts_table(ahead: Sequence[Row], above: Sequence[Row]) -> bool:
    """Whether the rows after a gap are another table: new words where there were numbers, or unlike those above."""
    # Some programs put an empty row after every row.
    numbers = [row.number for row in (*above[-2:], *ahead[:2])]
    if len(numbers) == 4 and len({b - a for a, b in itertools.pairwise(numbers)}) == 1:
        return False
    rows = list(itertools.dropwhile(lambda row: len(row.values) == 1, ahead))
    if len(rows) < 2 or not _could_name(rows[0]):
        return False
    header, below = rows[0].cells, rows[1].cells
    if len(set(header.values())) < len(header):
        return False
    before = {column: _column(above, column) for column in header}
    if any(text in before[column] for column, text in header.items()):
        return False
    typed = {column: kind for column, texts in before.items() if (kind := column_kind(texts)) != "text"}
    if any(is_like(header[column], kind, before[column]) for column, kind in typed.items()):
        return False
    reshaped = header.keys() == below.keys() != above[-1].cells.keys()
    titled = rows[0] is not ahead[0]
    if typed:
        # One word among numbers may be no more than "unknown". A title above, or another width, settles it.
        is_gap = all(MISSING.fullmatch(header[column]) for column in typed)
        return reshaped or titled or (not is_gap and (len(typed) > 1 or _is_header(rows)))
    if _is_header(rows) or (reshaped and titled):
        return True
    # Among words alone, one cell that is unlike its column raises a doubt, unless values from above go on.
    goes_on = any(text in before.get(column, ()) for row in rows[1:3] for column, text in row.cells.items())
    unlike = [column for column, text in header.items() if looks_like_name(text, before[column])]
    return rows[1].follows(rows[0]) and not goes_on and any(not any(map(is_label, before[each])) for each in unlike)


def _marked(rows: Sequence[Row], start: int) -> Header:
    """The header that the format marks. Markdown can mark only one row, which may be no more than a caption."""
    end = start + 1
    while end < len(rows) and rows[end].header and not _is_section(rows[end], rows[start]):
        end += 1
    if end > start + 1:
        return _header(rows, start, rows[start:end])
    for index in range(end, min(end + _MAX_GROUP_ROWS, len(rows))):
        if not _could_name(rows[index]):
            break
        if len(rows[index].cells) > max(len(row.cells) for row in rows[start:index]) and _is_header(rows[index:]):
            return _with_groups_above(rows, index)
    return _stacked(rows, start) or _header(rows, start, [rows[start]])


def _first_full_row(rows: Sequence[Row]) -> int:
    """Skips titles and notes, which fill fewer columns than the table does, or stand apart from it."""
    # A wider table further down is not this one.
    for index in range(3, len(rows)):
        table = rows[index - 3 : index]
        if not rows[index].follows(table[-1]) and min(len(row.values) for row in table) > 1:
            rows = rows[:index]
            break
    widths = [1 if row.is_banner else len(row.cells) for row in rows]
    widest = max(widths)
    for index, (row, below) in enumerate(itertools.pairwise(rows)):
        # A header may leave the corner empty.
        width = widths[index] + (min(row.cells) == min(below.cells) + 1)
        stands_apart = not below.follows(row) or row.values[0].endswith(":")
        if width >= widest or (width > max(widest / 2, 1) and not stands_apart):
            return index
    return len(rows) - 1


def _is_header(rows: Sequence[Row]) -> bool:
    """Whether the first row names the columns of the rest, or of those before the next gap."""
    below = [row for row in rows[1:] if not row.is_banner and row.cells != rows[0].cells]
    gap = next((index for index in range(1, len(below)) if not below[index].follows(below[index - 1])), 0)
    return _names_columns(rows[0], below) or (gap > 0 and _names_columns(rows[0], below[:gap]))


def _names_columns(row: Row, below: Sequence[Row]) -> bool:
    if not below or row.askew or not _could_name(row, left=_left(below)):
        return False
    if _share_of_labels(row) == 1 and not _is_form(row, below):
        return True
    columns = [(text, _column(below, column)) for column, text in row.cells.items()]
    over_data = like_data = 0
    for text, texts in columns:
        kind = column_kind(texts)
        if text in texts or (kind != "text" and is_like(text, kind, texts)):
            like_data += 1
        elif kind == "code" and len(columns) == 1:  # Notes below a title may hold digits too.
            continue
        elif kind != "text" and not MISSING.fullmatch(text):
            over_data += 1
    if like_data and like_data >= over_data:
        # Numbers that count the columns or follow an empty corner are names, though they are like the data.
        return not _could_name(row) and not any(kind_of(text) == "text" for text in row.values[1:])
    if row.prominent and not below[0].prominent:
        return True
    if _is_form(row, below):
        return False
    has_empty_corner = len(columns) > 1 and len(below) > 1 and all(min(each.cells) < min(row.cells) for each in below)
    # Names are written alike. "Flour, a pinch" is one more row above "Sugar, 200 g".
    is_mixed = case_of(row.values[0]) == "title" and any(case_of(text) == "small" for text in row.values[1:])
    if has_empty_corner or over_data > (is_mixed and not _share_of_labels(row) and len(below) <= FORM_ROWS):
        return True
    named = sum(looks_like_name(text, texts) for text, texts in columns)
    # Where the shape rules out a form, a label in the corner, with none below it, counts twice.
    is_long = len(below) > FORM_ROWS
    corner, first_column = columns[0]
    named += (is_long or len(columns) % 2 == 1) and is_label(corner) and not any(map(is_label, first_column))
    return named * 2 + is_long > len(columns)


def _is_form(row: Row, below: Sequence[Row]) -> bool:
    """Labels down every other column, with their values beside them."""
    columns = list(row.cells)
    if len(columns) % 2 or len(below) > FORM_ROWS or any(each.cells.keys() - columns for each in below):
        return False
    labels = [text for column in columns[::2] for text in _column([row, *below], column)]
    beside, count = [row.cells[each] for each in columns[1::2]], sum(map(is_label, labels))
    if any(map(is_label, beside)):
        # A value can be such a word too, as in "Role, Manager".
        are_words = all(column_kind(_column(below, column)) == "text" for column in columns[1::2])
        return are_words and count == len(labels) > 2 and len(set(map(case_of, labels))) == 1
    return (len(labels) > 2 and count * 2 > len(labels)) or (count > 1 and any(map(is_proper_name, beside)))


def _is_outdone(rows: Sequence[Row]) -> bool:
    """Whether the next row is at least as good a header, as it is below the details of an account."""
    row, rest = rows[0], list(itertools.dropwhile(lambda each: len(each.values) < len(rows[0].values), rows[1:]))
    if len(rest) < 2 or not _could_name(rest[0]) or not _is_header(rest):
        return False
    if not rows[1].follows(row) and len(rest[0].values) == len(rest[1].values):
        return True
    if row.prominent != rest[0].prominent:
        return rest[0].prominent
    columns = {column: _column(rest[1:], column) for column in rest[0].cells}
    typed = {column: kind for column, texts in columns.items() if (kind := column_kind(texts)) != "text"}
    if typed and all(kind_of(row.cells.get(column, "")) == kind for column, kind in typed.items()):
        return False  # It is data, and so is the next row.
    # The labels of details are in every other column, and do not make their row a header.
    upper, lower = _share_of_labels(row) * any(map(is_label, row.values[1::2])), _share_of_labels(rest[0])
    is_distinct = len(set(rest[0].values)) == len(rest[0].values)
    stands_out = (len(typed) > 1 and is_distinct) or len(rest[0].values) > len(row.values)
    return lower > max(upper, 0.5) or (upper <= min(lower, 0.5) and stands_out)


def _stacked(rows: Sequence[Row], index: int) -> Header | None:
    """A header of two rows: groups above names, or names above units."""
    if index + 2 >= len(rows):
        return None
    upper, lower = rows[index : index + 2]
    if not _adjoins(upper, lower) or _is_section(lower, upper) or not (_could_name(upper) and _could_name(lower)):
        return None
    spans = upper.merged and all(upper.cells[each] != lower.cells.get(each) for each in upper.merged)
    continues_down = any(lower.cells.get(column) == text for column, text in upper.cells.items())
    if spans and continues_down:
        return _header(rows, index, [upper, lower])
    if not _is_header(rows[index + 1 :]):
        return None
    if groups := _spread(upper, lower, _left(rows[index:])):
        return _header(rows, index, [groups, lower])
    has_empty_corner = min(lower.cells) > min(rows[index + 2].cells)
    repeats = len(set(upper.values)) < len(upper.values)
    if spans or repeats or (has_empty_corner and lower.cells.keys() <= upper.cells.keys()):
        return _header(rows, index, [upper, lower])
    # Which columns the upper row covers is not known, so it stays as it is.
    if lower.cells.keys() - upper.cells.keys() and (has_empty_corner or len(lower.cells) > len(upper.cells)):
        return _header(rows, index + 1, [lower])
    return None


def _with_groups_above(rows: Sequence[Row], index: int) -> Header:
    """The header whose names are in this row. Groups fill few cells, so their rows look like titles at first."""
    start, header, columns = index, [rows[index]], list(rows[index].cells)
    while start and _adjoins(rows[start - 1], rows[start]) and _could_name(rows[start - 1]):
        upper = rows[start - 1]
        # In a marked table, a cell above each of the last columns is part of its name.
        is_part = any(row.header for row in rows[:start]) and list(upper.cells) == columns[-max(len(upper.cells), 2) :]
        groups = upper if is_part and not upper.is_banner else _spread(upper, rows[index], _left(rows[index:]))
        if groups is None:
            break
        start, header = start - 1, [groups, *header]
    return _header(rows, start, header)


def _adjoins(upper: Row, lower: Row) -> bool:
    """In Markdown, a rule takes the line below the marked row."""
    return bool(upper.header) or lower.follows(upper)


def _spread(upper: Row, lower: Row, left: int) -> Row | None:
    """The upper row with each group over all its columns, where their merged cells were lost, as they are in CSV."""
    starts = [column for column in upper.cells if column > left and column in lower.cells]
    if len(starts) < 2 or upper.merged:
        return None
    ends = [*starts[1:], min(2 * starts[-1] - starts[-2], max(lower.cells) + 1)]
    widths = {end - start for start, end in zip(starts, ends, strict=True)}
    # Either the names start anew under each group, or groups of one width fill the row beside an empty corner.
    firsts = [lower.cells[column] for column in starts]
    start_anew = len(set(firsts)) == 1 and lower.values.count(firsts[0]) == len(starts)
    has_empty_corner = left not in upper.cells or left not in lower.cells
    if not start_anew and not (has_empty_corner and len(widths) == 1 and ends[-1] > max(lower.cells)):
        return None
    covered = {
        column: upper.cells[start] for start, end in zip(starts, ends, strict=True) for column in range(start, end)
    }
    cells = {column: text for column, text in covered.items() if column in lower.cells} | upper.cells
    return replace(upper, cells=dict(sorted(cells.items()))) if cells != upper.cells else None


def _header(rows: Sequence[Row], start: int, header: Sequence[Row]) -> Header:
    parts: dict[int, dict[str, None]] = {}
    for row in header:
        for column, text in row.cells.items():
            parts.setdefault(column, {})[text.rstrip(":") or text] = None
    names = {column: " ".join(texts) for column, texts in sorted(parts.items())}
    end = start + len(header)
    corner, *others = names
    # In accounts, the corner beside the periods holds the title of the first section, and is not true of later ones.
    sections = [row.values[0] for row in rows[end:-1] if row.values == [row.cells.get(corner)]]
    is_title = not is_label(names[corner]) or (names[corner].isupper() and any(map(str.isupper, sections)))
    are_periods = others and all(DIGIT.search(names[each]) for each in others)
    if sections and is_title and are_periods and corner == _left(rows[start:]):
        return Header(start, end, {column: names[column] for column in others}, whole=False)
    used = {column for row in rows[end:] if not row.is_banner for column in row.cells}
    return Header(start, end, names, whole=names.keys() <= used)


def _is_section(row: Row, header: Row) -> bool:
    """A title within a table, such as "Current assets"."""
    return len(row.values) == 1 and len(header.cells) > 1 and min(row.cells) <= min(header.cells)


def _share_of_labels(row: Row) -> float:
    return sum(map(is_label, row.values)) / len(row.values)


def _could_name(row: Row, left: int | None = None) -> bool:
    """Numbers make a row data, unless they are years. Given the `left` column, they may count or follow a corner."""
    texts = row.values
    if texts[0].endswith(":") and not texts[-1].endswith(":"):
        return False
    numbers = [text for text in texts if values.is_number(text) and not YEAR.fullmatch(text)]
    if not numbers or left is None:
        return not numbers
    counting = len(numbers) > 2 and numbers == [str(n + 1) for n in range(len(numbers))] and numbers != texts
    return counting or left not in row.cells


def _left(rows: Sequence[Row]) -> int:
    return min(min(row.cells) for row in rows)


def _column(rows: Sequence[Row], column: int) -> list[str]:
    return [row.cells[column] for row in rows if column in row.cells and not row.is_banner]
