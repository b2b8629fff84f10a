"""From a question's sense to what is to be computed. Every word that could change the result has to be used."""

import re
from dataclasses import replace

from kpedge.tables import flows, guesses, measures, periods, relevance, words
from kpedge.tables.columns import Kind
from kpedge.tables.conditions import Conditions, UnreadError
from kpedge.tables.guesses import Judges
from kpedge.tables.operands import Operands
from kpedge.tables.query import Among, During, Group, Operation, Pick, Query, Within
from kpedge.tables.request import POSITIVE, Mark, Role
from kpedge.tables.sense import Sense

_PICKS = {Role.MOST: Pick.MOST, Role.LEAST: Pick.LEAST, Role.FIRST: Pick.FIRST, Role.LAST: Pick.LAST}
_ONE_ROW = {"payment", "order", "purchase", "transaction", "bill", "sale", "expense", "invoice", "item", "thing"}
_BARE = ("most", "least", "fewest", "busiest", "quietest")
_RANKS = periods.SMALL_NUMBERS | {"second": 2, "third": 3}
_UNSTATED_TOP = 5


def interpret(sense: Sense, judges: Judges, *, is_chosen: bool) -> Query | None:
    """None if the question is one to look up. Raises `UnreadError` if it asks for more than the table can tell."""
    if not sense.operation or relevance.is_one_cell(sense):
        return None
    guesses.resolve(sense, judges, is_chosen=is_chosen)
    if not relevance.is_about(sense, is_chosen=is_chosen):
        return None
    found = sense.found
    conditions = Conditions(found, next(iter(Operands(sense, found.columns).measures()), None))
    operands = Operands(sense, conditions.columns, conditions.date_column())
    query = _grouped(sense, operands, Query(sense.frame, sense.operation, conditions.all))
    if mark := sense.first(Role.COMPARED):
        query = _compared(query, mark)
    if beyond := sense.first(Role.BEYOND):
        raise UnreadError(beyond.text)
    if not (sense.asking or sense.pick or sense.asks_for_money or query.group or query.operation is Operation.LIST):
        return None
    query = flows.with_flow(sense, _completed(sense, operands, query))
    if relevance.is_lookup(sense, query):
        return None
    return replace(query, notes=conditions.notes, doubts=[*sense.doubts, *conditions.doubts])


def _completed(sense: Sense, operands: Operands, query: Query) -> Query:
    if sense.pick:
        return _picked(sense, operands, query, sense.pick)
    if sense.first(Role.COUNT):
        counted = _counted(sense, operands, query, sense.head)
        if query.operation is Operation.COUNT:
            return _with_bound_on_groups(sense, operands, counted)
        if counted.operation is Operation.SUM:
            return replace(counted, operation=query.operation)
        if query.per:
            return query
        raise UnreadError(sense.asking.text if sense.asking else "")
    if query.operation is Operation.LIST:
        if not operands.group_at(sense.head) and not sense.said(sense.head).isdisjoint(words.UNITS_OF_TIME):
            raise UnreadError(sense.found.text(sense.head))
        listed = replace(query, target=operands.target(query), measure=next(iter(operands.measures()), None))
        return _with_bound_on_groups(sense, operands, listed)
    return operands.measured(query)


def _grouped(sense: Sense, operands: Operands, query: Query) -> Query:
    """For "by category", "each month" and "a week"."""
    for mark in sense.found.of_role(Role.EACH):
        places = [mark.places.start, *sense.noun_after(mark)[:2]]
        if not (group := operands.group_at(places)):
            if not sense.said(places).isdisjoint(words.UNITS_OF_TIME):
                raise UnreadError(sense.found.text(places))
            continue
        is_rate = mark.text in ("a", "every", "per", "pro") and sense.asks(Role.HOW_MUCH)
        is_mean = query.operation is Operation.MEAN and mark.text != "by"
        if group.unit and (is_rate or is_mean) and not sense.pick:
            query = replace(query, operation=Operation.MEAN, per=group)
        elif group.unit or len(group.column.labels) < sense.frame.size:
            query = replace(query, group=group)
    return query


def _compared(query: Query, mark: Mark) -> Query:
    """Two months or two values, side by side."""
    for condition in () if query.group or query.per else query.conditions:
        group = None
        if isinstance(condition, Among) and len(condition.labels) == 2:
            group = Group(condition.column)
        elif isinstance(condition, During) and len(condition.periods) == 2:
            days = [period.first for period in condition.periods if period.first and period.first == period.last]
            units = {"day" if day.day else "month" if day.month else "year" for day in days}
            group = Group(condition.column, units.pop()) if len(days) == 2 and len(units) == 1 else None
        if group and not condition.is_negated:
            operation = Operation.SUM if query.operation is Operation.LIST else query.operation
            return replace(query, operation=operation, group=group, is_compared=True)
    raise UnreadError(mark.text)


def _with_bound_on_groups(sense: Sense, operands: Operands, query: Query) -> Query:
    """In "In which months did we spend over £500?", the bound is on each month's sum, and on no single row."""
    group = operands.group_at(sense.head[-1:])
    bounds = [each for each in query.conditions if isinstance(each, Within) and each.bound is not POSITIVE]
    if (
        not group
        or len(bounds) != 1
        or bounds[0].is_negated
        or (len(group.column.labels) == sense.frame.size and group.unit in ("", "day"))
    ):
        return query
    if not measures.is_additive(bounds[0].column) or not (
        group.unit or sense.first(Role.SUM) or sense.says("spen[dt]")
    ):
        return query
    conditions = [each for each in query.conditions if each is not bounds[0]]
    return Query(sense.frame, Operation.SUM, conditions, bounds[0].column, group=group, having=bounds[0].bound)


def _picked(sense: Sense, operands: Operands, query: Query, mark: Mark) -> Query:
    pick, after, number = _PICKS[mark.role], sense.noun_after(mark), sense.first(Role.TOP)
    top = _UNSTATED_TOP if mark.text == "top" and sense.is_plural(after) else 1
    if number:
        top = _RANKS.get(number.text) or max(int(number.text), 1)
    if mark.hint == "old" and not measures.fitting(sense.frame, "old"):
        pick = Pick.FIRST if pick is Pick.MOST else Pick.LAST
    query = replace(query, pick=pick, top=top)
    if query.is_by_date:
        if (
            not operands.date
            or sense.first(Role.SUM, Role.MEAN, Role.MEDIAN)
            or sense.said(after) & set(words.UNITS_OF_TIME) - {"date"}
        ):
            raise UnreadError(sense.found.text([mark.places.start, *after]))
        return replace(query, measure=next(iter(operands.measures()), None), group=Group(operands.date, "day"))

    target = operands.target(query)
    asked = query.group or operands.group_at(sense.head[::-1]) or (Group(target) if target else None)
    group = asked or operands.group_at(after[::-1])
    if not group and operands.date and sense.says("when") and mark.text in _BARE:
        group = Group(operands.date, "month")
    wants_a_time = not sense.said(after[-1:]).isdisjoint(("month", "week", "quarter", "year"))
    if wants_a_time and not (group or sense.frame.dates or operands.named_measure(after)):
        raise UnreadError(sense.found.text(after))
    if not group and mark.hint == "sold":
        group = next(
            (Group(each) for each in sense.frame.of_kind(Kind.TEXT) if re.search("product|item", each.key)), None
        )
    if group and not group.unit and len(group.column.labels) == sense.frame.size:
        query, group = replace(query, target=group.column), None
    elif not group and mark.text in _BARE and sense.is_plural(after) and not operands.named_measure():
        raise UnreadError(sense.found.text(after))
    if group and not operands.named_measure() and _is_how_often(sense, mark, after if asked else []):
        return replace(_counted(sense, operands, query, after if asked else []), group=group, per=None, target=None)
    return _picked_by_measure(sense, operands, replace(query, group=group), after)


def _is_how_often(sense: Sense, mark: Mark, noun: list[int]) -> bool:
    """As "the most orders" and "which author have I read most" are, which are about no number in the table."""
    if mark.hint == "count" or sense.asks(Role.COUNT) or not sense.frame.of_kind(Kind.NUMBER):
        return True
    if mark.text not in _BARE:
        return False
    if sense.is_plural(noun):
        return "sales" not in sense.said(noun)
    if "sold" in sense.found.request.stems:
        return bool(measures.quantity(sense.frame)) and not sense.is_money
    is_tally = len(sense.frame.of_kind(Kind.NUMBER)) == 1 or measures.fitting(sense.frame, "money")
    return not sense.is_money and (not is_tally or sense.says(r"(?:use|visit|go|went|shop)\b"))


def _picked_by_measure(sense: Sense, operands: Operands, query: Query, noun: list[int]) -> Query:
    measure, group = operands.measure(), query.group
    is_stated = sense.first(Role.MEAN, Role.MEDIAN, Role.SUM)
    is_one_row = sense.said(noun) & _ONE_ROW or sense.says("single|individual")
    if group:
        is_sum = measures.is_additive(measure) or (sense.pick and sense.pick.text in _BARE and sense.is_money)
        if is_stated or (is_sum and not is_one_row):
            return operands.measured(
                query if is_stated and not sense.asks(Role.COUNT) else replace(query, operation=Operation.SUM)
            )
        if group.unit not in ("", "day") and not is_one_row:
            return replace(query, operation=Operation.MEAN, measure=measure)
    if (mean := sense.first(Role.MEAN, Role.MEDIAN)) and "average" not in measure.key:
        raise UnreadError(mean.text)
    row = replace(query, operation=Operation.SUM, measure=measure, group=None)
    return operands.measured(row) if sense.first(Role.SUM) else row


def _counted(sense: Sense, operands: Operands, query: Query, noun: list[int]) -> Query:
    """A question of how many counts rows, or different values, or adds up a column that already counts."""
    found, said = sense.found, sense.said(noun)
    if measure := operands.named_measure(noun[-1:]):
        for other in operands.namesakes(measure)[:1]:
            sense.doubts.append(f"I took the column {measure.name}, and not {other.name}.")
        return replace(query, operation=Operation.SUM, measure=measure)
    quantity = measures.quantity(sense.frame)
    things = [each.column for each in found.values if not set(noun[-1:]).isdisjoint(each.places)]
    if any(column.key in ("location", "room", "place") for column in things):  # What is on the desk is no desk.
        raise UnreadError(found.text(noun))
    is_piece = things or said & {"units", "pieces", "copies"}
    is_sold = said <= {"items", "products"} and "sold" in found.request.stems and not sense.says("times|often")
    if (
        quantity
        and (is_piece or is_sold or ("items" in said and sense.first(Role.SUM)))
        and not sense.first(Role.DISTINCT)
    ):
        return replace(query, operation=Operation.SUM, measure=quantity)

    query = replace(query, operation=Operation.COUNT)
    # "On how many days did it rain?"
    telling = [place for place in range(len(sense.words)) if found.is_telling(place) and place not in found.titled]
    if named := operands.named_measure(telling):
        query = replace(query, conditions=[*query.conditions, Within(named, POSITIVE)])
    group = operands.group_at(noun[-1:])
    if group and group.unit:
        return replace(query, per=group)
    target = None
    if group:
        rest = set(group.column.stems) - {found.request.stems[place] for place in noun}
        target = group.column if sense.first(Role.DISTINCT) or rest <= {"name", "id", "no", "number"} else None
    elif said & {"people", "persons"}:
        target = operands.target(query)
    if not (group or target) and said & words.MEASURES - set(sense.frame.title.split()):
        raise UnreadError(found.text(noun))
    if target and len(target.labels) == sense.frame.size:
        target = None
    return replace(query, target=target, measure=quantity if "items" in said else None)
