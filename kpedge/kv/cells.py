"""The keys and values of a state with plain attention, as arrays."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kpedge.kv import native, state
from kpedge.kv.state import Layout, State

Halves = NDArray[np.float16]

_MAGIC, _F16 = 0xAF143CD8, 1
_LABELS_OFFSET = 16


@dataclass(frozen=True)
class Layer:
    """A row for each cell, with the heads side by side."""

    keys: Halves
    values: Halves


def layers(saved: State) -> list[Layer]:
    """Views of the blob."""
    places = np.empty((2, saved.layers, 2), np.uint64)
    arguments = saved.blob.ctypes.data, saved.blob.size, places.ctypes.data, saved.layers
    native.require(native.library().kpedge_internal_tensors(*arguments))

    def view(offset: int, width: int, transposed: bool = False) -> Halves:
        numbers = np.frombuffer(saved.blob, np.float16, saved.cells * width, offset)
        return numbers.reshape(width, -1).T if transposed else numbers.reshape(-1, width)

    return [
        Layer(view(keys[0], keys[1]), view(values[0], values[1], saved.layout is Layout.TRANSPOSED))
        for keys, values in zip(*places.tolist(), strict=True)
    ]


def build(found: Sequence[Layer], next_position: int, layout: Layout) -> State:
    """The cells take the last positions. Keys are rotated already, so a label only says where the next token goes."""
    count = len(found[0].keys)
    labels = np.array([(position, 1, 0) for position in range(next_position - count, next_position)], "<i4")
    parts = [struct.pack("<IiII", _MAGIC, 0, 1, count), labels.tobytes(), struct.pack("<4I", 0, len(found), 0, 0)]
    for numbers in (*(layer.keys for layer in found), *(layer.values for layer in found)):
        parts += [struct.pack("<iQ", _F16, 2 * numbers.shape[1]), numbers.astype("<f2").tobytes()]
    return state.convert(state.parse(np.frombuffer(bytearray().join(parts), np.uint8)), layout)


def rows(saved: State, positions: NDArray[np.integer]) -> NDArray[np.intp]:
    """The cells that have those positions."""
    labels = np.frombuffer(saved.blob, "<i4", 3 * saved.cells, _LABELS_OFFSET)[::3]
    return np.asarray(np.argsort(labels)[positions - labels.min()], np.intp)
