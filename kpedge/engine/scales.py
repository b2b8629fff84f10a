"""The constant factors in a model's forward pass, for whatever computes that pass without llama.cpp."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kpedge.engine.header import Header


@dataclass(frozen=True)
class Scales:
    """What each of these is multiplied by. Granite has factors of its own; the defaults are those of Llama and Qwen.

    `attention` is for the product of a query and a key, and `residual` for what a layer adds to the stream.
    """

    attention: float
    embedding: float = 1
    residual: float = 1
    logits: float = 1

    @classmethod
    def read(cls, path: Path, head_size: int) -> Self:
        header = Header(path)
        return cls(
            attention=header.real("attention.scale") or head_size**-0.5,
            embedding=header.real("embedding_scale") or 1,
            residual=header.real("residual_scale") or 1,
            logits=1 / (header.real("logit_scale") or 1),  # Granite's file holds the divisor.
        )
