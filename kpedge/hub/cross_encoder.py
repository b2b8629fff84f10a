"""How a reranker, which is an encoder with a head that gives one score, is laid out in a GGUF file."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from kpedge.engine import reranker
from kpedge.errors import KpedgeError
from kpedge.hub import encoder, unigram, wordpiece
from kpedge.hub.conversion import Conversion, RowSource, TensorStep
from kpedge.hub.weights import Tensor

ARCHITECTURES = encoder.ARCHITECTURES
NEEDS = "config.json and tokenizer.json"

# For each model_type: the prefix of the encoder's weights, and the two layers of its head.
_PARTS = {
    "bert": ("bert.", "bert.pooler.dense", "classifier"),
    "xlm-roberta": ("roberta.", "classifier.dense", "classifier.out_proj"),
}


@dataclass(frozen=True)
class _BothTypes:
    """Each token's embedding, and then each again with what makes the first type the second."""

    tokens: RowSource
    difference: NDArray[np.float32]

    @property
    def shape(self) -> tuple[int, ...]:
        return 2 * self.tokens.shape[0], *self.tokens.shape[1:]

    def rows(self, start: int, stop: int) -> NDArray[np.float32]:
        count = self.tokens.shape[0]
        parts = []
        if start < count:
            parts.append(self.tokens.rows(start, stop))
        if stop > count:
            parts.append(self.tokens.rows(max(start - count, 0), stop - count) + self.difference)
        return np.concatenate(parts)


def describe(writer: Any, folder: Path, config: dict[str, Any], weights: dict[str, Tensor], kind: Any) -> Conversion:
    prefix, hidden, output = _PARTS[config["model_type"]]
    if weights[f"{output}.bias"].shape != (1,):
        raise KpedgeError(f"The model in {folder} gives several scores for a text, so it is not a reranker.")
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    # Between the opening token, the query, the text and the closing token, there are only separators.
    _, _, *separators, text, _ = tokenizer["post_processor"]["pair"]
    has_second_type = text["Sequence"]["type_id"] == 1
    if has_second_type or tokenizer["model"]["type"] == "WordPiece":
        tokens = wordpiece.write(writer, tokenizer, twice=has_second_type)
    else:
        tokens = unigram.write(writer, folder)
    writer.add_pooling_type(gguf.PoolingType.RANK)
    writer.add_uint32(reranker.SEPARATORS_KEY, len(separators))
    writer.add_uint32(reranker.TEXT_OFFSET_KEY, tokens if has_second_type else 0)

    weights = dict(weights)
    head = take_head(weights, hidden, output)
    body = {name.removeprefix(prefix): tensor for name, tensor in weights.items()}
    positions = encoder.write_dimensions(writer, config, config["max_position_embeddings"])
    steps = encoder.body_steps(config, body, kind, tokens, positions)
    if has_second_type:
        first, second = body["embeddings.token_type_embeddings.weight"].rows(0, 2)
        at = [step.name for step in steps].index("token_embd.weight")
        steps[at] = replace(steps[at], source=_BothTypes(steps[at].source, second - first))
    return Conversion([*steps, *head])


def take_head(weights: dict[str, Tensor], hidden: str, output: str) -> list[TensorStep]:
    """Takes the two layers of a classifier's head out of `weights`."""
    head = []
    for name, original in (("cls", hidden), ("cls.output", output)):
        for suffix in (".weight", ".bias"):
            head.append(TensorStep(name + suffix, weights.pop(original + suffix), gguf.GGMLQuantizationType.F32))
    return head
