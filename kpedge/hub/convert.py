"""Converts a safetensors model to GGUF, streaming, so that it takes little memory and no torch."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from kpedge import storage
from kpedge.engine import backend
from kpedge.errors import KpedgeError
from kpedge.events import Reporter
from kpedge.hub import safetensors, tokenizer

_ARCHITECTURES = {"llama": "LLAMA", "qwen2": "QWEN2", "qwen3": "QWEN3"}
_BYTES_PER_WEIGHT = {"Q8_0": 34 / 32, "Q4_K_M": 0.64, "F16": 2}
_LARGE_MODEL = 1_000_000_000  # Weights. Smaller models lose too much at four bits.
_CHUNK = 2_000_000  # Weights in memory at once.


@dataclass(frozen=True)
class _Plan:
    name: str
    source: safetensors.Tensor
    kind: Any
    # Set for Q and K of a Llama, whose rows llama.cpp rotates in pairs and Hugging Face in halves of a head.
    head_size: int | None


def convert(folder: Path, target: Path, kind: str | None, reporter: Reporter) -> None:
    """Writes `target`, as Q8_0 or Q4_K_M; without `kind`, as suits the model's size. The caller holds its lock."""
    weights: dict[str, safetensors.Tensor] = {}
    for name in safetensors.weight_files([path.name for path in folder.iterdir()]):
        weights |= safetensors.tensors(folder / name)
    if not weights:
        raise KpedgeError(f"{folder} has no model*.safetensors file. Give a model's own folder, or a GGUF file.")
    count = sum(math.prod(tensor.shape) for tensor in weights.values())
    kind = kind or ("Q4_K_M" if count >= _LARGE_MODEL else "Q8_0")
    size = int(count * _BYTES_PER_WEIGHT[kind])

    storage.make_private_folder(target.parent)
    storage.remove_unfinished(target.parent)
    with storage.replacing(target) as temporary:
        if kind == "Q8_0":
            storage.require_space(target.parent, size, "the converted model")
            _write(folder, weights, temporary, kind, reporter)
            return
        # Only llama.cpp makes K-quants, and it reads them from a GGUF file.
        storage.require_space(target.parent, size + 2 * count, "converting the model")
        halfway = temporary.with_name(f".f16{temporary.name}")
        try:
            _write(folder, weights, halfway, "F16", reporter)
            _quantize(halfway, temporary, kind, size, reporter)
        finally:
            halfway.unlink(missing_ok=True)


def _write(folder: Path, weights: dict[str, safetensors.Tensor], target: Path, kind: str, reporter: Reporter) -> None:
    try:
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type") not in _ARCHITECTURES:
            raise KpedgeError(
                f"kpedge converts {', '.join(_ARCHITECTURES)} models, and {folder} holds a {config.get('model_type')} "
                "model. Use a GGUF file of it."
            )
        writer = gguf.GGUFWriter(target, config["model_type"])
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{kind}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        rope_factors = _describe(writer, config)
        tokenizer.write(writer, folder, config["vocab_size"])
        plans = _plan(weights, config, gguf.GGMLQuantizationType[kind])
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise KpedgeError(
            f"{folder} is not a whole model ({type(error).__name__}: {error}). It needs its config.json, "
            "tokenizer.json and tokenizer_config.json, as they were published."
        ) from error

    advance = reporter.task("Converting the model", sum(plan.source.shape[0] for plan in plans), "steps")
    for plan in plans:
        block, block_bytes = gguf.GGML_QUANT_SIZES[plan.kind]
        size = math.prod(plan.source.shape) // block * block_bytes
        writer.add_tensor_info(plan.name, plan.source.shape, np.dtype(np.float32), size, plan.kind)
    if rope_factors is not None:
        writer.add_tensor_info("rope_freqs.weight", rope_factors.shape, rope_factors.dtype, rope_factors.nbytes)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for plan in plans:
            writer.write_tensor_data(_convert_tensor(plan, advance))
        if rope_factors is not None:
            writer.write_tensor_data(rope_factors)
    finally:
        writer.close()


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _describe(writer: Any, config: dict[str, Any]) -> NDArray[np.float32] | None:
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


def _plan(weights: dict[str, safetensors.Tensor], config: dict[str, Any], kind: Any) -> list[_Plan]:
    architecture = gguf.MODEL_ARCH[_ARCHITECTURES[config["model_type"]]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    plans = []
    for original, tensor in weights.items():
        if original.endswith(".inv_freq") or (original == "lm_head.weight" and config.get("tie_word_embeddings")):
            continue
        name = names.get_name(original, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise KpedgeError(f"kpedge does not know the tensor {original}. Use a GGUF file of this model.")
        if len(tensor.shape) == 1:
            stored = gguf.GGMLQuantizationType.F32
        else:
            stored = gguf.GGMLQuantizationType.F16 if tensor.shape[-1] % gguf.GGML_QUANT_SIZES[kind][0] else kind
        permuted = config["model_type"] == "llama" and re.search(r"\.attn_[qk]\.", name)
        plans.append(_Plan(name, tensor, stored, _head_size(config) if permuted else None))
    return plans


def _convert_tensor(plan: _Plan, advance: Callable[[int], None]) -> NDArray[Any]:
    shape, group = plan.source.shape, plan.head_size or 1
    step = max(_CHUNK // math.prod(shape[1:]) // group, 1) * group
    chunks = []
    for start in range(0, shape[0], step):
        rows = plan.source.rows(start, start + step)
        if plan.head_size:
            rows = rows.reshape(-1, 2, plan.head_size // 2, *shape[1:]).swapaxes(1, 2).reshape(rows.shape)
        chunks.append(gguf.quantize(rows, plan.kind))
        advance(len(rows))
    return np.concatenate(chunks)


def _quantize(source: Path, target: Path, kind: str, size: int, reporter: Reporter) -> None:
    advance = reporter.task(f"Quantizing the model to {kind}", size, "bytes")
    reported = 0

    def follow_the_file() -> None:
        nonlocal reported
        written = min(target.stat().st_size if target.exists() else 0, size - 1)
        advance(max(written - reported, 0))
        reported = max(written, reported)

    backend.quantize(source, target, kind, follow_the_file)
    advance(size)
