"""Answers one question as planned: has the answer written, shows it, and has it appraised."""

import contextlib
import dataclasses
import functools
import itertools
import weakref
from collections.abc import Generator
from typing import TypeVar, cast

from kpedge.chat import careful
from kpedge.chat.appraisal import Appraiser
from kpedge.chat.clock import Clock
from kpedge.chat.plan import Plan
from kpedge.chat.prefill import Prefill
from kpedge.chat.prompt import Exchange
from kpedge.chat.question import Question
from kpedge.chat.reader import Reader
from kpedge.chat.runtime import Runtime
from kpedge.chat.thread import Snapshot, Thread
from kpedge.chat.writing import Attempt, Writer
from kpedge.events import Reporter
from kpedge.evidence.calibration import Calibration
from kpedge.results import Answer, Usage

# Yields the pieces of an answer, and returns the whole.
Stream = Generator[str, None, Answer]
_Result = TypeVar("_Result")


def drain(stream: Stream) -> Answer:
    try:
        while True:
            next(stream)
    except StopIteration as end:
        answer: Answer = end.value
        return answer


class Turn:
    def __init__(
        self, runtime: Runtime, reader: Reader, reporter: Reporter, clock: Clock, calibration: Calibration | None = None
    ) -> None:
        self._runtime = runtime
        self._reader = reader
        self._reporter = reporter
        self._clock = clock
        self._calibration = calibration

    def answer(self, question: Question, plan: Plan, thread: Thread | None = None) -> Stream:
        """With a thread, follows its history, and adds this turn to it once the answer is whole."""
        with self._clock.measuring("load"):
            costs = self._runtime.speed().batch_costs
        if question.think and not self._runtime.prompts.template.marks:
            self._reporter.notice(f"{self._runtime.model.path.name} is not a thinking model, so it answers at once.")
            question = dataclasses.replace(question, think=False)
        # A further attempt would only repeat the notices of the first.
        reporters = itertools.chain([self._reporter], itertools.repeat(self._reporter.silent()))

        def prefill(on: Plan) -> Prefill:
            return Prefill(self._runtime, self._reader, next(reporters), self._clock, question, on, thread)

        writer = Writer(self._runtime, costs, question, prefill, self._reporter.thought)
        subject = thread.subject if thread else ""
        appraiser = functools.partial(Appraiser, question.text, subject=subject, calibration=self._calibration)
        attempt = writer.begin(plan)
        with contextlib.closing(attempt.pieces):
            is_fixed = plan.cited or plan.adapted or question.think or question.sampling.schema
            if question.careful and plan.seen and not is_fixed:
                pieces = careful.answer(writer, attempt, self._runtime.prompts.answer_start, appraiser)
                attempt = yield from self._show(pieces)
            else:
                yield from self._show(attempt.pieces)

        if not attempt.stopped:
            self._explain_cut(question, attempt.prefill.limit)
        said = appraiser(attempt.plan).appraise(attempt.written, is_prose=not question.sampling.schema)
        if thread and thread.is_told:
            if writer.is_first_only:
                attempt.prefill.remember(writer.steered)
        elif thread:
            self._add_to(thread, question, writer, attempt)
        return Answer(
            text=attempt.text,
            finish_reason="stop" if attempt.stopped else "length",
            exact=not (attempt.prefill.is_edited or writer.is_relinked or attempt.cued),
            found=said.found,
            sources=said.sources,
            confidence=said.confidence,
            claims=said.claims,
            usage=Usage(writer.restored, writer.spent_besides(attempt), len(attempt.tokens)),
            timings=self._clock.timings(),
            calibrated=said.calibrated,
            thinking=attempt.thinking or None,
        )

    def _show(self, pieces: Generator[str, None, _Result]) -> Generator[str, None, _Result]:
        is_first = True
        with contextlib.closing(pieces):
            while True:
                try:
                    piece = next(pieces)
                except StopIteration as end:
                    return cast(_Result, end.value)
                if is_first:
                    is_first = False
                    self._clock.mark("first_token")
                if piece:
                    self._reporter.piece(piece)
                    yield piece

    def _add_to(self, thread: Thread, question: Question, writer: Writer, attempt: Attempt) -> None:
        prefill = attempt.prefill
        saved = self._reader.take_state()
        snapshot = Snapshot(
            self._runtime.origin, writer.held, saved, prefill.steering, writer.steered, prefill.key, writer.is_relinked
        )
        thread.snapshots[bool(prefill.prefix)] = snapshot
        self._reader.context.mark(weakref.ref(snapshot))
        turn = Exchange(
            question.text, attempt.text, attempt.plan.further, plain=not (prefill.prefix or attempt.plan.adapted)
        )
        thread.history = [*prefill.history, turn]

    def _explain_cut(self, question: Question, limit: int) -> None:
        if limit < question.limit:
            self._reporter.notice("The answer stops here: the model's context is full. A shorter question leaves more.")
        else:
            self._reporter.notice(f"The answer stops at the limit of {limit:,} tokens. --max-tokens raises it.")
