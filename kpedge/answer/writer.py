"""Has the model write: an answer, and for a careful question further attempts behind the same bank."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Generator, Sequence

from kpedge.answer import speculation
from kpedge.answer.draft import Draft
from kpedge.answer.plans import Plan
from kpedge.answer.prefill import Prefill
from kpedge.answer.question import Question
from kpedge.claims.judging import Step, Written
from kpedge.engine.decoding import Text, TextDecoder
from kpedge.engine.generation import Token, generate
from kpedge.engine.tail import common_length
from kpedge.errors import KpedgeError, Remedy
from kpedge.results import Usage
from kpedge.runtime.prompt import Exchange
from kpedge.runtime.runtime import Runtime
from kpedge.store.cache import Cache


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
    """Writes the attempts of one turn. Finish or close one before the next."""

    def __init__(self, question: Question, cache: Cache, runtime: Runtime) -> None:
        self.question, self._cache, self._runtime = question, cache, runtime
        self._costs = runtime.speed().batch_costs
        self._attempts: list[Attempt] = []
        self._read = self._restored = self._steered = 0

    def begin(self, plan: Plan) -> Attempt:
        prefill = Prefill(self.question, plan, self._cache, self._runtime)
        self._restored, self._steered = prefill.finish()
        self._read = len(prefill.prompt) - self._restored
        return self._write(plan, prefill, [])

    def finish(self, chosen: Attempt) -> Draft:
        """Keeps the context for the conversation's next turn."""
        prefill, plan, question = chosen.prefill, chosen.plan, self.question
        if not chosen.stopped:
            self._explain_cut(prefill.limit)
        # A later attempt may keep the cells of an earlier one.
        is_relinked = any(each.prefill.is_relinked for each in self._attempts)
        if plan.thread.chat:
            prefill.keep_turn(self._held(), self._steered, is_relinked=is_relinked)
        elif len(self._attempts) == 1:
            prefill.keep_prompt(self._steered)
        turn = Exchange(question.text, chosen.text, plan.further, plain=plan.prefix is None)
        discarded = sum(len(each.tokens) for each in self._attempts if each is not chosen)
        return Draft(
            chosen.written,
            plan.grounds,
            dataclasses.replace(plan.thread, history=[*prefill.history, turn]),
            Usage(self._restored, self._read + discarded, len(chosen.tokens)),
            exact=not (prefill.is_edited or is_relinked or chosen.cued),
            is_prose=not question.sampling.schema,
            thinking=chosen.thinking,
        )

    def again(self, plan: Plan, start: str) -> Attempt | None:
        """Another answer, which goes on from `start`. None if there is no room for it."""
        given = self._runtime.llm.model.vocabulary.encode(start, controls=False)
        try:
            # A further attempt would only repeat the notices of the first.
            quiet = dataclasses.replace(self._runtime, reporter=self._runtime.reporter.silent())
            prefill = Prefill(self.question, plan, self._cache, quiet)
        except KpedgeError:
            return None
        if len(given) >= prefill.limit:
            return None
        self._change_to(prefill, given)
        attempt = self._write(plan, prefill, given)
        attempt.is_retry = True
        return attempt

    def _write(self, plan: Plan, prefill: Prefill, given: Sequence[int]) -> Attempt:
        llm, costs, question = prefill.llm, self._costs, self.question
        guesser = functools.partial(speculation.lookup, llm, costs, prefill.prompt, plan, question.text, given)
        rest = generate(llm.context, question.sampling, prefill.limit - len(given), guesser if costs else None)
        template = llm.prompts.template
        in_thought = question.think and template.opens_thought()
        decoder = TextDecoder(llm.model.vocabulary, question.stops, template.marks, in_thought=in_thought)
        self._attempts.append(Attempt(plan, prefill, decoder, given, rest, self._runtime.reporter.thought))
        return self._attempts[-1]

    def _held(self) -> list[int]:
        """The tokens in the context, less any right guesses that lie beyond the end of an attempt."""
        last = self._attempts[-1]
        return [*last.prefill.prompt, *last.tokens][: last.prefill.llm.context.position]

    def _change_to(self, prefill: Prefill, given: Sequence[int]) -> None:
        context, wanted = prefill.llm.context, [*prefill.prompt, *given]
        context.rewind(common_length(self._held(), wanted[:-1]))
        if context.position < max(self._steered, 1):  # This model cannot go back, or earlier turns had to go.
            restored, self._steered = prefill.finish()
            self._read += len(prefill.prompt) - restored
        self._read += max(len(prefill.prompt) - context.position, 0)
        context.read(wanted[context.position :])

    def _explain_cut(self, limit: int) -> None:
        reporter = self._runtime.reporter
        if limit < self.question.limit:
            reporter.notice("The answer stops here: the model's context is full. A shorter question leaves more.")
        else:
            reporter.notice(f"The answer stops at the limit of {limit:,} tokens.", Remedy.MORE_TOKENS)


def write_whole(question: Question, plan: Plan, cache: Cache, runtime: Runtime) -> Draft:
    """One attempt, which is shown to nobody."""
    writer = Writer(question, cache, runtime)
    attempt = writer.begin(plan)
    for _ in attempt.pieces:
        runtime.clock.mark("first_token")
        runtime.reporter.check()
    return writer.finish(attempt)
