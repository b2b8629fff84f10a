"""Has the model write one answer, behind a prompt that has been read."""

import contextlib
import dataclasses
import functools
from collections.abc import Generator, Sequence

from kpedge.answer import choices, limits, speculation
from kpedge.answer.draft import Draft, Step
from kpedge.answer.plans import Plan
from kpedge.answer.prefill import Prefill
from kpedge.answer.question import Question
from kpedge.answer.replies import Composed, Picked, Quoted, YesOrNo
from kpedge.claims import statements
from kpedge.engine.copy_bias import CopyBias
from kpedge.engine.decoding import Text, TextDecoder
from kpedge.engine.generation import generate
from kpedge.errors import Remedy
from kpedge.results import Usage
from kpedge.runtime.prompt import Exchange
from kpedge.runtime.runtime import Runtime
from kpedge.store.cache import Cache


class Writer:
    """One answer. `pieces` reads the prompt and writes, and then `draft` has the result."""

    def __init__(self, question: Question, plan: Plan, cache: Cache, runtime: Runtime) -> None:
        self._question, self._plan, self._runtime, self._reporter = question, plan, runtime, runtime.reporter
        self._costs = runtime.speed().batch_costs
        self._prefill = Prefill(question, plan, cache, runtime)
        # An answer that may have to be declined, or to give way to the evidence, is not shown as it is written.
        self.is_held = (plan.grounds.is_weak or plan.grounds.is_unmatched) and not question.sampling.schema
        self._text = self._thinking = ""
        self._tokens: list[int] = []
        self._steps: list[Step] = []
        self._stopped = self._is_confirmed = False
        self._lean: float | None = None
        self._restored = self._steered = self._said = 0

    def pieces(self) -> Generator[str, None, None]:
        """What each token adds to the text, which may be nothing."""
        reply = self._plan.reply
        if isinstance(reply, Quoted):
            yield self._say(reply.text if "\n" in reply.text else f"“{reply.text}”")
            return
        self._restored, self._steered = self._prefill.begin(logits=isinstance(reply, Composed))
        if text := self._chosen():
            yield self._say(text)
            return
        self._prefill.finish()
        if not isinstance(reply, Composed):
            reply = Composed(is_brief=self.is_held)
        with contextlib.closing(self._compose(reply.sources)) as pieces:
            for piece in pieces:
                yield piece
                if reply.is_brief and self.is_held and (fact := statements.first_fact(self._text, self._question.text)):
                    self._text, self._stopped = fact, True
                    return

    def prepare(self, *, typing: bool) -> bool:
        """Works ahead, before the question is sent. False if some of that is left."""
        if not self._prefill.prepare(typing=typing):
            return False
        if isinstance(self._plan.reply, Composed) or not self._prefill.llm.model.rewinds:
            self._prefill.finish()
        else:
            self._chosen()
        return True

    def _chosen(self) -> str | None:
        """None if the model has to write."""
        reply = self._plan.reply
        if isinstance(reply, Picked):
            self._is_confirmed = choices.accepts(reply, self._prefill)
            self.is_held = not self._is_confirmed
            return reply.text if self._is_confirmed else None
        if isinstance(reply, YesOrNo) and (verdict := choices.verdict(reply, self._prefill)):
            opening, self._lean = verdict
            return f"{opening}“{reply.rule}”"
        return None

    def _compose(self, sources: Sequence[str]) -> Generator[str, None, None]:
        vocabulary = self._prefill.llm.model.vocabulary
        # A word at the start of an answer has no space before it.
        copied = [vocabulary.encode(f" {text}", controls=False) for text in sources]
        copied += [vocabulary.encode(text, controls=False)[:2] for text in sources]
        grounds = self._plan.grounds
        cue = vocabulary.encode(f" {grounds.cue.text}", controls=False) if grounds.cue and grounds.is_sure else []
        bias = CopyBias(copied, vocabulary.ends_turn, cue) if sources else None
        question, llm, prompt = self._question, self._prefill.llm, self._prefill.prompt
        template = llm.prompts.template
        in_thought = question.think and template.opens_thought()
        decoder = TextDecoder(vocabulary, question.stops, template.marks, in_thought=in_thought)
        guesser = functools.partial(speculation.lookup, llm, self._costs, prompt, self._plan, question.text)
        tokens = generate(llm.context, question.sampling, self._prefill.limit, guesser if self._costs else None, bias)
        with contextlib.closing(tokens):
            for token in tokens:
                self._tokens.append(token.id)
                ends_turn = vocabulary.ends_turn(token.id)
                piece = self._take(decoder.flush() if ends_turn else decoder.push(token.id))
                self._stopped = ends_turn or decoder.is_stopped
                if self._text or not (self._thinking or decoder.is_thinking):
                    self._steps.append(Step(len(self._text), token.entropy, token.surprise))
                yield piece
                if self._stopped:
                    return
        if rest := self._take(decoder.flush()):
            yield rest

    def draft(self) -> Draft:
        """Also keeps the context for the conversation's next turn."""
        prefill, plan, question = self._prefill, self._plan, self._question
        if not self._stopped:
            self._explain_cut()
        was_read = not isinstance(plan.reply, Quoted)
        # A model that cannot take back what was tried out resumes its next turn from whole batches.
        is_kept = was_read and (prefill.llm.model.rewinds or not self._said)
        if is_kept and plan.thread.chat:
            # Right guesses may lie beyond the end of the answer, and its last token is not read.
            prefill.keep_turn([*prefill.prompt, *self._tokens][: prefill.llm.context.position], self._steered)
        elif is_kept:
            prefill.keep_prompt(self._steered)
        turn = Exchange(question.text, self._text, plain=plan.prefix is None)
        return Draft(
            self._text,
            self._steps,
            plan.grounds,
            dataclasses.replace(plan.thread, history=[*prefill.history, turn]),
            Usage(
                self._restored, len(prefill.prompt) - self._restored if was_read else 0, self._said or len(self._tokens)
            ),
            exact=not (prefill.is_edited or prefill.is_relinked),
            is_cut=not self._stopped,
            is_prose=not question.sampling.schema,
            is_held=self.is_held,
            thinking=self._thinking,
            lean=self._lean,
            is_quoted=not was_read,
            is_confirmed=self._is_confirmed,
            room=0 if question.stops or question.sampling.schema else prefill.limit - len(self._tokens),
        )

    def _say(self, text: str) -> str:
        """Within the limit, as if the model had written it."""
        self._text, is_cut = limits.within(text, self._question, self._runtime)
        self._said = len(self._prefill.llm.model.vocabulary.encode(self._text, controls=False))
        self._said, self._stopped = min(self._said, self._prefill.limit), not is_cut
        self._steps = [Step(len(self._text), 0.0, 0.0)]
        return self._text

    def _take(self, text: Text) -> str:
        if text.thinking:
            self._thinking += text.thinking
            self._reporter.thought(text.thinking)
        self._text += text.answer
        return text.answer

    def _explain_cut(self) -> None:
        if (limit := self._prefill.limit) < self._question.limit:
            self._reporter.notice("The answer stops here: the model's context is full. A shorter question leaves more.")
        else:
            self._reporter.notice(f"The answer stops at the limit of {limit:,} tokens.", Remedy.MORE_TOKENS)


def write_whole(question: Question, plan: Plan, cache: Cache, runtime: Runtime) -> Draft:
    """An answer that is shown to nobody."""
    writer = Writer(question, plan, cache, runtime)
    for _ in writer.pieces():
        runtime.clock.mark("first_token")
        runtime.reporter.check()
    return writer.draft()
