"""Leans generation toward the words of a source, which a small model otherwise rewords until they are wrong."""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

# Added to the logit of each token of the source; and besides, to that of a token which follows the last one there.
_TOKEN, _CONTINUATION = 2.5, 1.0
# Added to that of a token of the cue, until it has been written.
_CUE = 2.5


class CopyBias:
    """For one answer, whose `cue` it should hold.

    A model that wants to end its turn may do so, or copying would never stop.
    """

    def __init__(
        self, sources: Iterable[Sequence[int]], ends_turn: Callable[[int], bool], cue: Sequence[int] = ()
    ) -> None:
        tokens, self._ends_turn = set(cue), ends_turn
        self._cue = set(cue)
        self._following: dict[int, set[int]] = {}
        for source in sources:
            tokens.update(source)
            for one, two in itertools.pairwise(source):
                self._following.setdefault(one, set()).add(two)
        self._tokens = np.array(sorted(tokens), np.intp)

    def choose(self, logits: NDArray[np.float32], last: int | None) -> int:
        """The likeliest token with the bias. The logits are left as they are."""
        best, favoured = int(logits.argmax()), logits[self._tokens] + _TOKEN
        if self._ends_turn(best):
            return best
        if last in self._following:
            favoured[np.searchsorted(self._tokens, list(self._following[last]))] += _CONTINUATION
        favoured[np.searchsorted(self._tokens, list(self._cue))] += _CUE
        chosen = int(self._tokens[favoured.argmax()]) if favoured.max() > logits[best] else best
        self._cue.discard(chosen)
        return chosen
