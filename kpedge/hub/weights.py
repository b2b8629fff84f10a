"""A model's safetensors weights, read a few rows at a time."""

from dataclasses import dataclass, replace
from pathlib import Path

import ml_dtypes  # noqa: F401 (it gives numpy BF16)
import numpy as np
import safetensors
from numpy.typing import NDArray

from kpedge.errors import KpedgeError


@dataclass(frozen=True)
class Tensor:
    """The rows of a stored tensor, from its row `first` on."""

    path: Path
    name: str
    shape: tuple[int, ...]
    first: int = 0

    def part(self, start: int, count: int) -> "Tensor":
        if not 0 <= start < start + count <= self.shape[0]:
            raise ValueError(f"a tensor has {self.shape[0]} rows, and {start + count} are needed")
        return replace(self, first=self.first + start, shape=(count, *self.shape[1:]))

    def rows(self, start: int, stop: int) -> NDArray[np.float32]:
        # All that was read stays in memory for as long as the file is open.
        with safetensors.safe_open(self.path, "numpy") as file:
            rows = file.get_slice(self.name)[self.first + start : self.first + min(stop, self.shape[0])]
        return np.asarray(rows, np.float32)


def tensors(path: Path) -> dict[str, Tensor]:
    found = {}
    try:
        with safetensors.safe_open(path, "numpy") as file:
            for name in file.offset_keys():
                stored = file.get_slice(name)
                if name.endswith(".position_ids"):  # Older BERTs saved the numbers 0, 1, 2... among their weights.
                    continue
                if (dtype := stored.get_dtype()) not in ("F32", "F16", "BF16"):
                    raise KpedgeError(f"{path} holds {dtype} weights. Use the unquantized model, or a GGUF file.")
                found[name] = Tensor(path, name, tuple(stored.get_shape()))
    except (OSError, safetensors.SafetensorError) as error:
        raise KpedgeError(
            f"{path} is not a whole safetensors file ({error}). It may be a Git LFS pointer. Download it again."
        ) from error
    return found
