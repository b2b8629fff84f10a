"""Shares the cells out among the heads.

Most heads look at a few places, or at all alike, and a handful of cells does for them. A few find the word that comes
next in the text, and need a cell for nearly every token. llama.cpp gives all heads as many cells, so the others are
filled up in memory, and stored without the filler.
"""

import dataclasses
import random
from collections.abc import Callable, Sequence

import numpy as np

from kpedge.engine.context import Context
from kpedge.kv.state import State
from kpedge.shrink import attention_matching, compaction
from kpedge.shrink.head import Cells, Floats, Head

FEWEST_CELLS = 8
# About this many tokens of the references show how hard a head is.
PROBED_TOKENS = 600

# No head gets less than this share of the mean.
_LEAST_SHARE = 0.3
_POWER = 1 / 3
# What a stored head takes besides its cells, in cells.
_OVERHEAD = 2


def errors(
    context: Context, full: State, references: Sequence[Sequence[int]], ratio: float, advance: Callable[[float], None]
) -> Floats:
    """Of each head, with the mean number of cells: fitted to one half of some references, and tried on the other."""
    wanted = max(len(references) * PROBED_TOKENS // sum(map(len, references)), 2)
    sample = random.Random(0).sample(list(references), min(wanted, len(references)))
    tokens, found = sum(map(len, sample)), dict[int, float]()

    def probe(head: Head, number: int) -> Cells:
        is_early = np.arange(len(head.queries.vectors)) % tokens < tokens // 2
        one, other = (
            dataclasses.replace(head, queries=head.queries.part(np.flatnonzero(half))) for half in (is_early, ~is_early)
        )
        found[number] = other.error(attention_matching.solved(one, max(int(full.cells / ratio), FEWEST_CELLS)))
        return head.full

    compaction.visit(context, full, sample, probe, advance)
    return np.array([found[number] for number in sorted(found)])


def share_out(errors: Floats, cells: int, ratio: float) -> list[int]:
    """Together they are `ratio` times fewer, and the largest is its square root times fewer."""
    mean = max(cells / ratio - _OVERHEAD, FEWEST_CELLS)
    least, most = max(_LEAST_SHARE * mean, FEWEST_CELLS), max(cells / ratio**0.5, FEWEST_CELLS)
    needs, low, high = np.clip(np.nan_to_num(errors), 1e-9, 1) ** _POWER, 0.0, 1e4 * cells
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if np.clip(middle * needs, least, most).mean() <= mean else (low, middle)
    return [int(count) for count in np.clip(low * needs, least, most)]
