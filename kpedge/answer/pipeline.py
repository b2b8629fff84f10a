"""The path of one question. Each stage is the file of its name, and returns a frozen value for the next."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar, cast

from kpedge.answer.check import check
from kpedge.answer.plan import plan_prompt
from kpedge.answer.plans import Plan
from kpedge.answer.prefill import Prefill
from kpedge.answer.question import Question
from kpedge.answer.replies import Quoted
from kpedge.answer.retrieve import retrieve
from kpedge.answer.scope import open_scope
from kpedge.answer.thread import NOT_FOUND, Thread
from kpedge.answer.understand import understand
from kpedge.answer.write import write
from kpedge.results import Answer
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
        evidence = retrieve(intent, scope, runtime, careful=question.careful)
        plan = plan_prompt(question, intent, evidence, home, runtime)
        draft = yield from write(question, plan, home, runtime)
        checked = yield from check(intent, draft, home, runtime)
        is_declined = checked.text == NOT_FOUND
        return Turn(checked, question.thread if is_declined else draft.thread.after(intent.subject_after, checked))


def prepare(question: Question, home: Home, runtime: Runtime, *, typing: bool) -> None:
    """The same stages up to the first token, for a question that has yet to be sent."""
    with open_scope(question, home, runtime, read_only=True) as scope:
        intent = understand(question, scope)
        evidence = retrieve(intent, scope, runtime, careful=question.careful, download=False)
        plan = plan_prompt(question, intent, evidence, home, runtime)
        if isinstance(plan, Plan) and not isinstance(plan.reply, Quoted):
            runtime.speed()  # Measuring it would empty the context, so that must not be left to the question.
            runtime.reporter.check()
            Prefill(question, plan, home.cache, runtime).prepare(typing=typing)


def drain(stream: Generator[str, None, _Result]) -> _Result:
    try:
        while True:
            next(stream)
    except StopIteration as end:
        return cast(_Result, end.value)
