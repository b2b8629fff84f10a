"""One value from each document of a comparison. Each document is read alone."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from kpedge.answer.whole import choice, findings, papers, prices
from kpedge.answer.whole.criterion import Criterion, is_about_money, is_price
from kpedge.answer.whole.figures import Figure, figures
from kpedge.answer.whole.findings import Finding, Line, roots
from kpedge.answer.whole.papers import Paper
from kpedge.answer.whole.prices import Tax
from kpedge.answer.whole.rivals import Rivals
from kpedge.answer.whole.worked import Asked
from kpedge.claims.units import Measure
from kpedge.claims.words import words
from kpedge.search.ranking import Query
from kpedge.text import languages

_NONE = re.compile(r"\b(?:no|not|don['’]t|doesn['’]t|without|kein\w*|ohne|sans|sin)\b((?:\W+\w+){1,4})", re.IGNORECASE)
_SIZES = (Measure.AREA, Measure.VOLUME, Measure.POWER, Measure.DATA)


@dataclass(frozen=True)
class Entry:
    """What one document says. It has no `finding` if it says nothing. The rate of its `tax` is in percent."""

    paper: Paper
    name: str
    finding: Finding | None = None
    is_sure: bool = False
    tax: Tax = Tax.UNSTATED
    tax_rate: Fraction | None = None

    @property
    def figure(self) -> Figure | None:
        return self.finding.figure if self.finding else None


@dataclass(frozen=True)
class _Sought:
    """What to look up: its `words`, and its `name` for people. With no words, money is the document's price.

    `per` is the shape that a price has to have. One that `is_guess` was not said by the question.
    """

    words: tuple[str, ...]
    name: str
    measures: tuple[Measure, ...]
    per: str = ""
    is_guess: bool = False

    @property
    def is_price(self) -> bool:
        return not self.words and self.measures == (Measure.MONEY,)


def read(rivals: Rivals, criterion: Criterion, asked: Asked) -> tuple[list[Entry], str]:
    """And what was looked up, in a few words."""
    runtime, is_english = asked.runtime, languages.may_be_english(asked.intent.text)
    query = Query(" ".join(rivals.topic) or "total price cost premium rent")
    texts = [findings.lines_of(each.excerpts(query, asked.scope)) for each in rivals.papers]
    sought = _sought(rivals.topic, criterion, texts, asked.intent.text)
    question = _question(sought.name, sought.measures) if is_english else sought.name
    if not sought.is_price:
        runtime.obtain_helpers(english=is_english)

    advance = runtime.reporter.task("Comparing the documents", len(texts), "steps")
    options = []
    for paper, lines in zip(rivals.papers, texts, strict=True):
        found = findings.candidates(lines, roots(" ".join(sought.words)), paper.date)
        if sought.per:
            found = [each for each in found if each.figure and each.figure.shape[1] == sought.per] or found
        if sought.is_price:
            options.append(prices.totals(found))
        else:
            options.append(
                findings.weigh(_eligible(found, sought.words, sought.measures, criterion), question, runtime)
            )
        advance(1)

    chosen = (
        choice.prices(options) if sought.is_price else choice.values(options, runtime, has_words=bool(sought.words))
    )
    entries = []
    for paper, name, lines, (finding, is_sure) in zip(
        rivals.papers, papers.names(rivals.papers), texts, chosen, strict=True
    ):
        entry = Entry(paper, name, finding, is_sure and not sought.is_guess)
        if finding and finding.figure and finding.figure.measure is Measure.MONEY:
            entry = dataclasses.replace(entry, tax=prices.tax_of(finding, lines), tax_rate=prices.tax_rate(lines))
        entries.append(entry)
    return entries, sought.name


def _sought(topic: tuple[str, ...], criterion: Criterion, texts: Sequence[Sequence[Line]], question: str) -> _Sought:
    measures, per = criterion.measures, ""
    if not measures and is_about_money(topic) and criterion.sign:
        measures = (Measure.MONEY,)
    if measures == (Measure.MONEY,) or is_about_money(topic):
        if rate := re.search(r"\b(?:per|pro) (\w+)", question):
            per = figures(f"£1 {rate[0]}")[0].shape[1]
            topic = tuple(word for word in topic if word not in rate[0].split())
        topic = _without_the_job(topic, texts)
    own = tuple(word for word in topic if not is_price(word))
    is_wage = any(word.startswith("pay") for word in topic) and not re.search(r"\b(?:i|we)\b", question, re.IGNORECASE)
    if own or is_wage:
        return _Sought(own or topic, _phrase(own or topic, question), measures, per)
    if not topic and criterion.is_about_size and (sizes := _shared(_SIZES, texts)):
        return _Sought((), "size", sizes[:1])
    if not measures or Measure.MONEY in measures:
        return _Sought((), "price", (Measure.MONEY,), per)
    if criterion.scale.low == "earliest":
        return _Sought(("start",), "start", measures, is_guess=True)
    if criterion.scale.low == "nearest" or Measure.DURATION not in measures:
        return _Sought((), "value", tuple(each for each in measures if each is not Measure.DURATION))
    return _Sought(("takes",), "time", measures, is_guess=True)


def _without_the_job(topic: tuple[str, ...], lines: Sequence[Sequence[Line]]) -> tuple[str, ...]:
    """In "Who is cheapest for the roof?", the roof is what the documents open with, and no item of theirs."""

    def is_the_job(word: str) -> bool:
        firsts = [next((line for line in own if roots(word) & roots(line.text)), None) for own in lines]
        openers = [line for line, own in zip(firsts, lines, strict=True) if line in own[:6]]
        opens = 2 * sum(not _has((Measure.MONEY,), [line]) for line in openers if line) > len(lines)
        return opens and 2 * sum(_is_lesser_item(word, own) for own in lines) <= len(lines)

    kept = tuple(word for word in topic if is_price(word) or not is_the_job(word))
    return kept if all(is_price(word) for word in kept) else topic


def _is_lesser_item(word: str, lines: Sequence[Line]) -> bool:
    """Whether it has a price of its own, which is neither the total nor that of the main item."""
    found = findings.candidates(lines, roots(word))
    sums = [(each.figure.amount, each.cover) for each in found if each.figure and each.figure.measure is Measure.MONEY]
    own = [amount for amount, cover in sums if cover >= choice.COVERED]
    return bool(own) and len({amount for amount, _ in sums if amount > max(own)}) > 1


def _has(measures: Sequence[Measure], lines: Sequence[Line]) -> bool:
    return any(each.figure and each.figure.measure in measures for each in findings.candidates(lines, ()))


def _shared(measures: Sequence[Measure], lines: Sequence[Sequence[Line]]) -> tuple[Measure, ...]:
    return tuple(measure for measure in measures if 2 * sum(_has((measure,), own) for own in lines) > len(lines))


def _phrase(topic: Sequence[str], question: str) -> str:
    """The topic's words, with the small ones that join them in the question."""
    joined = re.search(
        r"(?: (?:of|for|on|to|per|the|a|an))* ".join(map(re.escape, topic)) + r"(?: times?\b)?", question
    )
    return re.sub(r"^(pay|start|end|open|close|take|last|run)s$", r"\1", joined[0] if joined else " ".join(topic))


def _question(topic: str, measures: Sequence[Measure]) -> str:
    opening = {Measure.MONEY: "How much is the", Measure.DURATION: "How long is the", Measure.DATE: "When is the"}
    return f"{opening.get(measures[0], 'What is the') if measures else 'What is the'} {topic or 'value'}?"


def _eligible(
    found: Sequence[Finding], topic: Sequence[str], measures: Sequence[Measure], criterion: Criterion
) -> list[Finding]:
    """Figures of those measures, and "no deposit" as a figure of nothing. Where none is needed, sentences too."""
    wanted, kept = roots(" ".join(topic)), []
    needs_figure = bool(measures or criterion.sign)
    for each in found:
        if each.figure:
            if not measures or each.figure.measure in measures:
                kept.append(each)
        elif Measure.DURATION not in measures and (denial := _denial(each.line.text, wanted)):
            nothing = Figure(*denial.span(), "none", Measure.COUNT, Fraction(0))
            kept.append(dataclasses.replace(each, figure=nothing))
        elif not needs_figure and not any(other.figure and other.line is each.line and other.cover for other in found):
            kept.append(each)
    return kept


def _denial(text: str, wanted: set[str]) -> re.Match[str] | None:
    for match in _NONE.finditer(text):
        denied = re.split(r"[,;.:]", match[1])[0]
        is_exception = re.search(r"includ|refund|return|cover|exceed|than|later", denied, re.IGNORECASE)
        if wanted and wanted <= {word.root for word in words(denied)} and not is_exception:
            return match
    return None
