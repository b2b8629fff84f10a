"""Attention matching (Zweiger et al., 2026): the kept cells are changed so that they do the work of all."""

import numpy as np

from kpedge.shrink import eviction, refinement
from kpedge.shrink.head import Cells, Floats, Head, ridge

_LARGEST_BIAS = 3.0
_BIAS_ROUNDS = 6
# In units of one query that attends to a cell alone.
_VALUE_PULL = 0.05


def match(head: Head, count: int) -> Cells:
    return refinement.refine(head, solved(head, count))


def solved(head: Head, count: int) -> Cells:
    """What least squares can do."""
    kept = eviction.chosen(head, count)
    keys = head.full.keys[kept] + np.outer(_biases(head.weights[:, kept], head.weights.sum(1)), head.constant)
    weights, own = head.queries.weights(keys)
    missing = head.target - weights @ head.full.values[kept] - own * head.queries.own_output
    return Cells(keys, head.full.values[kept] + ridge(weights, missing, _VALUE_PULL))


def _biases(weights: Floats, mass: Floats) -> Floats:
    """Non-negative least squares by multiplicative updates, so that the kept keys draw the mass of all."""
    factors, wanted = np.ones(weights.shape[1], np.float32), mass @ weights + 1e-6
    for _ in range(_BIAS_ROUNDS):
        factors *= wanted / (weights @ factors @ weights + 1e-6)
    return np.clip(np.log(factors), -_LARGEST_BIAS, _LARGEST_BIAS)
