"""The conditions that a question puts on a table's rows."""

from collections.abc import Sequence
from dataclasses import replace

from kpedge.tables import measures, periods, words
from kpedge.tables.columns import Column, Kind
from kpedge.tables.mentions import Mention, Mentions
from kpedge.tables.periods import Period
from kpedge.tables.query import Among, Condition, During, Within
from kpedge.tables.request import POSITIVE, Mark, Role
from kpedge.text import terms

# A month without a year is the latest such month, unless the dates span more years than this, as birthdays do.
_RECENT_YEARS = 8
_NAMED_OTHERS = 3


class UnreadError(Exception):
    """The table has nothing for these words of the question."""


class Conditions:
    """`all` of them. `columns` are the mentions of columns that none has used up.

    `default` is the column that a number is compared with, if the question does not say.
    """

    def __init__(self, found: Mentions, default: Column | None) -> None:
        self.found = found
        self.columns = list(found.columns)
        self.all: list[Condition] = []
        self.notes: list[str] = []
        self.doubts: list[str] = []
        self._negations = found.of_role(Role.NOT)
        self._add_values()
        # "Did we spend over £500?" is answered by the sum of all rows.
        is_closed = found.request.words[0] in ("did", "have", "was", "is") and "any" not in found.request.words
        for mark in () if is_closed else found.of_role(Role.BOUND):
            self._add_bound(mark, default)
        self._add_dates()
        self._add_flags()
        if self._negations:
            raise UnreadError(self._negations[0].text)

    def date_column(self) -> Column | None:
        dates = self.found.frame.dates
        named = [each for each in self.columns if each.column in dates and any(map(self.found.is_telling, each.places))]
        return named[0].column if named else next(iter(dates), None)

    def _is_negated(self, place: int) -> bool:
        """Whether a "not" stands before that word, with nothing between them that it could belong to."""
        found = self.found
        claimed = {at for each in found.values for at in each.places}
        claimed |= {at for mark in found.of_role(Role.PERIOD, Role.BOUND) for at in mark.places}
        claimed |= {at for each in self.columns if each.column.is_yes_or_no for at in each.places}
        for mark in self._negations:
            between = range(mark.places.stop, place)
            if mark.places.stop <= place and len(between) <= 3 and claimed.isdisjoint(between):
                self._negations.remove(mark)
                return True
        return False

    def _add_values(self) -> None:
        """Two values of one column are either of them. "Except rent and energy" leaves out both."""
        merged: dict[tuple[Column, bool], Among] = {}
        last: tuple[Mention, bool] | None = None
        for mention in self.found.values:
            is_negated = self._is_negated(mention.places[0])
            is_listed = bool(last and last[0].column is mention.column and mention.places[0] - last[0].places[-1] <= 2)
            is_negated = is_negated or bool(is_listed and last and last[1])
            last = mention, is_negated
            key = mention.column, is_negated != mention.is_negated
            phrase = "" if mention.is_whole else f"“{self.found.text(mention.places)}”"
            if before := merged.get(key):
                phrase = " or ".join(filter(None, (before.phrase, phrase))) if before.phrase and phrase else ""
            merged[key] = Among(mention.column, mention.labels | (before.labels if before else set()), phrase, key[1])
            others = sorted(label for label in mention.others if not {"not", "no"} & set(words.of(label)))
            if others and not is_negated:
                rest = f" and {len(others) - _NAMED_OTHERS} more" if others[_NAMED_OTHERS:] else ""
                self.notes.append(f"Not counted: {mention.column.name} {', '.join(others[:_NAMED_OTHERS])}{rest}.")
        self.all += merged.values()

    def _add_bound(self, mark: Mark, default: Column | None) -> None:
        assert mark.bound
        frame = self.found.frame
        numeric = [each for each in self.columns if each.column.kind is Kind.NUMBER]
        after = [each for each in numeric if each.places[0] == mark.places.stop]
        before = [each for each in numeric if 0 < mark.places.start - each.places[-1] <= 3]
        before = [each for each in before if mark.hint != "money" or measures.is_money(each.column)]
        if mention := next(iter(after or sorted(before, key=lambda each: -each.places[-1])), None):
            self.columns = [each for each in self.columns if each.places != mention.places]
            column: Column | None = mention.column
        elif mark.hint in words.NAMES:
            is_default = default and mark.hint == "money" and measures.is_money(default)
            column = default if is_default else next(iter(measures.fitting(frame, mark.hint)), None)
        elif mark.hint:
            by_unit = (each for each in frame.of_kind(Kind.NUMBER) if words.stem(mark.hint) in each.stems)
            column = next(by_unit, default if mark.hint in words.GENERIC else None)
        else:
            column = next(iter(measures.fitting(frame, "old")), None) if not numeric and self._is_age(mark) else None
            column = column or default
        if not column:
            raise UnreadError(mark.text)
        self.all.append(Within(column, mark.bound, self._is_negated(mark.places.start)))

    def _is_age(self, mark: Mark) -> bool:
        return self.found.request.words[mark.places.start - 1] in ("are", "is", "aged", "were")

    def _add_dates(self) -> None:
        found, column = self.found, self.date_column()
        for is_negated, marks in self._by_negation(found.of_role(Role.PERIOD, Role.WEEKDAY)):
            if not column:
                # The year may be that of the whole table.
                if all(found.request.stems[at] in found.frame.title_stems for mark in marks for at in mark.places):
                    found.titled += [at for mark in marks for at in mark.places]
                    continue
                raise UnreadError(marks[0].text)
            days = {day for day in found.frame.days(column) if day}
            weekdays = [number for mark in marks if not mark.period for number in _weekdays(mark.text)]
            named = [mark.period for mark in marks if mark.period]
            ends = [end for period in named for end in period.ends]
            needs_day, needs_month = weekdays or any(end.day for end in ends), any(end.month for end in ends)
            if (needs_day and not any(day.day for day in days)) or (needs_month and not any(day.month for day in days)):
                raise UnreadError(marks[0].text)
            self.all.append(During(column, self._with_years(named, days), weekdays, is_negated))
            if len(found.frame.dates) > 1 and not any(each.column is column for each in self.columns):
                self.notes.append(f"I went by {column.name}.")
            self.columns = [each for each in self.columns if each.column is not column or not self._names_date(each)]

    def _names_date(self, mention: Mention) -> bool:
        return self.found.text(mention.places).removesuffix("s") not in words.UNITS_OF_TIME

    def _by_negation(self, marks: Sequence[Mark]) -> list[tuple[bool, list[Mark]]]:
        split: dict[bool, list[Mark]] = {}
        for mark in marks:
            split.setdefault(self._is_negated(mark.places.start), []).append(mark)
        return list(split.items())

    def _with_years(self, named: list[Period], days: set[periods.Day]) -> list[Period]:
        # "In 2024, in March" and "March and April 2024" name the year once.
        years = {period.year for period in named if period.year}
        if len(years) == 1 and any(not period.year for period in named):
            named = [period.in_year(max(years)) for period in named if period.ends[0].month]
        known = sorted({day.year for day in days if day.year}, reverse=True)
        if not known or known[0] - known[-1] > _RECENT_YEARS:
            return named
        dated = []
        for period in named:
            if not period.year:
                closed = replace(period, first=period.ends[0], last=period.ends[-1], is_exclusive=False)
                fitting = [year for year in known if any(map(closed.in_year(year).holds, days))]
                period = period.in_year((fitting or known)[0])
                if len(fitting) > 1:
                    self.doubts.append(f"I took the latest year, {fitting[0]}. Name the year for another.")
            dated.append(period)
        return dated

    def _add_flags(self) -> None:
        """A column of yes and no is a condition once it is named, and so is one that is not always filled."""
        found = self.found
        for mention in list(self.columns):
            column = mention.column
            if mention not in self.columns:
                continue
            is_sparse = column.labels.total() < found.frame.size
            if not (column.is_yes_or_no or is_sparse or self._negations):
                continue
            is_negated = self._is_negated(mention.places[0]) != mention.is_negated
            is_verb = found.request.words[mention.places[0] - 1] in ("have", "has", "with", "been", "were", "are")
            if column.is_yes_or_no:
                yes = frozenset(label for label in column.labels if terms.fold(label) in words.YES)
                self.all.append(Among(column, yes, is_negated=is_negated))
            elif column.kind is Kind.NUMBER and is_negated:
                self.all.append(Within(column, POSITIVE, is_negated=True))
            elif is_negated or (is_verb and is_sparse and column.kind is not Kind.NUMBER):
                self.all.append(Among(column, frozenset([""]), is_negated=not is_negated))
            else:
                continue
            self.columns = [each for each in self.columns if each.places != mention.places]


def _weekdays(text: str) -> range:
    if text.startswith("week"):
        return range(5, 7) if text.startswith("weekend") else range(5)
    number = periods.WEEKDAYS.index(text.removesuffix("s").title())
    return range(number, number + 1)
