"""The end of a prompt, which can be edited after it has been read."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from kpedge.engine.context import Context
from kpedge.errors import Cancelled

Logits = NDArray[np.float32]

# A draft is read in runs of this many tokens, since a key that cancels it loses the run.
_RUN = 32


def common_length(one: Sequence[int], other: Sequence[int]) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def reusable(context: Context, held: Sequence[int], wanted: Sequence[int]) -> int:
    """How many tokens of a tail have the bits that reading the wanted ones would give them."""
    batch = context.batch_tokens
    common = common_length(held, wanted[:-1])
    whole = common // batch * batch
    step = context.step(max(len(held), len(wanted)) - whole)
    kept = common // step * step
    # A token that is alone in its batch rounds differently.
    return kept - step if kept > whole and kept == len(wanted) - 1 else kept


class Tail:
    """The end of what a context has read, starting with the tokens `held`. After any edits, it has the bits of a
    single `read`.

    `label` says what comes before it. It is the context's `tail` until anything else uses the context.
    """

    def __init__(self, context: Context, label: object, held: Sequence[int] = ()) -> None:
        self.label = label
        self.start = context.position - len(held)
        self._context = context
        self._tried: tuple[object, float] | None = None
        self._hold(held, logits=False)

    def kept(self, tokens: Sequence[int], *, logits: bool = True) -> int:
        """How many of these tokens need not be read again."""
        if (self._has_logits or not logits) and tokens == self._tokens:
            return len(tokens)
        return reusable(self._context, self._tokens, tokens)

    def can_become(self, tokens: Sequence[int]) -> bool:
        return self._context.model.rewinds or self.kept(tokens) == len(self._tokens)

    def become(self, tokens: Sequence[int], *, logits: bool = True) -> None:
        """Reads what differs. If that is cancelled, what was read before stays."""
        if logits or tokens != self._tokens:
            self._read(tokens, self.kept(tokens, logits=logits), int(logits))
            self._hold(tokens, logits=logits)

    def approach(self, tokens: Sequence[int]) -> None:
        """For tokens that may yet change: reads whole runs of them, and one batch at most."""
        batch = self._context.batch_tokens
        run, common = max(self._context.step(len(tokens)), _RUN), common_length(self._tokens, tokens)
        for length in range((common // run + 1) * run, min(len(tokens) - 1, common + batch + 1), run):
            if self.can_become(tokens[:length]):
                self.become(tokens[:length], logits=False)

    def try_out(
        self, tokens: Sequence[int], more: Sequence[int], outputs: int, weigh: Callable[[Sequence[Logits]], float]
    ) -> float:
        """Becomes `tokens`, and gives what `weigh` makes of the logits before each of the last `outputs` of `more`.

        Those are not kept, and the last result is remembered. A model that cannot go back keeps them, and has no tail.
        """
        if self._tried and self._tried[0] == (tokens, more) and tokens == self._tokens:
            return self._tried[1]
        context, whole, batch = self._context, [*tokens, *more[:-1]], self._context.batch_tokens
        is_one_batch = len(tokens) // batch == len(whole) // batch and context.step(len(tokens)) == context.step(
            len(whole)
        )
        if is_one_batch and context.model.rewinds:  # That spares a pass over the weights.
            self._read(whole, reusable(context, self._tokens, whole[: len(tokens) + 1]), outputs)
        else:
            self.become(tokens, logits=False)
            context.read(more[:-1][:-batch], outputs=0)
            context.read(more[:-1][-batch:], outputs=outputs)  # The last batch has to have all outputs.
        self._tried = (tokens, more), weigh([context.logits_view(at - outputs) for at in range(outputs)])
        if context.model.rewinds:
            context.rewind(self.start + len(tokens))
            self._hold(tokens, logits=False)
        return self._tried[1]

    def _read(self, tokens: Sequence[int], kept: int, outputs: int) -> None:
        context = self._context
        try:
            context.rewind(self.start + kept)
            context.read_rest(tokens, kept, outputs=outputs)
        except Cancelled:
            if context.model.rewinds:
                self._hold(tokens[: context.position - self.start], logits=False)
            raise

    def _hold(self, tokens: Sequence[int], *, logits: bool) -> None:
        self._tokens, self._has_logits = tokens, logits
        self._context.tail = self
