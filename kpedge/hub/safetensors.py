"""Reads safetensors weights a few rows at a time. The safetensors package needs torch for BF16."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kpedge.errors import KpedgeError

_STORED_AS: dict[str, np.dtype[Any]] = {"F32": np.dtype("<f4"), "F16": np.dtype("<f2"), "BF16": np.dtype("<u2")}
_MAX_HEADER_BYTES = 100_000_000  # The format's own limit.


@dataclass(frozen=True)
class Tensor:
    path: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def part(self, start: int, count: int) -> "Tensor":
        if not 0 <= start < start + count <= self.shape[0]:
            raise ValueError(f"a tensor has {self.shape[0]} rows, and {start + count} are needed")
        skipped = start * math.prod(self.shape[1:]) * _STORED_AS[self.dtype].itemsize
        return replace(self, offset=self.offset + skipped, shape=(count, *self.shape[1:]))

    def rows(self, start: int, stop: int) -> NDArray[np.float32]:
        stored, width = _STORED_AS[self.dtype], math.prod(self.shape[1:])
        count = min(stop, self.shape[0]) - start
        values = np.fromfile(self.path, stored, count * width, offset=self.offset + start * width * stored.itemsize)
        # BF16 is the upper half of an F32.
        floats = (values.astype(np.uint32) << 16).view(np.float32) if self.dtype == "BF16" else values
        return floats.astype(np.float32, copy=False).reshape(count, *self.shape[1:])


def weight_files(names: list[str]) -> list[str]:
    """Those of a model's files that hold its weights, leaving out adapters and copies in other forms."""
    return sorted(name for name in names if name.startswith("model") and name.endswith(".safetensors"))


def tensors(path: Path) -> dict[str, Tensor]:
    try:
        with path.open("rb") as file:
            header_bytes = int.from_bytes(file.read(8), "little")
            if header_bytes > _MAX_HEADER_BYTES:
                raise ValueError("it has no header; it may be a Git LFS pointer")
            header = dict(json.loads(file.read(header_bytes)))
        header.pop("__metadata__", None)
        found = {}
        for name, entry in header.items():
            if name.endswith(".position_ids"):  # Older BERTs saved the numbers 0, 1, 2... among their weights.
                continue
            if entry["dtype"] not in _STORED_AS:
                raise KpedgeError(f"{path} holds {entry['dtype']} weights. Use the unquantized model, or a GGUF file.")
            start, end = (8 + header_bytes + offset for offset in entry["data_offsets"])
            size = math.prod(entry["shape"]) * _STORED_AS[entry["dtype"]].itemsize
            if not 8 + header_bytes <= start < end <= path.stat().st_size or end - start != size:
                raise ValueError(f"{name} does not fit in it")
            found[name] = Tensor(path, start, entry["dtype"], tuple(entry["shape"]))
        return found
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise KpedgeError(f"{path} is not a whole safetensors file ({error}). Download it again.") from error
