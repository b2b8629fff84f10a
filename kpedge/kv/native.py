"""Loads the library built from native/ and declares its functions."""

import ctypes
import functools
from ctypes import POINTER, c_char_p, c_float, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path

import kpedge.kv
from kpedge.errors import KpedgeError, StateError


class RawStateInfo(ctypes.Structure):
    _fields_ = (
        ("cells", c_uint32),
        ("next_position", c_uint32),
        ("shortest_cut", c_uint32),
        ("layers", c_uint32),
        ("layout", c_int32),
        ("reserved", c_uint32 * 11),
    )


class RawRange(ctypes.Structure):
    _fields_ = (("begin", c_uint32), ("end", c_uint32))


class RawValueLayer(ctypes.Structure):
    _fields_ = (("width", c_uint32), ("cache", c_uint32))


class RawDelta(ctypes.Structure):
    _fields_ = (("vector", c_void_p), ("weight", c_float), ("layers", RawRange))


@functools.cache
def library() -> ctypes.CDLL:
    native = ctypes.CDLL(str(_find()))
    native.kpedge_state_inspect.argtypes = [c_void_p, c_size_t, POINTER(RawStateInfo)]
    native.kpedge_state_check_finite.argtypes = [c_void_p, c_size_t]
    native.kpedge_state_convert.argtypes = [c_void_p, c_size_t, c_int32]
    native.kpedge_state_value_layers.argtypes = [c_void_p, c_size_t, c_void_p, c_size_t, POINTER(c_size_t)]
    native.kpedge_state_pool.argtypes = [c_void_p, c_size_t, RawRange, c_void_p, c_size_t]
    native.kpedge_state_steer.argtypes = [c_void_p, c_size_t, RawRange, POINTER(RawDelta), c_size_t, c_size_t]
    native.kpedge_internal_stretch.argtypes = [c_void_p, c_size_t, c_uint32, c_void_p, POINTER(c_size_t)]
    native.kpedge_internal_distance.argtypes = [c_void_p, c_size_t, c_void_p, c_size_t, c_void_p, c_void_p]
    native.kpedge_internal_pack.argtypes = [c_void_p, c_size_t, c_uint32, c_uint32, c_void_p, POINTER(c_size_t)]
    native.kpedge_internal_expand.argtypes = [c_void_p, c_size_t, c_void_p, POINTER(c_size_t)]
    rope = c_void_p, c_uint32, c_uint32, c_uint32, c_uint32
    native.kpedge_internal_move.argtypes = [c_void_p, c_size_t, c_int32, *rope]
    native.kpedge_internal_add_to_keys.argtypes = [c_void_p, c_size_t, RawRange, c_void_p, c_size_t, *rope]
    native.kpedge_internal_tensors.argtypes = [c_void_p, c_size_t, c_void_p, c_size_t]
    native.kpedge_status_message.argtypes = [c_int32]
    native.kpedge_status_message.restype = c_char_p
    return native


def require(status: int) -> None:
    if status:
        raise StateError(library().kpedge_status_message(status).decode())


def flag_reader() -> c_void_p:
    """The address of a C function that takes a pointer to a bool and returns the bool."""
    return ctypes.cast(library().kpedge_internal_is_set, c_void_p)


def error_filter() -> c_void_p:
    """The address of a log callback for llama.cpp, which passes errors on to the callback that is its user data."""
    return ctypes.cast(library().kpedge_internal_log_errors, c_void_p)


def _find() -> Path:
    # An editable install spreads this package over the checkout and the environment.
    for folder in kpedge.kv.__path__:
        for name in ("libkpedge.so", "libkpedge.dylib", "kpedge.dll", "libkpedge.dll"):
            if (path := Path(folder, name)).is_file():
                return path
    raise KpedgeError("kpedge's native library is missing. Run `make setup` in a checkout, or install kpedge again.")
