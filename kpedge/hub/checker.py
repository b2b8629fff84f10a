"""How a checker, which is a RoBERTa encoder with a head for reading or for entailment, is laid out in a GGUF file."""

import json
from pathlib import Path
from typing import Any

import gguf

from kpedge.engine import checkers
from kpedge.errors import KpedgeError
from kpedge.hub import cross_encoder, encoder
from kpedge.hub.conversion import Conversion
from kpedge.hub.weights import Tensor

ARCHITECTURES = {"roberta": "bert"}
NEEDS = "config.json, vocab.json and merges.txt"

_CONTROLS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")


def describe(writer: Any, folder: Path, config: dict[str, Any], weights: dict[str, Tensor], kind: Any) -> Conversion:
    numbers = json.loads((folder / "vocab.json").read_bytes())
    names = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(names)
    writer.add_token_types([gguf.TokenType.CONTROL if each in _CONTROLS else gguf.TokenType.NORMAL for each in names])
    gguf.SpecialVocab(folder, load_merges=True, n_vocab=config["vocab_size"]).add_to_gguf(writer, quiet=True)
    writer.add_pooling_type(gguf.PoolingType.RANK)

    weights, head = dict(weights), []
    if "qa_outputs.weight" in weights:
        matrix, bias = (weights.pop(f"qa_outputs.{part}").rows(0, 2) for part in ("weight", "bias"))
        writer.add_string(checkers.SPAN_HEAD_KEY, checkers.span_head(matrix, bias))
    else:
        labels = [config["id2label"][str(number)].lower() for number in range(len(config["id2label"]))]
        if not set(checkers.LABELS) <= set(labels):
            raise KpedgeError(f"The model in {folder} neither finds answers nor judges entailment. Choose another.")
        writer.add_classifier_output_labels(labels)
        writer.add_string(checkers.LABELS_KEY, " ".join(str(labels.index(label)) for label in checkers.LABELS))
        head = cross_encoder.take_head(weights, "classifier.dense", "classifier.out_proj")

    body = {name.removeprefix("roberta."): tensor for name, tensor in weights.items() if ".pooler." not in name}
    positions = encoder.write_dimensions(writer, config, config["max_position_embeddings"])
    return Conversion([*encoder.body_steps(config, body, kind, config["vocab_size"], positions), *head])
