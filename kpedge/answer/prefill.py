"""Gets one turn's prompt into the context: from a draft's work, the chat's last turn, a bank's state, or by reading."""

import dataclasses
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kpedge.answer import history, links
from kpedge.answer.plans import Adapted, Cartridges, Plan
from kpedge.answer.question import Question
from kpedge.engine import relinking
from kpedge.engine.relinking import Link
from kpedge.engine.tail import Logits, Tail, common_length, reusable
from kpedge.kv.state import Layout, State
from kpedge.runtime.prefix_cache import ChatTurn, ReplacedBank, SentPrompt, UnfinishedBank
from kpedge.runtime.runtime import Runtime
from kpedge.runtime.steering import Steering
from kpedge.store.cache import Cache
from kpedge.store.forms import Form

# Room that the context starts with for the answer, and for a draft to grow. It is enlarged when they need more.
_USUAL_ANSWER, _USUAL_QUESTION = 128, 64


@dataclass(frozen=True)
class _Start:
    """All that decides the numbers before a prompt's tail. `source` is a chat's state or a bank's key."""

    source: State | str | None
    tokens: Sequence[int]
    steering: Steering


class Prefill:
    """`history` has the earlier turns that there is room for, and `limit` is the longest that the answer may be."""

    def __init__(self, question: Question, plan: Plan, cache: Cache, runtime: Runtime) -> None:
        llm = plan.prefix.llm if isinstance(plan.prefix, Adapted) else runtime.llm
        self.llm = llm = llm.for_thinking() if question.think and not isinstance(plan.prefix, Cartridges) else llm
        self._reader, self._reporter, self._clock = runtime.reader(cache, llm), runtime.reporter, runtime.clock
        self._context = llm.context
        self._question, self._plan, self._chat = question, plan, plan.thread.chat
        self.key = plan.key if question.cache else None
        self._is_told = plan.thread.is_told and question.cache
        # A model that cannot go back cannot take the evidence or a thought out of its last turn, as the next needs.
        self._resumes = self._is_told or bool(self._chat and not llm.model.rewinds)
        self.prefix = llm.prompts.prefix(plan.text) if plan.text else []
        llm.require_fit(len(self.prefix), plan.title)
        self.history = history.fitting(question, plan, llm, runtime.reporter)
        self.prompt = self._encode(question.text)
        self.limit = min(question.limit, llm.model.context_length - len(self.prompt))
        self.steering = question.steering()
        self._last_turn, self._start = self._find_start()
        self.is_edited = bool(self.steering or Form.of(self.key or "") or isinstance(plan.prefix, Adapted))
        self.is_relinked = bool(self._last_turn and self._last_turn.is_relinked)
        self._tail: Tail | None = None

    def begin(self, *, logits: bool) -> tuple[int, int]:
        """Leaves only the tail to read, which `finish` does for `logits`, and else `try_out`.

        Returns how many tokens need not be read, and how many lie before the tail: those are the steered ones.
        """
        if tail := self._prepared(self.prompt) or self._resumed(self.prompt):
            restored = tail.start + tail.kept(self.prompt[tail.start :], logits=logits)
        else:
            restored = self._restore(drafting=False) or self._read_start()
            tail = Tail(self._context, self._start)
        if linked := self._links(tail.start):
            self._context.rewind(tail.start)
            relinking.relink(self._context, self.prompt, linked)
            self.is_relinked, self._tail = True, Tail(self._context, None)
            return min(restored, tail.start) + sum(len(span) for link in linked for span in link.spans), tail.start
        if self._resumes and not self._context.model.rewinds:
            tail = self._read_whole_batches(tail, history.lasting(self._question, self._plan, self.history, self.llm))
        self._tail = tail
        return restored, tail.start

    def finish(self) -> None:
        """Reads the rest of the prompt, for the model to write behind it."""
        if self._context.tail is not self._tail:  # The model could not take back what was tried out.
            self.begin(logits=True)
        assert self._tail
        self._tail.become(self.prompt[self._tail.start :])

    def try_out(self, tokens: Sequence[int], outputs: int, weigh: Callable[[Sequence[Logits]], float]) -> float | None:
        """As `Tail.try_out`, behind the prompt. None if there is no room."""
        if len(self.prompt) + len(tokens) >= self.llm.model.context_length:
            return None
        assert self._tail
        return self._tail.try_out(self.prompt[self._tail.start :], tokens, outputs, weigh)

    def keep_prompt(self, start: int) -> None:
        """For a told thread, while the context holds the prompt, with its tail from `start` on."""
        if self._is_told and self._context.model.rewinds and not self.is_relinked:
            self._keep_sent(self.prompt, start)

    def keep_turn(self, tokens: Sequence[int], steered: int) -> None:
        """For a chat, while the context holds these tokens of its prompt and answer."""
        saved, has_bank = self._reader.take_state(), bool(self.prefix)
        turn = ChatTurn(
            self.llm.origin, tokens, saved, self._chat, has_bank, self.steering, steered, self.key, self.is_relinked
        )
        self.llm.prefixes.put(turn, self._own_turns())
        self._context.mark(weakref.ref(turn))

    def prepare(self, *, typing: bool) -> bool:
        """Does what `begin` would, but saves no state. Returns whether the tail may be read now.

        While `typing`, a long way there is gone one batch at a time.
        """
        if self._is_told:
            self._read_history()
            return False
        if not (tail := self._prepared(self.prompt) or self._resumed(self.prompt)):
            if not self._restore(drafting=True) and self._start.tokens:
                if typing or self.key:
                    self._reader.read_ahead(self.prefix, one_batch=typing)
                    return False
                self._read_start()
            tail = Tail(self._context, self._start)
        if self._plan.joined:
            return False
        if self._resumes:
            tail = self._read_whole_batches(tail, common_length(self.prompt, self._encode("\ufffd")))
        self._tail, wanted = tail, self.prompt[tail.start :]
        is_near = len(wanted) - tail.kept(wanted, logits=False) <= self._context.batch_tokens
        tail.approach(wanted)
        return is_near or not typing

    def _links(self, start: int) -> list[Link]:
        joined, text = self._plan.joined if self.key else (), self._question.text
        with self._clock.measuring("restore"):
            return links.links(self._reader, joined, self.prompt, start, text)

    def _prepared(self, prompt: Sequence[int]) -> Tail | None:
        tail = self._context.tail
        is_own = self._chat or self._plan.thread.is_told
        if is_own and isinstance(tail, Tail) and tail.label == self._start:
            return tail if tail.can_become(prompt[tail.start :]) else None
        return None

    def _resumed(self, prompt: Sequence[int]) -> Tail | None:
        """Puts into the context the earlier prompt that has most of this one, if that spares any work."""
        if not self._resumes:
            return None
        self._make_room(drafting=False)
        context, best, kept = self._context, None, -1
        for sent in self._sent():
            start = len(sent.tokens) - sent.tail
            usable = reusable(context, sent.tokens[start:], prompt[start:])
            usable = usable if context.model.rewinds or usable == sent.tail else 0
            if usable > kept:
                best, kept = sent, usable
        if not best:
            return None
        start = len(best.tokens) - best.tail
        with self._clock.measuring("restore"):
            if not context.back_to(weakref.ref(best), start + kept):
                if not kept:
                    return None
                context.restore(best.state)
                context.rewind(start + kept)
        if self.key:
            self._reader.states.mark_used(self.key)
        return Tail(context, self._start, best.tokens[start : start + kept])

    def _sent(self) -> list[SentPrompt]:
        return [each for each in self.llm.prefixes.find(SentPrompt, self.llm.origin) if each.start == self._start]

    def _keep_sent(self, tokens: Sequence[int], start: int) -> State:
        new = SentPrompt(self.llm.origin, tokens, self._context.save(), self._start, len(tokens) - start)
        self._context.mark(weakref.ref(new))
        outgrown = [each for each in self._sent() if common_length(each.tokens, tokens) == len(each.tokens)]
        self.llm.prefixes.put(new, outgrown)
        return new.state

    def _own_turns(self) -> list[ChatTurn]:
        turns = self.llm.prefixes.find(ChatTurn, self.llm.origin)
        return [each for each in turns if each.chat is self._chat and each.has_bank == bool(self.prefix)]

    def _read_whole_batches(self, tail: Tail, lasting: int) -> Tail:
        """A model that cannot go back has to be remembered where the next prompt's batches will be cut too."""
        context, tokens, batch = self._context, self.prompt[tail.start :], self._context.batch_tokens
        for end in range(tail.kept(tokens) + batch, lasting - tail.start, batch):
            tail.become(tokens[:end], logits=False)
            saved = self._keep_sent(self.prompt[: tail.start + end], tail.start)
            if context.model.window:  # As in `Reader.read`.
                context.restore(saved)
                tail = Tail(context, self._start, tokens[:end])
        return tail

    def _read_history(self) -> None:
        """Up to the question, which only stands in for the next one."""
        known = self.prompt[: common_length(self.prompt, self._encode("\ufffd"))]
        if not self._context.model.rewinds:
            return
        if not (tail := self._resumed(known)):
            if self._restore(drafting=False) < len(self._start.tokens):
                return
            tail = Tail(self._context, self._start)
        tail.become(known[tail.start :], logits=False)
        self._keep_sent(known, tail.start)

    def _make_room(self, *, drafting: bool) -> int:
        cells = len(self.prompt) + min(self.limit, _USUAL_ANSWER + _USUAL_QUESTION * drafting)
        if cells > self._context.capacity:
            self._context.begin(cells)
        return cells

    def _find_start(self) -> tuple[ChatTurn | None, _Start]:
        turn = next(iter(self._own_turns()), None)
        if turn and (shared := self._shared_with(turn)):
            return turn, _Start(turn.state, self.prompt[:shared], self.steering)
        if self.prefix:  # The question's first letters could merge with the end of the prefix into another token.
            return None, _Start(self.key, self.prompt[: common_length(self.prefix, self.prompt)], self.steering)
        # With no bank, a style has the prompt itself as its prefix.
        return None, _Start(None, self.prompt[:-1] if self.steering else [], self.steering)

    def _shared_with(self, turn: ChatTurn) -> int:
        """The tokens of the chat so far that can be restored: none, unless it has the same bank."""
        # Turns that were read under a style carry traces of it, so an exact answer has to read them again.
        if turn.steering and not self.steering:
            return 0
        if Form.of(turn.key or "") != Form.of(self.key or ""):
            return 0
        shared = common_length(turn.tokens, self.prompt[:-1])
        fits = turn.state.layout in (Layout.NONE, self._context.layout)
        # A compacted state can be cut too, since its prefix stays.
        shortest = 0 if self._context.model.rewinds else turn.state.shortest_cut
        return shared if fits and shared >= max(len(self.prefix), shortest) else 0

    def _restore(self, *, drafting: bool) -> int:
        """Leaves only the start in the context if that is saved, and else nothing. Returns the tokens that it holds."""
        context, length = self._context, len(self._start.tokens)
        cells = self._make_room(drafting=drafting)
        with self._clock.measuring("restore"):
            if turn := self._last_turn:
                if self.steering and drafting:  # The question may come with another style.
                    copy = dataclasses.replace(turn.state, blob=turn.state.blob.copy())
                    turn = dataclasses.replace(turn, state=copy).restyled(self.steering, length)
                elif self.steering:
                    self.llm.prefixes.drop([turn])  # An interruption must not leave one that is wrong about its style.
                    self.llm.prefixes.put(turn := turn.restyled(self.steering, length))
                    self._last_turn = turn
                if not context.back_to(weakref.ref(turn), length):
                    context.restore(turn.state)
            elif isinstance(prefix := self._plan.prefix, Cartridges):
                saved = relinking.side_by_side(context, prefix.states, len(self.prefix))
                self.steering.apply(saved, saved.next_position)
                context.restore(saved)
            elif not (self.key and self._reader.restore(self.key, self.prefix, self._plan.title, self.steering)):
                context.begin(cells)
            context.rewind(length)
        return context.position

    def _read_start(self) -> int:
        """Returns how many of its tokens came from an older state of the bank."""
        reader, title, salvaged = self._reader, self._plan.title, 0
        if self.prefix:
            if not self._question.cache:
                self.llm.prefixes.clear(UnfinishedBank)
                self.llm.prefixes.clear(ReplacedBank)
            salvaged, _ = reader.reusable(self.prefix)
            reader.read(self.prefix, self._reporter.task(f"Reading {title}", len(self.prefix) - salvaged, "tokens"))
            if self.key:
                reader.save_if_possible(self.key, self.prefix, title)
                if Form.of(self.key).is_quantized:  # So that this answer is the one that the next asker gets.
                    reader.restore(self.key, self.prefix, title, Steering())
        else:
            self._context.read(self._start.tokens, outputs=0)
        reader.steer(self.steering)
        self._context.rewind(len(self._start.tokens))
        return min(salvaged, self._context.position)

    def _encode(self, text: str) -> list[int]:
        return history.encode(dataclasses.replace(self._question, text=text), self._plan, self.history, self.llm)
