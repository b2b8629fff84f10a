"""LoRA adapters, as GGUF files that llama.cpp loads. Each is named for its key, model and checksum."""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import xxhash

from kpedge import storage
from kpedge.errors import StateError
from kpedge.results import Problem
from kpedge.store.cache import ADAPTER, Cache, key_of

RANK, ALPHA = 64, 128

_TENSOR = re.compile(r"blk\.[0-9]+\.ffn_(gate|up|down)\.weight\.lora_[ab]")


def write(path: Path, architecture: str, pairs: Mapping[str, Sequence[np.ndarray]]) -> None:
    """For the name of each weight, its two factors: A, then B."""
    import gguf  # It is slow to import, and a question does not need it.

    writer = gguf.GGUFWriter(path, architecture)
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", ALPHA)
    for name, (a, b) in pairs.items():
        writer.add_tensor(f"{name}.lora_a", a)
        writer.add_tensor(f"{name}.lora_b", b)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def size(layers: int, width: int, hidden: int) -> int:
    """About, in bytes."""
    return layers * 3 * RANK * (width + hidden) * 2


def require_plain(path: Path) -> None:
    """For a stranger's file. llama.cpp checks the shapes, but would end the process over a type that it cannot use."""
    import gguf

    try:
        tensors = gguf.GGUFReader(path).tensors
    except (ValueError, IndexError, KeyError, OverflowError, MemoryError, RecursionError) as error:
        raise StateError("it is not a GGUF file") from error
    for tensor in tensors:
        numbers = tensor.data
        if not (_TENSOR.fullmatch(tensor.name) and numbers.dtype == np.float16 and numbers.ndim == 2):
            raise StateError("it has a tensor that kpedge does not train")
        if not (numbers.size and np.isfinite(numbers).all()):
            raise StateError("it has a tensor that is empty, or holds a NaN or an infinity")


@contextlib.contextmanager
def scratch(cache: Cache) -> Iterator[str]:
    """A folder for an adapter that has yet to be checked."""
    storage.make_cache_folder(cache.folder)
    with storage.locked(cache.folder, "scratch"):
        with storage.writing_to(cache.folder):
            folder = tempfile.TemporaryDirectory(dir=cache.folder, ignore_cleanup_errors=True)
        with folder as path:
            yield path


def remove_scratch(cache: Cache) -> None:
    """What killed processes left."""
    for folder in list(cache.folder.glob("tmp*")):
        with storage.locked(cache.folder, "scratch"):
            shutil.rmtree(folder, ignore_errors=True)


def save(cache: Cache, key: str, model: str, content: bytes) -> None:
    """`model` is the fingerprint of the weights that it was trained on."""
    old, name = _files(cache, key, model), f"{key}.{model}.{xxhash.xxh3_64_hexdigest(content)}{ADAPTER}"
    cache.write(name, content, is_trained=True)
    cache.remove([each.name for each in old if each.name != name])


def find(cache: Cache, key: str, model: str) -> Path | None:
    return next(iter(_files(cache, key, model)), None) if key else None


def sizes(cache: Cache, model: str) -> dict[str, int]:
    """By key."""
    own = ((name.split("."), file) for name, file in cache.files().items() if name.endswith(ADAPTER))
    return {parts[0]: file.st_size for parts, file in own if parts[1] == model}


def read(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise StateError(f"it cannot be read: {error.strerror}") from error
    if not path.name.endswith(f".{xxhash.xxh3_64_hexdigest(content)}{ADAPTER}"):
        raise StateError("its checksum is wrong")
    return content


def check(cache: Cache, keys: Collection[str] | None) -> Iterator[Problem]:
    for name in sorted(cache.names()):
        if name.endswith(ADAPTER) and (keys is None or key_of(name) in keys):
            try:
                read(cache.path(name))
            except StateError as error:
                reason = f"is a damaged adapter: {error}. Its pack answers from its text until you train it again."
                yield Problem(str(cache.path(name)), reason)


def _files(cache: Cache, key: str, model: str) -> list[Path]:
    return [path for each in (cache.trained, cache.folder) for path in sorted(each.glob(f"{key}.{model}.*{ADAPTER}"))]
