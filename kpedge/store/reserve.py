"""A file of zeros that holds room on the disk for a removal, whose journal could not be written on a full one."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from kpedge import storage
from kpedge.store import database
from kpedge.store.cache import Cache

_FILE_NAME = "reserve"
_FOR_CHATS, _MOST_BYTES = 250_000, 64_000_000


def keep(home: Path) -> None:
    """Lets it grow with the database, unless the disk is nearly full."""
    path = home / _FILE_NAME
    with contextlib.suppress(OSError):
        size = path.stat().st_size if path.exists() else 0
        lacking = min(_needed(home), _MOST_BYTES) - size
        if lacking > 0 and storage.free_bytes(home) > 2 * lacking:
            path.touch(mode=0o600)
            with path.open("ab") as file:
                file.write(bytes(lacking))


@contextlib.contextmanager
def released(home: Path, cache: Cache) -> Iterator[None]:
    """Gives up the reserve for the block. If that is not enough, states that can be read again go too."""
    with storage.writing_to(home):
        (home / _FILE_NAME).unlink(missing_ok=True)
        if (lacking := _needed(home) - storage.free_bytes(home)) > 0:
            cache.free(lacking)
    try:
        yield
    finally:
        keep(home)


def _needed(home: Path) -> int:
    """A journal can hold every page, and the search index is there twice while it is purged."""
    return 2 * (home / database.FILE_NAME).stat().st_size + _FOR_CHATS
