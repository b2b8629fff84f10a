"""What every method of compaction is given: the attention of one key-value head, for the reference queries."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

# Below this, the exponential is a subnormal number, and arithmetic on those is slow.
_NEGLIGIBLE = -60
_QUERY_RIDGE = 0.01
_FILLER_BIAS = 8


@dataclass(frozen=True)
class Cells:
    keys: Floats
    values: Floats


@dataclass(frozen=True)
class Queries:
    """Besides the bank, each attends to its own sequence: with the log of that mass, and its output."""

    vectors: Floats
    own_mass: Floats
    own_output: Floats

    def part(self, rows: NDArray[np.intp]) -> "Queries":
        return Queries(self.vectors[rows], self.own_mass[rows], self.own_output[rows])

    def weights(self, keys: Floats) -> tuple[Floats, Floats]:
        """The share of each query's attention that each key gets, and the share of its own sequence."""
        logits = self.vectors @ keys.T
        top = np.maximum(logits.max(1), self.own_mass)[:, None]
        logits -= top
        weights = np.exp(np.maximum(logits, _NEGLIGIBLE, out=logits), out=logits)
        own = np.exp(np.maximum(self.own_mass[:, None] - top, _NEGLIGIBLE))
        total = weights.sum(1, keepdims=True) + own
        weights /= total
        return weights, own / total

    def output(self, cells: Cells) -> Floats:
        weights, own = self.weights(cells.keys)
        return weights @ cells.values + own * self.own_output


@dataclass(frozen=True)
class Head:
    """The cells at `fixed` are always kept."""

    full: Cells
    queries: Queries
    fixed: NDArray[np.intp]

    @functools.cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        return self.queries.weights(self.full.keys)

    @property
    def weights(self) -> Floats:
        return self._weights[0]

    @functools.cached_property
    def target(self) -> Floats:
        return self.weights @ self.full.values + self._weights[1] * self.queries.own_output

    @functools.cached_property
    def constant(self) -> Floats:
        """The direction whose product with every query is nearest to 1. llama.cpp has no bias, so this carries one."""
        queries = self.queries.vectors
        strength = _QUERY_RIDGE * float(np.square(queries).sum(0).mean()) + 1e-12
        direction = ridge(queries, np.ones(len(queries), np.float32), strength)
        mean = float(queries.mean(0) @ direction)
        return direction / mean if mean > 0.5 else 0 * direction

    def error(self, cells: Cells) -> float:
        """Of the output, as a share of its square."""
        return float(np.square(self.queries.output(cells) - self.target).sum() / (np.square(self.target).sum() + 1e-20))

    def filled(self, cells: Cells, count: int) -> Cells:
        """With copies of a cell that nothing attends to after the first, since all heads must have as many."""
        unseen = self.weights.max(0).argmin()
        places = np.ones(count - len(cells.keys), np.intp)
        key = self.full.keys[unseen] - _FILLER_BIAS * self.constant
        return Cells(
            np.insert(cells.keys, places, key, 0), np.insert(cells.values, places, self.full.values[unseen], 0)
        )


# From a head to that many cells.
Method = Callable[[Head, int], Cells]


def ridge(inputs: Floats, outputs: Floats, strength: float) -> Floats:
    gram = (inputs.T @ inputs).astype(np.float64)
    gram[np.diag_indices_from(gram)] += strength
    return np.linalg.solve(gram, inputs.T @ outputs).astype(np.float32)
