"""Converts a safetensors model to GGUF, streaming, so that it takes little memory and no torch."""

import contextlib
import json
import locale
import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from kpedge import storage
from kpedge.engine import backend
from kpedge.errors import KpedgeError
from kpedge.events import Reporter
from kpedge.hub import checker, cross_encoder, decoder, encoder
from kpedge.hub.catalog import USES, Role
from kpedge.hub.conversion import Conversion, TensorStep
from kpedge.hub.file_names import weight_files
from kpedge.hub.weights import Tensor, tensors

_LAYOUTS = {"chat": decoder, "embedding": encoder, "reranker": cross_encoder, "checker": checker}
_BYTES_PER_WEIGHT = {"Q8_0": 34 / 32, "Q4_K_M": 0.64, "F16": 2}
_LARGE_MODEL = 1_000_000_000  # Weights. Smaller models lose too much at four bits.
_CHUNK = 2_000_000  # Weights in memory at once.


def convert(folder: Path, target: Path, kind: str | None, reporter: Reporter, role: Role = "chat") -> None:
    """Writes `target`, as Q8_0 or Q4_K_M; without `kind`, as suits the model's size. The caller holds its lock."""
    weights: dict[str, Tensor] = {}
    for name in weight_files([path.name for path in folder.iterdir()]):
        weights |= tensors(folder / name)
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
            _write(folder, weights, temporary, kind, reporter, role)
            return
        # Only llama.cpp makes K-quants, and it reads them from a GGUF file.
        storage.require_space(target.parent, size + 2 * count, "converting the model")
        halfway = temporary.with_name(f".f16{temporary.name}")
        try:
            _write(folder, weights, halfway, "F16", reporter, role)
            _quantize(halfway, temporary, kind, size, reporter)
        finally:
            with contextlib.suppress(OSError):  # On Windows, an interrupted quantization still holds it.
                halfway.unlink()


def require_convertible(folder: Path, name: str) -> None:
    """Refuses a chat model by the files that describe it, before its weights are there."""
    try:
        _describe(folder, {}, None, "Q8_0", "chat")
    except KpedgeError as error:
        raise KpedgeError(error.cause.replace(str(folder), name), error.remedy) from error


def _describe(
    folder: Path, weights: dict[str, Tensor], target: Path | None, kind: str, role: Role
) -> tuple[Any, Conversion]:
    """A writer that has the model's metadata and has yet to write, and what becomes of the tensors."""
    layout, use = _LAYOUTS[role], USES[role]
    try:
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type") not in layout.ARCHITECTURES:
            raise KpedgeError(
                f"For {use}, kpedge converts {', '.join(layout.ARCHITECTURES)} models, and {folder} holds a "
                f"{config.get('model_type')} model. Use a GGUF file of it."
            )
        if config.get("quantization_config") or config.get("quantization"):
            raise KpedgeError(f"{folder} holds quantized weights. Use the unquantized model, or a GGUF file.")
        writer = gguf.GGUFWriter(target, layout.ARCHITECTURES[config["model_type"]])
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{kind}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        return writer, layout.describe(writer, folder, config, weights, gguf.GGMLQuantizationType[kind])
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise KpedgeError(
            f"{folder} is not a whole model ({type(error).__name__}: {error}). It needs its {layout.NEEDS}, as they "
            "were published."
        ) from error


def _write(folder: Path, weights: dict[str, Tensor], target: Path, kind: str, reporter: Reporter, role: Role) -> None:
    writer, conversion = _describe(folder, weights, target, kind, role)
    advance = reporter.task("Converting the model", sum(step.source.shape[0] for step in conversion.steps), "steps")
    for step in conversion.steps:
        block, block_bytes = gguf.GGML_QUANT_SIZES[step.kind]
        size = math.prod(step.source.shape) // block * block_bytes
        writer.add_tensor_info(step.name, step.source.shape, np.dtype(np.float32), size, step.kind)
    for name, values in conversion.computed.items():
        writer.add_tensor_info(name, values.shape, values.dtype, values.nbytes)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for step in conversion.steps:
            writer.write_tensor_data(_convert_tensor(step, advance))
        for values in conversion.computed.values():
            writer.write_tensor_data(values)
    finally:
        writer.close()


def _convert_tensor(step: TensorStep, advance: Callable[[int], None]) -> NDArray[Any]:
    shape, group = step.source.shape, step.head_size or 1
    stride = max(_CHUNK // math.prod(shape[1:]) // group, 1) * group
    chunks = []
    for start in range(0, shape[0], stride):
        rows = step.source.rows(start, start + stride)
        if step.head_size:
            rows = rows.reshape(-1, 2, step.head_size // 2, *shape[1:]).swapaxes(1, 2).reshape(rows.shape)
        chunks.append(gguf.quantize(rows, step.kind))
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

    with _utf8_file_names():
        backend.quantize(source, target, kind, follow_the_file)
    advance(size)


@contextlib.contextmanager
def _utf8_file_names() -> Iterator[None]:
    """llama.cpp hands this one file's name straight to the C runtime, which on Windows reads it by its locale."""
    before = locale.setlocale(locale.LC_CTYPE)
    with contextlib.ExitStack() as stack:
        if sys.platform == "win32":
            locale.setlocale(locale.LC_CTYPE, ".UTF8")
            stack.callback(locale.setlocale, locale.LC_CTYPE, before)
        yield
