"""What may stand around a number: a unit, a currency or a word of scale, and how each is written."""

import enum
import functools
import re
from fractions import Fraction
from typing import NamedTuple

from kpedge.text.scales import SCALES


class Measure(enum.Enum):
    MONEY = enum.auto()
    DATE = enum.auto()
    CLOCK = enum.auto()
    DURATION = enum.auto()
    PERCENT = enum.auto()
    LENGTH = enum.auto()
    AREA = enum.auto()
    VOLUME = enum.auto()
    MASS = enum.auto()
    DATA = enum.auto()
    BANDWIDTH = enum.auto()
    POWER = enum.auto()
    ENERGY = enum.auto()
    COUNT = enum.auto()


class Unit(NamedTuple):
    """`size` is in its measure's own unit. `english` and `foreign` are patterns for the ways to write it."""

    name: str
    size: str
    english: str
    foreign: str = "(?!)"


# A year has 12 months and 52 weeks.
_CONVERTIBLE = {
    Measure.DURATION: (
        Unit("minute", "1/1440", r"min(?:ute)?s?", r"minuten|minutos?"),
        Unit("hour", "1/24", r"hours?|hrs?|h", r"stunden?|heures?|horas?"),
        Unit("working day", "1", r"(?:working|business) days?", r"(?:werk|arbeits)tag(?:en?)?"),
        Unit("day", "1", r"(?:(?:calendar|full) )?days?", r"tag(?:en?)?|jours?|días?"),
        Unit("night", "1", r"nights?", r"nacht|nächten?|nuits?|noches?"),
        Unit("week", "7", r"weeks?|wks?", r"wochen?|semaines?|semanas?"),
        Unit("fortnight", "14", r"fortnights?"),
        Unit("month", "91/3", r"(?:calendar )?months?|mo", r"monat(?:en?)?|mois|mes(?:es)?"),
        Unit("quarter", "91", r"quarters?", r"quartale?|trimestres?"),
        Unit("year", "364", r"years?|yrs?|annum", r"jahr(?:en?)?|ans|années?|años?"),
        Unit("decade", "3640", r"decades?"),
    ),
    Measure.PERCENT: (Unit("%", "1", r"%|per ?cent|pct", r"prozent"),),
    Measure.AREA: (
        Unit("m²", "1", r"m²|m2|sq\.? ?m|square met(?:re|er)s?", r"qm|quadratmetern?"),
        Unit("sq ft", "0.09290304", r"ft²|sq\.? ?ft|square f[eo]+t"),
    ),
    Measure.LENGTH: (
        Unit("mm", "0.001", r"mm|millimet(?:re|er)s?"),
        Unit("cm", "0.01", r"cm|centimet(?:re|er)s?"),
        Unit("m", "1", r"m|met(?:re|er)s?", r"metern"),
        Unit("km", "1000", r"km|kilomet(?:re|er)s?", r"kilometern"),
        Unit("inch", "0.0254", r"inch(?:es)?"),
        Unit("ft", "0.3048", r"ft|feet|foot"),
        Unit("mile", "1609.344", r"miles?"),
    ),
    Measure.VOLUME: (Unit("ml", "0.001", r"ml|millilit(?:re|er)s?"), Unit("litre", "1", r"l|lit(?:re|er)s?")),
    Measure.MASS: (
        Unit("mg", "0.000001", r"mg|milligrams?"),
        Unit("g", "0.001", r"g|grams?"),
        Unit("kg", "1", r"kgs?|kilos?|kilograms?"),
        Unit("lb", "0.45359237", r"lbs?"),
        Unit("tonne", "1000", r"tonnes?"),
    ),
    Measure.BANDWIDTH: (Unit("Mbps", "1", r"mbps|mbit/s|mb/s"), Unit("Gbps", "1000", r"gbps|gbit/s|gb/s")),
    Measure.DATA: (
        Unit("MB", "0.001", r"mb|megabytes?"),
        Unit("GB", "1", r"gb|gigabytes?"),
        Unit("TB", "1000", r"tb|terabytes?"),
    ),
    Measure.ENERGY: (Unit("kWh", "1", r"kwh"), Unit("MWh", "1000", r"mwh")),
    Measure.POWER: (Unit("W", "0.001", r"w|watts?"), Unit("kW", "1", r"kwp?|kilowatts?")),
}
# Units that are told apart, but never converted, each with its spellings. A word that ends in -ly says how often.
_NAMED = """
    £|gbp|pound|lb €|eur|euro $|usd|dollar ¥|jpy|yen chf|franc p|pence|penny cent am|a.m pm|p.m ms|millisecond
    sec|second hour|hourly day|daily night|nightly week|weekly fortnight|fortnightly month|monthly quarter|quarterly
    year|yearly|annual|annually km/h|kph|kmh mph rpm tonne|ton oz|ounce gallon pint tsp|teaspoon tbsp|tablespoon
    °c|celsius °f|fahrenheit v|volt ma psi kb|kilobyte kbps hz khz mhz ghz
"""
_NAMES = {spelling: row.partition("|")[0] for row in _NAMED.split() for spelling in row.split("|")}
_AFTER_A_NUMBER = [
    (measure, unit, re.compile(rf"[\s-]?(?:{unit.english}|{unit.foreign})(?![^\W_])", re.IGNORECASE))
    for measure, units in _CONVERTIBLE.items()
    for unit in units
]
# In days. Hours are not among them: a wage by the hour gives no salary without the hours worked.
PERIODS = {unit.name: Fraction(unit.size) for unit in _CONVERTIBLE[Measure.DURATION] if Fraction(unit.size) >= 7}

_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
CURRENCY = rf"\b[A-Z]{{1,2}}\$|[$£€¥₹₩₽]|\b(?:{_CODES})"
_CURRENCY_BEFORE = re.compile(rf"({CURRENCY})\s?$")
_FACTORS = SCALES | {"k": 10**3, "m": 10**6, "mio": 10**6, "bn": 10**9}
_SCALE = re.compile(r"\s?(hundred|thousand|[mb]illion|trillion|mio|bn)\b|(k|m)\b", re.IGNORECASE)


def unit_at(text: str, at: int) -> tuple[Measure, Unit, int] | None:
    """The convertible unit that is written there, in any language, and where it ends."""
    for measure, unit, spelling in _AFTER_A_NUMBER:
        if match := spelling.match(text, at):
            return measure, unit, match.end()
    return None


@functools.lru_cache(maxsize=1 << 14)
def unit_of(spelling: str) -> str:
    """One name for all English spellings of a unit. Empty for a word that is none. A pound of any kind is "£"."""
    plain = spelling.lower().replace(" ", "")
    if name := _NAMES.get(plain) or (len(plain) > len("ms") and _NAMES.get(plain.removesuffix("s"))):
        return name
    return next((unit.name for _, unit, _ in _AFTER_A_NUMBER if re.fullmatch(unit.english, plain)), "")


def currency_before(text: str, start: int, earliest: int = 0) -> re.Match[str] | None:
    """Of the number that starts there. Its first group is the sign or the code."""
    return _CURRENCY_BEFORE.search(text, max(start - len("GBP "), earliest), start)


def scale_at(text: str, at: int, *, is_money: bool) -> tuple[int, int]:
    """The factor, such as that of "million", and where its word ends. A bare "m" is metres, unless it `is_money`."""
    match = _SCALE.match(text, at)
    if match and (match[1] or is_money or match[2] == "k"):
        return _FACTORS[(match[1] or match[2]).lower()], match.end()
    return 1, at


def hour_of_day(hour: int, half: str) -> int:
    """From 0 to 23. `half` is "am", "pm" or anything else."""
    half = half.lower().replace(".", "")
    return hour % 12 + 12 * (half == "pm") if half in ("am", "pm") else hour
