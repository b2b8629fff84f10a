"""The baseline: keep the cells that draw most attention, as they are."""

import numpy as np
from numpy.typing import NDArray

from kpedge.shrink.head import Cells, Head


def evict(head: Head, count: int) -> Cells:
    kept = chosen(head, count)
    return Cells(head.full.keys[kept], head.full.values[kept])


def chosen(head: Head, count: int) -> NDArray[np.intp]:
    """By the root mean square of their attention, in their order."""
    scores = np.einsum("qc,qc->c", head.weights, head.weights)
    scores[head.fixed] = np.inf
    return np.sort(np.argsort(-scores, kind="stable")[:count])
