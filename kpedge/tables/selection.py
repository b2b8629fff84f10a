"""The rows that a query is about, and the number in each."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from kpedge.display import count
from kpedge.tables import measures, words
from kpedge.tables.columns import Column, Kind
from kpedge.tables.frames import Frame
from kpedge.tables.periods import Day
from kpedge.tables.query import Among, Condition, During, Flow, Operation, Query, Within
from kpedge.text import terms

# Where fewer amounts than this share are negative, and there is no balance, they are refunds in a list of expenses.
_REFUNDS = 0.25


@dataclass
class Selection:
    """`numbers` and `units` are by row of the whole frame. `aside` are rows of money that went the other way.

    With `is_net`, they are among `rows`. `doubts` say what may be missing.
    """

    rows: Sequence[int]
    numbers: Sequence[Decimal | None] = ()
    units: Sequence[str] = ()
    aside: Sequence[int] = ()
    is_net: bool = False
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def select(query: Query, check: Callable[[], None]) -> Selection:
    frame = query.frame
    chosen = Selection(range(frame.size))
    # Dates come last, so that only rows that matter are reported to have none.
    for condition in sorted(query.conditions, key=lambda each: isinstance(each, During)):
        check()
        _apply(condition, frame, chosen)
    if frame.repeats and (repeated := [row for row in chosen.rows if row in frame.repeats]):
        chosen.rows = [row for row in chosen.rows if row not in frame.repeats]
        chosen.doubts.append(f"The files overlap, so I left out {count(len(repeated), 'repeated row')}.")
    if len(frame.split(chosen.rows)) > 1 and frame.has_versions and not (query.flow and frame.dates):
        chosen.doubts.append("Several sheets or files list the same things. I took all; name one for it alone.")
    check()
    money = query.measure or (next(iter(measures.fitting(frame, "money")), None) if query.flow else None)
    if money:
        chosen.numbers, chosen.units = money.numbers, _units(frame, money)
        chosen.doubts += money.assumed("number") if query.measure else []
        if measures.is_money(money) and money.has_negatives:
            _follow_signs(query, chosen)
    if query.per and query.operation is Operation.MEAN and not query.measure:
        chosen.numbers, chosen.units = [Decimal(1)] * frame.size, [""] * frame.size
    if query.factor:
        pairs = zip(chosen.numbers, query.factor.numbers, strict=True)
        chosen.numbers = [None if one is None or other is None else one * other for one, other in pairs]
    if query.measure and query.operation not in (Operation.LIST, Operation.COUNT) and not query.is_by_date:
        _keep_numbers(query.measure, query.factor, chosen)
    return chosen


def _apply(condition: Condition, frame: Frame, chosen: Selection) -> None:
    column, wanted = condition.column, not condition.is_negated
    if isinstance(condition, Among):
        texts, labels = column.texts, condition.labels
        # Such a table may name each group in its first row only.
        if column is frame.columns[0] and "" not in labels and (empty := frame.size - column.labels.total()):
            chosen.doubts.append(f"{count(empty, 'row')} of the table {_have(empty)} no {column.name}.")
        chosen.rows = [row for row in chosen.rows if (texts[row] in labels) == wanted]
    elif isinstance(condition, Within):
        numbers = column.numbers
        # "Over £50" of a statement means the size of a payment.
        is_size = measures.is_money(column) and not words.RUNNING.search(column.key)
        is_size = is_size and all(end is None or end > 0 for end in (condition.bound.low, condition.bound.high))
        fits = {
            each for each in set(numbers) if each is not None and condition.bound.holds(abs(each) if is_size else each)
        }
        chosen.rows = [row for row in chosen.rows if (numbers[row] in fits) == wanted]
        chosen.doubts += column.assumed("number")
    else:
        days = frame.days(column)
        if undated := sum(1 for row in chosen.rows if not days[row] and (column.texts[row] or len(frame.dates) == 1)):
            chosen.doubts.append(f"I left out {count(undated, 'row')} with no date in {column.name}.")
        inside = {day for day in set(days) if day and _is_during(condition, day) == wanted}
        chosen.rows = [row for row in chosen.rows if days[row] in inside]
        chosen.doubts += column.assumed("date")


def _is_during(condition: During, day: Day) -> bool:
    if condition.weekdays and not (all(day) and datetime.date(*day).weekday() in condition.weekdays):
        return False
    return not condition.periods or any(period.holds(day) for period in condition.periods)


def _units(frame: Frame, column: Column) -> Sequence[str]:
    pattern = words.CURRENCY_COLUMN if measures.is_money(column) else words.UNIT_COLUMN
    is_counted = measures.is_money(column) or column is measures.quantity(frame)
    beside = next((each for each in frame.of_kind(Kind.TEXT) if pattern.fullmatch(each.key)), None)
    units = column.units
    if beside and is_counted and not column.has_currency:
        units = beside.texts
    written = set(units) - {""}
    if len(written) > 1 and len({words.stem(terms.fold(unit)) for unit in written}) > 1:
        return units
    return [max(written, key=len, default=column.named_unit)] * frame.size


def _follow_signs(query: Query, chosen: Selection) -> None:
    """Money that is asked for as spent or received is given without a sign."""
    numbers = chosen.numbers
    signs = [number.is_signed() for number in numbers if number]
    own = [row for row in chosen.rows if numbers[row]]
    negative = [row for row in own if (numbers[row] or 0) < 0]
    is_all_negative = len(negative) == len(own)
    has_balance = any(words.RUNNING.search(column.key) for column in query.frame.columns)
    has_refunds = sum(signs) < _REFUNDS * len(signs) and not has_balance
    if not query.flow and not (is_all_negative and query.frame.dates and not has_refunds and query.conditions):
        return
    is_earned = bool(words.ONLY_IN.search(f"{query.frame.title} {query.measure.key if query.measure else ''}"))
    wants_negative = (query.flow is not Flow.IN) != (has_refunds and not is_earned)
    has_value = any(isinstance(each, Among) and not each.is_negated for each in query.conditions)
    if has_value and (is_all_negative or not negative):
        wants_negative = bool(negative)
    if wants_negative:
        chosen.numbers = [number and -number for number in numbers]
    chosen.aside = [row for row in own if ((numbers[row] or 0) < 0) != wants_negative]
    is_sum = (query.operation is Operation.SUM and (query.group or not query.pick)) or query.per
    chosen.is_net = bool(is_sum and query.measure and (has_value or (has_refunds and not wants_negative)))
    if not chosen.is_net:
        aside = set(chosen.aside)
        chosen.rows = [row for row in chosen.rows if row not in aside]


def _keep_numbers(measure: Column, factor: Column | None, chosen: Selection) -> None:
    numbers = chosen.numbers
    if not (missing := [row for row in chosen.rows if numbers[row] is None]):
        return
    chosen.rows = [row for row in chosen.rows if numbers[row] is not None]
    name = f"{measure.name} or {factor.name}" if factor else measure.name
    if worded := [row for row in missing if any(map(str.isalnum, measure.texts[row]))]:
        example = "" if factor else f", such as “{measure.texts[worded[0]][:30]}”"
        chosen.doubts.append(f"I left out {count(len(worded), 'row')} with no number in {name}{example}.")
    if empty := len(missing) - len(worded):
        chosen.notes.append(f"{name} is empty in {count(empty, 'other row')}.")


def _have(rows: int) -> str:
    return "has" if rows == 1 else "have"
