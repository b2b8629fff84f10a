"""A document's price as a whole, and whether a sum has its tax in it."""

import dataclasses
import enum
import re
from collections.abc import Sequence
from fractions import Fraction

from kpedge.answer.whole.figures import figures
from kpedge.answer.whole.findings import Finding, Line
from kpedge.claims.units import Measure

_FLAGS = re.VERBOSE | re.IGNORECASE
_TAX = r"""(?:\d[\d.,]*\ ?%\ )?
    (?:VAT|GST|(?:sales\ |insurance\ premium\ )?tax(?:es)?|MwSt|USt|(?:Mehrwert|Umsatz)steuer|TVA|IVA)\b"""
_WITHOUT = re.compile(
    rf"""(?:\+|\b(?:plus|ex|excl?|exclud\w+|exclusive\ of|before|without|not\ includ\w+|subject\ to|zzgl|zuzüglich
        |ohne|hors
        |sin|más))\.?\ ?{_TAX}|\b{_TAX}\ (?:is\ |will\ be\ )?(?:extra|not\ included|excluded|added|on\ top)|\bnetto\b
        |\b(?-i:HT)\b""",
    _FLAGS,
)
_WITH = re.compile(
    rf"""\b(?:inc|incl|includ\w+|inclusive\ of|with|inkl|inklusive|con)\.?\ {_TAX}|\b{_TAX}\ (?:is\ )?(?:included
        |incluido)
        |\bbrutto\b|\b(?-i:TTC)\b|\b(?:no|not\ registered\ for)\ {_TAX}""",
    _FLAGS,
)
_TAX_WORD = re.compile(rf"\b{_TAX}", _FLAGS)
_RATE = re.compile(rf"\b{_TAX}[^\d.\n]{{0,12}}(\d\d?(?:[.,]\d+)?)\ ?%|(\d\d?(?:[.,]\d+)?)\ ?%\ {_TAX}", _FLAGS)
_TOTAL = re.compile(
    r"""(?<!sub-)(?<!sub\ )\btotal|\baltogether|\ball[\ -]in\b|\bin\ all\b|\bcomes?\ to\b|\boverall|\b(?:amount
        |balance)\ due
        |\bto\ pay\b|\bwhole\b|\bthe\ lot\b|gesamt|\b(?:end)?summe\b|\bendbetrag|\bmontant|\bimporte""",
    _FLAGS,
)
_PRICE = re.compile(
    r"""\b(?:pric|cost|charg|premium|rent\b|fare|fee|quot|estimate|rate\b|tuition|subscription|kost|miete|berechne|prix
        |coût|tarif|precio|cuesta)|preis""",
    _FLAGS,
)
# It is paid out, or is only a part or an extra.
_NO_PRICE = re.compile(
    r"""\b(?:up\ to|insured|limit|excess|deductible|deposit|optional|extra|further|additional|discount|sub-?\ ?total
        |anzahlung|zwischensumme|acompte)""",
    _FLAGS,
)
# Points for a word of totals, for a word of prices or a period, for being the largest, and against a word of parts.
_AS_TOTAL, _AS_PRICE, _AS_LARGEST, _AS_PART = 2.0, 1.0, 1.0, -3.0


class Tax(enum.Enum):
    UNSTATED = enum.auto()
    INCLUDED = enum.auto()
    EXCLUDED = enum.auto()


def totals(found: Sequence[Finding]) -> list[Finding]:
    """The sums of one document, the likeliest to be its price first. Each `cover` is 1 at best."""
    sums = [(each, each.figure.amount) for each in found if each.figure and each.figure.measure is Measure.MONEY]
    prices = [amount for each, amount in sums if not _NO_PRICE.search(each.clause)]
    rated = []
    for each, amount in sums:
        assert each.figure
        points = _AS_TOTAL * bool(_TOTAL.search(each.clause)) + _AS_PART * bool(_NO_PRICE.search(each.clause))
        is_price = _PRICE.search(each.clause) or each.figure.shape[1] == "period" or _WITH.search(each.clause)
        points += _AS_PRICE * bool(is_price or _TOTAL.search(each.clause) or _WITHOUT.search(each.clause))
        points += _AS_LARGEST * (amount == max(prices, default=0))
        rated.append(dataclasses.replace(each, cover=points / (_AS_TOTAL + _AS_PRICE + _AS_LARGEST)))
    return sorted(rated, key=lambda each: -each.cover)


def tax_of(finding: Finding, lines: Sequence[Line]) -> Tax:
    """By the words beside it, or else by what its document says of all prices."""
    general = [line.text for line in lines if _TAX_WORD.search(line.text) and not _sums(line.text)]
    for text in (finding.clause, *([finding.line.text] if len(_sums(finding.line.text)) == 1 else ()), *general):
        if _WITHOUT.search(text):
            return Tax.EXCLUDED
        if _WITH.search(text):
            return Tax.INCLUDED
    # Where the tax has a line of its own, the items stand above it, and the total below.
    own = [
        at for at, line in enumerate(lines) if _TAX_WORD.match(line.text.removeprefix("Item: ")) and _sums(line.text)
    ]
    if own and finding.line in lines and lines[own[0]].excerpt == finding.line.excerpt:
        return Tax.INCLUDED if lines.index(finding.line) > own[0] else Tax.EXCLUDED
    return Tax.UNSTATED


def tax_rate(lines: Sequence[Line]) -> Fraction | None:
    """In percent, if the document states just one."""
    rates = {(match[1] or match[2]).replace(",", ".") for line in lines for match in _RATE.finditer(line.text)}
    return Fraction(rates.pop()) if len(rates) == 1 else None


def _sums(text: str) -> list[str]:
    return [figure.text for figure in figures(text) if figure.measure is Measure.MONEY]
