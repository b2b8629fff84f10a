"""How a chat model, which is a decoder, is laid out in a GGUF file."""

import re
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from kpedge.errors import KpedgeError
from kpedge.hub import granite, tokenizer
from kpedge.hub.conversion import Conversion, TensorStep, gguf_name, stored_as
from kpedge.hub.weights import Tensor

# GGUF's name for each model_type.
ARCHITECTURES = {"llama": "llama", "qwen2": "qwen2", "qwen3": "qwen3", "granitemoehybrid": "granite"}
NEEDS = "config.json, tokenizer.json and tokenizer_config.json"


def describe(writer: Any, folder: Path, config: dict[str, Any], weights: dict[str, Tensor], kind: Any) -> Conversion:
    if _architecture(config) == "granite":
        config, weights = granite.describe(writer, config, weights)
    rope_factors = _dimensions(writer, config)
    tokenizer.write(writer, folder, config["vocab_size"])
    return Conversion(
        _steps(weights, config, kind), {} if rope_factors is None else {"rope_freqs.weight": rope_factors}
    )


def _architecture(config: dict[str, Any]) -> str:
    return ARCHITECTURES[config["model_type"]]


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _dimensions(writer: Any, config: dict[str, Any]) -> NDArray[np.float32] | None:
    """Writes the model's dimensions. Returns the factors for its RoPE frequencies, if it has any."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    base, head_size = rope.get("rope_theta") or config.get("rope_theta", 10_000), _head_size(config)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(base)

    scaling = rope.get("rope_type") or rope.get("type") or "default"
    if scaling == "default":
        return None
    if scaling != "llama3":
        raise KpedgeError(f"kpedge cannot convert a model with {scaling} RoPE scaling. Use a GGUF file of it.")
    # Llama 3 slows the waves that turn rarely within its first context length, and blends toward the fast ones.
    turns = rope["original_max_position_embeddings"] / (2 * np.pi * base ** (np.arange(0, head_size, 2) / head_size))
    fast = np.clip((turns - rope["low_freq_factor"]) / (rope["high_freq_factor"] - rope["low_freq_factor"]), 0, 1)
    return np.asarray(1 / (fast + (1 - fast) / rope["factor"]), np.float32)


def _steps(weights: dict[str, Tensor], config: dict[str, Any], kind: Any) -> list[TensorStep]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[_architecture(config).upper()], config["num_hidden_layers"])
    steps = []
    for original, tensor in weights.items():
        if original.endswith(".inv_freq") or (original == "lm_head.weight" and config.get("tie_word_embeddings")):
            continue
        name = gguf_name(original, names)
        permuted = _architecture(config) in ("llama", "granite") and re.search(r"\.attn_[qk]\.", name)
        steps.append(TensorStep(name, tensor, stored_as(tensor, kind), _head_size(config) if permuted else None))
    return steps
