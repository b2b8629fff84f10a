"""What becomes of each of a model's tensors in its GGUF file."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import gguf
import numpy as np
from numpy.typing import NDArray

from kpedge.errors import KpedgeError


class RowSource(Protocol):
    """A tensor that is read a few rows at a time."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def rows(self, start: int, stop: int) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class TensorStep:
    name: str
    source: RowSource
    kind: Any
    # Set for Q and K of Llama and Granite, whose rows llama.cpp rotates in pairs and Hugging Face in halves of a head.
    head_size: int | None = None


@dataclass(frozen=True)
class Conversion:
    steps: list[TensorStep]
    computed: dict[str, NDArray[np.float32]] = field(default_factory=dict)


def gguf_name(original: str, names: Any) -> str:
    name = names.get_name(original, try_suffixes=(".weight", ".bias"))
    if name is None:
        raise KpedgeError(f"kpedge does not know the tensor {original}. Use a GGUF file of this model.")
    return str(name)


def stored_as(tensor: RowSource, kind: Any) -> Any:
    if len(tensor.shape) == 1:
        return gguf.GGMLQuantizationType.F32
    return gguf.GGMLQuantizationType.F16 if tensor.shape[-1] % gguf.GGML_QUANT_SIZES[kind][0] else kind
