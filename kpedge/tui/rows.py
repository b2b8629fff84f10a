"""A spreadsheet's rows, from the lines of its passages back into columns."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kpedge.display import as_markdown
from kpedge.results import Answer, Source

# A location ends as in "Spending, rows 2-8" or "rows 65, 67".
_NUMBERS = re.compile(r"(?:^|, )rows? (\d{1,9}(?:(?:-|, )\d{1,9})*)$")
# A line is such as "Payee: Vale Rail; Amount: £7.03".
_NEXT_CELL = re.compile(r"; (?=[^;]+?: )")
_FIGURE = re.compile(r"\W{0,3}\d[\d.,\s]*\W{0,2}")
# Under an answer.
_ROWS, _COLUMNS = 8, 6


@dataclass(frozen=True)
class Row:
    """A title, or a row of a table without a header, has no `cells`."""

    number: int
    line: str
    cells: dict[str, str]


def numbers(source: Source) -> Sequence[int]:
    """The rows that its location names. That of a computed answer names only those that took part."""
    if not (found := _NUMBERS.search(source.location)):
        return ()
    named = [int(each) for each in re.findall(r"\d+", found[1])]
    return range(named[0], named[-1] + 1) if "-" in found[1] else named


def sheet(source: Source) -> str:
    return _NUMBERS.sub("", source.location)


def rows_of(passage: Source) -> list[Row]:
    """Of a whole passage, as `Workspace.passages` has it."""
    named, lines = numbers(passage), passage.text.split("\n")
    if len(named) != len(lines):  # Its place is a heading that only reads like a row's.
        return []
    return [Row(number, line, _cells(line)) for number, line in zip(named, lines, strict=True) if line]


def position(source: Source, passages: Sequence[Source]) -> int | None:
    """Of the passage that a source is, or is some lines of. Passages can be alike, so their places count too."""
    first_line, first_rows = source.text.partition("\n")[0], numbers(source)[:1]
    found = [at for at, each in enumerate(passages) if each.text == source.text]
    found = found or [at for at, each in enumerate(passages) if first_line in each.text.split("\n")]

    def distance(at: int) -> tuple[bool, bool]:
        passage = passages[at]
        return sheet(passage) != sheet(source), not any(number in numbers(passage) for number in first_rows)

    return min(found, key=distance, default=None)


def column_names(rows: Sequence[Row]) -> list[str]:
    """In order. A row leaves out its empty cells, so the fullest row goes first."""
    fullest_first = sorted(rows, key=lambda row: -len(row.cells))
    return list(dict.fromkeys(name for row in fullest_first for name in row.cells))


def is_figures(rows: Sequence[Row], name: str) -> bool:
    """Such a column stands at the right."""
    return all(_FIGURE.fullmatch(row.cells[name]) for row in rows if name in row.cells)


def is_computed_from_rows(answer: Answer) -> bool:
    """And does not list them itself."""
    if not (calculation := answer.calculation) or isinstance(calculation.value, list) or "\n| " in answer.text:
        return False
    named = [len(numbers(source)) for source in answer.sources]
    return bool(named) and all(named) and sum(named) <= calculation.rows


def as_table(answer: Answer, passages_of: Callable[[Source], Sequence[Source]]) -> str:
    """The first rows that took part in it, in Markdown. Empty, if any of them is in doubt."""
    assert answer.calculation
    rows: list[Row] = []
    for source in answer.sources:
        passages = passages_of(source)
        at = position(source, passages)
        own = [] if at is None else [row for row in rows_of(passages[at]) if row.number in numbers(source)]
        if not own or not all(row.cells for row in own):
            return ""
        if len(rows := rows + own) > _ROWS:
            break
    more = f"\n\n… and {answer.calculation.rows - _ROWS:,} more." if rows[_ROWS:] else ""
    rows = rows[:_ROWS]
    if not (names := _telling_columns(rows, answer.calculation.description)):
        return ""
    rule = ["---:" if is_figures(rows, name) else "---" for name in names]
    table = [names, *([row.cells.get(name, "") for name in names] for row in rows)]
    head, *body = ([as_markdown(cell, starts_line=False) for cell in cells] for cells in table)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *body)) + more


def _telling_columns(rows: Sequence[Row], description: str) -> list[str]:
    """Less those that only repeat the condition. Of many, the first ones and those that the description names.

    Where it names a span of columns, such as "April to June", only the first column stands beside those.
    """
    names = []
    for name in column_names(rows):
        values = {row.cells.get(name, "") for row in rows}
        if len(values) > 1 or f"{name} is {min(values)}" not in description:
            names.append(name)
    named = [name for name in names if name in description]
    for first, last in itertools.combinations(named, 2):
        if re.search(rf"{re.escape(first)}\w* to {re.escape(last)}", description):
            span = names[names.index(first) : names.index(last) + 1]
            return [name for name in names if name in (names[0], *named, *span)][:_COLUMNS]
    kept = sorted(names, key=lambda name: name not in named)[:_COLUMNS]
    return [name for name in names if name in kept]


def _cells(line: str) -> dict[str, str]:
    parts = [cell.partition(": ") for cell in _NEXT_CELL.split(line)]
    cells = {name: value for name, colon, value in parts if colon}
    return cells if len(cells) == len(parts) > 1 else {}
