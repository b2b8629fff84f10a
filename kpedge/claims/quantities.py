"""The numbers in an English text, each with its unit. An entailment model hardly tells 72 hours from 72 days."""

import re
from decimal import Decimal
from typing import NamedTuple

from kpedge.claims.words import Kind, Word, words

# The ways to write each unit, in the singular. A word that ends in -ly says how often.
_SPELLINGS = """
    £/gbp/pound/lb €/eur/euro $/usd/dollar ¥/jpy/yen chf/franc p/pence/penny cent %/percent/pct am/a.m pm/p.m
    ms/millisecond sec/second min/minute h/hr/hour/hourly day/daily night/nightly week/weekly fortnight/fortnightly
    month/monthly quarter/quarterly year/yr/yearly/annum/annual/annually decade
    mm/millimetre/millimeter cm/centimetre/centimeter m/metre/meter km/kilometre/kilometer inch/inche ft/foot/feet mile
    km/h|kph|kmh mph rpm mg/milligram g/gram kg/kilo/kilogram tonne/ton oz/ounce ml/millilitre/milliliter l/litre/liter
    gallon pint tsp/teaspoon tbsp/tablespoon °c/celsius °f/fahrenheit v/volt w/watt kw/kilowatt kwh ma psi
    kb/kilobyte mb/megabyte gb/gigabyte tb/terabyte kbps mbps gbps hz khz mhz ghz
"""
_ROWS = [row.split("|" if "|" in row else "/") for row in _SPELLINGS.split()]
_UNITS = {spelling: row[0] for row in _ROWS for spelling in row}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "bn": 10**9}  # Of money.

_CURRENCY = re.compile(r"([£€$¥]|\b(?:GBP|EUR|USD|JPY|CHF)) ?$")
_SCALE = re.compile(rf" ({'|'.join(_SCALES)})\b|({'|'.join(_SHORT_SCALES)})\b")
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


def unit_of(spelling: str) -> str:
    """Empty for a word that is no unit."""
    plain = spelling.lower().replace(" ", "")
    return _UNITS.get(plain) or (_UNITS.get(plain.removesuffix("s"), "") if len(plain) > len("ms") else "")


def units(text: str) -> set[str]:
    """Those that are spelled out, with or without a number."""
    return set(map(unit_of, _LONG_UNIT.findall(text.lower()))) - {"", "sec", "ft", "cent"}


def _quantity(text: str, word: Word) -> Quantity:
    value, at, unit, per = word.stem, word.end, "", ""
    if currency := _CURRENCY.search(text, max(word.start - len("GBP "), 0), word.start):
        unit = unit_of(currency[1])
    scale = _SCALE.match(text, at)
    if scale and (scale[1] or unit) and re.fullmatch(r"-?\d+(\.\d+)?", value):
        factor = _SCALES[scale[1]] if scale[1] else _SHORT_SCALES[scale[2]]
        value, at = f"{(Decimal(value) * factor).normalize():f}", scale.end()
    if not unit and (after := _UNIT.match(text, at)) and (unit := unit_of(after[1])):
        at = after.end()
    if (clock := _CLOCK.fullmatch(word.text)) and (unit in ("am", "pm") or ":" in word.text):
        hour = int(clock[1]) % 12 + 12 * (unit == "pm") if unit in ("am", "pm") else int(clock[1])
        value, unit = f"{hour}:{clock[2] or '00'}", "o'clock"
    if (rate := _RATE.match(text, at)) and (per := unit_of(rate[2])) and rate[1]:
        per = f"half {per}"
    if (unit, per) in (("km", "h"), ("mile", "h")):
        unit, per = "km/h" if unit == "km" else "mph", ""
    return Quantity(word.start, word.end, value, unit, per)
