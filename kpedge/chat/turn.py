"""Answers one question from the bank that it was routed to."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from kpedge.chat.prompt import common_length
from kpedge.chat.reader import Reader
from kpedge.chat.runtime import Runtime
from kpedge.engine.generation import Sampling, TextDecoder, generate
from kpedge.errors import KpedgeError
from kpedge.events import Reporter
from kpedge.library import router
from kpedge.library.router import Route
from kpedge.results import Answer, Timings, Usage

DEFAULT_MAX_TOKENS = 1024
MAX_QUESTION_CHARACTERS = 1_000_000
# Room that the context starts with for the answer. It grows for a longer one.
_USUAL_ANSWER = 128
_NOT_FOUND = "I could not find that in your documents."


@dataclass(frozen=True)
class Question:
    text: str
    instructions: str | None = None
    cache: bool = True
    max_tokens: int | None = None
    sampling: Sampling = Sampling()  # noqa: RUF009 (frozen)

    def __post_init__(self) -> None:
        if not self.text:
            raise KpedgeError('The question is empty. Write one, such as "How long is parental leave?"')
        if len(self.text) + len(self.instructions or "") > MAX_QUESTION_CHARACTERS:
            raise KpedgeError(f"The question is over {MAX_QUESTION_CHARACTERS:,} characters. Give long text as a file.")
        if self.max_tokens is not None and self.max_tokens < 1:
            raise KpedgeError(f"max_tokens cannot be {self.max_tokens}. Give 1 or more.")
        if not 0 <= self.sampling.temperature < math.inf:
            raise KpedgeError(f"temperature cannot be {self.sampling.temperature}. Give 0 or more.")


class Clock:
    """Runs from a question's arrival, and stands still while the model is loaded."""

    def __init__(self) -> None:
        self._start = time.perf_counter()
        self._ms = dict.fromkeys(("load", "route", "restore", "first_token"), 0.0)

    @contextlib.contextmanager
    def measuring(self, step: Literal["load", "restore"]) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._ms[step] += (time.perf_counter() - start) * 1000

    def mark(self, moment: Literal["route", "first_token"]) -> None:
        self._ms[moment] = self._now()

    def timings(self) -> Timings:
        return Timings(**{f"{name}_ms": round(ms, 2) for name, ms in (self._ms | {"total": self._now()}).items()})

    def _now(self) -> float:
        return (time.perf_counter() - self._start) * 1000 - self._ms["load"]


class Turn:
    def __init__(self, runtime: Runtime, reader: Reader, reporter: Reporter, clock: Clock) -> None:
        self._runtime = runtime
        self._context = reader.context
        self._reader = reader
        self._reporter = reporter
        self._clock = clock

    def answer(self, question: Question, route: Route | None) -> Answer:
        bank = route.bank.text if route else None
        prompt = self._runtime.prompts.encode(bank, question.text, question.instructions)
        prefix = self._runtime.prompts.prefix(bank) if bank else []
        limit = self._answer_limit(question, route, len(prefix), len(prompt))
        self._context.begin(len(prompt) + min(limit, _USUAL_ANSWER))
        restored = self._enter_bank(route, prefix, cache=question.cache) if route else False

        # The question's first letters could merge with the end of the prefix into another token.
        self._context.rewind(common_length(prefix, prompt))
        restored_tokens = self._context.position if restored else 0
        self._context.read(prompt[self._context.position :])
        text, generated, stopped = self._generate(question.sampling, limit)

        if not stopped:
            self._explain_cut(question, limit)
        return Answer(
            text=text,
            finish_reason="stop" if stopped else "length",
            exact=True,
            found=True,
            sources=router.cite(route, question.text, text) if route else [],
            confidence=None,
            claims=None,
            usage=Usage(restored_tokens, len(prompt) - restored_tokens, generated),
            timings=self._clock.timings(),
        )

    def _answer_limit(self, question: Question, route: Route | None, prefix: int, prompt: int) -> int:
        length = self._runtime.model.context_length
        if route:
            self._runtime.require_fit(prefix, _title(route))
        if prompt >= length:
            raise KpedgeError(
                f"The question has {prompt - prefix:,} tokens, and this model has room for {length - prefix - 1:,}. "
                "Shorten it, and give long text as a file."
            )
        return min(question.max_tokens or DEFAULT_MAX_TOKENS, length - prompt)

    def _enter_bank(self, route: Route, prefix: list[int], *, cache: bool) -> bool:
        """Leaves the prefix in the context. True if it was restored."""
        title = _title(route)
        if route.count > 1:
            why = "matches the question best" if route.matched else "is the start; no word of the question matched"
            self._reporter.notice(f"Answering from bank {route.number} of {route.count} of {title}, which {why}.")
        if cache:
            with self._clock.measuring("restore"):
                if self._reader.restore(route.bank.digest, prefix, title):
                    return True
        self._reader.read(prefix, self._reporter.task(f"Reading {title}", len(prefix), "tokens"))
        if cache:
            self._reader.save_if_possible(route.bank.digest, prefix, title)
        return False

    def _generate(self, sampling: Sampling, limit: int) -> tuple[str, int, bool]:
        vocabulary = self._runtime.model.vocabulary
        decoder, pieces, count, stopped = TextDecoder(vocabulary), [], 0, False
        with contextlib.closing(generate(self._context, sampling, limit)) as tokens:
            for count, token in enumerate(tokens, 1):
                if count == 1:
                    self._clock.mark("first_token")
                stopped = vocabulary.ends_turn(token)
                if not stopped and (piece := decoder.push(token)):
                    pieces.append(piece)
                    self._reporter.piece(piece)
        return "".join(pieces), count, stopped

    def _explain_cut(self, question: Question, limit: int) -> None:
        if limit < (question.max_tokens or DEFAULT_MAX_TOKENS):
            self._reporter.notice("The answer stops here: the model's context is full. A shorter question leaves more.")
        else:
            self._reporter.notice(f"The answer stops at the limit of {limit:,} tokens. --max-tokens raises it.")


def not_found(reporter: Reporter, clock: Clock) -> Answer:
    """For a question that has no word in common with any of several documents. The model would only invent."""
    clock.mark("first_token")
    reporter.piece(_NOT_FOUND)
    reporter.notice("No passage has a word of the question. Try other words, name one file, or use --no-packs.")
    return Answer(_NOT_FOUND, "stop", True, False, [], None, None, Usage(0, 0, 0), clock.timings())


def _title(route: Route) -> str:
    return PurePath(route.path).name
