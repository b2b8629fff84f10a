"""The fourth stage: the model reads the prompt, and writes."""

import contextlib
import dataclasses
import functools
from collections.abc import Generator

from kpedge.answer import careful, summary
from kpedge.answer.appraiser import Appraiser
from kpedge.answer.draft import Declined, Draft
from kpedge.answer.plans import Adapted, Plan, SummaryPlan, UnsavedText
from kpedge.answer.question import Question
from kpedge.answer.retrieve import NotFound
from kpedge.answer.thread import NOT_FOUND
from kpedge.answer.understand import Intent
from kpedge.answer.writer import Writer
from kpedge.claims import calibration
from kpedge.runtime.runtime import Runtime
from kpedge.store.home import Home


def write(
    question: Question, intent: Intent, plan: Plan | SummaryPlan | NotFound, home: Home, runtime: Runtime
) -> Generator[str, None, Draft | Declined]:
    """Yields the answer in pieces."""
    if isinstance(plan, NotFound):
        yield from _show(NOT_FOUND, runtime)
        runtime.reporter.notice(plan.cause, plan.remedy)
        return Declined(intent.thread)
    notes = None
    if isinstance(plan, SummaryPlan):
        notes = summary.take_notes(question, plan.banks, home.cache, runtime)
        plan = notes.plan
    if isinstance(plan.prefix, UnsavedText) and plan.prefix.instead_of:
        runtime.states(home.cache).want(plan.prefix.instead_of)
    if question.think and not runtime.llm.prompts.template.marks:
        runtime.reporter.notice(f"{runtime.llm.model.path.name} is not a thinking model, so it answers at once.")
        question = dataclasses.replace(question, think=False)

    writer = Writer(question, home.cache, runtime)
    attempt = writer.begin(plan)
    with contextlib.closing(attempt.pieces):
        if question.careful and _may_be_revised(question, plan):
            fitted = calibration.load(home.calibrations, runtime.llm.origin.model)
            appraiser = functools.partial(Appraiser, intent, calibration=fitted)
            opening = runtime.llm.prompts.answer_start
            attempt = yield from careful.answer(writer, attempt, opening, appraiser, lambda text: _show(text, runtime))
        else:
            for piece in attempt.pieces:
                yield from _show(piece, runtime)
    draft = writer.finish(attempt)
    return notes.added_to(draft, question, intent.thread) if notes else draft


def _may_be_revised(question: Question, plan: Plan) -> bool:
    is_fixed = plan.grounds.cited or isinstance(plan.prefix, Adapted) or question.think or question.sampling.schema
    return bool(plan.grounds.seen) and not is_fixed


def _show(piece: str, runtime: Runtime) -> Generator[str, None, None]:
    runtime.clock.mark("first_token")
    if piece:
        runtime.reporter.piece(piece)
        yield piece
