"""The last stage: an answer gets its sources, its marks and its confidence; or is declined or corrected after all."""

import dataclasses
import statistics
from collections.abc import Generator, Sequence
from pathlib import PurePath
from typing import Literal

from kpedge.answer.draft import Declined, Draft
from kpedge.answer.plans import Grounds
from kpedge.answer.thread import NOT_FOUND
from kpedge.answer.understand import Intent
from kpedge.answer.write import show
from kpedge.claims import calibration, confidence, marks, statements
from kpedge.claims.calibration import Calibration
from kpedge.claims.confidence import Signals
from kpedge.claims.marks import Mark
from kpedge.results import Answer, Usage, worst
from kpedge.runtime.runtime import Runtime
from kpedge.search import citations
from kpedge.store.home import Home
from kpedge.store.packs import Excerpt

# Log-odds. A claim that its passage states gets a ✓ only if the answer is this likely to be right.
_TICKED = 1.1
# The most for an answer that a sure reader disagrees with.
_DISPUTED = -1.0
# The least relevance of a quotation that stands alone as the answer.
_QUOTED = 2.0
_NEAREST, _TOKEN_CHARACTERS = 3, 3


def check(intent: Intent, draft: Draft | Declined, home: Home, runtime: Runtime) -> Generator[str, None, Answer]:
    """Yields what has yet to be shown."""
    if isinstance(draft, Declined):
        return (yield from _decline(draft.nearest, Usage(0, 0, 0), runtime))
    grounds, text = draft.grounds, draft.text
    gives_up = bool(grounds.seen) and draft.is_prose and statements.only_admits_ignorance(text, grounds.seen)
    agrees = not gives_up and bool(grounds.cue and grounds.cue.is_held_by(text, intent.text))
    if draft.is_held and (gives_up or not (grounds.may_be_reworded and agrees)):
        return (yield from _decline([quote.excerpt for quote in grounds.quotes], draft.usage, runtime))
    if draft.is_held:
        yield from show(text, runtime)
    answer = _checked(intent, draft, home, runtime, agrees=agrees)
    is_disputed = grounds.is_sure or (gives_up and grounds.cue and grounds.cue.margin > 0)
    correction = f"\nBut the document says: “{grounds.cue.quote.text}”" if grounds.cue else ""
    if grounds.cue and is_disputed and not agrees and len(correction) < _TOKEN_CHARACTERS * draft.room:
        # It has been streamed, and cannot be taken back.
        yield from show(correction, runtime)
        sources = list(dict.fromkeys([grounds.cue.quote.excerpt.source, *answer.sources]))
        claims = [
            dataclasses.replace(
                each, source=None if each.source is None else sources.index(answer.sources[each.source])
            )
            for each in answer.claims or ()
        ]
        answer = dataclasses.replace(answer, text=text + correction, sources=sources, claims=claims)
    elif gives_up:
        answer = dataclasses.replace(
            answer, found=False, sources=[], nearest=answer.sources, verdict=None, confidence=None, claims=None
        )
    return dataclasses.replace(answer, timings=runtime.clock.timings())


def signals_of(intent: Intent, draft: Draft, marked: Sequence[Mark], *, agrees: bool) -> Signals:
    grounds = draft.grounds
    return Signals(
        entropy=draft.doubts(intent.text)[0].entropy,
        is_stated=all(each.verdict == "supported" for each in marked),
        relevance=grounds.relevance,
        margin=grounds.cue.margin if grounds.cue else None,
        agrees=agrees,
        lean=draft.lean,
    )


def _checked(intent: Intent, draft: Draft, home: Home, runtime: Runtime, *, agrees: bool) -> Answer:
    grounds, text = draft.grounds, draft.text
    sources = list(grounds.cited) or citations.cite(grounds.seen, grounds.best, intent.text, text)
    reason: Literal["length", "stop"] = "length" if draft.is_cut else "stop"
    answer = Answer(text, reason, draft.exact, True, sources, None, None, draft.usage, runtime.clock.timings())
    answer = dataclasses.replace(answer, thinking=draft.thinking or None)
    spans = statements.split(text)
    if not (draft.is_prose and spans) or (intent.is_task and not grounds.seen):
        return dataclasses.replace(answer, claims=[] if draft.is_prose and grounds.seen else None)
    if not grounds.seen:
        doubts = draft.doubts(intent.text)
        alone = confidence.score_alone(doubts[0].entropy, statistics.mean(step.surprise for step in doubts))
        return dataclasses.replace(answer, confidence=marks.agreeing(Calibration().chance(alone), "unverified"))

    with runtime.clock.measuring("load"):
        chances = runtime.helpers.entailment(runtime.reporter)
    passages, marked = _labelled(grounds, intent.text if agrees else ""), []
    for start, end in spans:
        runtime.reporter.check()
        marked.append(marks.mark(text[start:end], passages, chances))
    score = confidence.score(signals_of(intent, draft, marked, agrees=agrees))
    if grounds.is_sure and not agrees:
        score = min(score, _DISPUTED)
    if not _meets_question(intent, draft, score, agrees=agrees):
        marked = [
            dataclasses.replace(each, verdict="unverified") if each.verdict == "supported" else each for each in marked
        ]
    fitted = calibration.load(home.calibrations, runtime.llm.origin.model)
    claims = [each.as_claim(sources, (fitted or Calibration()).chance(score)) for each in marked]
    return dataclasses.replace(
        answer,
        claims=claims,
        verdict=worst([each.verdict for each in claims]),
        confidence=min(each.confidence for each in claims),
        calibrated=fitted is not None,
    )


def _meets_question(intent: Intent, draft: Draft, score: float, *, agrees: bool) -> bool:
    """Whether a model other than the writer vouches for that. A true sentence may still be no answer."""
    if intent.is_summary or intent.is_task:
        return True
    if intent.is_yes_or_no:
        is_vouched = bool(draft.lean)
    elif draft.is_quoted:
        is_vouched = (draft.grounds.relevance or 0) >= _QUOTED
    else:
        is_vouched = agrees or not draft.grounds.cue
    return is_vouched and score >= _TICKED


def _labelled(grounds: Grounds, question: str) -> list[tuple[Excerpt, str]]:
    """The quoted passages first. An answer that the reader agrees with may also repeat the words of its `question`."""
    labels = {quote.excerpt: quote.label for quote in grounds.quotes}
    for excerpt in grounds.seen:
        labels.setdefault(excerpt, f"{PurePath(excerpt.path).stem}, {excerpt.passage.heading}")
    return [(excerpt, f"{label}, {question}".rstrip(", ?")) for excerpt, label in labels.items()]


def _decline(nearest: Sequence[Excerpt], usage: Usage, runtime: Runtime) -> Generator[str, None, Answer]:
    yield from show(NOT_FOUND, runtime)
    sources = [excerpt.source for excerpt in dict.fromkeys(nearest)][:_NEAREST]
    return Answer(NOT_FOUND, "stop", True, False, [], None, None, usage, runtime.clock.timings(), nearest=sources)
