"""A home folder, with all that is stored in it."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from kpedge import settings, storage
from kpedge.errors import DamagedError, StorageError
from kpedge.settings import Settings
from kpedge.store import erasures, states
from kpedge.store.cache import Cache
from kpedge.store.packs import Packs
from kpedge.store.store import HomeStore


class Home:
    """What is stored. It reads the settings once, so make one for each call.

    `calibrations` is the folder of the confidence's calibrations, which an evaluation may move or take away. One
    that is `for_removal` leaves the room of the reserve free.
    """

    def __init__(self, path: Path, *, for_removal: bool = False) -> None:
        self.path = path
        self.calibrations: Path | None = path
        self.library = HomeStore(path, for_removal=for_removal)

    @functools.cached_property
    def settings(self) -> Settings:
        return settings.load(self.path)

    @functools.cached_property
    def cache(self) -> Cache:
        cache = Cache(self.path, self.settings.disk_budget, self._pinned)
        with contextlib.suppress(StorageError):  # They work where they are, and the next call tries again.
            cache.rescue(states.trained_among(cache, cache.names_in(cache.folder)))
        return cache

    @contextlib.contextmanager
    def changing_facts(self, check: Callable[[], None]) -> Iterator[None]:
        """The lock on the packs' facts. `check` is called during the wait for it."""
        storage.make_private_folder(self.path)
        with storage.locked(self.path, "facts", check):
            yield

    def importing(self) -> contextlib.AbstractContextManager[None]:
        """The lock under which states may be saved ahead of their pack."""
        storage.make_private_folder(self.path)
        return storage.locked(self.path, "import")

    def missing(self, cited: set[tuple[str, str]]) -> set[tuple[str, str]]:
        """Those of the passages, each a path and a text, that no pack has any longer."""
        return self.library.read(lambda packs: erasures.missing(packs, cited)) if cited else set()

    def _pinned(self) -> set[str]:
        pinned = states.trained_among(self.cache, self.cache.names_in(self.cache.folder))
        with contextlib.suppress(DamagedError):  # Files can be asked directly all the same.
            pinned |= self.library.read(Packs.pinned_keys)
        return pinned
