"""One stored table as rows of data: without its totals, its repeated headers and its footnotes."""

import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import PurePosixPath

from kpedge.documents import values
from kpedge.documents.datatable import Table
from kpedge.tables import periods, words
from kpedge.tables.cells import Cells
from kpedge.tables.columns import Column, Kind
from kpedge.text import terms

SPREADSHEETS = ("csv", "xlsx", "xls", "xlsb", "ods")
SECTION, VALUE = "Section", "Value"

_TOTAL = r"(?:sub-? ?|sous-)?tota(?:ls?|le|al)|sum|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt\w*|итого|合计|合計|합계"
_BALANCE = (
    r"(?:opening|closing|starting|ending|previous|new) balance|(?:balance )?(?:brought|carried) forward"
    r"|balance [bc]/?[fd]|ubertrag|(?:anfangs|end)(?:saldo|bestand)"
)
_SUMMARY = re.compile(rf"\b(?:{_TOTAL}|{_BALANCE}|average|mean|durchschnitt)\b")
_ONLY_SUMMARY = re.compile(rf"\W*(?:grand |overall )?{_SUMMARY.pattern}\W*")
# A quick test for any of those.
_HINTS = "tota sum gesamt итого 合 합계 balance forward ubertrag saldo bestand average mean durchschnitt"
_HABIT_ROWS = 500


@dataclass(frozen=True)
class Origin:
    """The document that has a table. `place` is its path within the added folder, and `title` its own."""

    document: int
    place: str
    kind: str
    title: str = ""

    @property
    def file(self) -> str:
        return PurePosixPath(self.place).name

    @property
    def is_spreadsheet(self) -> bool:
        return self.kind in SPREADSHEETS


@dataclass(frozen=True, eq=False)
class Part:
    """`numbers` are the rows' own, and `cells` are by the columns' keys.

    `totals` has the label of each row that sums up others, and `stated` the last such row's numbers by column. One that
    `is_unfolded` had a column for each month or year, and now has a row for each of those cells. `caption` has
    the lines above it in its sheet.
    """

    table: Table
    numbers: Sequence[str]
    cells: dict[str, Cells]
    totals: Sequence[str]
    stated: dict[str, Decimal]
    is_unfolded: bool = False
    caption: str = ""

    @functools.cached_property
    def has_dates(self) -> bool:
        return any(Column(cells.name, [cells]).kind is Kind.DATE for cells in self.cells.values())

    @functools.cached_property
    def skipped(self) -> int:
        """How many rows between its first and its last are empty or hidden."""
        first, last = self.table.text.partition("\t")[0], self.table.text.rpartition("\n")[2].partition("\t")[0]
        return int(last) - int(first) - self.table.text.count("\n")


def of_table(table: Table, *, is_spreadsheet: bool) -> Part | None:
    """None if it has too few rows to compute over."""
    numbers, *texts = _fields(table.text, table.width)
    stored = _fields(table.exact, table.width)[1:] if table.exact else [[] for _ in texts]
    habits = functools.cache(lambda: _habits(texts, stored))
    names = _names(table)
    columns = [Column(name, [Cells(name, texts[at], stored[at], habits)]) for at, name in enumerate(names)]

    totals = _summary_rows(columns)
    sections = _section_rows(columns, totals)
    dropped = {*totals, *sections, *_other_rows(columns, totals)}
    if len(dropped) == len(numbers):
        return None
    cells = {column.key: column.pieces[0] for column in columns}
    if sections:
        titles = itertools.accumulate(range(len(numbers)), lambda title, row: sections.get(row, title), initial="")
        cells.setdefault(SECTION.lower(), Cells(SECTION, list(titles)[1:]))
    stated = _stated(columns, totals)
    if dropped:
        kept = [row not in dropped for row in range(len(numbers))]
        numbers = list(itertools.compress(numbers, kept))
        for key, each in cells.items():
            shown, exact = (list(itertools.compress(field, kept)) for field in (each.texts, each.stored))
            cells[key] = Cells(each.name, shown, exact, each.habits)
    part = Part(table, numbers, cells, list(totals.values()), stated)
    return _unfolded(part, with_years=is_spreadsheet)


def _fields(text: str, width: int) -> list[list[str]]:
    """The rows' numbers, and then each column."""
    flat = text.replace("\n", "\t").split("\t")
    if len(flat) != (text.count("\n") + 1) * (width + 1):
        lines = (line.split("\t") for line in text.split("\n"))
        flat = [cell for line in lines for cell in (line + [""] * width)[: width + 1]]
    return [flat[index :: width + 1] for index in range(width + 1)]


def _names(table: Table) -> list[str]:
    names: dict[str, str] = {}
    for number, name in enumerate(table.columns or [""] * table.width, 1):
        key = " ".join(words.of(name)) or name
        unique = name if key and key not in names else f"{name} (column {number})" if key else f"column {number}"
        names[" ".join(words.of(unique)) or unique] = unique
    return list(names.values())


def _habits(texts: Sequence[Sequence[str]], stored: Sequence[Sequence[str]]) -> values.Habits:
    written: set[str] = set()
    for column, exact in zip(texts, stored, strict=True):
        step = len(column) // _HABIT_ROWS + 1
        # A stored number is shown with a point, whatever its author's habit.
        written.update(text for text, value in itertools.zip_longest(column[::step], exact[::step]) if not value)
    return values.habits(written)


def _summary_rows(columns: Sequence[Column]) -> dict[int, str]:
    """By row, its label. "Total Energies" on a day of a bank statement is none of them."""
    labelled = [column for column in columns if column.kind is not Kind.NUMBER] or columns[:1]
    found = {}
    for column in dict.fromkeys([columns[0], *labelled]):
        labels = column.labels if column.kind is Kind.TEXT else set(column.texts)
        folded = terms.fold("\n".join(labels))
        if not any(hint in folded for hint in _HINTS.split()):
            continue
        suspects = {label for label in labels if len(label) < 60 and _SUMMARY.search(terms.fold(label))}
        rows = [row for row, text in enumerate(column.texts) if text in suspects] if suspects else []
        for before, row in itertools.pairwise([-1, *rows]):
            if _is_summary(columns, column, row, before):
                found[row] = column.texts[row]
    last = len(columns[0].texts) - 1
    is_bare = last > 1 and not any(column.texts[last] for column in labelled)
    if is_bare and _adds_up(columns, last, -1):
        found[last] = ""
    return dict(sorted(found.items()))


def _is_summary(columns: Sequence[Column], labels: Column, row: int, before: int) -> bool:
    label = terms.fold(labels.texts[row])
    if re.match(_BALANCE, label):
        return True
    others = [column for column in columns if column is not labels and column.kind is not Kind.NUMBER]
    filled = [column for column in others if column.texts[row] and not _SUMMARY.search(terms.fold(column.texts[row]))]
    if _ONLY_SUMMARY.fullmatch(label):
        is_last = row == len(labels.texts) - 1
        return not any(column.kind is Kind.DATE for column in filled) or (is_last and _adds_up(columns, row, -1))
    if filled:
        return False
    return any(column.texts[0] for column in others) or _adds_up(columns, row, before)


def _adds_up(columns: Sequence[Column], row: int, before: int) -> bool:
    """Whether a number of the row is the sum of those since the summary before, or of all above it."""
    for column in columns:
        if column.kind is Kind.NUMBER and (total := column.numbers[row]):
            near = sum(filter(None, column.numbers[before + 1 : row]), Decimal(0))
            everything = near + sum(filter(None, column.numbers[: before + 1]), Decimal(0))
            if any(abs(each - total) <= abs(total) / 500 for each in (near, everything, everything / 2)):
                return True
    return False


def _stated(columns: Sequence[Column], totals: dict[int, str]) -> dict[str, Decimal]:
    sums = [row for row, label in totals.items() if not label or re.search(rf"\b(?:{_TOTAL})\b", terms.fold(label))]
    if not sums or (len(sums) > 1 and not _ONLY_SUMMARY.fullmatch(terms.fold(totals[sums[-1]]))):
        return {}
    if len(sums) > 1 and totals[sums[-1]] == totals[sums[-2]]:
        return {}
    numeric = [column for column in columns if column.kind is Kind.NUMBER and column.texts[sums[-1]]]
    return {column.key: number for column in numeric if (number := column.numbers[sums[-1]]) is not None}


def _section_rows(columns: Sequence[Column], totals: dict[int, str]) -> dict[int, str]:
    """Titles above groups of rows. A name with nothing beside it is data, unless the table starts with such a row."""
    first, *rest = columns
    if not rest or (len(totals) < 2 and any(column.texts[0] for column in rest)):
        return {}
    alone = [row for row, cells in enumerate(zip(*(each.texts for each in rest), strict=True)) if not any(cells)]
    titles = {row: first.texts[row] for row in alone if row not in totals}
    has_rows_below = all(row + 1 not in titles for row in titles)
    return titles if len(totals) > 1 or (len(titles) > 1 and has_rows_below) else {}


def _other_rows(columns: Sequence[Column], totals: dict[int, str]) -> list[int]:
    """Headers that are repeated further down, and remarks below the table."""
    first, count = columns[0], len(columns[0].texts)
    repeats = [row for row, text in enumerate(first.texts) if text == first.name] if first.name in first.texts else []
    found = [row for row in repeats if all(column.texts[row] in (column.name, "") for column in columns)]
    for row in reversed(range(count)):
        filled = [column for column in columns if column.texts[row]]
        is_remark = len(columns) > 1 and filled == [first] and row not in totals
        if not is_remark or not (len(first.texts[row].split()) > 4 or (totals and row > max(totals))):
            break
        found.append(row)
    return found


def _unfolded(part: Part, *, with_years: bool) -> Part:
    """A budget with a column for each month is asked like a list with a date in each row."""
    days = {key: periods.day_of(cells.name) for key, cells in part.cells.items()}
    dated = [part.cells[key] for key, day in days.items() if day and (day.month or with_years) and not day.day]
    if len(dated) < 2 or not all(
        Column(each.name, [each]).kind is Kind.NUMBER or not any(each.texts) for each in dated
    ):
        return part
    cells = {}
    for key, each in part.cells.items():
        # Any other number, such as a total, would be counted once for each month.
        if not days[key] and Column(each.name, [each]).kind is not Kind.NUMBER:
            cells[key] = Cells(each.name, list(each.texts) * len(dated))
    name = "Year" if dated[0].name.isdigit() else "Month"
    cells[name.lower()] = Cells(name, [each.name for each in dated for _ in each.texts])
    texts, stored = ([text for each in dated for text in getattr(each, field)] for field in ("texts", "stored"))
    cells[VALUE.lower()] = Cells(VALUE, texts, stored, dated[0].habits)
    return Part(part.table, list(part.numbers) * len(dated), cells, part.totals, {}, is_unfolded=True)
