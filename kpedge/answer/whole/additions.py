"""Prices that stand in different places, added up: "What do the rent and the parking come to each month?"."""

import dataclasses
import re
from fractions import Fraction

from kpedge.answer import retrieve
from kpedge.answer.phrases import Need
from kpedge.answer.replies import DOUBTED
from kpedge.answer.understand import Lookup
from kpedge.answer.whole import markup
from kpedge.answer.whole.figures import Figure, figures
from kpedge.answer.whole.worked import Asked, Worked
from kpedge.claims import marks, premise
from kpedge.claims.calibration import Calibration
from kpedge.claims.cue import Cue
from kpedge.claims.marks import Mark
from kpedge.claims.units import Measure
from kpedge.results import Calculation, Source

_LONGEST_QUESTION, _MOST_PARTS = 200, 6
_QUESTION = re.compile(
    r"""\W*(?:what|how\ much)(?:['’]?s|\ (?:do|does|did|is|are|will|would))(?:\ (?:we|i)\ (?:pay|spend)\ (?:for|on))?
    \ (?P<parts>.+?\ (?:and|plus)\ .+?)
    \ (?:add\ up\ to|come\ to|(?:cost\ (?:us\ |me\ )?)?(?:together|combined|altogether|in\ total))\b(?P<rest>.*)""",
    re.VERBOSE | re.IGNORECASE,
)
_BETWEEN = re.compile(r",? (?:and|plus) |, ")


def work_out(asked: Asked) -> Worked | None:
    """None if no part has a price, or one sentence has them all, as for one thing with "and" in its name."""
    text = asked.question.text
    if len(text) > _LONGEST_QUESTION or not (match := _QUESTION.fullmatch(text.rstrip("?.! "))):
        return None
    parts = _BETWEEN.split(match["parts"])
    prices = {part: price for part in parts[:_MOST_PARTS] if (price := _price(f"{part}{match['rest']}", asked))}
    places = [premise.roots(f"{cue.quote.label} {cue.sentence}") for _, cue, _ in prices.values()]
    if not prices or any(all(premise.roots(part) <= place for part in parts) for place in places):
        return None
    if len({(cue.quote.excerpt, figure.text) for figure, cue, _ in prices.values()}) < len(prices):
        return None
    sources = [cue.quote.excerpt.source for _, cue, _ in prices.values()]
    found = ", ".join(markup.escaped(f"{part} is {_with_period(price[0])}") for part, price in prices.items())
    if missing := [markup.escaped(part) for part in parts if part not in prices]:
        return Worked(f"I cannot add these up: {found}, but I found no price for {markup.listed(missing)}.", sources)
    amounts = [figure for figure, _, _ in prices.values()]
    if len({each.unit for each in amounts}) > 1 or len({each.per for each in amounts}) > 1:
        return Worked(f"I cannot add these up, since their currencies or periods differ: {found}.", sources)
    total = sum((each.amount for each in amounts), Fraction())
    shown = dataclasses.replace(
        amounts[0], text=f"{amounts[0].unit}{float(total):,.{0 if total == int(total) else 2}f}"
    )
    statement = f"{_with_period(shown)}: {found}."
    least = min(presence for _, _, presence in prices.values())
    first = next(iter(prices.values()))[1].quote
    mark = Mark(statement, "supported" if least >= DOUBTED else "unverified", first.excerpt, first.text)
    cited = list[Source](dict.fromkeys(sources))
    claim = mark.as_claim(cited, marks.agreeing(Calibration().chance(least), mark.verdict))
    return Worked(statement, cited, [claim], Calculation(f"Sum of {markup.listed(parts)}", float(total), len(parts)))


def _price(thing: str, asked: Asked) -> tuple[Figure, Cue, float] | None:
    """With the reader's answer, and the log-odds that there is one."""
    question = f"How much is {thing}?"
    intent = dataclasses.replace(asked.intent, kind=Lookup(question, Need.ALWAYS, single=True), text=question)
    quiet = dataclasses.replace(asked.runtime, reporter=asked.runtime.reporter.progress_only())
    found = retrieve.retrieve(intent, asked.scope, quiet)
    if not (isinstance(found, retrieve.Found) and found.cue and found.support and found.support.presence > 0):
        return None
    read = [each for each in figures(found.cue.text) if each.measure is Measure.MONEY]
    stated = (each for each in figures(found.cue.sentence) if len(read) == 1 and each.equals(read[0]))
    return next(((each, found.cue, found.support.presence) for each in stated), None)


def _with_period(figure: Figure) -> str:
    return figure.text if not figure.per or figure.per in figure.text else f"{figure.text} per {figure.per}"
