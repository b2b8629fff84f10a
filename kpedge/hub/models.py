"""Which model a name means, which one to use when none is named, and what is on disk."""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path

import xxhash

from kpedge import storage
from kpedge.engine import machine
from kpedge.engine.model import parts
from kpedge.errors import KpedgeError, RefusedError, Remedy
from kpedge.events import Reporter
from kpedge.hub import catalog, elsewhere
from kpedge.hub.file_names import is_inside, is_model_file, preferred_gguf
from kpedge.hub.sources import (
    CONVERTED,
    CatalogEmbedder,
    CatalogModel,
    GgufFile,
    HubModel,
    ModelSource,
    SafetensorsFolder,
)
from kpedge.results import ModelInfo
from kpedge.units import format_size

_HUB_NAME = re.compile(r"hf:([\w.-]+/[\w.-]+)(?:/(.+\.gguf))?/?", re.IGNORECASE)
_HASH_CHUNK = 1 << 22
_OFFERED = 4


class Models:
    def __init__(self, folder: Path, home: Path) -> None:
        self.folder = folder
        # The models folder may be the user's own. Only this part of it is ever deleted from, or kept from backups.
        self._own = folder / "kpedge-downloads"
        self._catalog = catalog.load()
        self._drop_folders = (folder, *catalog.checkout_folders())
        self._embedders = {
            name: CatalogEmbedder(name, entry, self._own, self._drop_folders)
            for name, entry in self._catalog.embedders.items()
        }
        self._helpers: dict[str, CatalogModel] = dict(self._embedders)
        for name, entry in self._catalog.helpers.items():
            self._helpers[name] = CatalogModel(name, entry, self._own, self._drop_folders)
        self._fingerprints = storage.Memo("fingerprints.json", folder, home)
        self._trials = storage.Memo("trials.json", folder, home)

    def source(self, name: str) -> ModelSource:
        if entry := self._catalog.entries.get(name.lower()):
            cached = elsewhere.snapshots(entry.repository) if entry.file else []
            return CatalogModel(entry.name, entry, self._own, (*self._drop_folders, *cached))
        if helper := self._helpers.get(name.lower()):
            return helper
        if name.startswith("hf:"):
            return self._hub_source(name)
        if name.startswith(elsewhere.PREFIXES):
            if found := next((each for each in elsewhere.everything() if each.name in (name, f"{name}:latest")), None):
                return found
            raise KpedgeError(f"{name} is not on this machine.", Remedy.CHOOSE_MODEL)
        path = storage.expand(name).absolute()
        if os.path.isfile(path / "config.json"):  # noqa: PTH113 (it never raises)
            return SafetensorsFolder(str(path), path.resolve(), self._own)
        if _is_gguf(path):
            return GgufFile(str(path), path)
        if dropped := next((each for each in self._dropped() if name in (each.name, each.path.stem)), None):
            return dropped
        cause = "is neither a known model nor a file"
        if os.path.exists(path):  # noqa: PTH110 (it never raises)
            cause = "is a folder without a config.json" if path.is_dir() else "is not a GGUF file"
        raise KpedgeError(
            f"'{name}' {cause}. Give one of {', '.join(self._catalog.entries)}, the path of a GGUF file or a "
            "safetensors folder, or hf:OWNER/REPO[/FILE]."
        )

    def chat_source(self, name: str) -> ModelSource:
        """Refuses a model for search or checking before it is downloaded, or saved as the choice."""
        source = self.source(name)
        for helper in self._helpers.values():
            if _same(source, helper):
                role = helper.entry.role
                what = "an embedding model" if role == "embedding" else f"a {role}"
                raise KpedgeError(
                    f"{source.name} is {what}, which is for {catalog.USES[role]} and cannot chat. Choose one of "
                    f"{', '.join(self._catalog.entries)}."
                )
        return source

    def default(self) -> ModelSource:
        """For a user who has not chosen. Any model on disk comes before a download."""
        default, fallback = self.source(self._catalog.default.name), self.source(self._catalog.fallback.name)
        former = self.source(self._catalog.former_fallback.name)
        on_disk = (source for source in (default, fallback, former, *self._known()) if source.on_disk())
        return next(on_disk, default if self._fits(self._catalog.default) else fallback)

    def obtain_default(self, reporter: Reporter) -> ModelSource:
        best, source = self._catalog.default, self.default()
        if not source.on_disk() and (found := [each.name for each in elsewhere.chat_models(self._trials)]):
            reporter.notice(
                f"kpedge is getting {source.name}. To use a model that this machine has, stop and run `kpedge model "
                f"use NAME` with {', '.join(found[:_OFFERED])}{', or another' * (len(found) > _OFFERED)}."
            )
        try:
            self.obtain(source, reporter)
        except RefusedError:
            if source.name != best.name:
                raise
            source = self.source(self._catalog.fallback.name)
            reporter.notice(f"The hub refused {best.name}, so kpedge is getting {source.name} instead.")
            self.obtain(source, reporter)
        if source.name != best.name:
            reporter.notice(f"{self._hint(source.name)}.", Remedy.USE_MODEL)
        return source

    def embedder(self, name: str) -> CatalogEmbedder:
        """Never downloads. For "auto", any embedder on disk comes before the default."""
        if name.lower() == "auto":
            default = self._embedders[self._catalog.default_embedder.name]
            return next((source for source in (default, *self._embedders.values()) if source.on_disk()), default)
        if source := self._embedders.get(name.lower()):
            return source
        raise KpedgeError(f"'{name}' is not a known embedding model. Give one of auto, {', '.join(self._embedders)}.")

    def obtain_embedder(self, name: str, reporter: Reporter) -> CatalogEmbedder:
        source = self.embedder(name)
        try:
            self.obtain(source, reporter)
        except RefusedError:
            if name.lower() != "auto":
                raise
            refused, source = source, self.embedder(self._catalog.fallback_embedder.name)
            reporter.notice(f"The hub refused {refused.name}, so kpedge is getting {source.name} instead.")
            self.obtain(source, reporter)
        return source

    def obtain(self, source: ModelSource, reporter: Reporter) -> Path:
        folder = source.own_folder()
        if not source.on_disk() and folder:
            storage.make_cache_folder(self._own)
            with storage.locked(self._own, _lock_name(folder), _waiter(source, reporter)):
                if not source.on_disk():
                    source.fetch(reporter)
        if path := source.on_disk():
            return path
        raise KpedgeError(f"The model {source.name} is not on disk. Check the path.", Remedy.CHOOSE_MODEL)

    def remove(self, source: ModelSource) -> None:
        folder, path = source.own_folder(), source.on_disk()
        if path and not (folder and path.is_relative_to(folder)):
            raise KpedgeError(f"{path} is your own file, which kpedge leaves alone. Delete it yourself if you mean to.")
        if not (folder and folder.exists()):
            raise KpedgeError(f"{source.name} is not on disk.", Remedy.CHOOSE_MODEL)
        with storage.locked(self._own, _lock_name(folder)), storage.writing_to(folder):
            source.remove()

    def listing(self, current: ModelSource | None, *, with_found: bool = True) -> list[ModelInfo]:
        sources, helpers = self._known(), self._helpers.values()
        found = elsewhere.chat_models(self._trials) if with_found else []
        sources += [each for each in found if not any(_same(each, source) for source in sources)]
        if current and not any(_same(source, current) for source in (*sources, *helpers)):
            sources.append(current)
        return [self.describe(source, current) for source in (*sources, *helpers)]

    def describe(self, source: ModelSource, current: ModelSource | None) -> ModelInfo:
        path = source.on_disk()
        size = sum(file.stat().st_size for file in _files(path)) if path else 0
        in_use = current is not None and _same(source, current)
        if isinstance(source, CatalogModel):
            entry = source.entry
            summary, size, download, fits = entry.summary, size or entry.size, entry.download, self._fits(entry)
        else:
            summary = f"From {source.owner}" if isinstance(source, elsewhere.ForeignModel) else ""
            download, fits = 0, 2 * size < machine.memory_bytes()
        return ModelInfo(
            name=source.name,
            summary=summary,
            path=str(path) if path else None,
            size_bytes=size,
            download_bytes=0 if path else download,
            fits=fits,
            in_use=in_use,
            kind=source.entry.role if isinstance(source, CatalogModel) else "chat",
        )

    def fingerprint(self, path: Path, reporter: Reporter) -> str:
        """A hash of the whole model. It is remembered until the file is written to or replaced."""
        files = _files(path.absolute())
        stats = [file.stat() for file in files]
        # A program can put the modification time back, but not the change time.
        stamp = [[each.st_size, each.st_mtime_ns, each.st_ctime_ns, each.st_ino] for each in stats]
        key = str(path.resolve())
        match self._fingerprints.get(key):
            case {"stamp": known, "hash": str(fingerprint)} if known == stamp:
                return fingerprint
        digest = xxhash.xxh3_128()
        advance = reporter.task("Checking the model", sum(each.st_size for each in stats), "bytes")
        for file in files:
            with file.open("rb") as stream:
                while chunk := stream.read(_HASH_CHUNK):
                    digest.update(chunk)
                    advance(len(chunk))
        self._fingerprints.put(key, {"stamp": stamp, "hash": digest.hexdigest()})
        return digest.hexdigest()

    def _hint(self, used: str) -> str:
        """For a user who has not chosen, and whose model is not the default."""
        best, fallback, former = self._catalog.default, self._catalog.fallback.name, self._catalog.former_fallback.name
        better = best.name if self._fits(best) else f"{best.name} (needs {format_size(best.memory)} of memory)"
        if used == former:
            return f"Using {used}; {fallback} and {better} answer better"
        if used == fallback and self.source(former).on_disk():
            return f"Using {used} in place of {former}; {better} answers better"
        if used == fallback or used.startswith("smollm2"):
            return f"Using {used}; {better} answers better"
        return f"Using {used}; {better} is the default"

    def _hub_source(self, name: str) -> ModelSource:
        match = _HUB_NAME.fullmatch(name)
        if not match or not is_inside(name.removeprefix("hf:").rstrip("/")):
            raise KpedgeError(
                f"'{name}' does not name a model on the hub. Write hf:OWNER/REPO or hf:OWNER/REPO/FILE.gguf."
            )
        repository, file = match.groups()
        for entry in (*self._catalog.entries.values(), *(helper.entry for helper in self._helpers.values())):
            if entry.repository == repository and file in (None, entry.file):
                return self.source(entry.name)
        own = HubModel(name.rstrip("/"), repository, file, self._own)
        cached = {each.name.removeprefix(f"hf:{repository}/"): each for each in [*elsewhere.cached(repository)][::-1]}
        return own if own.on_disk() else cached.get(file or preferred_gguf(list(cached)) or "", own)

    def _known(self) -> list[ModelSource]:
        """The chat models."""
        named = [self.source(name) for name in self._catalog.entries]
        fetched = [
            self._hub_source(f"hf:{path.relative_to(self._own / 'hf').as_posix()}".removesuffix(f"/{CONVERTED}"))
            for path in sorted(self._own.glob("hf/*/*/**/*.gguf"))
            if is_model_file(path.name)
        ]
        taken = {source.on_disk() for source in named}
        of_helpers = {helper.entry.file_name for helper in self._helpers.values()}
        dropped = (source for source in self._dropped() if source.path not in taken and source.name not in of_helpers)
        return [*named, *dropped, *fetched]

    def _dropped(self) -> list[GgufFile]:
        paths = (path for folder in self._drop_folders for path in sorted(folder.glob("*")))
        return [GgufFile(path.name, path) for path in paths if is_model_file(path.name) and _is_gguf(path)]

    def _fits(self, entry: catalog.Entry) -> bool:
        return entry.memory <= machine.memory_bytes()


def _lock_name(folder: Path) -> str:
    return xxhash.xxh3_64_hexdigest(bytes(folder))


def _is_gguf(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"GGUF"
    except (OSError, ValueError):
        return False


def _files(path: Path) -> list[Path]:
    return [file for file in map(path.with_name, parts(path.name)) if file.exists()]


def _same(one: ModelSource, other: ModelSource) -> bool:
    return one.name == other.name or (one.on_disk() is not None and one.on_disk() == other.on_disk())


def _waiter(source: ModelSource, reporter: Reporter) -> Callable[[], None]:
    announce = functools.cache(lambda: reporter.notice(f"Waiting for another kpedge, which is getting {source.name}."))

    def wait() -> None:
        announce()
        reporter.check()

    return wait
