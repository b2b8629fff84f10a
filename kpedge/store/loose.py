"""Files that are asked directly. They join no pack: their text, banks and index are a small database in the cache."""

import contextlib
import json
from collections.abc import Callable, Sequence

import xxhash

from kpedge.errors import StorageError
from kpedge.store import database, index
from kpedge.store.cache import Cache
from kpedge.store.packs import Packs
from kpedge.store.store import Result

# No pack of a user's can have this name.
PACK = ""

_CHECKSUM_BYTES = 16


class LooseStore:
    """`identity` names the files, and all else that decides their banks."""

    def __init__(self, cache: Cache, identity: Sequence[object]) -> None:
        self._cache = cache
        self._name = f"{xxhash.xxh3_128_hexdigest(json.dumps([database.VERSION, *identity]).encode())}.banks"
        self._connection = database.in_memory(self._load())
        self._changed = False
        index.ensure(self._connection)

    def read(self, work: Callable[[Packs], Result]) -> Result:
        return work(Packs(self._connection))

    search = read

    def write(self, work: Callable[[Packs], Result]) -> Result:
        self._changed = True
        with self._connection:
            self._connection.execute("BEGIN")
            return self.read(work)

    def close(self, *, save: bool) -> None:
        # A state fails to be saved for the same reason, and that is reported.
        with contextlib.closing(self._connection), contextlib.suppress(StorageError):
            if save and self._changed:
                image = self._connection.serialize()
                self._cache.write(self._name, xxhash.xxh3_128_digest(image), image)

    def _load(self) -> bytes | None:
        try:
            data = (self._cache.folder / self._name).read_bytes()
        except OSError:
            return None
        self._cache.mark_used(self._name)
        checksum, image = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
        return image if checksum == xxhash.xxh3_128_digest(image) else None
