"""The numbers in an English text, each with its unit. An entailment model hardly tells 72 hours from 72 days."""

import re
from decimal import Decimal
from typing import NamedTuple

from kpedge.claims.units import currency_before, hour_of_day, scale_at, unit_of
from kpedge.claims.words import Kind, Word, words

_UNIT = re.compile(
    r"[ \u00a0-]?(?:(?:calendar|working|business|full|more) )?([£€$¥%]|° ?[CF]|km/h|per cent|[ap]\.m|[A-Za-z]+)"
)
_RATE = re.compile(r"(?: (?:per|an?|each|every) |/)(?:calendar )?(half[ -](?:an )?)?([a-z]+)")
_CLOCK = re.compile(r"(\d\d?)(?:[.:](\d\d))?")
_LONG_UNIT = re.compile(r"\b[a-z]{3,}\b")


class Quantity(NamedTuple):
    """A number at `start:end`. `unit` is empty if it has none that is known, and `per` if it is no rate."""

    start: int
    end: int
    value: str
    unit: str
    per: str

    def agrees_with(self, other: "Quantity") -> bool:
        """What only one of them states is no disagreement."""
        pairs = ((self.unit, other.unit), (self.per, other.per))
        return self.value == other.value and all(ours == theirs or not (ours and theirs) for ours, theirs in pairs)


def quantities(text: str) -> list[Quantity]:
    found: list[Quantity] = []
    for word in words(text):
        is_number = word.kind in (Kind.NUMBER, Kind.DATE) and word.stem[-1].isdigit()
        if is_number and unit_of(word.text) != "sec":
            found.append(_quantity(text, word))
    return found


def units(text: str) -> set[str]:
    """Those that are spelled out, with or without a number."""
    return set(map(unit_of, _LONG_UNIT.findall(text.lower()))) - {"", "sec", "ft", "cent"}


def _quantity(text: str, word: Word) -> Quantity:
    value, at, unit, per = word.stem, word.end, "", ""
    if currency := currency_before(text, word.start):
        unit = unit_of(currency[1]) or unit_of(currency[1][-1]) or currency[1]  # "US$" is a dollar.
    factor, end = scale_at(text, at, is_money=bool(unit))
    if factor > 1 and re.fullmatch(r"-?\d+(\.\d+)?", value):
        value, at = f"{(Decimal(value) * factor).normalize():f}", end
    if not unit and (after := _UNIT.match(text, at)) and (unit := unit_of(after[1])):
        at = after.end()
    if (clock := _CLOCK.fullmatch(word.text)) and (unit in ("am", "pm") or ":" in word.text):
        hour = hour_of_day(int(clock[1]), unit)
        value, unit = f"{hour}:{clock[2] or '00'}", "o'clock"
    if (rate := _RATE.match(text, at)) and (per := unit_of(rate[2])) and rate[1]:
        per = f"half {per}"
    if (unit, per) in (("km", "hour"), ("mile", "hour")):
        unit, per = "km/h" if unit == "km" else "mph", ""
    return Quantity(word.start, word.end, value, unit, per)
