"""Has the model write: an answer, and for a careful question further attempts behind the same bank."""

import contextlib
import functools
from collections.abc import Callable, Generator, Mapping, Sequence

from kpedge.chat import guessing
from kpedge.chat.plan import Plan
from kpedge.chat.prefill import Prefill
from kpedge.chat.question import Question
from kpedge.chat.runtime import Runtime
from kpedge.engine.decoding import Text, TextDecoder
from kpedge.engine.generation import Token, generate
from kpedge.engine.tail import common_length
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
        decoder: TextDecoder,
        start: Sequence[int],
        rest: Generator[Token, None, None],
        on_thought: Callable[[str], None],
    ) -> None:
        self.plan, self.prefill = plan, prefill
        self.text = self.thinking = ""
        self.tokens: list[int] = []
        self.stopped = self.is_retry = self.cued = False
        self._decoder, self._on_thought = decoder, on_thought
        self._steps: list[Step] = []
        for token in start:
            self._add(Token(token, 0.0, 0.0))
        self.pieces = self._follow(rest)

    @property
    def written(self) -> Written:
        return Written(self.text, self._steps, not self.stopped, self.is_retry, self.cued)

    def _follow(self, tokens: Generator[Token, None, None]) -> Generator[str, None, None]:
        with contextlib.closing(tokens):
            for token in tokens:
                yield self._add(token)
                if self.stopped:
                    return
        if rest := self._take(self._decoder.flush()):
            yield rest

    def _add(self, token: Token) -> str:
        self.tokens.append(token.id)
        ends_turn = self._decoder.vocabulary.ends_turn(token.id)
        piece = self._take(self._decoder.flush() if ends_turn else self._decoder.push(token.id))
        self.stopped = ends_turn or self._decoder.is_stopped
        if self.text or not (self.thinking or self._decoder.is_thinking):
            self._steps.append(Step(len(self.text), token.entropy, token.surprise))
        return piece

    def _take(self, text: Text) -> str:
        if text.thinking:
            self.thinking += text.thinking
            self._on_thought(text.thinking)
        self.text += text.answer
        return text.answer


class Writer:
    """`restored` and `steered` are as `Prefill.finish` gives them. Finish or close an attempt before the next."""

    def __init__(
        self,
        runtime: Runtime,
        costs: Mapping[int, float],
        question: Question,
        prefill: Callable[[Plan], Prefill],
        on_thought: Callable[[str], None],
    ) -> None:
        self._on_thought = on_thought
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

    @property
    def is_first_only(self) -> bool:
        return len(self._attempts) == 1

    @property
    def is_relinked(self) -> bool:
        """A later attempt may keep the cells of an earlier one."""
        return any(each.prefill.is_relinked for each in self._attempts)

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
        template = runtime.prompts.template
        in_thought = question.think and template.opens_thought()
        decoder = TextDecoder(runtime.model.vocabulary, question.stops, template.marks, in_thought=in_thought)
        self._attempts.append(Attempt(plan, prefill, decoder, given, rest, self._on_thought))
        return self._attempts[-1]

    def _change_to(self, prefill: Prefill, given: Sequence[int]) -> None:
        wanted = [*prefill.prompt, *given]
        self._context.rewind(common_length(self.held, wanted[:-1]))
        if self._context.position < max(self.steered, 1):  # This model cannot go back, or earlier turns had to go.
            restored, self.steered = prefill.finish()
            self._read += len(prefill.prompt) - restored
        self._read += max(len(prefill.prompt) - self._context.position, 0)
        self._context.read(wanted[self._context.position :])
