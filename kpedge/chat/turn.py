"""Answers one question as planned: restores what is saved, reads the rest, and generates."""

import contextlib
from collections.abc import Generator

from kpedge.chat.clock import Clock
from kpedge.chat.plan import Plan
from kpedge.chat.prompt import Exchange, common_length
from kpedge.chat.question import DEFAULT_MAX_TOKENS, Question
from kpedge.chat.reader import Reader
from kpedge.chat.runtime import Runtime
from kpedge.chat.steering import Steering
from kpedge.chat.thread import Snapshot, Thread
from kpedge.engine.generation import Sampling, TextDecoder, generate
from kpedge.errors import KpedgeError
from kpedge.events import Reporter
from kpedge.kv.state import Layout
from kpedge.library import citing
from kpedge.results import Answer, Usage

# Yields the pieces of an answer, and returns the whole.
Stream = Generator[str, None, Answer]

# Room that the context starts with for the answer. It grows for a longer one.
_USUAL_ANSWER = 128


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
        prefix = self._runtime.prompts.prefix(plan.text) if plan.text else []
        self._runtime.require_fit(len(prefix), plan.title)
        prompt, history = self._prompt(question, plan, len(prefix), thread.history if thread else [])
        limit = min(question.max_tokens or DEFAULT_MAX_TOKENS, self._runtime.model.context_length - len(prompt))
        steering = question.steering()
        self._context.begin(len(prompt) + min(limit, _USUAL_ANSWER))
        restored = self._resume(thread, prompt, len(prefix), steering) if thread else 0
        if not restored and prefix:
            restored = self._enter_bank(plan, prefix, prompt, steering, cache=question.cache)
        if steering and not self._context.position:  # With no bank, the prompt itself is the prefix.
            self._context.read(prompt[:-1])
            self._reader.steer(steering)
        steered = self._context.position
        self._context.read(prompt[self._context.position :])
        generated: list[int] = []
        text = yield from self._generate(question.sampling, limit, generated)

        stopped = self._runtime.model.vocabulary.ends_turn(generated[-1])
        if not stopped:
            self._explain_cut(question, limit)
        if thread:
            tokens = [*prompt, *generated][: self._context.position]
            saved = self._reader.take_state()
            thread.snapshots[bool(prefix)] = Snapshot(self._runtime.origin, tokens, saved, steering, steered)
            thread.history = [*history, Exchange(question.text, text, plan.further, plain=not prefix)]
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

    def _prompt(
        self, question: Question, plan: Plan, prefix: int, history: list[Exchange]
    ) -> tuple[list[int], list[Exchange]]:
        """The tokens, and the earlier turns that there is room for."""
        length = self._runtime.model.context_length

        def encode(turns: list[Exchange]) -> list[int]:
            return self._runtime.prompts.encode(plan.text, question.text, question.instructions, turns, plan.further)

        prompt, kept = encode(history), history
        full = length - min(question.max_tokens or DEFAULT_MAX_TOKENS, (length - prefix) // 4)
        if history and len(prompt) > full:
            # Half of the room is cleared at once, because the turns that stay have to be read again.
            while kept and len(prompt) > (prefix + full) // 2:
                kept = kept[max(len(kept) // 8, 1) :]
                prompt = encode(kept)
            self._reporter.notice(
                f"The chat has filled the model's context, so it no longer sees the oldest "
                f"{len(history) - len(kept):,} turn(s). They stay in the saved chat."
            )
        if len(prompt) >= length:
            raise KpedgeError(
                f"The question has {len(prompt) - prefix:,} tokens, and this model has room for "
                f"{length - prefix - 1:,}. Shorten it, and give long text as a file."
            )
        return prompt, kept

    def _resume(self, thread: Thread, prompt: list[int], prefix: int, steering: Steering) -> int:
        """Restores the chat so far, if it has the same bank. Returns the tokens that are in the context."""
        snapshot = thread.snapshots.get(bool(prefix))
        # Turns that were read under a style carry traces of it, so an exact answer has to read them again.
        if not snapshot or snapshot.origin != self._runtime.origin or (snapshot.steering and not steering):
            return 0
        shared = common_length(snapshot.tokens, prompt[:-1])
        if shared < max(prefix, snapshot.state.shortest_cut, 1):
            return 0
        if snapshot.state.layout not in (Layout.NONE, self._context.layout):
            return 0
        with self._clock.measuring("restore"):
            if steering:
                del thread.snapshots[bool(prefix)]  # An interruption must not leave one that is wrong about its style.
                snapshot = thread.snapshots[bool(prefix)] = snapshot.restyled(steering, shared)
            self._context.restore(snapshot.state)
            self._context.rewind(shared)
        return self._context.position

    def _enter_bank(self, plan: Plan, prefix: list[int], prompt: list[int], steering: Steering, *, cache: bool) -> int:
        """Leaves the prefix in the context. Returns how many of its tokens were restored."""
        key, restored = plan.key if cache else None, 0
        if key:
            with self._clock.measuring("restore"):
                restored = len(prefix) * self._reader.restore(key, prefix, plan.title, steering)
        if not restored:
            restored, _ = self._reader.reusable(prefix)
            self._reader.read(prefix, self._reporter.task(f"Reading {plan.title}", len(prefix) - restored, "tokens"))
            if key:
                self._reader.save_if_possible(key, prefix, plan.title)
            self._reader.steer(steering)
        # The question's first letters could merge with the end of the prefix into another token.
        self._context.rewind(common_length(prefix, prompt))
        return min(restored, self._context.position)

    def _generate(self, sampling: Sampling, limit: int, generated: list[int]) -> Generator[str, None, str]:
        vocabulary = self._runtime.model.vocabulary
        decoder, pieces = TextDecoder(vocabulary), []
        with contextlib.closing(generate(self._context, sampling, limit)) as tokens:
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
