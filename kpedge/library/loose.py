"""Files that are asked directly. They join no pack: their banks and index are a small database in the cache."""

import contextlib
import dataclasses
import json
import sqlite3
from collections.abc import Callable, Sequence

import xxhash

from kpedge.documents.files import Document
from kpedge.errors import StorageError
from kpedge.library import database, index, router
from kpedge.library.banks import Bank
from kpedge.library.cache import Cache
from kpedge.library.packs import Packs

_PACK = "files"
_CHECKSUM_BYTES = 16


def route(
    documents: Sequence[Document],
    question: str,
    cache: Cache,
    split: Callable[[Document], list[Bank]],
    split_key: str,
    *,
    save: bool,
) -> router.Route | router.NoMatch | None:
    """`split_key` names all that decides the result of `split`, besides the document."""
    identity = [database.VERSION, split_key, *((document.path, document.digest) for document in documents)]
    name = f"{xxhash.xxh3_128_hexdigest(json.dumps(identity).encode())}.banks"
    image = _load(cache, name)
    with contextlib.closing(database.in_memory(image)) as connection:
        packs = Packs(connection)
        index.ensure(connection)
        if image is None:
            for document in documents:
                packs.put(_PACK, 0, document, split(document))
            if save:
                _save(cache, name, connection)
        chosen = router.route(packs, [_PACK], question)
    return dataclasses.replace(chosen, pack=None) if isinstance(chosen, router.Route) else chosen


def _load(cache: Cache, name: str) -> bytes | None:
    try:
        data = (cache.folder / name).read_bytes()
    except OSError:
        return None
    cache.mark_used(name)
    checksum, image = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
    return image if checksum == xxhash.xxh3_128_digest(image) else None


def _save(cache: Cache, name: str, connection: sqlite3.Connection) -> None:
    image = connection.serialize()
    # The state that comes next fails for the same reason, and that is reported.
    with contextlib.suppress(StorageError):
        cache.write(name, xxhash.xxh3_128_digest(image), image)
