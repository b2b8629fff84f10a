"""Gets one turn's prompt into the context: from a draft's work, the chat's snapshot, a bank's state, or by reading."""

import bisect
import dataclasses
import itertools
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.chat import linking
from kpedge.chat.clock import Clock
from kpedge.chat.plan import Plan
from kpedge.chat.prompt import Exchange
from kpedge.chat.question import Question
from kpedge.chat.reader import Reader
from kpedge.chat.runtime import Runtime
from kpedge.chat.steering import Steering
from kpedge.chat.thread import Snapshot, Thread
from kpedge.engine import relinking
from kpedge.engine.relinking import Link
from kpedge.engine.tail import Tail, common_length
from kpedge.errors import KpedgeError
from kpedge.events import Reporter
from kpedge.kv.state import Layout, State
from kpedge.library.forms import Form

# Room that the context starts with for the answer, and for a draft to grow. It is enlarged when they need more.
_USUAL_ANSWER, _USUAL_QUESTION = 128, 64
# The last tokens of a draft, which the next key is likely to change.
_UNSETTLED = 2
# About what the template adds to a turn.
_TURN_TOKENS = 16


@dataclass(frozen=True)
class _Start:
    """All that decides the numbers before a prompt's tail. `source` is a snapshot's state or a bank's key."""

    source: State | str | None
    tokens: Sequence[int]
    steering: Steering


class Prefill:
    """`history` has the earlier turns that there is room for, and `limit` is the longest that the answer may be."""

    def __init__(
        self,
        runtime: Runtime,
        reader: Reader,
        reporter: Reporter,
        clock: Clock,
        question: Question,
        plan: Plan,
        thread: Thread | None,
    ) -> None:
        self._runtime, self._reader, self._reporter, self._clock = runtime, reader, reporter, clock
        self._context = reader.context
        self._question, self._plan, self._thread = question, plan, thread
        self.key = plan.key if question.cache else None
        self._is_told = bool(thread and thread.is_told and question.cache)
        self.prefix = runtime.prompts.prefix(plan.text) if plan.text else []
        runtime.require_fit(len(self.prefix), plan.title)
        self.prompt, self.history = self._fitting_prompt(thread.history if thread else [])
        self.limit = min(question.limit, runtime.model.context_length - len(self.prompt))
        self.steering = question.steering()
        self._snapshot, self._start = self._find_start()
        self.is_edited = bool(self.steering or Form.of(self.key or "") or plan.adapted)
        self.is_relinked = bool(self._snapshot and self._snapshot.is_relinked)

    def finish(self) -> tuple[int, int]:
        """Returns how many tokens were not read now, and how many lie before the tail: those are the steered ones."""
        if tail := self._prepared(self.prompt) or self._resumed(self.prompt):
            restored = tail.start + tail.kept(self.prompt[tail.start :])
        else:
            restored = self._restore(drafting=False) or self._read_start()
            tail = Tail(self._context, self._start)
        if links := self._links(tail.start):
            self._context.rewind(tail.start)
            relinking.relink(self._context, self.prompt, links)
            self._context.read(self.prompt[self._context.position :])
            self.is_relinked = True
            return min(restored, tail.start) + sum(len(span) for link in links for span in link.spans), tail.start
        if self._is_told and not self._context.model.rewinds:
            tail = self._read_whole_batches(tail)
        tail.become(self.prompt[tail.start :])
        return restored, tail.start

    def remember(self, start: int) -> None:
        """For a told thread, while the context holds the prompt, with its tail from `start` on."""
        if self._is_told and self._context.model.rewinds and not self.is_relinked:
            self._runtime.tails.keep(self._context, self._start, start, self.prompt[start:])

    def prepare(self, *, typing: bool) -> None:
        """Does what `finish` would, but saves no state. While `typing`, reads one batch at most."""
        if self._is_told:
            self._read_history()
            return
        wanted = self._settled() if typing else self.prompt
        if not (tail := self._prepared(wanted)):
            if not self._restore(drafting=True) and self._start.tokens:
                if typing or self.key:
                    self._reader.read_ahead(self.prefix, one_batch=typing)
                    return
                self._read_start()
            tail = Tail(self._context, self._start)
        if not self._plan.joined:
            (tail.approach if typing else tail.become)(wanted[tail.start :])

    def _links(self, start: int) -> list[Link]:
        joined, text = self._plan.joined if self.key else (), self._question.text
        with self._clock.measuring("restore"):
            return linking.links(self._runtime, self._reader.states, joined, self.prompt, start, text)

    def _prepared(self, prompt: Sequence[int]) -> Tail | None:
        tail = self._context.tail
        if self._thread and isinstance(tail, Tail) and tail.label == self._start:
            return tail if tail.can_become(prompt[tail.start :]) else None
        return None

    def _resumed(self, prompt: Sequence[int]) -> Tail | None:
        if not self._is_told:
            return None
        self._make_room(drafting=False)
        with self._clock.measuring("restore"):
            tail = self._runtime.tails.resume(self._context, self._start, prompt)
        if tail and self.key:
            self._reader.states.mark_used(self.key)
        return tail

    def _read_whole_batches(self, tail: Tail) -> Tail:
        """A model that cannot go back has to be remembered where the next prompt's batches will be cut too."""
        context, tokens, batch = self._context, self.prompt[tail.start :], self._context.batch_tokens
        for end in range(tail.kept(tokens) + batch, len(tokens), batch):
            tail.become(tokens[:end], logits=False)
            saved = self._runtime.tails.keep(context, self._start, tail.start, tokens[:end])
            if context.model.window:  # As in `Reader.read`.
                context.restore(saved)
                tail = Tail(context, self._start, tokens[:end])
        return tail

    def _read_history(self) -> None:
        """Up to the question, which only stands in for the next one."""
        known = self.prompt[: common_length(self.prompt, self._encode("\ufffd", self.history))]
        if not self._context.model.rewinds:
            return
        if not (tail := self._resumed(known)):
            if self._restore(drafting=False) < len(self._start.tokens):
                return
            tail = Tail(self._context, self._start)
        tail.become(known[tail.start :], logits=False)
        self._runtime.tails.keep(self._context, self._start, tail.start, known[tail.start :])

    def _make_room(self, *, drafting: bool) -> int:
        cells = len(self.prompt) + min(self.limit, _USUAL_ANSWER + _USUAL_QUESTION * drafting)
        if cells > self._context.capacity:
            self._context.begin(cells)
        return cells

    def _settled(self) -> list[int]:
        longer = self._encode(self._question.text + "\ufffd", self.history)
        return self.prompt[: max(common_length(self.prompt, longer) - _UNSETTLED, 0)]

    def _find_start(self) -> tuple[Snapshot | None, _Start]:
        snapshot = self._thread.snapshots.get(bool(self.prefix)) if self._thread else None
        if snapshot and (shared := self._shared_with(snapshot)):
            return snapshot, _Start(snapshot.state, self.prompt[:shared], self.steering)
        if self.prefix:  # The question's first letters could merge with the end of the prefix into another token.
            return None, _Start(self.key, self.prompt[: common_length(self.prefix, self.prompt)], self.steering)
        # With no bank, a style has the prompt itself as its prefix.
        return None, _Start(None, self.prompt[:-1] if self.steering else [], self.steering)

    def _shared_with(self, snapshot: Snapshot) -> int:
        """The tokens of the chat so far that can be restored: none, unless it has the same bank."""
        # Turns that were read under a style carry traces of it, so an exact answer has to read them again.
        if snapshot.origin != self._runtime.origin or (snapshot.steering and not self.steering):
            return 0
        if Form.of(snapshot.key or "") != Form.of(self.key or ""):
            return 0
        shared = common_length(snapshot.tokens, self.prompt[:-1])
        fits = snapshot.state.layout in (Layout.NONE, self._context.layout)
        # A compacted state can be cut too, since its prefix stays.
        shortest = 0 if self._context.model.rewinds else snapshot.state.shortest_cut
        return shared if fits and shared >= max(len(self.prefix), shortest) else 0

    def _restore(self, *, drafting: bool) -> int:
        """Leaves only the start in the context if that is saved, and else nothing. Returns the tokens that it holds."""
        context, length = self._context, len(self._start.tokens)
        cells = self._make_room(drafting=drafting)
        with self._clock.measuring("restore"):
            if (snapshot := self._snapshot) and self._thread:
                if self.steering and drafting:  # The question may come with another style.
                    copy = dataclasses.replace(snapshot.state, blob=snapshot.state.blob.copy())
                    snapshot = dataclasses.replace(snapshot, state=copy).restyled(self.steering, length)
                elif self.steering:
                    snapshots, slot = self._thread.snapshots, bool(self.prefix)
                    del snapshots[slot]  # An interruption must not leave one that is wrong about its style.
                    snapshot = snapshots[slot] = snapshot.restyled(self.steering, length)
                if not context.back_to(weakref.ref(snapshot), length):
                    context.restore(snapshot.state)
            elif self._plan.state:
                self.steering.apply(saved := self._plan.state(), saved.next_position)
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
                reader.unfinished.clear()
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

    def _encode(self, text: str, turns: list[Exchange]) -> list[int]:
        plan, question = self._plan, self._question
        return self._runtime.prompts.encode(plan.text, text, question.instructions, turns, plan.further, question.think)

    def _fitting_prompt(self, history: list[Exchange]) -> tuple[list[int], list[Exchange]]:
        length, prefix, text = self._runtime.model.context_length, len(self.prefix), self._question.text
        prompt, kept = self._encode(text, history), history
        full = length - min(self._question.limit, (length - prefix) // 4)
        if history and len(prompt) > full:
            cuts = self._cuts(history, max((full - prefix) // 2, 1))
            first = bisect.bisect(cuts, False, key=lambda cut: len(self._encode(text, history[cut:])) <= full)
            kept = history[cuts[first] :] if first < len(cuts) else []
            prompt = self._encode(text, kept)
            self._reporter.notice(
                f"The chat has filled the model's context, so it no longer sees the oldest "
                f"{len(history) - len(kept):,} turn(s).{'' if self._is_told else ' They stay in the saved chat.'}"
            )
        if len(prompt) >= length:
            raise KpedgeError(
                f"The question has {len(prompt) - prefix:,} tokens, and this model has room for "
                f"{length - prefix - 1:,}. Shorten it, and give long text as a file."
            )
        return prompt, kept

    def _cuts(self, history: list[Exchange], step: int) -> list[int]:
        """The turns that stay have to be read again, so many go at once, and at places that later turns do not move."""
        count = self._runtime.prompts.text_tokens
        sizes = (count(f"{turn.question} {turn.further} {turn.answer}") + _TURN_TOKENS for turn in history)
        spans = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        return [number for number, (start, end) in enumerate(spans, 1) if end // step > start // step]
