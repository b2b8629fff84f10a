"""Gradient descent on one head's keys and values, toward the output that the full bank gives."""

import numpy as np

from kpedge.shrink.head import Cells, Floats, Head

_BATCH = 256
# Steps, and the rate of keys (where queries have a length of 1) and of values (as a share of their spread). A head that
# is still far off gains from more and larger steps.
_NEAR, _FAR, _FAR_ERROR = (50, 0.012, 0.02), (300, 0.04, 0.05), 0.02
_DAMPING = 0.1
_MOMENTUM, _MEMORY = 0.7, 0.99


class _Adam:
    """With one scale for each cell, which keeps the direction of its gradient."""

    def __init__(self, like: Floats) -> None:
        self._mean, self._square = np.zeros_like(like), np.zeros((len(like), 1), np.float32)
        self._steps = 0

    def direction(self, gradient: Floats) -> Floats:
        self._steps += 1
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._square += (1 - _MEMORY) * (np.square(gradient).mean(1, keepdims=True) - self._square)
        size = np.sqrt(self._square / (1 - _MEMORY**self._steps))
        # A cell that few queries look at would only be fitted to those.
        return np.asarray(self._mean / ((1 - _MOMENTUM**self._steps) * (size + _DAMPING * size.mean() + 1e-20)))


def refine(head: Head, start: Cells) -> Cells:
    keys, values, pick = start.keys.copy(), start.values.copy(), np.random.default_rng(0)
    whiten, spread = _whitening(head.queries.vectors), float(head.full.values.std(0).mean())
    steps, key_rate, value_rate = _FAR if head.error(start) > _FAR_ERROR else _NEAR
    for_keys, for_values = _Adam(keys), _Adam(values)
    for step in range(steps):
        rows = pick.integers(len(head.target), size=_BATCH)
        queries = head.queries.part(rows)
        weights, own = queries.weights(keys)
        output = weights @ values + own * queries.own_output
        error = output - head.target[rows]
        by_logit = error @ values.T
        by_logit -= (error * output).sum(1, keepdims=True)
        by_logit *= weights
        rate = 1 - step / steps
        keys -= rate * key_rate * for_keys.direction(by_logit.T @ (queries.vectors @ whiten)) @ whiten
        values -= rate * value_rate * spread * for_values.direction(weights.T @ error)
    return Cells(keys, values)


def _whitening(queries: Floats) -> Floats:
    """Gives the queries a length of about 1, with no direction preferred."""
    sizes, axes = np.linalg.eigh((queries.T @ queries).astype(np.float64) / len(queries))
    scales = (len(sizes) * (sizes + 0.01 * sizes.mean() + 1e-12)) ** -0.5
    return np.asarray((axes * scales) @ axes.T, np.float32)
