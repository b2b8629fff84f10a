"""Pools and steers the values of a state. A vector has the values of all layers, one layer after another."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kpedge.kv import native
from kpedge.kv.state import State

Vector = NDArray[np.float32]


@dataclass(frozen=True)
class ValueLayer:
    """A sliding-window model has two caches, and lists the layers of each in order from the input."""

    width: int
    cache: int


@dataclass(frozen=True, eq=False)
class Delta:
    vector: Vector
    weight: float
    layers: range

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Delta):
            return NotImplemented
        return (self.weight, self.layers) == (other.weight, other.layers) and np.array_equal(self.vector, other.vector)


def layers(state: State) -> list[ValueLayer]:
    function, count = native.library().kpedge_state_value_layers, ctypes.c_size_t()
    native.require(function(state.blob.ctypes.data, state.blob.size, None, 0, count))
    found = (native.RawValueLayer * count.value)()
    native.require(function(state.blob.ctypes.data, state.blob.size, found, len(found), count))
    return [ValueLayer(layer.width, layer.cache) for layer in found]


def pool(state: State, positions: range) -> Vector:
    """The mean of the values at those positions."""
    vector = np.empty(sum(layer.width for layer in layers(state)), np.float32)
    arguments = state.blob.ctypes.data, state.blob.size, _raw(positions), vector.ctypes.data, vector.size
    native.require(native.library().kpedge_state_pool(*arguments))
    return vector


def steer(state: State, deltas: Sequence[Delta], positions: range) -> None:
    """Adds the deltas to the values at those positions, in place."""
    if not deltas:
        return
    vectors = np.stack([delta.vector for delta in deltas], dtype=np.float32)
    if not state.blob.flags.writeable:
        raise ValueError("The blob is read-only.")
    raw = (native.RawDelta * len(deltas))(
        *(
            native.RawDelta(vector.ctypes.data, delta.weight, _raw(delta.layers))
            for vector, delta in zip(vectors, deltas, strict=True)
        )
    )
    arguments = state.blob.ctypes.data, state.blob.size, _raw(positions), raw, len(raw), vectors.shape[1]
    native.require(native.library().kpedge_state_steer(*arguments))


def _raw(span: range) -> native.RawRange:
    return native.RawRange(span.start, span.stop)
