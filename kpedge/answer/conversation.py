"""The path of one message, around that of its question: what is asked of which texts, and the answer's shape."""

import contextlib
import dataclasses
import re
from collections.abc import Generator, Sequence

from kpedge.answer import attempts, json_shape, message, phrases, pipeline, shape, system_prompt, texts, values
from kpedge.answer.hidden import HiddenAnswer
from kpedge.answer.message import Message
from kpedge.answer.phrases import Need
from kpedge.answer.pipeline import Turn
from kpedge.answer.question import Question
from kpedge.answer.system_prompt import SystemPrompt
from kpedge.answer.thread import NOT_FOUND, Thread
from kpedge.answer.write import show
from kpedge.engine.generation import Sampling
from kpedge.results import Answer
from kpedge.runtime.prompt import Exchange
from kpedge.runtime.runtime import Runtime
from kpedge.runtime.steering import Steering
from kpedge.store.home import Home

_NOTED = "Noted. Your documents say nothing about that."
_FIRST_PERSON = re.compile(r"\s*(?:I|My|We|Our)\b")
# The caller's limit is for the shaped answer. The one that it is made from has at least this many tokens.
_UNSHAPED_TOKENS = 256


def answer(question: Question, home: Home, runtime: Runtime) -> Generator[str, None, Turn]:
    """Yields the answer in pieces."""
    now, system = message.read(question.text), system_prompt.read(question.instructions or "")
    if _is_task(question, now, system):
        turn = yield from _task(question, now, system, home, runtime)
    elif _is_taken_whole(question, now, system, home, runtime):
        turn = yield from pipeline.answer(json_shape.instructed(question), home, runtime)
    else:
        turn = yield from _looked_up(question, now, system, home, runtime)
    return Turn(turn.answer, _continued(question, turn))


def prepare(question: Question, home: Home, runtime: Runtime, *, typing: bool) -> bool:
    """As `pipeline.prepare`, for a message. Only the packs' answer is prepared."""
    now, system = message.read(question.text), system_prompt.read(question.instructions or "")
    if _is_task(question, now, system):
        return True
    if not _is_taken_whole(question, now, system, home, runtime):
        if now.is_pasted:
            return True
        question = attempts.of_packs(question, now, system)
    return pipeline.prepare(question, home, runtime, typing=typing)


def _is_task(question: Question, now: Message, system: SystemPrompt) -> bool:
    """Whether the model is to make something of the conversation's own words, for which no pack is of use."""
    if question.paths or _is_alone(question):
        return False
    is_about_chat = bool(question.thread.history) and (now.is_task or phrases.is_about_chat(now.request))
    return (now.is_task and now.is_pasted) or is_about_chat or system.sets_task


def _is_alone(question: Question) -> bool:
    return question.packs is not None and not question.packs and not question.paths


def _is_taken_whole(question: Question, now: Message, system: SystemPrompt, home: Home, runtime: Runtime) -> bool:
    """Whether the model gets the conversation as it was sent, as for small talk."""
    need = Need.ALWAYS if now.is_pasted else phrases.need(now.searched)[0]
    if _is_alone(question):
        return True
    if system.results:
        return need is Need.NONE
    if question.paths:
        return (now.is_task or need is Need.IF_PLAIN) and not question.sampling.schema
    if need is Need.IF_PLAIN:
        return not (question.sampling.schema and attempts.evidence_for(question, home, runtime, is_read=False))
    if need is Need.IF_MATCHED:
        return not (question.sampling.schema or (system.format + now.format).has_shape)
    return need is Need.NONE


def _task(
    question: Question, now: Message, system: SystemPrompt, home: Home, runtime: Runtime
) -> Generator[str, None, Turn]:
    wanted, has_schema = system.format + now.format, bool(question.sampling.schema)
    schema = json_shape.wanted(question, wanted)
    asked = dataclasses.replace(question, packs=[])
    if schema is not None:
        asked = json_shape.under(asked, schema)
    # A schema that follows from the message's own example need not be said again.
    turn = yield from pipeline.answer(json_shape.instructed(asked) if has_schema else asked, home, runtime)
    result = dataclasses.replace(turn.answer, confidence=None)
    if now.is_pasted or system.sets_task:
        own = now if now.is_pasted else dataclasses.replace(now, text=question.text)
        result = dataclasses.replace(result, sources=[texts.of_message(own, question.thread).source])
    if has_schema and result.sources and phrases.extracts(f"{now.request} {system.rules}"):
        result = values.checked(result, None, now.request, result.sources[0].text, runtime)
    return Turn(result, turn.thread)


def _looked_up(
    question: Question, now: Message, system: SystemPrompt, home: Home, runtime: Runtime
) -> Generator[str, None, Turn]:
    wanted = system.format + now.format
    is_shaped = bool(question.sampling.schema) or wanted.has_shape
    unshaped = question
    if is_shaped:
        may_be_long = question.think or phrases.summary_subject(now.request) is not None
        unshaped = dataclasses.replace(
            question,
            sampling=Sampling(),
            stops=(),
            steering=Steering,
            max_tokens=max(question.limit if may_be_long else question.max_tokens or 0, _UNSHAPED_TOKENS),
        )
    with attempts.open_attempts(unshaped, now, system, home, runtime) as places:
        if not places:
            return (yield from pipeline.answer(json_shape.instructed(question), home, runtime))
        if len(places) == 1 and not (is_shaped or now.only_tells or places[0].thread.texts):
            return (yield from pipeline.answer(places[0], home, runtime))
        asked, turn, is_shown = yield from _first_found(places, home, runtime, is_shown=not is_shaped)
        if asked.thread.reads_all and phrases.summary_subject(now.request) is None:
            turn = Turn(values.vouched(turn.answer, now.request, runtime), turn.thread)
        if is_shown:
            return turn
        result = _as_quotation(turn.answer)
        if now.only_tells and not (result.found or is_shaped):
            result = dataclasses.replace(result, text=_NOTED)
        result = yield from shape.shaped(
            result, dataclasses.replace(question, text=now.request), asked, wanted, home, runtime
        )
    if turn.answer.text != NOT_FOUND:
        return Turn(result, turn.thread)
    history = [*turn.thread.history, Exchange(question.text, result.text, plain=not result.sources)]
    return Turn(result, dataclasses.replace(turn.thread, history=history))


def _first_found(
    places: Sequence[Question], home: Home, runtime: Runtime, *, is_shown: bool
) -> Generator[str, None, tuple[Question, Turn, bool]]:
    """The first place with an answer, or else the first of all; its turn; and whether that has been shown."""
    declined = []
    for asked in places:
        hidden, has_begun = HiddenAnswer(asked, home, runtime), False
        with contextlib.closing(hidden.pieces()) as pieces:
            for number, piece in enumerate(pieces):
                if not number:
                    # The user's own "I" or "my" is not the model's.
                    is_echo = bool(asked.thread.texts and _FIRST_PERSON.match(piece))
                    has_begun = is_shown and piece != NOT_FOUND and not is_echo
                if has_begun:
                    hidden.release_notices()
                    yield from show(piece, runtime)
        if hidden.turn.answer.text != NOT_FOUND:
            hidden.release_notices()
            return asked, hidden.turn, has_begun
        declined.append((asked, hidden))
    asked, hidden = declined[0]
    hidden.release_notices()
    return asked, hidden.turn, False


def _as_quotation(result: Answer) -> Answer:
    """In place of an answer that repeats what the user has said of themselves."""
    claim = result.claims[0] if result.claims else None
    if not (claim and claim.source is not None and _FIRST_PERSON.match(result.text)):
        return result
    source = result.sources[claim.source]
    is_own = source.pack is None and source.path.startswith("message ") and values.is_from(claim.text, claim.quote)
    return dataclasses.replace(result, text=f"You wrote: “{claim.quote}”") if is_own else result


def _continued(question: Question, turn: Turn) -> Thread:
    """The thread keeps each message as it was sent, and each answer as it was shown."""
    before, after, result = question.thread, turn.thread, turn.answer
    messages = [*before.messages, question.text]
    if result.text == NOT_FOUND:
        return dataclasses.replace(before, messages=messages)
    *kept, last = after.history
    history = [*before.history[len(before.history) - len(kept) :], Exchange(question.text, result.text, last.plain)]
    return dataclasses.replace(after, history=history, messages=messages, texts=None, reads_all=False)
