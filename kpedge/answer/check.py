"""The last stage: an answer is shown after all, gives way to the evidence, is corrected, or is declined."""

import dataclasses
from collections.abc import Generator, Sequence

from kpedge.answer import limits, reading
from kpedge.answer.draft import Declined, Draft
from kpedge.answer.marking import Marked, marked
from kpedge.answer.plans import Grounds
from kpedge.answer.question import Question
from kpedge.answer.replies import CORRECTING, QUOTING
from kpedge.answer.thread import NOT_FOUND
from kpedge.answer.understand import Intent
from kpedge.answer.write import show
from kpedge.claims import premise, statements
from kpedge.claims.cue import Cue
from kpedge.claims.words import Kind, words
from kpedge.results import Answer, Usage
from kpedge.runtime.runtime import Runtime
from kpedge.search.quotes import Quote
from kpedge.store.home import Home
from kpedge.store.packs import Excerpt

_NEAREST, _TOKEN_CHARACTERS = 3, 3
# An answer with this share of the question's words says the whole fact. If its passage states that, it is there.
_RESTATED = 0.4
# From this relevance on, the question is in the passage's own words, so the reader's doubt is not due to its wording.
_SAME_WORDS = 3.5


def check(
    question: Question, intent: Intent, draft: Draft | Declined, home: Home, runtime: Runtime
) -> Generator[str, None, Answer]:
    """Yields what has yet to be shown."""
    if isinstance(draft, Declined):
        return (yield from _decline(draft.nearest, Usage(0, 0, 0), runtime))
    grounds, cue = draft.grounds, draft.grounds.cue
    gives_up = bool(grounds.seen) and draft.is_prose and statements.only_admits_ignorance(draft.text, grounds.seen)
    if gives_up and (grounds.is_weak or grounds.is_unmatched):
        return (yield from _decline([quote.excerpt for quote in grounds.quotes], draft.usage, runtime))
    found = marked(intent, draft, runtime)
    if draft.is_held and cue:
        stands = not gives_up and _stands(intent, found)
        if grounds.is_weak or not stands:
            if not (cue := _stating(found) if stands else _instead(intent, found, runtime)):
                return (yield from _decline([quote.excerpt for quote in grounds.quotes], draft.usage, runtime))
            found, gives_up = marked(intent, _quoting(draft, cue, question, runtime), runtime), False
    if draft.is_held:
        yield from show(found.draft.text, runtime)
    if cue and not (draft.is_held or draft.is_quoted) and (sentence := _correction(found, gives_up=gives_up)):
        # It has been streamed, and cannot be taken back.
        yield from show(correction := f"{CORRECTING}“{sentence}”", runtime)
        answer = found.answer(home, runtime, first=cue.quote.excerpt.source)
        return dataclasses.replace(answer, text=draft.text + correction)
    answer = found.answer(home, runtime)
    if gives_up:
        answer = dataclasses.replace(
            answer, found=False, sources=[], nearest=answer.sources, verdict=None, confidence=None, claims=None
        )
    return answer


def _stands(intent: Intent, found: Marked) -> bool:
    """Whether the model's own answer is to be believed, though the reader has doubts or has another."""
    grounds, text, asked = found.draft.grounds, found.draft.text, premise.roots(intent.text)
    if not found.is_stated or (grounds.is_weak and (grounds.relevance or 0) >= _SAME_WORDS):
        return False
    if found.agrees and not grounds.is_weak:
        return True
    if any(each.excerpt and _is_outdated(each.excerpt, grounds) for each in found.marks):
        return False
    # A sentence with a name in it is easily true, and no answer. So against the reader, only a number counts.
    least = Kind.NUMBER if grounds.is_weak or grounds.is_sure else Kind.NAME
    is_particular = any(word.kind >= least and word.root not in asked for word in words(text)[1:])
    return is_particular and len(asked & premise.roots(text)) >= _RESTATED * len(asked)


def _is_outdated(excerpt: Excerpt, grounds: Grounds) -> bool:
    """Whether the reader is sure of an answer in a later mail. A bank may hold a whole exchange."""
    date = excerpt.passage.date
    return bool(date and grounds.cue and grounds.is_sure and date < grounds.cue.quote.excerpt.passage.date)


def _stating(found: Marked) -> Cue | None:
    """The sentence that states the model's answer. Where the reader has doubts, that says more than a rewording."""
    mark = found.marks[0]
    if not mark.excerpt:
        return None
    start = mark.excerpt.passage.text.index(mark.quote)
    return Cue("", Quote(mark.excerpt, (start, start + len(mark.quote)), "", 0.0), 0.0)


def _instead(intent: Intent, found: Marked, runtime: Runtime) -> Cue | None:
    """What to quote in place of the model's answer. None if the fact is not there."""
    grounds, reader = found.draft.grounds, runtime.span_finder()
    seen = [each for each in grounds.seen if not _is_outdated(each, grounds)]
    if reader and not found.agrees and (cue := reading.second_look(intent.text, found.draft.text, seen, reader)):
        return cue
    return None if grounds.is_weak and not _is_there(intent, found) else grounds.cue


def _is_there(intent: Intent, found: Marked) -> bool:
    """Whether the two models have the same answer, each by itself, from a sentence with all that the question names."""
    grounds = found.draft.grounds
    if not (found.agrees and grounds.cue and (grounds.relevance or 0) < _SAME_WORDS):
        return False
    return premise.roots(intent.text) <= premise.roots(f"{grounds.cue.quote.label} {grounds.cue.quote.text}")


def _quoting(draft: Draft, cue: Cue, question: Question, runtime: Runtime) -> Draft:
    text, is_cut = limits.within(f"{QUOTING}“{cue.sentence}”", question, runtime)
    grounds = dataclasses.replace(draft.grounds, cue=cue, best=cue.quote.excerpt)
    return dataclasses.replace(draft, text=text, grounds=grounds, steps=[], is_cut=is_cut, is_quoted=True)


def _correction(found: Marked, *, gives_up: bool) -> str | None:
    grounds, cue = found.draft.grounds, found.draft.grounds.cue
    is_disputed = grounds.is_sure or gives_up or any(each.verdict == "contradicted" for each in found.marks)
    if cue and is_disputed and not found.agrees and len(cue.sentence) < _TOKEN_CHARACTERS * (found.draft.room - 8):
        return cue.sentence
    return None


def _decline(nearest: Sequence[Excerpt], usage: Usage, runtime: Runtime) -> Generator[str, None, Answer]:
    yield from show(NOT_FOUND, runtime)
    sources = [excerpt.source for excerpt in dict.fromkeys(nearest)][:_NEAREST]
    return Answer(NOT_FOUND, "stop", True, False, [], None, None, usage, runtime.clock.timings(), nearest=sources)
