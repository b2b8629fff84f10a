"""The reader's part in finding evidence: its answer, and how likely it is that the documents have one."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from kpedge.answer.phrases import FollowUp
from kpedge.answer.understand import Lookup
from kpedge.answer.wanted import Wanted, wanted_by
from kpedge.claims import cue, premise
from kpedge.claims.confidence import Support
from kpedge.claims.cue import Cue, SpanFinder
from kpedge.claims.words import NEGATIONS, Kind, words
from kpedge.search import quotes
from kpedge.search.candidates import Candidate
from kpedge.search.quotes import Quote
from kpedge.store.packs import Excerpt

# All are log-odds. Whole passages are read, the best first, until the reader's margin reaches the bar for each.
_BARS = (3.5, 1.0)
# A passage has to be within this of the best, and its answer this much likelier than that of the quotes.
_PASSAGE_MARGIN, _AHEAD = 3.0, 2.0
# So many sentences get a second look, and need this margin.
_LOOKED_AT, _CONFIRMED = 2, 1.0
_SEVERAL = re.compile(
    r"\w(?:,? and|\?) (?:wh\w+|how)\b"
    r"|\b(?:explain|describe|elaborate|compare|differences?|in detail|tell me (?:more|about))\b",
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Za-z]+\d\w*")


@dataclass(frozen=True)
class Read:
    """`quotes` have the `cue`'s first."""

    cue: Cue
    quotes: Sequence[Quote]
    support: Support


def read(
    lookup: Lookup, chosen: Sequence[Quote], passages: Sequence[tuple[Candidate, float]], reader: SpanFinder
) -> Read:
    """The reranker's quotes first. It misses a sentence that needs the one before, or that is put in other words."""
    question = lookup.query if lookup.follow_up in (FollowUp.NOT, FollowUp.WHOLLY) else lookup.whole
    narrow = cue.find(question, _about(lookup, chosen), reader)
    ranked = sorted(passages, key=lambda pair: -pair[1])
    if narrow.margin > 0:
        ranked.sort(key=lambda pair: pair[0].excerpt is not narrow.quote.excerpt)
    relevance, wide = max(score for _, score in ranked), list[Cue]()
    for (candidate, score), bar in zip(ranked, _BARS, strict=False):
        if max(each.margin for each in (narrow, *wide)) < bar and (not wide or score > relevance - _PASSAGE_MARGIN):
            wide.append(cue.find(question, _about(lookup, _sentences(candidate, question, score)), reader))
    widest = max(wide, key=lambda each: each.margin, default=narrow)
    best = widest if widest.margin > narrow.margin + _AHEAD else narrow
    others = [each for each in chosen if each.text != best.quote.text]
    around = premise.roots(f"{best.quote.label} {best.quote.excerpt.passage.text}")
    support = Support(
        narrow.margin,
        widest.margin,
        relevance,
        is_denied=_has_negation(question) and not _has_negation(best.quote.text),
        is_open=wanted_by(question) >= Wanted.REASON,
        is_misnamed=any(word.is_exact and word.root not in around for word in words(question)[1:]),
    )
    return Read(best, [best.quote, *others], support)


def is_enough(lookup: Lookup, quote: Quote, reader: SpanFinder) -> bool:
    """Whether the reader is so sure of an answer in that quote that `read` would look no further."""
    return cue.find(lookup.query, [quote], reader).margin >= _BARS[0]


def wants_several(question: str) -> bool:
    return bool(_SEVERAL.search(question))


def second_look(question: str, answer: str, seen: Sequence[Excerpt], reader: SpanFinder) -> Cue | None:
    """The chat model may have found what the reranker has missed. So the sentences with its number are read alone."""
    asked = {word.stem for word in words(question)}
    number = next((word.stem for word in words(answer) if word.kind is Kind.NUMBER and word.stem not in asked), None)
    found = (
        Quote(excerpt, span, f"{PurePath(excerpt.path).stem}, {excerpt.passage.heading}".rstrip(", "), 0.0)
        for excerpt in (seen if number else ())
        for span in quotes.spans(excerpt.passage.text, lists=False)
        if any(word.stem == number for word in words(excerpt.passage.text, span))
    )
    cues = (cue.find(question, [each], reader) for each in itertools.islice(found, _LOOKED_AT))
    return next((each for each in cues if each.margin >= _CONFIRMED and each.is_held_by(answer, question)), None)


def _about(lookup: Lookup, found: Sequence[Quote]) -> Sequence[Quote]:
    """The reader takes one row for another. So those with the question's code, or a follow-up's new words, go alone."""
    is_new = lookup.follow_up is FollowUp.CHANGES
    wanted = {word.root for word in words(lookup.query) if word.kind and (is_new or _CODE.fullmatch(word.text))}
    return [each for each in found if wanted <= premise.roots(each.text)] or found


def _sentences(candidate: Candidate, question: str, score: float) -> list[Quote]:
    """Without a mail's own date, which the reader would give for any "when"."""
    passage = candidate.excerpt.passage
    spans = quotes.spans(passage.text, lists=False)
    spans = [span for span in spans if not (passage.date and passage.text.startswith("Date: ", span[0]))] or spans
    return [candidate.quote(span, score, question) for span in spans]


def _has_negation(text: str) -> bool:
    return any(word.stem in NEGATIONS for word in words(text))
