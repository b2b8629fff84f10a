"""Spares a file OCR for the pages that any pack, or any question about a file, has had recognized."""

import contextlib
import functools
from collections.abc import Callable

from kpedge.documents.scans import Scans
from kpedge.errors import DamagedError
from kpedge.store import loose, scans
from kpedge.store.home import Home
from kpedge.store.store import Store


class ScanMemory:
    """The results of OCR in a home. New ones go to `store`, and then `on_page` is called."""

    def __init__(self, home: Home, store: Store) -> None:
        self.on_page: Callable[[], None] = lambda: None
        self._home = home
        self._store = store

    def for_file(self, pack: str, path: str, *, run: bool) -> tuple[Scans, dict[str, str]]:
        """What a reader is given, and the results that it then uses. Each new page is saved as soon as it is done."""
        used: dict[str, str] = {}

        def known(key: str) -> str | None:
            if (result := self._find(key, is_thorough=run)) is not None:
                used[key] = result
            return result

        def store(key: str, result: str) -> None:
            used[key] = result
            self._store.write(lambda packs: scans.add(packs, pack, path, {key: result}))
            self.on_page()

        return Scans(known, store, run), used

    def _find(self, key: str, *, is_thorough: bool) -> str | None:
        result = self._store.read(lambda packs: scans.find(packs, key))
        if result is None and self._store is not self._home.library:
            with contextlib.suppress(DamagedError):  # Files can be asked directly all the same.
                result = self._home.library.read(lambda packs: scans.find(packs, key))
        return self._of_asked_files.get(key) if result is None and is_thorough else result

    @functools.cached_property
    def _of_asked_files(self) -> dict[str, str]:
        results: dict[str, str] = {}
        for _, packs in loose.saved(self._home.cache):
            results |= scans.everything(packs) if packs else {}
        return results
