"""Guesses how an answer goes on, from the places where its last tokens already stand in the prompt or in itself."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.intp]

# The odds that an answer goes on as a place does, by the number of tokens that already agree there. They are for the
# passage that matched best; weights scale them for other places. docs/architecture.md says how they were fitted.
_ODDS = np.array([0, 0.25, 1.6, 4, 8, 13, 16, 19, 22, 25, 28, 32, 36, 40, 45, 50, 60])
_ANSWER_WEIGHT, _OPENING_WEIGHT = 0.45, 2.0
# This many right and wrong guesses weigh as much as the odds do.
_PRIOR = 3.0
# A batch has to be expected to beat single tokens by this factor, since both the odds and the costs are rough.
_MARGIN = 1.3
# No answer has this token, so no run goes across it.
_END = -1


class Lookup:
    """`costs` has the time of a batch by its size, and 1 is that of a single token. `weights` has one for each
    token of the prompt, and `opening` is how the answer is likely to start.

    The guesses depend on nothing but the arguments and the tokens, so a question is always read in the same batches.
    """

    def __init__(
        self, prompt: Sequence[int], weights: Sequence[float], costs: Mapping[int, float], opening: Sequence[int] = ()
    ) -> None:
        sizes = range(2, max(costs, default=1) + 1)
        self._costs = [costs[min(each for each in costs if each >= size)] for size in sizes]
        self._text = np.array([*prompt, _END, *opening, _END], np.intp)
        self._weights = np.array([*weights, *[_OPENING_WEIGHT] * (len(opening) + 2)], float)
        # Each place where a run that agrees with the answer's end goes on, and the length of that run.
        self._places, self._lengths = np.array([len(prompt) + 1], np.intp), np.array([_ODDS.size], np.intp)
        self._right = self._wrong = self._expected_right = self._expected_wrong = _PRIOR

    def after(self, tokens: Sequence[int], limit: int) -> list[int]:
        """Takes the answer's new tokens. Returns up to `limit` more: as many as save the most time, and often none."""
        for token in tokens:
            self._add(token)
        trust = self._right / self._expected_right * self._expected_wrong / self._wrong
        places, lengths = self._places, self._lengths
        guesses: list[int] = []
        all_right, expected, best, count = 1.0, 1.0, 0.0, 0
        for cost in self._costs[:limit]:
            token, chance = self._vote(places, lengths, trust)
            all_right *= chance
            if token == _END or all_right < 0.05:
                break
            guesses.append(token)
            expected += all_right
            if (saved := expected - _MARGIN * cost) > best:
                best, count = saved, len(guesses)
            kept = (self._text[places] == token) & (places + 1 < self._text.size)
            places, lengths = places[kept] + 1, lengths[kept] + 1
        return guesses[:count]

    def _add(self, token: int) -> None:
        """Every token shows whether a guess would have been right, whether or not one was made."""
        guess, chance = self._vote(self._places, self._lengths, 1.0)
        if guess != _END:
            self._right += guess == token
            self._wrong += guess != token
            self._expected_right += chance
            self._expected_wrong += 1 - chance
        agreeing = np.zeros(self._text.size, np.intp)
        agreeing[self._places] = self._lengths
        found = np.flatnonzero(self._text == token)
        self._places, self._lengths = found + 1, agreeing[found] + 1
        self._text, self._weights = np.append(self._text, token), np.append(self._weights, _ANSWER_WEIGHT)

    def _vote(self, places: Numbers, lengths: Numbers, trust: float) -> tuple[int, float]:
        """The likeliest next token, and its chance."""
        tokens = self._text[places]
        odds = _ODDS[np.minimum(lengths, _ODDS.size - 1)] * self._weights[places] * trust * (tokens != _END)
        if not (total := odds.sum()):
            return _END, 0.0
        candidates, which = np.unique(tokens, return_inverse=True)
        votes = np.bincount(which, odds)
        return int(candidates[votes.argmax()]), float(votes.max() / (total + 1))
