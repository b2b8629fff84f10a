"""Work in progress. It lies in the cache, outside the disk budget, until its pack is trained, undone or removed."""

import zipfile
from collections.abc import Collection, Mapping

import numpy as np
import xxhash

from kpedge import storage
from kpedge.store.cache import Cache, key_of

Arrays = Mapping[str, np.ndarray]

_SUFFIX = ".checkpoint"
_VERSION = 1


class Checkpoint:
    """`recipe` is all that decides the work. One that is damaged, or from another recipe, counts as missing."""

    def __init__(self, cache: Cache, pack: int, key: str, *recipe: object) -> None:
        digest = xxhash.xxh3_64_hexdigest(repr((_VERSION, recipe)).encode())
        self._folder, self._path = cache.folder, cache.folder / f"{key}.{pack}.{digest}{_SUFFIX}"

    def load(self) -> Arrays | None:
        try:
            with self._path.open("rb") as file, np.load(file) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile):
            return None

    def save(self, arrays: Arrays) -> None:
        storage.make_cache_folder(self._folder)
        storage.require_space(self._folder, sum(each.nbytes for each in arrays.values()), "a checkpoint")
        with storage.locked(self._folder), storage.replacing(self._path) as temporary:
            temporary.touch(mode=0o600)
            with temporary.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)


def forget(cache: Cache, pack: int, keys: Collection[str] | None = None) -> None:
    """Those of the pack with that id: all, or with those keys."""
    names = (path.name for path in cache.folder.glob(f"*.{pack}.*{_SUFFIX}"))
    cache.remove([name for name in names if keys is None or key_of(name) in keys])
