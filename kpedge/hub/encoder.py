"""How an embedder, which is a BERT or XLM-RoBERTa encoder, is laid out in a GGUF file."""

import json
from pathlib import Path
from typing import Any

import gguf

from kpedge.errors import KpedgeError
from kpedge.hub import unigram
from kpedge.hub.conversion import Conversion, TensorStep, gguf_name, stored_as
from kpedge.hub.weights import Tensor

# GGUF's name for each model_type.
ARCHITECTURES = {"bert": "bert", "xlm-roberta": "bert"}
NEEDS = "config.json, tokenizer.json, sentence_bert_config.json and 1_Pooling/config.json"

_POOLINGS = {("pooling_mode_cls_token",): "CLS", ("pooling_mode_mean_tokens",): "MEAN"}


def describe(writer: Any, folder: Path, config: dict[str, Any], weights: dict[str, Tensor], kind: Any) -> Conversion:
    # A model may have positions beyond those on which it learned to embed.
    trained = json.loads((folder / "sentence_bert_config.json").read_bytes())["max_seq_length"]
    # The order of the keys is part of the file's fingerprint.
    positions = write_dimensions(writer, config, trained)
    writer.add_pooling_type(_pooling(folder))
    tokens = unigram.write(writer, folder)
    # The pooler is for classifying; a sentence's vector does not pass through it.
    body = {name: tensor for name, tensor in weights.items() if not name.startswith("pooler.")}
    return Conversion(body_steps(config, body, kind, tokens, positions))


def write_dimensions(writer: Any, config: dict[str, Any], longest: int) -> range:
    """Returns the positions of the window, which has at most `longest` tokens."""
    if (config["hidden_act"], config.get("position_embedding_type", "absolute")) != ("gelu", "absolute"):
        raise KpedgeError("kpedge cannot convert an encoder without GELU or absolute positions. Choose another.")
    # RoBERTa counts positions from after its padding token, and llama.cpp from zero.
    first = config["pad_token_id"] + 1 if config["model_type"] in ("roberta", "xlm-roberta") else 0
    window = min(longest, config["max_position_embeddings"] - first)

    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(window)
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_causal_attention(False)
    return range(first, first + window)


def body_steps(
    config: dict[str, Any], weights: dict[str, Tensor], kind: Any, tokens: int, positions: range
) -> list[TensorStep]:
    # The table of tokens may be padded with rows that no token has.
    rows = {"position_embd.weight": (positions.start, len(positions)), "token_embd.weight": (0, tokens)}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    steps = []
    for original, whole in weights.items():
        name = gguf_name(original, names)
        tensor = whole.part(*rows[name]) if name in rows else whole
        is_added = name in ("position_embd.weight", "token_types.weight")  # ggml adds only floats.
        steps.append(TensorStep(name, tensor, gguf.GGMLQuantizationType.F32 if is_added else stored_as(tensor, kind)))
    return steps


def _pooling(folder: Path) -> Any:
    config = json.loads((folder / "1_Pooling/config.json").read_bytes())
    modes = tuple(key for key, chosen in config.items() if key.startswith("pooling_mode_") and chosen)
    if modes not in _POOLINGS:
        raise KpedgeError(f"The model in {folder} pools neither by the mean nor by its first token. Choose another.")
    return gguf.PoolingType[_POOLINGS[modes]]
