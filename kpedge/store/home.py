"""A home folder, with all that is stored in it."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from kpedge import settings, storage
from kpedge.errors import DamagedError
from kpedge.settings import Settings
from kpedge.store import states
from kpedge.store.cache import Cache
from kpedge.store.store import HomeStore


class Home:
    """What is stored. It reads the settings once, so make one for each call.

    `calibrations` is the folder of the confidence's calibrations, which an evaluation may take from elsewhere.
    """

    def __init__(self, path: Path) -> None:
        self.path = self.calibrations = path
        self.library = HomeStore(path)

    @functools.cached_property
    def settings(self) -> Settings:
        return settings.load(self.path)

    @functools.cached_property
    def cache(self) -> Cache:
        return Cache(self.path, self.settings.disk_budget, self._pinned)

    @contextlib.contextmanager
    def changing_facts(self, check: Callable[[], None]) -> Iterator[None]:
        """The lock on the packs' facts. `check` is called during the wait for it."""
        storage.make_private_folder(self.path)
        with storage.locked(self.path, "facts", check):
            yield

    def _pinned(self) -> set[str]:
        try:
            pinned, shrunk = self.library.read(lambda packs: (packs.pinned_keys(), packs.shrunk_keys()))
        except DamagedError:  # Files can be asked directly all the same.
            return states.trained_files(self.cache, None)
        return pinned | states.trained_files(self.cache, shrunk)
