"""The path of one question. Each stage is the file of its name, and returns a frozen value for the next."""

import dataclasses
from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar, cast

from kpedge.answer import limits, thought
from kpedge.answer.check import check
from kpedge.answer.plan import plan_prompt
from kpedge.answer.plans import Plan
from kpedge.answer.question import Question
from kpedge.answer.replies import Quoted
from kpedge.answer.retrieve import Evidence, retrieve
from kpedge.answer.scope import open_scope
from kpedge.answer.thread import NOT_FOUND, Thread
from kpedge.answer.understand import understand
from kpedge.answer.whole.worked import Asked, Worked
from kpedge.answer.write import show, write
from kpedge.answer.writer import Writer
from kpedge.display import Markdown
from kpedge.results import Answer, worst
from kpedge.runtime.prompt import Exchange
from kpedge.runtime.runtime import Runtime
from kpedge.store.home import Home

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Turn:
    """An answer, and the conversation after it."""

    answer: Answer
    thread: Thread


def answer(question: Question, home: Home, runtime: Runtime) -> Generator[str, None, Turn]:
    """Yields the answer in pieces."""
    with open_scope(question, home, runtime) as scope:
        intent = understand(question, scope)
        evidence = _gather(asked := Asked(question, intent, scope, home, runtime))
        if isinstance(evidence, Worked):
            return (yield from _present(evidence, asked))
        question = thought.settle(question, runtime)
        plan = plan_prompt(question, intent, evidence, home, runtime)
        draft = yield from write(question, plan, home, runtime)
        checked = yield from check(question, intent, draft, home, runtime)
        is_declined = checked.text == NOT_FOUND
        return Turn(checked, question.thread if is_declined else draft.thread.after(intent.subject_after, checked))


def _gather(asked: Asked) -> Worked | Evidence:
    """The answer that code works out, or else the evidence for the model."""
    from kpedge.answer.whole import kinds, latest  # Their rules are compiled while the model loads.

    if worked := kinds.work_out(asked):
        return worked
    evidence = retrieve(asked.intent, asked.scope, asked.runtime, careful=asked.question.careful)
    return latest.work_out(asked, evidence) or evidence


def _present(worked: Worked, asked: Asked) -> Generator[str, None, Turn]:
    # No limit of tokens cuts it: a part of a result would pass for the whole.
    text = Markdown(limits.before_stop(worked.text, asked.question))
    yield from show(text, asked.runtime)
    found, sources, claims = bool(worked.claims), list(worked.sources), list(worked.claims)
    result = Answer(
        text,
        "stop",
        exact=True,
        found=found,
        sources=sources if found else [],
        confidence=min((each.confidence for each in claims), default=None),
        claims=claims or None,
        usage=worked.usage,
        timings=asked.runtime.clock.timings(),
        verdict=worst([each.verdict for each in claims]),
        nearest=[] if found else sources,
        calculation=worked.calculation,
    )
    thread = asked.question.thread
    told = dataclasses.replace(thread, history=[*thread.history, Exchange(asked.question.text, text)])
    return Turn(result, told.after(asked.intent.subject_after, result))


def prepare(question: Question, home: Home, runtime: Runtime, *, typing: bool) -> bool:
    """The same stages up to the first token, for a question that has yet to be sent. False if some are left."""
    runtime = dataclasses.replace(runtime, may_download=False)
    with open_scope(question, home, runtime, read_only=True) as scope:
        intent = understand(question, scope)
        evidence = _gather(Asked(question, intent, scope, home, runtime))
        if isinstance(evidence, Worked):
            return True
        question = thought.settle(question, runtime)
        plan = plan_prompt(question, intent, evidence, home, runtime)
        if not isinstance(plan, Plan) or isinstance(plan.reply, Quoted):
            return True
        runtime.speed()  # Measuring it would empty the context, so that must not be left to the question.
        runtime.reporter.check()
        return Writer(question, plan, home.cache, runtime).prepare(typing=typing)


def drain(stream: Generator[str, None, _Result]) -> _Result:
    try:
        while True:
            next(stream)
    except StopIteration as end:
        return cast(_Result, end.value)
