"""Answers one question as planned: has its prompt read, and generates."""

import contextlib
import functools
import weakref
from collections.abc import Generator

from kpedge.chat import guessing
from kpedge.chat.clock import Clock
from kpedge.chat.plan import Plan
from kpedge.chat.prefill import Prefill
from kpedge.chat.prompt import Exchange
from kpedge.chat.question import DEFAULT_MAX_TOKENS, Question
from kpedge.chat.reader import Reader
from kpedge.chat.runtime import Runtime
from kpedge.chat.thread import Snapshot, Thread
from kpedge.engine.generation import TextDecoder, generate
from kpedge.events import Reporter
from kpedge.library import citing
from kpedge.results import Answer, Usage

# Yields the pieces of an answer, and returns the whole.
Stream = Generator[str, None, Answer]


def drain(stream: Stream) -> Answer:
    try:
        while True:
            next(stream)
    except StopIteration as end:
        answer: Answer = end.value
        return answer


class Turn:
    def __init__(self, runtime: Runtime, reader: Reader, reporter: Reporter, clock: Clock) -> None:
        self._runtime = runtime
        self._context = reader.context
        self._reader = reader
        self._reporter = reporter
        self._clock = clock

    def answer(self, question: Question, plan: Plan, thread: Thread | None = None) -> Stream:
        """With a thread, follows its history, and adds this turn to it once the answer is whole."""
        with self._clock.measuring("load"):
            costs = self._runtime.speed().batch_costs
        prefill = Prefill(self._runtime, self._reader, self._reporter, self._clock, question, plan, thread)
        restored, steered = prefill.finish()
        prompt, steering = prefill.prompt, prefill.steering
        generated: list[int] = []
        guesser = functools.partial(guessing.lookup, self._runtime, costs, prompt, plan, question.text)
        tokens = generate(self._context, question.sampling, prefill.limit, guesser if costs else None)
        text = yield from self._write(tokens, generated)

        stopped = self._runtime.model.vocabulary.ends_turn(generated[-1])
        if not stopped:
            self._explain_cut(question, prefill.limit)
        if thread:
            read = [*prompt, *generated][: self._context.position]
            saved = self._reader.take_state()
            snapshot = Snapshot(self._runtime.origin, read, saved, steering, steered)
            thread.snapshots[bool(prefill.prefix)] = snapshot
            self._context.mark(weakref.ref(snapshot))
            thread.history = [*prefill.history, Exchange(question.text, text, plan.further, plain=not prefill.prefix)]
        return Answer(
            text=text,
            finish_reason="stop" if stopped else "length",
            exact=not steering,
            found=True,
            sources=citing.cite(plan.seen, plan.routed, question.text, text),
            confidence=None,
            claims=None,
            usage=Usage(restored, len(prompt) - restored, len(generated)),
            timings=self._clock.timings(),
        )

    def _write(self, tokens: Generator[int, None, None], generated: list[int]) -> Generator[str, None, str]:
        vocabulary = self._runtime.model.vocabulary
        decoder, pieces = TextDecoder(vocabulary), []
        with contextlib.closing(tokens):
            for token in tokens:
                if not generated:
                    self._clock.mark("first_token")
                generated.append(token)
                if not vocabulary.ends_turn(token) and (piece := decoder.push(token)):
                    pieces.append(piece)
                    self._reporter.piece(piece)
                    yield piece
        return "".join(pieces)

    def _explain_cut(self, question: Question, limit: int) -> None:
        if limit < (question.max_tokens or DEFAULT_MAX_TOKENS):
            self._reporter.notice("The answer stops here: the model's context is full. A shorter question leaves more.")
        else:
            self._reporter.notice(f"The answer stops at the limit of {limit:,} tokens. --max-tokens raises it.")
