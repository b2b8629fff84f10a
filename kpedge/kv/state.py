"""A state blob whose structure has been checked. The engine restores nothing else."""

import ctypes
import enum
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kpedge.kv import native

Blob = NDArray[np.uint8]


class Layout(enum.IntEnum):
    NONE = 0
    ROWS = 1
    TRANSPOSED = 2


@dataclass(frozen=True, eq=False)
class State:
    """A compacted one has fewer `cells` than positions. One that was stored packed has those bytes as `packed`."""

    blob: Blob
    cells: int
    next_position: int
    shortest_cut: int
    layout: Layout
    layers: int
    packed: Blob | None = None


def parse(blob: Blob) -> State:
    info = native.RawStateInfo()
    native.require(native.library().kpedge_state_inspect(blob.ctypes.data, blob.size, ctypes.byref(info)))
    return State(blob, info.cells, info.next_position, info.shortest_cut, Layout(info.layout), info.layers)


def check_finite(state: State) -> None:
    native.require(native.library().kpedge_state_check_finite(state.blob.ctypes.data, state.blob.size))


def convert(state: State, layout: Layout) -> State:
    """The state itself if it fits that layout, and otherwise a copy that does."""
    if state.layout in (Layout.NONE, layout):
        return state
    blob = state.blob.copy()
    native.require(native.library().kpedge_state_convert(blob.ctypes.data, blob.size, layout))
    return parse(blob)


def stretch(state: State, cells: int) -> State:
    """A meaningless state of that many cells, for measuring what attention costs at that depth."""
    function = native.library().kpedge_internal_stretch
    size = ctypes.c_size_t()
    native.require(function(state.blob.ctypes.data, state.blob.size, cells, None, ctypes.byref(size)))
    blob = np.empty(size.value, np.uint8)
    native.require(function(state.blob.ctypes.data, state.blob.size, cells, blob.ctypes.data, ctypes.byref(size)))
    return parse(blob)


def distance(state: State, other: State) -> tuple[float, float]:
    """How far the numbers lie from those of `other`, as a share of them: at the worst cell, and on average."""
    worst, mean = ctypes.c_double(), ctypes.c_double()
    blobs = state.blob.ctypes.data, state.blob.size, other.blob.ctypes.data, other.blob.size
    native.require(native.library().kpedge_internal_distance(*blobs, ctypes.byref(worst), ctypes.byref(mean)))
    return worst.value, mean.value
