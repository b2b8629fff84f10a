"""The forms that an answer can take, and which one a question gets."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.answer import phrases, reading
from kpedge.answer.question import Question
from kpedge.answer.retrieve import Found
from kpedge.answer.understand import Intent
from kpedge.answer.wanted import Wanted, wanted_by
from kpedge.claims import polar
from kpedge.runtime.runtime import Runtime
from kpedge.search.quotes import Quote
from kpedge.text import languages

# Log-odds from the reranker. A quote below the first is too unlikely to be the rule that was asked about, and one below
# the second to be the answer. The next quote goes with it if it scores within the margin.
_LEAST_RULE, _LEAST_QUOTED, _MARGIN = -9.5, -4.0, 2.0
# A model with fewer parameters garbles what it rewords in other languages than English, or answers in English.
_FLUENT_PARAMETERS = 1_000_000_000
# A longer answer is not said twice, alone and in its sentence.
_SHORT_WORDS = 8
# Chat apps send one up to this unasked. It varies what the model writes, and leaves a fact or a verdict alone.
_USUAL_TEMPERATURE = 1.0
# Log-odds that there is an answer at all.
DOUBTED = 0.8
# What goes before a sentence that is given without a short answer or a verdict, and before one that corrects an answer.
QUOTING, CORRECTING = "The document says: ", "\nBut the document says: "
_BOTH = re.compile(r"\b(?:and|or|both|than|versus|vs)\b")


@dataclass(frozen=True)
class Composed:
    """The model writes, and leans toward the words of `sources`. One that `is_brief` ends with its first fact."""

    sources: Sequence[str] = ()
    is_brief: bool = False


@dataclass(frozen=True)
class YesOrNo:
    """The model says which of the two follows from a quoted `rule`.

    No quotation shows that something is not there at all, so to such a question it may not say no.
    `support` is the entailment model's own view, from -1 for no to 1 for yes.
    """

    rule: str
    may_deny: bool
    support: float


@dataclass(frozen=True)
class Quoted:
    """The document's own words."""

    text: str


@dataclass(frozen=True)
class Picked:
    """The reader's `short` answer, which the model is asked to confirm, and the `sentence` that has it.

    One that `is_doubted` is not stated: the user gets the sentence, and can judge.
    """

    short: str
    sentence: str
    is_doubted: bool

    @property
    def text(self) -> str:
        if self.is_doubted:
            return f"{QUOTING}“{self.sentence}”"
        count = len(self.short.split())
        if count > _SHORT_WORDS or 3 * count > 2 * len(self.sentence.split()):
            return f"“{self.sentence}”"
        short = self.short.rstrip(".,;: ").lstrip(",;: ") + ")" * (self.short.count("(") - self.short.count(")"))
        short = short[0].upper() + short[1:] if short.split()[0].islower() else short
        return f"{short}. “{self.sentence}”"


Reply = Composed | YesOrNo | Quoted | Picked


def choose(question: Question, intent: Intent, found: Found, runtime: Runtime) -> Reply:
    quotes = found.quotes
    is_shaped = question.stops or question.think or question.sampling.temperature > _USUAL_TEMPERATURE
    if not quotes or not intent.wants_fact or is_shaped or question.steering():
        return Composed()
    if intent.is_yes_or_no and (rule := _leading(quotes, _LEAST_RULE)):
        chances = runtime.entailment()
        lean = polar.support_for_yes(question.text, rule, chances) if chances else 0.0
        return YesOrNo(rule, not phrases.asks_whether_it_is_there(question.text), lean)
    if languages.differ(question.text, quotes[0].excerpt.passage.text):
        return Composed()
    if quotes[0].is_list and quotes[0].score >= _LEAST_QUOTED:  # A model would stop after a few of its items.
        return Quoted(quotes[0].text)
    is_foreign = not languages.may_be_english(question.text)
    if is_foreign and runtime.llm.model.parameters < _FLUENT_PARAMETERS and (text := _leading(quotes, _LEAST_QUOTED)):
        return Quoted(text)
    cue, support = found.cue, found.support
    if cue and support and cue.text and not question.instructions and _wants_one_thing(question.text, quotes, runtime):
        return Picked(cue.text, cue.sentence, support.presence < DOUBTED)
    # Leaning makes the choice of tokens greedy.
    return Composed([] if question.sampling.temperature else [quote.text for quote in quotes])


def _wants_one_thing(question: str, quotes: Sequence[Quote], runtime: Runtime) -> bool:
    """A larger model explains better than one sentence does."""
    has_other_subject = any(quote.score == -math.inf for quote in quotes) and _BOTH.search(question)
    if has_other_subject or reading.wants_several(question):
        return False
    return wanted_by(question) is not Wanted.REASON or runtime.llm.model.parameters < _FLUENT_PARAMETERS


def _leading(quotes: Sequence[Quote], least: float) -> str:
    return " ".join(quote.text for quote in quotes[:2] if quote.score >= max(quotes[0].score - _MARGIN, least))
