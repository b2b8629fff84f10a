"""The part of GGUF that a .kpack uses: numbers and strings by key, then named runs of bytes.

The gguf package writes it. Its reader follows any count that a file claims, so this one is for files from strangers.
"""

import mmap
import struct
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = dict[str, int | str]
Part = NDArray[np.int8] | NDArray[np.int32] | NDArray[np.float64]

MAX_PARTS = 1_000_000

_MAX_KEYS, _MAX_STRING = 256, 4096
_ALIGNMENT = 32
_U32, _STRING = 4, 8  # gguf_type
_TYPES: dict[int, np.dtype[Any]] = {24: np.dtype("i1"), 26: np.dtype("<i4"), 28: np.dtype("<f8")}  # ggml_type


def write(path: Path, kind: str, values: Values, sizes: Mapping[str, tuple[type, int]], parts: Iterable[Part]) -> None:
    """`sizes` has each part's type and length, so that the parts can come one at a time, in the same order."""
    import gguf

    writer = gguf.GGUFWriter(path, kind)
    try:
        for key, value in values.items():
            (writer.add_uint32 if isinstance(value, int) else writer.add_string)(key, value)
        for name, (element, length) in sizes.items():
            writer.add_tensor_info(name, (length,), np.dtype(element), length * np.dtype(element).itemsize)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for part in parts:
            writer.write_tensor_data(part)
    finally:
        writer.close()


class Container:
    """Raises `ValueError`, with a clause that says what is wrong. Read the `values` first, then the `parts`."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            if file.read(8) != b"GGUF\3\0\0\0":
                raise ValueError("it does not start as a GGUF file of version 3 does")
            self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._position = 8
        self._parts, self._keys = self._number("Q"), self._number("Q")

    def values(self, check: Callable[[Values], None]) -> Values:
        """`check` sees the values after each one, and so can refuse a file before the rest is read."""
        values: Values = {}
        for _ in range(_at_most(self._keys, _MAX_KEYS, "keys")):
            key, kind = self._string(), self._number("I")
            if kind not in (_U32, _STRING):
                raise ValueError("it has a value of an unknown type")
            values[key] = self._number("I") if kind == _U32 else self._string()
            check(values)
        return values

    def parts(self) -> dict[str, Part]:
        """Each has to follow the one before, so together they are never larger than the file."""
        places, end = {}, 0
        for _ in range(_at_most(self._parts, MAX_PARTS, "parts")):
            name, dimensions = self._string(), self._number("I")
            length, kind, offset = self._number("Q"), self._number("I"), self._number("Q")
            if dimensions != 1 or kind not in _TYPES or offset != _aligned(end) or name in places:
                raise ValueError("its list of parts is wrong")
            places[name] = _TYPES[kind], length, offset
            end = offset + length * _TYPES[kind].itemsize
        start = _aligned(self._position)
        if start + _aligned(end) != len(self._data):
            raise ValueError("it is not as long as it was written")
        return {
            name: np.frombuffer(self._data, kind, length, start + at) for name, (kind, length, at) in places.items()
        }

    def _take(self, size: int) -> bytes:
        if self._position + size > len(self._data):
            raise ValueError("it ends too early")
        self._position += size
        return self._data[self._position - size : self._position]

    def _number(self, code: str) -> int:
        return int(struct.unpack(f"<{code}", self._take(struct.calcsize(f"<{code}")))[0])

    def _string(self) -> str:
        return self._take(_at_most(self._number("Q"), _MAX_STRING, "bytes in one string")).decode(errors="replace")


def _at_most(count: int, limit: int, what: str) -> int:
    if count > limit:
        raise ValueError(f"it claims more than {limit:,} {what}")
    return count


def _aligned(position: int) -> int:
    return position + -position % _ALIGNMENT
