"""The prompts that callers with their own history have sent last, so that their next ones need not be read whole.

Only what was read as a `Tail` is kept, and never an answer as it was written. So these save time, and change no bit.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.engine.context import Context
from kpedge.engine.tail import Tail, common_length, reusable
from kpedge.kv.state import State

_MOST = 8


@dataclass(frozen=True, eq=False)
class _Entry:
    label: object
    start: int
    tokens: Sequence[int]
    state: State


class Tails:
    """Holds `budget` bytes, or else the last one alone."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._entries: list[_Entry] = []

    def resume(self, context: Context, label: object, prompt: Sequence[int]) -> Tail | None:
        """Puts into the context the one that has most of the prompt, if that spares any work."""

        def usable(entry: _Entry) -> int:
            kept = reusable(context, entry.tokens, prompt[entry.start :])
            return kept if context.model.rewinds or kept == len(entry.tokens) else 0

        alike = (entry for entry in reversed(self._entries) if entry.label == label)
        if not (best := max(alike, key=usable, default=None)):
            return None
        kept = usable(best)
        if not context.back_to(weakref.ref(best), best.start + kept):
            if not kept:
                return None
            context.restore(best.state)
            context.rewind(best.start + kept)
        return Tail(context, label, best.tokens[:kept])

    def keep(self, context: Context, label: object, start: int, tokens: Sequence[int]) -> State:
        """The context holds `start` tokens, then these, and perhaps more."""
        new = _Entry(label, start, tokens, context.save())
        context.mark(weakref.ref(new))
        entries = [
            entry
            for entry in self._entries
            if entry.label != label or common_length(entry.tokens, tokens) < len(entry.tokens)
        ][1 - _MOST :]
        while entries and sum(entry.state.blob.size for entry in (*entries, new)) > self._budget:
            del entries[0]
        self._entries = [*entries, new]
        return new.state

    def clear(self) -> None:
        """Any thread may call this."""
        self._entries = []
