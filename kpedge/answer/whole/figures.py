"""The figures in a sentence: sums of money, dates, times and other measures, in a form that can be compared."""

import datetime
import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from kpedge.claims import units
from kpedge.claims.units import PERIODS, Measure
from kpedge.claims.words import Kind, Word, words
from kpedge.documents import dates
from kpedge.text import languages

_FLAGS = re.VERBOSE | re.IGNORECASE
_CURRENCY_AFTER = re.compile(
    rf"(?:,[-–])?\s?((?:{units.CURRENCY})(?!\s?\d)|(?i:euros?|pounds|dollars|franken|francs|kr|zł|p|pence|cents?)\b)"
)
_SIGNS = {"gbp": "£", "pounds": "£", "eur": "€", "euro": "€", "euros": "€", "usd": "$", "us$": "$", "dollars": "$"}
_SMALL_COINS = {"p": "£", "pence": "£"}
_SPACED_GROUPS = re.compile(r"(?:[ '’]\d{3})+(?:[.,]\d\d?)?(?!\d)")
_CLOCK = re.compile(
    r"(?<![\d.,:])(\d\d?)(?:[.:](\d\d))?\s?([ap]\.?m\b|uhr\b)|(?<![\d:])(\d\d?):(\d\d)(?![\d:])", _FLAGS
)
_CODE_BEFORE = re.compile(r"(?:[^\W\d][-/]?|\#|\b(?:no|nr)\.\ ?)$", _FLAGS)

_PER = re.compile(r"\s?/\s?|\s(?:per|pro|je|par|por|(an?|each|every|im|al))\s", re.IGNORECASE)
_NOUN = re.compile(r"[^\W\d]+(?=(\s*(?:[.,;)]|$))?)")
_PERSONS = ("head", "guest", "person", "personne", "persona", "kopf")
_ADVERBS = {
    "week": r"pw|weekly|wöchentlich",
    "month": r"pcm|monthly|monatlich\w*|mensuel\w*|mensual\w*",
    "quarter": r"quarterly",
    "year": r"p\.?a\b\.?|yearly|annual(?:ly)?|jährlich\w*|annuel\w*|anual\w*",
    "hour": r"hourly",
    "person": r"pp",
}
# A day without a year is the one that lies nearest to this long after the text was written.
_USUALLY_AHEAD = datetime.timedelta(days=90)


@dataclass(frozen=True)
class Figure:
    """What stands at `start:end`: an `amount` of some `unit`, which has that `size` among the units of its `measure`.

    The unit of money is its currency, and of a date "dated" if it states its year. `per` is such as "month" or
    "person". A date's amount is its day's number, and a clock's is minutes.
    """

    start: int
    end: int
    text: str
    measure: Measure
    amount: Fraction
    unit: str = ""
    size: Fraction = Fraction(1)
    per: str = ""

    @property
    def value(self) -> Fraction:
        """Equal for £120 a year and £10 a month."""
        return self.amount * self.size / PERIODS.get(self.per, 1)

    @property
    def shape(self) -> tuple[Measure, str]:
        """Figures of one shape can be compared, if they are in one currency."""
        return self.measure, "period" if self.per in PERIODS else self.per

    @property
    def is_nothing(self) -> bool:
        """As "no deposit" is, which can be compared with any measure."""
        return not (self.amount or self.unit) and self.measure is Measure.COUNT

    def equals(self, other: "Figure") -> bool:
        """What only one of them states is no difference."""
        if self.measure is not other.measure:
            return False
        if self.measure is Measure.DATE and not (self.unit and other.unit):
            ours, theirs = (datetime.date.fromordinal(int(each.amount)) for each in (self, other))
            return (ours.month, ours.day) == (theirs.month, theirs.day)
        if self.measure is Measure.MONEY and self.unit != other.unit:
            return False
        if self.per and other.per:
            return self.shape == other.shape and self.value == other.value
        return self.amount * self.size == other.amount * other.size


def figures(text: str, written: str = "") -> list[Figure]:
    """In the text's order. `written` is the text's own date, which gives a day its year."""
    days = dates.mentions(text)
    found = [figure for day in days if (figure := _date(text, day, written))]
    taken = [(day.start, day.end) for day in days]
    for match in _CLOCK.finditer(text):
        if not any(start <= match.start() < end for start, end in taken):
            found.append(_clock(match))
            taken.append(match.span())
    for word in words(text):
        is_number = word.kind in (Kind.NUMBER, Kind.DATE) and word.stem[-1].isdigit()
        is_free = is_number and not any(start <= word.start < end for start, end in taken)
        if is_free and (figure := _figure(text, word, max((end for _, end in taken if end <= word.start), default=0))):
            found.append(figure)
            taken.append((figure.start, figure.end))
    return sorted(found, key=lambda figure: figure.start)


def _date(text: str, day: dates.Mention, written: str) -> Figure | None:
    near = datetime.date.fromisoformat(written if len(written) > 4 else f"{written or 2000}-04-01") + _USUALLY_AHEAD
    readings = []
    for year in [day.year] if day.year else range(near.year - 1, near.year + 2):
        try:
            readings.append(datetime.date(year, day.month, day.day))
        except ValueError:
            continue
    if not readings:
        return None
    number = min(readings, key=lambda date: abs(date - near)).toordinal()
    unit = "dated" if day.year else ""
    return Figure(day.start, day.end, text[day.start : day.end], Measure.DATE, Fraction(number), unit)


def _clock(match: re.Match[str]) -> Figure:
    hour = units.hour_of_day(int(match[1] or match[4]), match[3] or "")
    return Figure(*match.span(), match[0], Measure.CLOCK, Fraction(60 * hour + int(match[2] or match[5] or 0)))


def _figure(text: str, word: Word, after_last: int) -> Figure | None:
    start, end = word.start, word.end
    before = units.currency_before(text, start, after_last)
    groups = _SPACED_GROUPS.match(text, end) if len(word.text) <= 3 else None
    if groups and (before or _CURRENCY_AFTER.match(text, groups.end())):
        end = groups.end()
    digits = text[start:end] if word.text[-1].isdigit() else word.stem
    is_ordinal = re.search(r"(?:st|nd|rd|th|\ds)$", word.text) and word.stem != "1000"
    if is_ordinal or (not before and _CODE_BEFORE.search(text, max(start - 5, 0), start)):
        return None
    factor, end = units.scale_at(text, end, is_money=bool(before))

    measure, unit, size = Measure.COUNT, "", Fraction(1)
    if currency := before or _CURRENCY_AFTER.match(text, end):
        start, end = min(start, currency.start()), max(end, currency.end())
        measure, unit = Measure.MONEY, _SIGNS.get(currency[1].lower(), currency[1])
        if unit in _SMALL_COINS:
            unit, size = _SMALL_COINS[unit], Fraction(1, 100)
    elif known := units.unit_at(text, end):
        measure, written, end = known
        unit, size = written.name, Fraction(written.size)
    elif (
        word.kind is Kind.DATE
        or word.text.lower() == "one"
        or re.match(r"0\d", digits)
        or (not start and text[end : end + 1] in (".", ")"))
        or _is_label(text, start, end)
    ):
        return None

    has_decimal_point = unit in ("£", "$") or (measure is not Measure.MONEY and languages.of(text) == "en")
    if (amount := _amount(digits, has_decimal_point=has_decimal_point)) is None:
        return None
    per, end = _per(text, end, text[after_last:start] if measure is Measure.MONEY else None)
    return Figure(start, end, text[start:end], measure, amount * factor, unit, size, per)


def _is_label(text: str, start: int, end: int) -> bool:
    """As in "plot 41", which counts nothing."""
    before, after = words(text, (max(start - 20, 0), start))[-1:], words(text, (end, end + 20))[:1]
    if not before or text[before[0].end : start] != " " or not before[0].kind or before[0].text.endswith(("ed", "s")):
        return False
    return not (after and after[0].kind and after[0].start == end + 1) and text[start].isdigit()


def _amount(digits: str, *, has_decimal_point: bool) -> Fraction | None:
    """Three digits after the only mark are thousands, unless that is the text's decimal point."""
    digits = re.sub(r"[\s'’]", "", digits).replace("−", "-")
    if not (match := re.fullmatch(r"(-?\d+(?:([.,])\d\d\d?(?:\2\d{2,3})*(?<=\d{3}))??)(?:([.,])(\d+))?", digits)):
        return None
    whole, grouping, mark, fraction = match.groups("")
    is_decimal = whole == "0" or len(whole) > 3 or (mark == "." and has_decimal_point)
    if mark and (mark == grouping or (len(fraction) == 3 and not grouping and not is_decimal)):
        if len(fraction) != 3:
            return None
        whole, fraction = whole + fraction, ""
    return Fraction(Decimal(f"{re.sub('[.,]', '', whole)}.{fraction or 0}"))


def _per(text: str, at: int, lead: str | None) -> tuple[str, int]:
    """And where the figure then ends. Money has a `lead`, which may say it, as in "Annual premium: £90"."""
    if link := _PER.match(text, at):
        if known := units.unit_at(text, link.end()):
            return known[1].name, known[2]
        if lead is not None and (noun := _NOUN.match(text, link.end())):
            if noun[0].lower() in _PERSONS:
                return "person", noun.end()
            if not link[1] or noun[1] is not None:
                return noun[0].lower(), noun.end()
    for per, adverb in _ADVERBS.items():
        if match := re.compile(rf"\s?(?:{adverb})(?!\w)", re.IGNORECASE).match(text, at):
            return per, match.end()
    for per, adverb in _ADVERBS.items():
        if lead and re.search(rf"\b(?:{adverb})\b", lead, re.IGNORECASE):
            return per, at
    return "", at


def spelled(amount: Fraction, like: Figure) -> str:
    """An amount in that figure's unit."""
    number = f"{float(amount):,.2f}"
    if like.measure is Measure.MONEY:
        number = f"{float(amount * like.size):,.2f}".removesuffix(".00")
        text = f"{like.unit} {number}" if like.unit[-1].isalpha() else like.unit + number
    else:
        number = number.rstrip("0").removesuffix(".")
        unit = {Measure.DATE: "day", Measure.CLOCK: "minute", Measure.PERCENT: "percentage point"}.get(like.measure)
        unit = unit or like.unit
        is_word = like.measure in (Measure.DATE, Measure.CLOCK, Measure.PERCENT, Measure.DURATION)
        is_plural = amount != 1 and (is_word or unit in ("mile", "litre", "tonne"))
        text = f"{number} {unit}{'s' * is_plural}".rstrip()
    return f"{text} per {like.per}" if like.per else text
