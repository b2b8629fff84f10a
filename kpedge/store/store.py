"""Where a set of packs lies: in a home folder, or in memory for files that are asked directly."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from kpedge.errors import StorageError
from kpedge.store import database, index, reserve
from kpedge.store.packs import Packs

Result = TypeVar("Result")


class Store(Protocol):
    def read(self, work: Callable[[Packs], Result]) -> Result:
        """Does the work on one consistent view."""

    def search(self, work: Callable[[Packs], Result]) -> Result:
        """Like `read`, for work that needs the keyword index."""

    def write(self, work: Callable[[Packs], Result]) -> Result:
        """Does the work in one transaction."""


class HomeStore:
    """Rebuilds the keyword index when it is needed and is missing, outdated or damaged.

    One that is `for_removal` leaves the room of the reserve free.
    """

    def __init__(self, home: Path, *, for_removal: bool = False) -> None:
        self._home = home
        self._for_removal = for_removal

    def read(self, work: Callable[[Packs], Result]) -> Result:
        with database.reading(self._home) as connection:
            return work(Packs(connection))

    def search(self, work: Callable[[Packs], Result]) -> Result:
        with contextlib.suppress(database.DamagedIndexError), database.reading(self._home) as connection:
            if index.exists(connection):
                return work(Packs(connection))
        try:
            return self._with_new_index(work)
        except StorageError:  # The disk is full, or the home is read-only.
            with database.reading_with_new_index(self._home) as connection:
                return work(Packs(connection))

    def write(self, work: Callable[[Packs], Result]) -> Result:
        result = self._write(work)
        if not self._for_removal:
            reserve.keep(self._home)
        return result

    def rewrite(self) -> None:
        """Leaves no byte of what was deleted in the file."""
        self.write(lambda packs: index.purge(packs.connection))
        database.rewrite(self._home)

    def _write(self, work: Callable[[Packs], Result]) -> Result:
        with contextlib.suppress(database.DamagedIndexError), database.writing(self._home) as connection:
            return work(Packs(connection))
        return self._with_new_index(work)

    def _with_new_index(self, work: Callable[[Packs], Result]) -> Result:
        with database.writing(self._home) as connection:
            index.rebuild(connection)
            return work(Packs(connection))
