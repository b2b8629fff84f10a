"""An outcome, or the reason why there is none, as Markdown."""

from collections.abc import Sequence

from kpedge.display import as_markdown, count
from kpedge.tables import outcome
from kpedge.tables.columns import Kind
from kpedge.tables.description import describe
from kpedge.tables.frames import Frame
from kpedge.tables.mentions import MAX_CLASSES, Mentions
from kpedge.tables.outcome import Outcome
from kpedge.tables.periods import Day
from kpedge.tables.query import During, Operation, Query
from kpedge.tables.request import Role

_NAMED_FILES, _NAMED_LABELS = 3, 15


def account(query: Query, result: Outcome) -> str:
    """Such as "Sum of Amount where Category is Rent, May 2025: 3 rows"."""
    return f"{describe(query)}: {count(len(result.rows), 'row')}"


def answer(query: Query, result: Outcome) -> str:
    """The result first, and then how it came about."""
    remarks = [f"{account(query, result)} of {place(query.frame, result.rows)}.", *result.doubts, *result.notes]
    remarks += _dates(query) if _may_lack_dates(query) else []
    # Behind a whole number, Markdown would take a full stop for that of a list.
    headline = result.headline and result.headline + (":" if result.lines else "" if result.headline.isdigit() else ".")
    bullets = "\n".join(f"- {as_markdown(line)}" for line in result.lines)
    return "\n\n".join(filter(None, [as_markdown(headline), bullets, as_markdown(" ".join(remarks))]))


def no_rows(query: Query, result: Outcome) -> str:
    remarks = [f"No row of {place(query.frame)} fits: {describe(query)}.", *_dates(query), *result.doubts]
    return as_markdown(" ".join(remarks))


def refusal(found: Mentions, unread: str) -> str:
    frame = found.frame
    if found.of_role(Role.BEYOND, Role.COMPARED) and not found.unknown:
        reason = "I can give a total, a count, a mean, a median, the largest, the smallest or a list."
    else:
        columns = some([each.name for each in frame.columns], _NAMED_LABELS)
        reason = f"I found nothing there for “{unread}”. Its columns are {columns}."
        classes = [each for each in frame.of_kind(Kind.TEXT) if 2 < len(each.labels) <= MAX_CLASSES]
        for column in sorted(classes, key=lambda each: len(each.labels))[:1] if found.unknown else ():
            reason += f" {column.name} has {some(sorted(column.labels), _NAMED_LABELS)}."
    return as_markdown(f"I cannot work that out from {place(frame)}. {reason}")


def place(frame: Frame, rows: Sequence[int] = ()) -> str:
    """The files, or the one file with its sheets or pages, that have these rows, or else any."""
    placed = [each for each, _ in frame.split(rows)] or frame.placed
    if len(files := list(dict.fromkeys(origin.place for origin, _ in placed))) > 1:
        return some(files)
    sheets = list(dict.fromkeys(part.table.heading for origin, part in placed if origin.is_spreadsheet))
    pages = list(dict.fromkeys(str(part.table.page) for _, part in placed if part.table.page))
    inside = some(sheets) if any(sheets) else pages and f"p. {some(pages)}"
    return f"{placed[0][0].file} ({inside})" if inside else placed[0][0].file


def some(names: Sequence[str], most: int = _NAMED_FILES) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _span(query: Query) -> tuple[Day, Day] | None:
    frame = query.frame
    column = next((each.column for each in query.conditions if isinstance(each, During)), None)
    is_log = frame.is_log and query.measure and not any(part.is_unfolded for _, part in frame.placed)
    return outcome.span(frame, column or frame.dates[0]) if column or is_log else None


def _dates(query: Query) -> list[str]:
    span = _span(query)
    return [f"The table runs from {span[0]} to {span[1]}."] if span and span[0] != span[1] else []


def _may_lack_dates(query: Query) -> bool:
    """Whether the table may begin later or end earlier than what was asked for."""
    asked = [period for each in query.conditions if isinstance(each, During) for period in each.periods]
    if not asked:
        return query.operation is Operation.SUM and not query.pick and not query.group
    if not (span := _span(query)) or not span[0].month or not query.frame.is_log:
        return False
    for period in asked:
        first, last = period.first, period.last
        if first and (first.year or span[0].year, first.month or 1) < span[0][:2]:
            return True
        if not last or (last.year or span[1].year, last.month or 12) > span[1][:2]:
            return True
    return False
