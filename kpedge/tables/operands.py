"""The columns that a question computes with, groups by and asks for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kpedge.tables import measures, words
from kpedge.tables.columns import Column, Kind
from kpedge.tables.conditions import UnreadError
from kpedge.tables.mentions import Mention
from kpedge.tables.query import Among, Flow, Group, Operation, Query
from kpedge.tables.request import Role
from kpedge.tables.sense import Sense

_TIME = r"(?:much|most|least|total|average) time\b|time spent"
_ENDS = {Role.MOST: ("max", "high"), Role.LEAST: ("min", "low")}
_ASKED_BY = {"who": "who", "whom": "who", "whose": "who", "wer": "who", "where": "where"}
_ASKED_BY |= {"people": "who", "person": "who", "persons": "who", "shop": "where", "store": "where", "place": "where"}


class Operands:
    """Chooses among `columns`, the mentions that no condition has used. `date` is the column of dates that counts."""

    def __init__(self, sense: Sense, columns: Sequence[Mention], date: Column | None = None) -> None:
        self._sense = sense
        self._frame = sense.frame
        self.columns = columns
        self.date = date

    def named_measure(self, within: Sequence[int] | None = None) -> Column | None:
        found = self._sense.found
        cues = {place for mark in found.marks for place in mark.places}

        def is_telling(mention: Mention) -> bool:
            return any(found.is_telling(place) and place not in cues for place in mention.places)

        def rank(mention: Mention) -> tuple[bool, ...]:
            is_counted = self._sense.asks(Role.COUNT) and mention.places[0] in self._sense.head
            is_title = set(found.titled).issuperset(mention.places)
            is_partial = not mention.is_whole, not self._is_verbatim(mention), len(mention.places) < 2
            return not is_counted, not is_telling(mention), is_title, *is_partial

        # "Cost" is no name for "Shipping cost".
        named = [
            each for each in self.columns if each.column.kind is Kind.NUMBER and (each.is_whole or is_telling(each))
        ]
        named = [each for each in named if within is None or not set(within).isdisjoint(each.places)]
        return min(named, key=rank).column if named else None

    def namesakes(self, column: Column) -> list[Column]:
        """The other columns of numbers that the same words name, as "goals" does Goals for and Goals against."""
        own = max((each for each in self.columns if each.column is column), key=lambda each: len(each.places))
        others = [each for each in measures.fitting(self._frame, "money") if each is not column]
        said = set(self._sense.found.request.stems) & column.main_stems
        if not own.is_whole and len(said) == 1 and set(own.places) <= set(self._sense.found.titled):
            return others  # The word may only name the table.
        alike = [each for each in self.columns if (each.places, each.is_whole) == (own.places, own.is_whole)]
        alike = [each for each in alike if self._is_verbatim(each) >= self._is_verbatim(own)]
        return [each.column for each in alike if each.column is not column and each.column.kind is Kind.NUMBER]

    def _is_verbatim(self, mention: Mention) -> bool:
        """As "hours" is in Hours per week, and not in Hourly rate."""
        return self._sense.said(list(mention.places)) <= set(mention.column.key.split())

    def measures(self) -> list[Column]:
        """The columns of numbers that may be meant, the likeliest first."""
        sense, frame = self._sense, self._frame
        named = self.named_measure()
        if named and not (sense.is_money and named is measures.quantity(frame) and measures.fitting(frame, "money")):
            return [named, *self.namesakes(named)]
        if sense.flow and (column := measures.of_flow(frame, sense.flow)):
            return [column]
        hints = [mark.hint for mark in sense.found.marks if mark.hint and mark.role is not Role.BOUND]
        hint = next(iter(hints), "long" if sense.says(_TIME) else "money" if sense.is_money else "")
        fitting = measures.fitting(frame, hint or "money")
        if sense.pick and sense.pick.hint == "money" and not measures.quantity(frame):
            fitting.sort(key=lambda each: not measures.is_price(each))  # Cheap is said of a price, and not of a cost.
        # Of "Max temp" and "Min temp", the hottest day has the one and the coldest the other.
        end = _ENDS.get(sense.pick.role, ()) if sense.pick else ()
        if ends := [each for each in fitting if each.key.startswith(end) or each.key.endswith(end)]:
            return ends[:1]
        numeric = [column for column in frame.of_kind(Kind.NUMBER) if not words.RUNNING.search(column.key)]
        is_unnamed = len(numeric) == 1 and hint == "money" and not measures.is_other_than_money(numeric[0])
        if not fitting and (hint in ("", "good") or is_unnamed):
            bounded = [each.column for each in sense.found.columns if each.column in numeric]
            return bounded[:1] or measures.fitting(frame, "count") or numeric
        return fitting[:1] if sense.says(_TIME) else fitting

    def measure(self) -> Column:
        if not (fitting := self.measures()):
            hinted = [mark.text for mark in self._sense.found.marks if mark.hint]
            raise UnreadError(hinted[0] if hinted else "an amount")
        first, *rest = fitting
        # Beside a quantity, a price and an amount are the same money. With none, they are two things.
        has_quantity = measures.quantity(self._frame) or measures.fitting(self._frame, "long")
        rivals = [each for each in rest if not has_quantity or measures.is_price(each) == measures.is_price(first)]
        if rivals and first.key not in ("total", "amount"):
            self._sense.doubts.append(f"I took the column {first.name}, and not {rivals[0].name}.")
        return first

    def measured(self, query: Query) -> Query:
        """A sum of prices is that of the table's totals, or else of price times quantity."""
        measure = self.measure()
        is_total = query.operation is Operation.SUM or query.per
        if not (is_total and measures.is_price(measure)) or self._sense.says("unit price"):
            return replace(query, measure=measure)
        money = measures.fitting(self._frame, "money")
        if money and not measures.is_price(money[0]) and money[0].rank_as("money") in range(10):
            return replace(query, measure=money[0])
        counts = measures.fitting(self._frame, "long" if "rate" in measure.key else "count")
        return replace(query, measure=measure, factor=next(iter(counts), None))

    def group_at(self, places: Sequence[int]) -> Group | None:
        """By the first of these words that names one."""
        for place in places:
            word = self._sense.words[place].removesuffix("s")
            named = [each for each in self.columns if place in each.places]
            if classes := [each for each in named if each.column.kind is Kind.TEXT]:
                return Group(max(classes, key=lambda each: each.is_whole).column)
            is_counted = any(each.column.kind is Kind.NUMBER for each in named)
            if word in words.UNITS_OF_TIME and self.date and not is_counted:
                return Group(self.date, "weekday" if self._sense.says("day of the week") else words.UNITS_OF_TIME[word])
            if sources := [each for each in self._frame.sources if each.name == word]:
                return Group(sources[0])
            if word == "category" and (
                kinds := [each for each in self._classes() if each.rank_as("class") is not None]
            ):
                return Group(kinds[0])
        return None

    def target(self, query: Query) -> Column | None:
        """The column that a "which" or a "who" asks for."""
        sense = self._sense
        if (group := self.group_at(sense.head[::-1])) and not group.unit:
            return group.column
        among = [each for each in query.conditions if isinstance(each, Among) and not each.is_negated]
        fixed = {each.column for each in among if len(each.labels) == 1}
        texts = [each for each in self._frame.of_kind(Kind.TEXT) if each not in fixed and not each.is_yes_or_no]
        asked = [*(word.removesuffix("s") for word in sense.said(sense.head)), sense.which.text if sense.which else ""]
        if hint := next(filter(None, map(_ASKED_BY.get, asked)), None):
            hints = ["where", hint] if sense.flow is Flow.OUT else [hint]
            ranks = [
                (rank, at) for each in hints for at, it in enumerate(texts) if (rank := it.rank_as(each)) is not None
            ]
            doers = [each for each in texts if hint == "who" and re.search(r"(?:er|or|ee| by| to)$", each.key)]
            return texts[min(ranks)[1]] if ranks else next(iter(doers), None)
        if asked == ["what"] and sense.pick and sense.pick.text in ("most", "least"):
            classes = [each for each in self._classes() if each in texts]
            return min(classes, key=lambda each: (each.rank_as("class") is None, len(each.labels)), default=None)
        return None

    def _classes(self) -> list[Column]:
        return [each for each in self._frame.of_kind(Kind.TEXT) if 2 < len(each.labels) <= self._frame.size / 2]
