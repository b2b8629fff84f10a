"""Compacts a state layer by layer, with the queries that the layers compacted so far give rise to."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import threadpoolctl

from kpedge.engine import attention, machine
from kpedge.engine.attention import Attention
from kpedge.engine.context import Context
from kpedge.errors import StateError
from kpedge.kv import cells
from kpedge.kv.cells import Layer
from kpedge.kv.state import State
from kpedge.shrink.head import Cells, Floats, Head, Method, Queries

# The first cell takes the attention that nothing else wants, and the last ones lead into the question.
_FIRST, _LAST = 1, 4

# Given a head and its number among all, from the input on.
HeadFit = Callable[[Head, int], Cells]


def compact(
    context: Context,
    full: State,
    references: Sequence[Sequence[int]],
    method: Method,
    counts: Sequence[int],
    advance: Callable[[float], None],
) -> State:
    """`references` are token sequences that may follow the state, and `counts` has the cells of each head."""

    def fit(head: Head, number: int) -> Cells:
        return head.filled(method(head, counts[number]), max(counts))

    return cells.build(visit(context, full, references, fit, advance), full.next_position, context.layout)


def visit(
    context: Context, full: State, references: Sequence[Sequence[int]], fit: HeadFit, advance: Callable[[float], None]
) -> list[Layer]:
    """`fit` is called on several threads. `advance` is told each share of the work."""
    originals, made = cells.layers(full), list[Layer]()
    fixed = np.r_[:_FIRST, full.cells - _LAST : full.cells]

    def attend(seen: Attention) -> Floats:
        heads = len(seen.keys)
        if len(made) == len(originals) or heads != context.model.value_heads:
            raise StateError("its layers are not all alike")
        layer = originals[len(made)]
        keys, values = (np.split(each.astype(np.float32), heads, axis=1) for each in (layer.keys, layer.values))

        def fit_one(number: int) -> tuple[Floats, Floats, Floats]:
            queries = _queries(seen, number, list(map(len, references)))
            fitted = fit(Head(Cells(keys[number], values[number]), queries, fixed), len(made) * heads + number)
            return fitted.keys, fitted.values, queries.output(fitted)

        new_keys, new_values, outputs = zip(*pool.map(fit_one, range(heads)), strict=True)
        made.append(Layer(np.hstack(new_keys).astype(np.float16), np.hstack(new_values).astype(np.float16)))
        advance(1 / len(originals))
        return np.concatenate(outputs).reshape(*seen.queries.shape[:2], -1)

    # The matrices are too small for BLAS to share out, so each thread takes a head.
    threads = _threads(context, sum(map(len, references)), full.cells)
    with threadpoolctl.threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        attention.intercept(context, full.next_position, references, attend)
    if len(made) < len(originals):
        raise StateError("its attention has a form that kpedge cannot fit")
    return made


def _threads(context: Context, tokens: int, cells: int) -> int:
    """As many as half of the memory holds. Each has a weight for every query and cell, and llama.cpp a mask."""
    each = 8 * cells * tokens * context.model.query_heads // context.model.value_heads
    if (fitting := (machine.memory_bytes() // 2 - 6 * tokens**2) // each) < 1:
        raise StateError(f"a bank of {cells:,} tokens needs more memory than this machine has")
    return min(fitting, context.tuning.reading_threads or context.tuning.threads)


def _queries(seen: Attention, head: int, lengths: Sequence[int]) -> Queries:
    """Of all the query heads that share this head's keys."""
    vectors = np.split(seen.queries, len(seen.keys))[head]
    masses, outputs = [], []
    for begin, end in itertools.pairwise(itertools.accumulate(lengths, initial=0)):
        logits = vectors[:, begin:end] @ seen.keys[head, begin:end].T
        logits[:, ~np.tri(end - begin, dtype=bool)] = -np.inf
        top = logits.max(2, keepdims=True)
        weights = np.exp(logits - top)
        total = weights.sum(2, keepdims=True)
        masses.append(top + np.log(total))
        outputs.append(weights @ seen.values[head, begin:end] / total)
    mass, output = np.concatenate(masses, 1), np.concatenate(outputs, 1)
    return Queries(vectors.reshape(mass.size, -1), mass.ravel(), output.reshape(mass.size, -1))
