"""States in fewer bytes, for storing. They are expanded to F16 before use, so they fit any attention path."""

import ctypes
import dataclasses

import numpy as np

from kpedge.kv import native, state
from kpedge.kv.state import Blob, State


def pack(saved: State, key_bits: int, value_bits: int) -> Blob:
    """The state's numbers must be finite."""
    # A state of a few cells grows. Pages that are not written to cost nothing.
    room = np.empty(4 * saved.blob.size, np.uint8)
    size = ctypes.c_size_t(room.size)
    arguments = saved.blob.ctypes.data, saved.blob.size, key_bits, value_bits, room.ctypes.data, size
    native.require(native.library().kpedge_internal_pack(*arguments))
    return room[: size.value]


def unpack(stored: Blob) -> State:
    """Takes a plain blob too, and does not copy that."""
    function, size = native.library().kpedge_internal_expand, ctypes.c_size_t()
    native.require(function(stored.ctypes.data, stored.size, None, size))
    if not size.value:
        return state.parse(stored)
    blob = np.empty(size.value, np.uint8)
    native.require(function(stored.ctypes.data, stored.size, blob.ctypes.data, size))
    return dataclasses.replace(state.parse(blob), packed=stored)
