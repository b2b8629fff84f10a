"""Styles on disk: their pairs, which are the truth, and their fit to each model, which can be made again.

docs/storage.md gives the formats.
"""

import base64
import contextlib
import dataclasses
import functools
import importlib.resources
import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from kpedge import storage
from kpedge.documents.names import unreadable
from kpedge.errors import DamagedError, FileError, KpedgeError
from kpedge.kv.values import Vector
from kpedge.store import pairs
from kpedge.store.pairs import Pair

MAX_NAME = 50

_FOLDER = "styles"
_VERSION = 1
# Goes up when a better method should replace the fits that are on disk.
_FIT_VERSION = 1
_BUILT_IN = importlib.resources.files("kpedge.store") / "built_in_styles"


@dataclass(frozen=True)
class Style:
    name: str
    pairs: list[Pair]
    built_in: bool = False

    @functools.cached_property
    def digest(self) -> str:
        return xxhash.xxh3_64_hexdigest(json.dumps([dataclasses.astuple(pair) for pair in self.pairs]).encode())


@dataclass(frozen=True, eq=False)
class Fit:
    """Strength 1 adds `vector` times `alpha`, and strength -1 takes it away times `negative_alpha`.

    The vector is zero outside `layers`. It goes to the first cell alone, or else to every cell of the prefix.
    """

    vector: Vector
    layers: list[int]
    first_cell: bool
    alpha: float
    negative_alpha: float


def valid_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= MAX_NAME or not name.isprintable() or re.search(r'[=/\\:*?"<>|]', name):
        raise KpedgeError(
            f'{name[:60]!r} cannot name a style. Use 1 to {MAX_NAME} characters, but no = / \\ : * ? " < > |'
        )
    return name


class Styles:
    """Case does not count in a name. A style of the user's hides a built-in one of the same name."""

    def __init__(self, home: Path) -> None:
        self._folder = home / _FOLDER

    def load(self, name: str) -> Style:
        if self._is_stored(name):
            return _read(self._path(name))
        if built_in := _built_in().get(valid_name(name).lower()):
            return built_in
        known = ", ".join(style.name for style in self.listing()[0])
        raise KpedgeError(f"There is no style {name!r}. Choose from {known}; or make one with `kpedge style make`.")

    def listing(self) -> tuple[list[Style], list[FileError]]:
        """The styles by name; and why any cannot be read."""
        found, errors = dict(_built_in()), []
        for path in self._folder.glob("style-*.json"):
            try:
                style = _read(path)
                found[style.name.lower()] = style
            except FileError as error:
                errors.append(error)
        return [found[name] for name in sorted(found)], errors

    def exists(self, name: str) -> bool:
        return self._is_stored(name) or valid_name(name).lower() in _built_in()

    def require_writable(self) -> None:
        with self._writing():
            pass

    def save(self, style: Style) -> None:
        content = {"name": style.name, "checksum": style.digest, "pairs": list(map(dataclasses.asdict, style.pairs))}
        with self._writing():
            storage.write_file(self._path(style.name), json.dumps({"version": _VERSION, **content}, indent=1).encode())
            self._drop_unused_fits()

    def remove(self, name: str) -> None:
        if not self._is_stored(name):
            raise KpedgeError(f"{self.load(name).name} is built in, and cannot be removed. It acts only when chosen.")
        with self._writing():
            self._path(name).unlink(missing_ok=True)
            self._drop_unused_fits()

    def fit(self, style: Style, model: str) -> Fit | None:
        """For the model with that fingerprint. None unless a sound one is on disk."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            content = json.loads(self._fit_path(style, model).read_bytes())
            fields = content["fit"]
            if (content["version"], content["checksum"]) == (_FIT_VERSION, _checksum(fields)):
                return Fit(**fields | {"vector": np.frombuffer(base64.b64decode(fields["vector"]), "<f4")})
        return None

    def save_fit(self, style: Style, model: str, fit: Fit) -> None:
        fields = vars(fit) | {"vector": base64.b64encode(fit.vector.astype("<f4").tobytes()).decode()}
        content = {"version": _FIT_VERSION, "checksum": _checksum(fields), "fit": fields}
        with self._writing():
            storage.write_file(self._fit_path(style, model), json.dumps(content).encode())

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        storage.make_private_folder(self._folder.parent)
        storage.make_private_folder(self._folder)
        with storage.locked(self._folder), storage.writing_to(self._folder):
            yield

    def _drop_unused_fits(self) -> None:
        used = {style.digest for style in (*self.listing()[0], *_built_in().values())}
        for path in self._folder.glob("fit-*.json"):
            if path.name.split("-")[1] not in used:
                path.unlink(missing_ok=True)

    def _is_stored(self, name: str) -> bool:
        try:
            return self._path(name).exists()
        except OSError as error:
            raise unreadable(str(self._folder), error) from error

    def _path(self, name: str) -> Path:
        return self._folder / f"style-{valid_name(name).lower()}.json"

    def _fit_path(self, style: Style, model: str) -> Path:
        return self._folder / f"fit-{style.digest}-{model}.json"


@functools.cache
def _built_in() -> dict[str, Style]:
    files = {file.name.removesuffix(".jsonl"): file for file in _BUILT_IN.iterdir() if file.name.endswith(".jsonl")}
    return {
        name: Style(name, pairs.parse(name, file.read_text("utf-8")), built_in=True) for name, file in files.items()
    }


def _read(path: Path) -> Style:
    damaged = DamagedError(str(path), "is not a readable style. Restore it from a backup, make it again, or remove it.")
    try:
        content = json.loads(path.read_bytes())
        if content["version"] > _VERSION:
            raise FileError(str(path), "was written by a newer kpedge. Upgrade kpedge.")
        style = Style(str(content["name"]), [Pair(**pair) for pair in content["pairs"]])
        if style.digest != content["checksum"]:
            raise damaged
    except OSError as error:
        raise unreadable(str(path), error) from error
    except (ValueError, KeyError, TypeError) as error:
        raise damaged from error
    if unicodedata.normalize("NFC", path.name).lower() != (expected := f"style-{style.name.lower()}.json"):
        raise FileError(str(path), f"holds the style {style.name}. Rename the file to {expected}, or delete it.")
    return style


def _checksum(fields: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(fields, sort_keys=True).encode())
