"""Where a set of packs lies: in a home folder, or in memory for files that are asked directly."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from kpedge.store import database, index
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
    """Rebuilds the keyword index when it is needed and is missing, outdated or damaged."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def read(self, work: Callable[[Packs], Result]) -> Result:
        with database.reading(self._home) as connection:
            return work(Packs(connection))

    def search(self, work: Callable[[Packs], Result]) -> Result:
        with contextlib.suppress(database.DamagedIndexError), database.reading(self._home) as connection:
            if index.exists(connection):
                return work(Packs(connection))
        return self._with_new_index(work)

    def write(self, work: Callable[[Packs], Result]) -> Result:
        with contextlib.suppress(database.DamagedIndexError), database.writing(self._home) as connection:
            return work(Packs(connection))
        return self._with_new_index(work)

    def _with_new_index(self, work: Callable[[Packs], Result]) -> Result:
        with database.writing(self._home) as connection:
            index.rebuild(connection)
            return work(Packs(connection))
