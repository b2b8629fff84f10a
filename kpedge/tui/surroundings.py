"""A cited passage between its neighbours, as text or, in a spreadsheet, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from textual.content import Content

from kpedge.display import count, one_line, row_lines
from kpedge.results import Source
from kpedge.tui import rows, verdicts

# The passages on each side of the cited one.
_AROUND = 25
# With less room for each column, a row that has to wrap reads better as a line of text.
_COLUMN_WIDTH = 11


@dataclass(frozen=True)
class Surroundings:
    """Only a table has a `head`."""

    cited: Content
    before: Content = field(default_factory=Content)
    after: Content = field(default_factory=Content)
    head: Content = field(default_factory=Content)


def alone(source: Source, quotes: Sequence[str], remark: str = "") -> Surroundings:
    return Surroundings(_marker(source) + verdicts.passage(source, quotes), after=Content(remark))


def within(source: Source, quotes: Sequence[str], passages: Sequence[Source], width: int) -> Surroundings:
    """`passages` are those that its document has now."""
    if (at := rows.position(source, passages)) is None:
        cause = "has changed since this answer" if passages else "is no longer in a pack"
        return alone(source, quotes, f"The document {cause}.")
    cited = passages[at]
    if cited.text != source.text:
        quotes = source.text.split("\n")
    if rows.rows_of(cited) and (table := _as_table(source, quotes, passages, at, width)):
        return table
    start, end = max(at - _AROUND, 0), at + 1 + _AROUND
    before = [*_left_out(start, "before"), *_paged(passages[start:at], None)]
    after = [*_paged(passages[at + 1 : end], cited), *_left_out(len(passages) - end, "after")]
    gap = Content("\n\n")
    return Surroundings(alone(cited, quotes).cited, gap.join(before), gap.join(after))


def _as_table(
    source: Source, quotes: Sequence[str], passages: Sequence[Source], at: int, width: int
) -> Surroundings | None:
    """Its sheet, with the rows highlighted that a claim quotes or, failing that, that a calculation picked out."""
    near = range(max(at - _AROUND, 0), min(at + 1 + _AROUND, len(passages)))
    places = [each for each in near if rows.sheet(passages[each]) == rows.sheet(passages[at])]
    listed = [(place, row) for place in places for row in rows.rows_of(passages[place])]
    filled = [row for _, row in listed if row.cells]
    names = rows.column_names(filled)
    if 2 * len(filled) <= len(listed):
        return None
    cells = [[str(row.number), *(row.cells.get(name, "") for name in names)] for row in filled]
    is_right = [True, *(rows.is_figures(filled, name) for name in names)]
    head, rule, *body = row_lines([["Row", *names], *cells], is_right, width)
    is_whole = len(rule[0]) <= width and all(len(lines) == 1 for lines in (head, *body))
    if not is_whole and len(names) * _COLUMN_WIDTH > width:
        return None

    own = [row for place, row in listed if place == at]
    marked = [row for row in own if any(quote and (quote in row.line or row.line in quote) for quote in quotes)]
    if not marked and source.location != passages[at].location:
        marked = [row for row in own if row.number in rows.numbers(source)]
    before = _left_out(places[0], "before")
    cited: list[Content] = []
    after: list[Content] = []
    laid_out = iter(body)
    for place, row in listed:
        text = "\n".join(next(laid_out)) if row.cells else one_line(row.line)
        part = before if place < at else cited if place == at else after
        part.append(Content.styled(text, verdicts.HIGHLIGHT if place == at and row in marked else ""))
    after += _left_out(len(passages) - 1 - places[-1], "after")
    line = Content("\n")
    return Surroundings(line.join(cited), line.join(before), line.join(after), Content("\n".join(head + rule)))


def _marker(passage: Source) -> Content:
    """Such as "p. 2", "slide 3" or "quote.pdf, p. 2, by OCR", as a line."""
    return Content("" if passage.page is None else f"── {one_line(passage.location)} ──\n")


def _paged(passages: Sequence[Source], previous: Source | None) -> list[Content]:
    parts = []
    for passage in passages:
        is_same_page = previous is not None and previous.location == passage.location
        parts.append((Content() if is_same_page else _marker(passage)) + verdicts.passage(passage))
        previous = passage
    return parts


def _left_out(passages: int, side: str) -> list[Content]:
    return [Content(f"… {count(passages, 'more passage')} {side} this. O opens the file.")] if passages > 0 else []
