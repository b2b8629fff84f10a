"""The forms of `--model`. Each knows where its GGUF file belongs, and how to get it there."""

import os
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from kpedge import storage
from kpedge.engine.model import parts
from kpedge.errors import KpedgeError, Remedy
from kpedge.events import Reporter
from kpedge.hub.catalog import USES, EmbedderEntry, Entry, Role
from kpedge.hub.file_names import is_inside, preferred_gguf, weight_files
from kpedge.units import format_size

if TYPE_CHECKING:
    from kpedge.hub.download import Repository

_DESCRIPTIONS = {
    "chat": ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"),
    "embedding": ("config.json", "tokenizer.json", "sentence_bert_config.json", "1_Pooling/config.json"),
    "reranker": ("config.json", "tokenizer.json"),
    "checker": ("config.json", "vocab.json", "merges.txt"),
}
CONVERTED = "converted.gguf"


@dataclass(frozen=True)
class ModelSource(ABC):
    """`name` selects this model again, from any folder. Importing the network and the converter waits for `fetch`."""

    name: str

    @abstractmethod
    def on_disk(self) -> Path | None: ...

    @abstractmethod
    def fetch(self, reporter: Reporter) -> None: ...

    @abstractmethod
    def own_folder(self) -> Path | None:
        """The folder that kpedge made for this model, if any."""

    def remove(self) -> None:
        shutil.rmtree(str(self.own_folder()))

    def explain(self, failure: KpedgeError) -> KpedgeError:
        """What to say if llama.cpp does not load the file."""
        return failure


@dataclass(frozen=True)
class GgufFile(ModelSource):
    path: Path

    def on_disk(self) -> Path | None:
        return self.path if self.path.is_file() else None

    def fetch(self, reporter: Reporter) -> None:
        raise KpedgeError(f"The model {self.path} does not exist. Check the path.", Remedy.CHOOSE_MODEL)

    def own_folder(self) -> None:
        return None


@dataclass(frozen=True)
class SafetensorsFolder(ModelSource):
    path: Path
    models: Path

    def on_disk(self) -> Path | None:
        return self._target() if self._target().is_file() else None

    def fetch(self, reporter: Reporter) -> None:
        from kpedge.hub.convert import convert

        convert(self.path, self._target(), None, reporter)
        for outdated in set(self.own_folder().glob("*.gguf")) - {self._target()}:
            outdated.unlink()

    def own_folder(self) -> Path:
        return self.models / "converted" / f"{self.path.name}-{xxhash.xxh3_64_hexdigest(bytes(self.path))}"

    def _target(self) -> Path:
        """Named for the folder's present content, so that new weights are converted again."""
        names = [*weight_files(os.listdir(self.path)), *_DESCRIPTIONS["chat"]]  # noqa: PTH208
        found = [(self.path / name).stat() for name in names if (self.path / name).exists()]
        stamp = repr([(each.st_size, each.st_mtime_ns) for each in found])
        return self.own_folder() / f"{xxhash.xxh3_64_hexdigest(stamp.encode())}.gguf"


@dataclass(frozen=True)
class CatalogModel(ModelSource):
    entry: Entry
    models: Path
    drop_folders: tuple[Path, ...]

    def on_disk(self) -> Path | None:
        places = (folder / self.entry.file_name for folder in (self.own_folder(), *self.drop_folders))
        return next((path for path in places if path.is_file()), None)

    def fetch(self, reporter: Reporter) -> None:
        from kpedge.hub.download import Repository

        entry = self.entry
        repository = Repository(entry.repository, entry.revision)
        if entry.file:
            repository.download([entry.file], self.own_folder(), reporter)
            return
        names = repository.files()
        if entry.role != "chat":  # The user has seldom asked for these by name.
            reporter.notice(
                f"Getting {entry.name}, which {USES[entry.role]} uses: {format_size(entry.download)} to download once, "
                f"and {format_size(entry.size)} on disk."
            )
        target = self.own_folder() / entry.file_name
        _download_and_convert(repository, names, target, entry.quantize, reporter, entry.role)

    def own_folder(self) -> Path:
        return self.models / self.name


@dataclass(frozen=True)
class CatalogEmbedder(CatalogModel):
    entry: EmbedderEntry


@dataclass(frozen=True)
class HubModel(ModelSource):
    repository: str
    file: str | None
    models: Path

    def on_disk(self) -> Path | None:
        folder = self.own_folder()
        name = self.file or preferred_gguf([path.relative_to(folder).as_posix() for path in folder.rglob("*.gguf")])
        return folder / name if name and all((folder / part).is_file() for part in parts(name)) else None

    def fetch(self, reporter: Reporter) -> None:
        from kpedge.hub.download import Repository

        repository = Repository(self.repository)
        names = [] if self.file else repository.files()
        if name := self.file or preferred_gguf(names):
            repository.download(parts(name), self.own_folder(), reporter)
        else:
            _download_and_convert(repository, names, self.own_folder() / CONVERTED, None, reporter, "chat")

    def own_folder(self) -> Path:
        return self.models / "hf" / self.repository

    def remove(self) -> None:
        if not self.file:
            return super().remove()
        files = [self.own_folder() / part for part in parts(self.file)]
        stopped = [] if all(map(Path.exists, files)) else list(files[0].parent.glob(".*.partial"))
        for file in (*files, *stopped):
            file.unlink(missing_ok=True)
        return None


def _download_and_convert(
    repository: "Repository", names: list[str], target: Path, kind: str | None, reporter: Reporter, role: Role
) -> None:
    from kpedge.hub.convert import convert, require_convertible

    weights = weight_files([name for name in names if "/" not in name and is_inside(name)])
    if not weights:
        raise KpedgeError(f"{repository.name} holds neither GGUF nor safetensors weights. Choose another repository.")
    downloads = target.with_name("safetensors")
    descriptions = [name for name in _DESCRIPTIONS[role] if name in names]
    if role == "chat":  # The others come only from the catalogue.
        repository.download(descriptions, downloads, reporter)
        try:
            require_convertible(downloads, repository.name)
        except KpedgeError:
            shutil.rmtree(downloads, ignore_errors=True)
            raise
    repository.download(descriptions + weights, downloads, reporter)
    convert(downloads, target, kind, reporter, role)
    with storage.writing_to(downloads):
        shutil.rmtree(downloads)
