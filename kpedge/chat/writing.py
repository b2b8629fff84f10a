"""Has the model write: an answer, and for a careful question further attempts behind the same bank."""

import contextlib
import functools
from collections.abc import Callable, Generator, Mapping, Sequence

from kpedge.chat import guessing
from kpedge.chat.plan import Plan
from kpedge.chat.prefill import Prefill
from kpedge.chat.question import Question
from kpedge.chat.runtime import Runtime
from kpedge.engine.generation import TextDecoder, Token, generate
from kpedge.engine.tail import common_length
from kpedge.engine.vocabulary import Vocabulary
from kpedge.errors import KpedgeError
from kpedge.evidence.judging import Step, Written


class Attempt:
    """One answer as it is written. `pieces` has what each further token adds to the text, which may be nothing.

    It is `cued` if it was begun with words from a passage.
    """

    def __init__(
        self,
        plan: Plan,
        prefill: Prefill,
        vocabulary: Vocabulary,
        start: Sequence[int],
        rest: Generator[Token, None, None],
    ) -> None:
        self.plan, self.prefill = plan, prefill
        self.text = ""
        self.tokens: list[int] = []
        self.stopped = self.is_retry = self.cued = False
        self._vocabulary, self._decoder = vocabulary, TextDecoder(vocabulary)
        self._steps: list[Step] = []
        for token in start:
            self._add(Token(token, 0.0, 0.0))
        self.pieces = self._follow(rest)

    @property
    def written(self) -> Written:
        return Written(self.text, self._steps, not self.stopped, self.is_retry, self.cued)

    def _follow(self, tokens: Generator[Token, None, None]) -> Generator[str, None, None]:
        with contextlib.closing(tokens):
            yield from map(self._add, tokens)

    def _add(self, token: Token) -> str:
        self.tokens.append(token.id)
        self.stopped = self._vocabulary.ends_turn(token.id)
        piece = "" if self.stopped else self._decoder.push(token.id)
        self.text += piece
        self._steps.append(Step(len(self.text), token.entropy, token.surprise))
        return piece


class Writer:
    """`restored` and `steered` are as `Prefill.finish` gives them. Finish or close an attempt before the next."""

    def __init__(
        self, runtime: Runtime, costs: Mapping[int, float], question: Question, prefill: Callable[[Plan], Prefill]
    ) -> None:
        self._runtime, self._costs, self.question, self._prefill = runtime, costs, question, prefill
        self._context = runtime.context
        self._attempts: list[Attempt] = []
        self._read = 0
        self.restored = self.steered = 0

    @property
    def held(self) -> list[int]:
        """The tokens in the context, less any right guesses that lie beyond the end of an attempt."""
        last = self._attempts[-1]
        return [*last.prefill.prompt, *last.tokens][: self._context.position]

    def spent_besides(self, chosen: Attempt) -> int:
        """All tokens that went through the model, but for those of this answer."""
        return self._read + sum(len(each.tokens) for each in self._attempts if each is not chosen)

    def begin(self, plan: Plan) -> Attempt:
        prefill = self._prefill(plan)
        self.restored, self.steered = prefill.finish()
        self._read = len(prefill.prompt) - self.restored
        return self._write(plan, prefill, [])

    def again(self, plan: Plan, start: str) -> Attempt | None:
        """Another answer, which goes on from `start`. None if there is no room for it."""
        given = self._runtime.model.vocabulary.encode(start, controls=False)
        try:
            prefill = self._prefill(plan)
        except KpedgeError:
            return None
        if len(given) >= prefill.limit:
            return None
        self._change_to(prefill, given)
        attempt = self._write(plan, prefill, given)
        attempt.is_retry = True
        return attempt

    def _write(self, plan: Plan, prefill: Prefill, given: Sequence[int]) -> Attempt:
        runtime, costs, question = self._runtime, self._costs, self.question
        guesser = functools.partial(guessing.lookup, runtime, costs, prefill.prompt, plan, question.text, given)
        rest = generate(self._context, question.sampling, prefill.limit - len(given), guesser if costs else None)
        self._attempts.append(Attempt(plan, prefill, runtime.model.vocabulary, given, rest))
        return self._attempts[-1]

    def _change_to(self, prefill: Prefill, given: Sequence[int]) -> None:
        wanted = [*prefill.prompt, *given]
        self._context.rewind(common_length(self.held, wanted[:-1]))
        if self._context.position < max(self.steered, 1):  # This model cannot go back, or earlier turns had to go.
            restored, self.steered = prefill.finish()
            self._read += len(prefill.prompt) - restored
        self._read += max(len(prefill.prompt) - self._context.position, 0)
        self._context.read(wanted[self._context.position :])
