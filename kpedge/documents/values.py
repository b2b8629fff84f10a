"""Numbers and dates as people write them. A column decides how its cells are read, and a doubtful one has no value."""

import datetime
import re
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from typing import NamedTuple

# A value, and its currency or percent sign.
Typed = tuple[Decimal | datetime.date | None, str]
# Stands for the stored value of a cell that only repeats a merged one, so that a sum counts it once.
REPEATED = "="

_CODES = "USD EUR GBP JPY CHF CAD AUD NZD CNY RMB HKD SGD INR KRW SEK NOK DKK PLN CZK HUF RON RUB UAH TRY BRL MXN ZAR"
_UNIT = rf"(?:[A-Z]{{0,2}}\$|[€£¥₩₹₽₺₪₫₴฿￥円元원%]|{_CODES.replace(' ', '|')}|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|руб\.?)"
_NUMBER = re.compile(
    rf"(?P<before>[-+−–(]? ?(?:{_UNIT} ?)?[-+−–(]? ?)(?P<digits>[.,]?\d(?:[\d.,'’ ]{{0,40}}\d)?)"
    rf"(?P<exponent>[eE][-+]?\d{{1,2}})?(?P<after>(?:[.,][-–]{{1,2}})? ?[-)]? ?{_UNIT}? ?[-)]?(?: ?[CD][Rr])?)"
)
# Most numbers of a large table, which can be read in only one way.
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,40})(?:\.\d\d?)?")
_ANY_UNIT = re.compile(_UNIT)
# By decimal mark. Groups of two are India's.
_DIGITS = {
    ".": re.compile(r"(?:[1-9]\d{0,2}(?:[,'’ ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|[1-9]\d*|0|)(?:\.\d+)?"),
    ",": re.compile(r"(?:[1-9]\d{0,2}(?:[.'’ ]\d{3})+|[1-9]\d*|0|)(?:,\d+)?"),
}
_NO_DECIMAL_COMMA = re.compile(r"(?:^|[-( ])[$£¥₩₹](?! ?$)|[£円元원]|USD|GBP|JPY|INR|\(\$\)")

_TIME = r"(?:[T, ]+\d\d?:\d\d[\d:.]*(?: ?[AaPp][Mm]|Z| ?[-+]\d\d:?\d\d| [A-Z]{3,4})?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年년] ?(\d\d?)[-/.月월] ?(\d\d?)[.日일]?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){_TIME}")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?", r"(?P<month>[^\W\d]{3,10})\.?"
_WEEKDAY, _END = r"(?:[^\W\d]{2,10}\.?,? )?", rf"[-/, ]+(?:de )?(?P<year>\d{{4}}|\d\d){_TIME}"
_WITH_MONTH = (
    re.compile(f"{_WEEKDAY}{_DAY}[-/ ](?:de |of )?{_MONTH}{_END}"),
    re.compile(f"{_WEEKDAY}{_MONTH} {_DAY}{_END}"),
)
_MONTHS = (
    "january januar janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_CENTURY_TURNS = 69  # As in strptime.


class Habits(NamedTuple):
    """The decimal marks and the orders of dates ("dmy", "mdy") that some cells can only be read with."""

    marks: set[str]
    orders: set[str]


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_date(text: str) -> bool:
    return bool(_dates(text))


def exact(value: object, shown: str, *, percent: bool) -> str:
    """A spreadsheet's stored value as text, with a percentage in hundredths. Empty for words."""
    if isinstance(value, datetime.date):
        return shown[:10]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return ""
    return f"{value * 100 if percent else value:.15g}"


def from_exact(stored: str, shown: str) -> Typed:
    if stored == REPEATED:
        return None, ""
    if _YEAR_FIRST.fullmatch(stored):
        return datetime.date.fromisoformat(stored), ""
    number = Decimal(stored)
    return (number, _unit(shown)) if number.is_finite() else (None, "")


def habits(texts: Iterable[str]) -> Habits:
    return _habits([(_numbers(text), _dates(text)) for text in texts])


def read_column(texts: Collection[str], name: str, of_table: Callable[[], Habits]) -> dict[str, Typed]:
    """The value of each text. The table's habits count only where the column's own cells settle nothing."""
    plain = set(filter(_PLAIN.fullmatch, texts))
    readings = {text: (_numbers(text), _dates(text)) for text in texts if text not in plain}
    marks, orders = _habits(readings.values())
    marks |= {"." for text in plain if "." in text}
    if not marks and (unsure := [text for text, (numbers, _) in readings.items() if len(set(numbers.values())) > 1]):
        marks = _marks_of_thousands(unsure, texts, name) or of_table().marks
    if not orders and any(len(set(dates.values())) > 1 for _, dates in readings.values()):
        orders = of_table().orders

    typed: dict[str, Typed] = {text: (Decimal(text), "") for text in plain}
    for text, (numbers, dates) in readings.items():
        found: set[Decimal | datetime.date] = {*numbers.values(), *dates.values()}
        if len(found) > 1:
            found = {numbers[mark] for mark in marks & numbers.keys()} | {dates[each] for each in orders & dates.keys()}
        typed[text] = (found.pop(), _unit(text) if numbers else "") if len(found) == 1 else (None, "")
    return typed


def _habits(readings: Collection[tuple[dict[str, Decimal], dict[str, datetime.date]]]) -> Habits:
    marks = {mark for numbers, _ in readings if len(numbers) == 1 for mark in numbers}
    orders = {order for _, dates in readings if len(dates) == 1 for order in dates}
    return Habits(marks, orders & {"dmy", "mdy"})


def _marks_of_thousands(unsure: list[str], texts: Collection[str], name: str) -> set[str]:
    """1,250 is over a thousand in a currency that knows no decimal comma, and so is 1.250 beside a plain 950."""
    if all("," in text for text in unsure) and any(map(_NO_DECIMAL_COMMA.search, [name, *unsure])):
        return {"."}
    lengths = {len(match["digits"]) for match in map(_NUMBER.fullmatch, texts) if match and match["digits"].isdigit()}
    if max(lengths, default=0) == 3:
        return {"." if "," in text else "," for text in unsure}
    return set()


def _numbers(text: str) -> dict[str, Decimal]:
    """What it means with each decimal mark that fits. Digits after a leading zero are a code, and no number."""
    if not (match := _NUMBER.fullmatch(text)):
        return {}
    before, digits, exponent, after = match.groups("")
    signs = before + re.sub("^[.,][-–]+", "", after)
    if signs.count("(") != signs.count(")"):
        return {}
    sign = "-" if re.search("[-−–(]", signs) else ""
    found = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(digits):
            whole, _, fraction = digits.partition(mark)
            found[mark] = Decimal(f"{sign}0{''.join(filter(str.isdigit, whole))}.{fraction}{exponent}")
    return found


def _unit(text: str) -> str:
    """Whether a credit or a debit is the negative one depends on whose account it is, so CR and DR stay in the unit."""
    unit = match[0] if (match := _ANY_UNIT.search(text)) else ""
    return f"{unit} {text[-2:].upper()}".lstrip() if text[-2:] in ("CR", "DR", "Cr", "Dr") else unit


def _dates(text: str) -> dict[str, datetime.date]:
    """What it means in each order that gives a date."""
    parts: dict[str, tuple[str, str | int, str]] = {}
    if match := _YEAR_FIRST.fullmatch(text):
        parts["ymd"] = match[1], match[2], match[3]
    elif match := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = match.groups()
        # No country puts the month first between points, and 1.2.10 is a version.
        if mark != ".":
            parts = {"dmy": (year, second, first), "mdy": (year, first, second)}
        elif len(year) == 4 or len(first + second) == 4:
            parts["dmy"] = year, second, first
    elif match := _WITH_MONTH[0].fullmatch(text) or _WITH_MONTH[1].fullmatch(text):
        months = [number for number, names in enumerate(_MONTHS, 1) if f" {match['month'].lower()}" in f" {names}"]
        if len(months) == 1:
            parts["named"] = match["year"], months[0], match["day"]

    found = {}
    for order, (year, month, day) in parts.items():
        century = 0 if len(year) == 4 else 1900 if int(year) >= _CENTURY_TURNS else 2000
        try:
            found[order] = datetime.date(century + int(year), int(month), int(day))
        except ValueError:
            continue
    return found
