"""The values of a comparison on one footing, and in order; or the reason why they cannot be."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from kpedge.answer.whole.entries import Entry
from kpedge.answer.whole.figures import Figure, spelled
from kpedge.answer.whole.markup import listed
from kpedge.answer.whole.prices import Tax
from kpedge.claims.units import PERIODS, Measure


@dataclass(frozen=True)
class Standings:
    """`amounts` has each entry with a figure, in the unit of the figure `like`. It is empty if they are unlike things.

    `notes` say what was converted, and `doubts` what a reader has to judge.
    """

    amounts: dict[Entry, Fraction]
    like: Figure | None = None
    notes: Sequence[str] = ()
    doubts: Sequence[str] = ()

    def shown(self, entry: Entry) -> str:
        """As it is written, and as it was compared if that is otherwise."""
        assert entry.figure
        text = (
            entry.figure.text
            + {Tax.EXCLUDED: " before tax", Tax.INCLUDED: " with tax"}.get(entry.tax, "") * self._tells_tax
        )
        if entry.figure.per and not text.endswith(entry.figure.per) and text[-1].isdigit():
            text += f" per {entry.figure.per}"
        amount = self.amounts.get(entry)
        if amount is None or not self.like or amount == entry.figure.amount:
            return text
        return f"{text} ({spelled(amount, self.like)}{' with it' * (entry.tax is Tax.EXCLUDED)})"

    @property
    def _tells_tax(self) -> bool:
        return any(each.tax is Tax.EXCLUDED for each in self.amounts)


def standings(entries: Sequence[Entry]) -> Standings:
    stated = {each: each.figure for each in entries if each.figure}
    figures = {each: figure for each, figure in stated.items() if not figure.is_nothing}
    if not figures:
        return Standings(dict.fromkeys(stated, Fraction(0)), next(iter(stated.values()), None))
    if obstacle := _obstacle(list(figures.values())):
        return Standings({}, doubts=[obstacle])

    units = collections.Counter((figure.size, figure.per) for figure in figures.values())
    like = max(figures.values(), key=lambda figure: (bool(figure.per), units[figure.size, figure.per], -figure.size))
    notes, doubts, amounts = [], [], {}
    if bare := [each.name for each, figure in figures.items() if like.per and not figure.per]:
        doubts.append(f"It is not stated whether the figure of {listed(bare)} is per {like.per}.")
    if len({figure.unit == "working day" for figure in figures.values()}) > 1:
        doubts.append("Working days are counted as days.")
    is_tax_mixed = len({each.tax is Tax.EXCLUDED for each in figures}) > 1
    for entry, figure in stated.items():
        amounts[entry] = figure.amount * figure.size / like.size
        if figure.per in PERIODS:
            amounts[entry] *= PERIODS[like.per] / PERIODS[figure.per]
        if is_tax_mixed and entry.tax is Tax.EXCLUDED:
            if entry.tax_rate is None:
                doubts.append(f"The figure of {entry.name} is before tax, at a rate that it does not state.")
            else:
                amounts[entry] *= 1 + entry.tax_rate / 100
                notes.append(f"Tax of {float(entry.tax_rate):g}% is added for {entry.name}, as it states.")
    if is_tax_mixed and (silent := [each.name for each in figures if each.tax is Tax.UNSTATED]):
        doubts.append(f"It is not stated whether the figure of {listed(silent)} includes tax.")
    return Standings(amounts, like, notes, doubts)


def _obstacle(figures: Sequence[Figure]) -> str:
    if len({figure.measure for figure in figures}) > 1:
        return "They are figures of different kinds, so I have not ranked them."
    if figures[0].measure is Measure.MONEY and len({figure.unit for figure in figures}) > 1:
        return "They are in different currencies, and I know no exchange rate, so I have not ranked them."
    if len({figure.shape for figure in figures if figure.per}) > 1:
        rates = sorted({f"per {each.per}" for each in figures if each.per})
        return f"They are {listed(rates)}, so I have not ranked them."
    return ""
