"""Money in and money out. A table tells them apart by a column each, by a label, or else by their sign."""

import re
from dataclasses import replace

from kpedge.tables import measures, words
from kpedge.tables.columns import Kind
from kpedge.tables.frames import Frame
from kpedge.tables.mentions import MAX_CLASSES
from kpedge.tables.query import Among, Flow, Operation, Query
from kpedge.tables.sense import Sense
from kpedge.text import terms


def is_other_side(sense: Sense) -> bool:
    """As a question about income is for a sheet called "Spending"."""
    if not sense.flow:
        return False
    is_in, is_out = words.ONLY_IN.search(sense.frame.names), words.ONLY_OUT.search(sense.frame.names)
    if sense.flow is Flow.IN:
        return bool(is_out and not is_in and not _income(sense.frame) and not measures.of_flow(sense.frame, Flow.IN))
    return bool(is_in and not is_out and sense.says(words.ONLY_OUT.pattern) and not sense.found.values)


def with_flow(sense: Sense, query: Query) -> Query:
    """The query keeps its `flow` only where signs may tell it."""
    frame, flow = sense.frame, sense.flow
    if not flow:
        return query
    money = query.measure if query.measure and measures.is_money(query.measure) else None
    money = money or next(iter(measures.fitting(frame, "money")), None)
    if own := measures.of_flow(frame, flow):
        if query.measure is own and query.operation is not Operation.LIST:
            return replace(query, flow=flow)
        filled = Among(own, frozenset([""]), is_negated=True)
        return query if sense.found.values else replace(query, conditions=[*query.conditions, filled])
    if not money:
        return query
    income = _income(frame)
    is_named = income and any(each.column is income.column for each in query.conditions)
    if not is_named and not money.has_negatives:
        if income and not sense.found.values:
            return replace(query, conditions=[*query.conditions, replace(income, is_negated=flow is Flow.OUT)])
        if flow is Flow.IN and sense.found.weight < 1 and not words.ONLY_IN.search(frame.names):
            sense.doubts.append(f"I took all of {money.name} to be money that came in.")
    return replace(query, flow=flow)


def _income(frame: Frame) -> Among | None:
    for column in frame.of_kind(Kind.TEXT):
        # "Credit" may also be the kind of card.
        if 1 < len(column.labels) <= MAX_CLASSES and not re.search("method|card|paid|payment", column.key):
            labels = frozenset(each for each in column.labels if terms.fold(each) in words.INCOME_LABELS)
            if labels:
                return Among(column, labels)
    return None
