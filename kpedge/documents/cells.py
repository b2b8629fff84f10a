"""A spreadsheet's value as its cell shows it. Dates are written year first, which reads the same everywhere."""

import datetime
import decimal
import functools
import math
import re
from dataclasses import dataclass

_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|[0#?]+(?:[,.]+[0#?]*)*(?:[eE][-+]0+)?|\.[0#?]+|.', re.DOTALL)
_ROUNDING = decimal.Context(prec=700, rounding=decimal.ROUND_HALF_UP)
_MAX_FORMAT = 255


@dataclass(frozen=True)
class _Pattern:
    before: str
    digits: str
    after: str
    percent: bool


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
    # A second pattern may mark a negative number by its colour alone.
    signed = value < 0 and len(patterns) > 1 and patterns[1] and set("-(") & set(patterns[1].before + patterns[1].after)
    pattern = patterns[1 if signed else 0]
    if pattern is None or not math.isfinite(value):
        return general
    number = abs(decimal.Decimal(general)) * (100 if pattern.percent else 1)
    sign = "-" if value < 0 and not signed else ""
    return " ".join(f"{sign}{pattern.before}{_digits(number, pattern.digits)}{pattern.after}".split())


def _digits(number: decimal.Decimal, picture: str) -> str:
    mantissa, scientific, _ = picture.upper().partition("E")
    whole, _, fraction = mantissa.rstrip(",").partition(".")
    if scientific:
        return f"{float(number):.{len(fraction)}E}"
    thousands = len(mantissa) - len(mantissa.rstrip(","))
    number = number.scaleb(-3 * thousands).quantize(decimal.Decimal(1).scaleb(-len(fraction)), context=_ROUNDING)
    left, _, right = format(number, ",f" if "," in whole else "f").partition(".")
    right = right.rstrip("0").ljust(fraction.count("0"), "0")
    return left.zfill(whole.count("0")) + (f".{right}" if right else "")


@functools.lru_cache(maxsize=256)
def _patterns(number_format: str) -> list[_Pattern | None]:
    """One for each part of the format; None where it is not one number between literals, as in a fraction."""
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    patterns: list[_Pattern | None] = []
    for tokens in parts:
        numbers = [index for index, token in enumerate(tokens) if re.match(r"\.?[0#?]", token)]
        if len(numbers) != 1 or any(token.startswith(("[<", "[>", "[=")) for token in tokens):
            patterns.append(None)
            continue
        before, after = ("".join(map(_literal, side)) for side in (tokens[: numbers[0]], tokens[numbers[0] + 1 :]))
        patterns.append(_Pattern(before, tokens[numbers[0]], after, "%" in tokens))
    return patterns


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*":
        return ""
    return token.strip('"').removeprefix("\\")
