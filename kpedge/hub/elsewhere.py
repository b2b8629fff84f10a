"""The chat models that Ollama, LM Studio and the Hugging Face cache hold. They are used in place, and never changed."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from kpedge import storage
from kpedge.engine import backend, trial
from kpedge.engine.header import Header
from kpedge.engine.model import parts
from kpedge.errors import KpedgeError, Remedy
from kpedge.hub.file_names import is_model_file
from kpedge.hub.sources import GgufFile

PREFIXES = ("ollama:", "lmstudio:")

_OLLAMA_WEIGHTS = "application/vnd.ollama.image.model"
# On Linux, Ollama usually runs as a user of its own.
_OLLAMA_SERVICES = ("/usr/share/ollama/.ollama/models", "/var/lib/ollama/.ollama/models", "/var/lib/ollama")
# Another program's files may be in any state.
_ODD = (OSError, ValueError, KeyError, TypeError)
_TRIALS_AT_ONCE = 4


@dataclass(frozen=True)
class ForeignModel(GgufFile):
    owner: str


@dataclass(frozen=True)
class OllamaModel(ForeignModel):
    """Ollama converts some families in a way of its own, which llama.cpp does not load."""

    def loads(self, trials: storage.Memo) -> bool:
        key = f"{self.path.name} in {backend.VERSION}"  # The file is named for its checksum.
        if (known := trials.get(key)) is None and (known := trial.loads(self.path)) is not None:
            trials.put(key, known)
        return known is not False

    def explain(self, failure: KpedgeError) -> KpedgeError:
        return KpedgeError(
            f"{failure.cause} But if {self.name} works in Ollama, it is in a form that only Ollama loads. Get a GGUF "
            "file of that model with hf:OWNER/REPO.",
            Remedy.CHOOSE_MODEL,
        )


def chat_models(trials: storage.Memo) -> list[ForeignModel]:
    """Each file once, under its first name. `trials` remembers which of Ollama's llama.cpp loads."""

    def is_usable(found: ForeignModel) -> bool:
        if not (_is_whole(found.path) and Header(found.path).can_chat):
            return False
        return not isinstance(found, OllamaModel) or found.loads(trials)

    by_file: dict[str, ForeignModel] = {}
    for each in everything():
        by_file.setdefault(os.path.realpath(each.path), each)
    with ThreadPoolExecutor(_TRIALS_AT_ONCE) as pool:
        return list(itertools.compress(by_file.values(), pool.map(is_usable, by_file.values())))


def everything() -> Iterator[ForeignModel]:
    yield from _ollama()
    yield from _lm_studio()
    for folder in _list(_hub_cache(), "models--*--*"):
        yield from cached("/".join(folder.name.split("--", 2)[1:]))


def cached(repository: str) -> Iterator[ForeignModel]:
    for snapshot in snapshots(repository):
        for path in _list(snapshot, "**/*.gguf"):
            if is_model_file(path.name) and _is_whole(path):
                yield ForeignModel(
                    f"hf:{repository}/{path.relative_to(snapshot).as_posix()}", path, "the Hugging Face cache"
                )


def snapshots(repository: str) -> list[Path]:
    """That of the main branch first."""
    folder, main = _hub_cache() / f"models--{repository.replace('/', '--')}", ""
    with contextlib.suppress(*_ODD):
        main = (folder / "refs/main").read_text().strip()
    return sorted(_list(folder, "snapshots/*"), key=lambda snapshot: snapshot.name != main)


def _hub_cache() -> Path:
    """As huggingface_hub finds it, which is slow to import."""
    home = os.environ.get("HF_HOME") or f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    return storage.expand(os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or f"{home}/hub")


def _ollama() -> Iterator[ForeignModel]:
    for root in map(
        storage.expand, filter(None, (os.environ.get("OLLAMA_MODELS"), "~/.ollama/models", *_OLLAMA_SERVICES))
    ):
        for manifest in _list(root, "manifests/*/*/*/*"):
            name = "/".join(manifest.parts[-4:-1]).removeprefix("registry.ollama.ai/").removeprefix("library/")
            with contextlib.suppress(*_ODD):
                for layer in json.loads(manifest.read_bytes())["layers"]:
                    if layer["mediaType"] == _OLLAMA_WEIGHTS and re.fullmatch(r"sha256:\w+", layer["digest"]):
                        blob = root / "blobs" / layer["digest"].replace(":", "-")
                        yield OllamaModel(f"ollama:{name}:{manifest.name}", blob, "Ollama")


def _lm_studio() -> Iterator[ForeignModel]:
    homes = [storage.expand("~/.lmstudio"), storage.expand("~/.cache/lm-studio")]
    with contextlib.suppress(*_ODD):
        homes.append(Path(storage.expand("~/.lmstudio-home-pointer").read_text(encoding="utf-8").strip()))
    roots = [home / "models" for home in homes]
    for home in homes:
        with contextlib.suppress(*_ODD):
            roots.append(Path(json.loads((home / "settings.json").read_bytes())["downloadsFolder"]))
    for root in filter(Path.is_absolute, dict.fromkeys(roots)):
        for path in (*_list(root, "*/*/*.gguf"), *_list(root, "*/*/*/*.gguf")):
            if is_model_file(path.name):
                yield ForeignModel(f"lmstudio:{path.relative_to(root).as_posix()}", path, "LM Studio")


def _list(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.absolute().glob(pattern))
    except (OSError, ValueError):
        return []


def _is_whole(path: Path) -> bool:
    return all(os.path.isfile(path.with_name(part)) for part in parts(path.name))  # noqa: PTH113 (it never raises)
