"""A spreadsheet's value as its cell shows it. Dates are written year first, which reads the same everywhere."""

import datetime
import decimal
import functools
import math
import operator
import re
from dataclasses import dataclass

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

_TOKEN = re.compile(
    r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|(?i:general)|[0#?]+(?:[,.]+[0#?]*)*(?:[eE][-+]0+)?|\.[0#?]+|.', re.DOTALL
)
_PLACES = re.compile(r"\.?[0#?]|(?i:general)")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) ?(-?\d+(?:\.\d+)?)\]")
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_ROUNDING = decimal.Context(prec=700, rounding=decimal.ROUND_HALF_UP)
_MAX_FORMAT = 255
# Dates and times whose look depends on the language: Chinese, Japanese, Korean and Thai.
_LOCAL_DATES = {*range(27, 37), *range(50, 59), *range(71, 82)}


@dataclass(frozen=True)
class _Pattern:
    """One part of a format: groups of digits, with the literal text before, between and after them."""

    groups: list[str]
    literals: list[str]
    percent: bool
    condition: tuple[str, float] | None


def built_in_format(code: int) -> str:
    """The format that a workbook refers to by number, without spelling it out."""
    if code in _LOCAL_DATES:
        return "yyyy-mm-dd h:mm"
    # openpyxl's copy of this one lacks the semicolons.
    return '"$"#,##0.00;"$"(#,##0.00)' if code == 44 else str(BUILTIN_FORMATS.get(code, "General"))


def is_percent(number_format: str) -> bool:
    return _patterns(number_format[:_MAX_FORMAT])[0].percent


def dated(value: object, number_format: str, from_1904: bool) -> object:
    """The date, time or duration that a number stands for in this format, or else the value as it is."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not (kind := _time_kind(number_format)):
        return value
    if value < 0 and kind == "date":
        return value
    try:
        return from_excel(value, MAC_EPOCH if from_1904 else WINDOWS_EPOCH, timedelta=kind == "duration")
    except (OverflowError, ValueError):
        return value


@functools.lru_cache(maxsize=256)
def _time_kind(number_format: str) -> str:
    tokens = _TOKEN.findall(number_format[:_MAX_FORMAT].lower())
    if any(re.fullmatch(r"\[(?:h+|m+|s+)\]", token) for token in tokens):
        return "duration"
    has_digits = any(token[0] in "0#?" for token in tokens)
    return "date" if not has_digits and not {"y", "m", "d", "h", "s"}.isdisjoint(tokens) else ""


def shown(value: object, number_format: str) -> str:
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, number_format)
        case datetime.datetime():
            # Stored as a fraction of a day, so 09:00 can come back a moment early.
            moment = (value + datetime.timedelta(seconds=0.5)) if value.year < datetime.MAXYEAR else value
            letters = "".join(token for token in _TOKEN.findall(number_format.lower()) if len(token) == 1)
            has_time = "h" in letters and (moment.hour or moment.minute or moment.second)
            return f"{moment.date()} {_clock(moment.time())}" if has_time else str(moment.date())
        case datetime.date():
            return str(value)
        case datetime.time():
            return _clock(value)
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return " ".join(str(value).split())


def _clock(time: datetime.time) -> str:
    return time.isoformat("seconds" if time.second else "minutes")


def _number(value: float, number_format: str) -> str:
    # A spreadsheet keeps 15 digits, which hides the error in 0.1 + 0.2.
    general = str(value) if isinstance(value, int) else f"{value:.15g}"
    patterns = _patterns(number_format[:_MAX_FORMAT])
    if any(each.condition for each in patterns):
        fits = (
            each for each in patterns if not each.condition or _COMPARE[each.condition[0]](value, each.condition[1])
        )
        pattern = next(fits, None)
    else:
        pattern = patterns[1 if value < 0 and len(patterns) > 1 else 0]
    if pattern is None or not pattern.groups or not math.isfinite(value):
        return general
    # A second pattern may mark a negative number by its colour alone.
    signed = pattern is not patterns[0] and set("-−(") & set(pattern.literals[0] + pattern.literals[-1])
    sign = "-" if value < 0 and not signed else ""
    number = abs(decimal.Decimal(general)) * (100 if pattern.percent else 1)
    picture = "".join(pattern.groups)
    digits = general.lstrip("-") if picture.lower() == "general" else _digits(number, picture)
    return " ".join(f"{sign}{_filled(digits, pattern)}".split())


def _filled(digits: str, pattern: _Pattern) -> str:
    """Deals the digits out to the groups from the right, as in a phone number. The first group takes what is left."""
    text = pattern.literals[-1]
    for group, literal in zip(pattern.groups[:0:-1], pattern.literals[-2:0:-1], strict=True):
        digits, text = digits[: -len(group)], literal + digits[-len(group) :] + text
    return pattern.literals[0] + digits + text


def _digits(number: decimal.Decimal, picture: str) -> str:
    mantissa, scientific, _ = picture.upper().partition("E")
    whole, _, fraction = mantissa.rstrip(",").partition(".")
    if scientific:
        return f"{float(number):.{len(fraction)}E}"
    thousands = len(mantissa) - len(mantissa.rstrip(","))
    number = number.scaleb(-3 * thousands).quantize(decimal.Decimal(1).scaleb(-len(fraction)), context=_ROUNDING)
    left, _, right = format(number, ",f" if "," in whole else "f").partition(".")
    right = right.rstrip("0").ljust(fraction.count("0"), "0")
    return left.zfill(len(whole.replace(",", "").lstrip("#?"))) + (f".{right}" if right else "")


@functools.lru_cache(maxsize=256)
def _patterns(number_format: str) -> list[_Pattern]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    return [_pattern(tokens) for tokens in parts]


def _pattern(tokens: list[str]) -> _Pattern:
    """It has no groups if it shows no digits, or a fraction: the plain number says more than either."""
    groups: list[str] = []
    literals, condition = [""], None
    for token in tokens:
        if match := _CONDITION.fullmatch(token):
            condition = match[1], float(match[2])
        elif _PLACES.match(token):
            groups.append(token)
            literals.append("")
        else:
            literals[-1] += _literal(token)
    if len(groups) == 1 and groups[0].count(".") > 1:  # Points between groups, as in 00.00.00.
        groups = [group for group in groups[0].split(".") if group]
        literals[1:1] = ["."] * (len(groups) - 1)
    is_fraction = re.search(r"[#?]/(?:\?|#$|##$|[1-9])|0/[1-9]", "".join(tokens)) is not None
    is_mixed = len(groups) > 1 and not re.fullmatch(r"[0#?]+(?:\.0+)?", "".join(groups))
    return _Pattern([] if is_fraction or is_mixed else groups, literals, "%" in tokens, condition)


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*":
        return ""
    return token.strip('"').removeprefix("\\")
