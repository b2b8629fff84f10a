"""Where a message may have its answer, the likeliest first: in the conversation's own texts, or in the packs."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Sequence

from kpedge.answer import message, phrases, retrieve, texts
from kpedge.answer.format import Format
from kpedge.answer.message import Message
from kpedge.answer.question import Question
from kpedge.answer.retrieve import Found
from kpedge.answer.scope import open_scope
from kpedge.answer.system_prompt import SystemPrompt
from kpedge.answer.texts import ChatText
from kpedge.answer.understand import Lookup, understand
from kpedge.answer.wanted import Wanted, wanted_by
from kpedge.runtime.runtime import Runtime
from kpedge.store.home import Home
from kpedge.text import terms

# All scores are log-odds: the reranker's, and the reader's margin up to this much either way.
_READER = 6.0
# What was pasted, or set off as context, is likely to be what the user means.
_PASTED_LEAD = 4.0
# What the user has said in passing counts so much less as the rule for a yes or a no: they may want it confirmed.
_HEARSAY = 5.0
# The least for something that was told in passing, and for the packs to answer in place of a text just pasted.
_LEAST = -1.0
# The least for an earlier pasted text, with its lead. A relevance below it is not worth the reader's time.
_FAINT = -8.0
# Files cannot be searched ahead, since one may be a pipe. They count as a match of this much.
_FILES = 5.0
# Without a reranker: the score of a passage with none of the question's words, and what all of them add.
_NO_WORDS, _ALL_WORDS = -6.0, 14.0
# Results of tools up to this many characters are read whole: they were fetched for this very question.
_SHORT_RESULTS = 2000


def of_packs(question: Question, now: Message, system: SystemPrompt) -> Question:
    """The question alone, for its packs or files."""
    instructions = _instructions(system.rules, system.format + now.format, now.request)
    thread = question.thread.of_questions()
    return dataclasses.replace(question, text=now.searched, instructions=instructions, thread=thread)


@contextlib.contextmanager
def open_attempts(
    question: Question, now: Message, system: SystemPrompt, home: Home, runtime: Runtime
) -> Iterator[list[Question]]:
    """The question, once for each place. The next is tried if the one before has no answer.

    There are none if the model is to answer alone.
    """
    packs = of_packs(question, now, system)
    near, others = texts.gather(now, system, question.thread)
    if not near and (meant := _earlier_text_meant(now.request, question, others)):
        near, others = [meant], [each for each in others if each is not meant]
    if not (near or others or question.instructions or question.sampling.schema or now.format):
        yield [packs]
        return
    has_packs = bool(question.paths or home.library.read(lambda stored: stored.select(question.packs)))
    is_summary = phrases.summary_subject(now.request) is not None

    with contextlib.ExitStack() as stores:

        def asked_of(own: Sequence[ChatText], *, by_meaning: bool) -> Question:
            store = stores.enter_context(texts.open_store(own, home, runtime, by_meaning=by_meaning))
            instructions = _instructions(system.directions, system.format + now.format, now.request)
            asked = dataclasses.replace(packs, text=now.request, instructions=instructions)
            # Without the cache, no state of these texts is saved.
            thread = dataclasses.replace(packs.thread, texts=store)
            return dataclasses.replace(asked, cache=False, packs=None, paths=(), thread=thread)

        scored, last = [], []
        if near:
            first = asked_of(near, by_meaning=not is_summary)
            whole = dataclasses.replace(first, thread=dataclasses.replace(first.thread, reads_all=True))
            if is_summary:
                yield [whole]
                return
            found = evidence_for(first, home, runtime)
            if 0 < len(system.results) <= _SHORT_RESULTS:
                scored.append((max(_score(found) + _PASTED_LEAD, 0), whole))
            else:
                scored += [(_score(found) + _PASTED_LEAD, first)] if found and found.passages else []
                last += [whole] if system.results or _is_open(now.request) or not scored else []
        if others and not is_summary:
            second = asked_of(others, by_meaning=phrases.is_personal(now.request))
            found = evidence_for(second, home, runtime)
            is_pasted = any(each.is_pasted and found and found.row.path == each.name for each in others)
            score = _score(found) + (_PASTED_LEAD if is_pasted else -_HEARSAY * _may_be_hearsay(now.request, found))
            scored += [(score, second)] if score >= (_FAINT if is_pasted else _LEAST) else []
        if has_packs and not (scored or last):
            scored.append((0, packs))
        elif has_packs:
            score = _FILES if question.paths else _score(evidence_for(packs, home, runtime))
            scored += [(score, packs)] if score >= _LEAST or not near else []
        scored.sort(key=lambda pair: -pair[0])
        yield [attempt for _, attempt in scored] + last


def evidence_for(question: Question, home: Home, runtime: Runtime, *, is_read: bool = True) -> Found | None:
    """What its search finds. The reranker remembers its scores, so the answer does not pay for them again."""
    quiet = dataclasses.replace(runtime, reporter=runtime.reporter.progress_only())
    with open_scope(question, home, quiet) as scope:
        intent = understand(question, scope)
        if not isinstance(intent.kind, Lookup):
            return None
        found = retrieve.look_up(intent.kind, scope, quiet, careful=question.careful)
        if is_read and isinstance(found, Found) and found.relevance is not None and found.relevance >= _FAINT:
            found = retrieve.retrieve(intent, scope, quiet, careful=question.careful)
    return found if isinstance(found, Found) else None


def _instructions(rules: str, wanted: Format, request: str) -> str | None:
    """A shape is given afterwards. But a summary has to know how long it may be."""
    is_length = phrases.summary_subject(request) is not None and not (wanted.language or wanted.is_json)
    return f"{rules} {wanted.words if is_length or not wanted.has_shape else ''}".strip() or None


def _score(found: Found | None) -> float:
    if not (found and found.passages):
        return -math.inf
    if found.relevance is None:
        return _NO_WORDS + _ALL_WORDS * found.passages[0][0].match.coverage
    if found.relevance < _FAINT:
        return found.relevance - _READER
    return found.relevance + (min(max(found.cue.margin, -_READER), _READER) if found.cue else 0)


def _may_be_hearsay(request: str, found: Found | None) -> bool:
    return bool(found and found.row.path != texts.SYSTEM_PROMPT and phrases.wants_yes_or_no(request))


def _earlier_text_meant(request: str, question: Question, others: Sequence[ChatText]) -> ChatText | None:
    """As by "Who wrote the email?", or by "Summarise it", while the chat is about a pasted text."""
    thread, pasted = question.thread, [each for each in others if each.is_pasted]
    is_recent = bool(thread.messages) and message.read(thread.messages[-1]).is_pasted
    is_cited = any(thread.cited and thread.cited.path == each.name for each in pasted)
    is_context = not thread.messages  # Then it is the system prompt's.
    is_meant = phrases.names_text(request) or phrases.summary_subject(request) == []
    return pasted[-1] if pasted and is_meant and (is_recent or is_cited or is_context) and not question.paths else None


def _is_open(request: str) -> bool:
    """Whether it asks about the text as a whole, which no sentence of it need state."""
    is_about_it = phrases.names_text(request) or phrases.follow_up(request) is not phrases.FollowUp.NOT
    is_vague = len(terms.content_words(request)) <= 1 or not phrases.is_question(request)
    return (is_about_it or is_vague) and wanted_by(request) not in (Wanted.TIME, Wanted.AMOUNT, Wanted.PLACE)
