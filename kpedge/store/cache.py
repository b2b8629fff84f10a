"""The files within the disk budget. Those that can be made again go when it is full, the least recently used first."""

import contextlib
import os
import shutil
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from kpedge import storage
from kpedge.errors import Remedy, StorageError
from kpedge.settings import AUTO, parse_size
from kpedge.units import format_size

ADAPTER = ".gguf"

_AUTO_BUDGET = 10_000_000_000
_AUTO_SHARE = 5
_SUFFIXES = (".state", ".banks", ADAPTER)
# One look at all files makes room for this share of their number, or saving many would take quadratic time.
_FILES_PER_SPARE = 64


class OverBudgetError(StorageError):
    pass


class Cache:
    """`folder` has what can be made again. `trained` has what was trained or compacted, and that is never evicted.

    `pinned` gives the names or the keys of other files that are not. With `evict` off, no file is.
    """

    def __init__(self, home: Path, budget: str, pinned: Callable[[], Collection[str]] = tuple) -> None:
        self.folder = home / "cache"
        self.trained = home / "trained"
        self.evict = True
        self._budget = budget
        self._pinned = pinned
        self._spare = 0

    def path(self, name: str) -> Path:
        return self.trained / name if (self.trained / name).exists() else self.folder / name

    def names_in(self, folder: Path) -> list[str]:
        try:
            return [name for name in os.listdir(folder) if name.endswith(_SUFFIXES)]  # noqa: PTH208
        except OSError:
            return []

    def names(self) -> list[str]:
        """Many times quicker than `files`."""
        return list({*self.names_in(self.folder), *self.names_in(self.trained)})

    def files(self) -> dict[str, os.stat_result]:
        found = {}
        for folder in (self.folder, self.trained):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name.endswith(_SUFFIXES):
                        with contextlib.suppress(FileNotFoundError):
                            found[entry.name] = entry.stat()
        return found

    def used(self) -> int:
        return sum(file.st_size for file in self.files().values())

    def budget(self) -> int:
        if self._budget != AUTO:
            return parse_size(self._budget)
        return min(_AUTO_BUDGET, (storage.free_bytes(self.folder) + self.used()) // _AUTO_SHARE)

    def mark_used(self, name: str) -> None:
        with contextlib.suppress(OSError):
            os.utime(self.folder / name)

    def plan(self, name: str, size: int, keep: Iterable[str] = ()) -> tuple[list[str], int]:
        """The files that have to go for this one to fit, and the room that is then sure to be left for later ones.

        Raises if it cannot fit, on the disk or in the budget.
        """
        if size <= self._spare:
            storage.require_space(self.folder, size, "this state")
            return [], self._spare - size
        files, budget, keep = self.files(), self.budget(), set(keep)
        files.pop(name, None)
        used = sum(file.st_size for file in files.values())
        spare = len(files) // _FILES_PER_SPARE * used // max(len(files), 1)
        if used + size + spare > budget:
            keep.update(self._held(files))
        room = budget - size - sum(file.st_size for other, file in files.items() if other in keep)
        if room < 0:
            if self._budget == AUTO:
                storage.require_space(self.folder, size, "this state")
            raise OverBudgetError(
                f"The disk budget of {format_size(budget)} has no room for {format_size(size)} more.",
                Remedy.RAISE_BUDGET,
            )
        spare = min(spare, room)
        evicted = _oldest({other: file for other, file in files.items() if other not in keep}, room - spare)
        storage.require_space(self.folder, size - sum(files[other].st_size for other in evicted), "this state")
        return evicted, spare

    def write(
        self,
        name: str,
        *parts: bytes | memoryview,
        keep: Iterable[str] = (),
        successor_of: str = "",
        is_trained: bool = False,
    ) -> None:
        """Never evicts the files in `keep`.

        The caller removes the file `successor_of` afterwards, so a smaller one fits even a budget that is exceeded.
        """
        size = max(sum(map(len, parts)) - self._size_of(successor_of), 0)
        storage.make_cache_folder(self.folder)
        with storage.locked(self.folder):
            if size > self._spare:
                self.remove_unfinished()
            evicted, self._spare = self.plan(name, size, keep)
            self.remove(evicted)
            folder, other = (self.trained, self.folder) if is_trained else (self.folder, self.trained)
            storage.make_private_folder(folder)
            storage.write_file(folder / name, *parts)
            with storage.writing_to(other):
                (other / name).unlink(missing_ok=True)

    def rescue(self, names: Collection[str]) -> None:
        """Moves files to `trained` that an earlier kpedge left in the cache. Each is whole somewhere at any moment."""
        if not names:
            return
        storage.make_private_folder(self.trained)
        with storage.locked(self.folder), storage.writing_to(self.trained):
            for name in set(names).intersection(self.names_in(self.folder)):
                try:
                    (self.folder / name).replace(self.trained / name)
                except OSError:  # The cache is a link to another drive.
                    with storage.replacing(self.trained / name) as temporary:
                        shutil.copy(self.folder / name, temporary)
                    (self.folder / name).unlink()

    def remove_unfinished(self) -> None:
        """The caller holds the lock of `folder`, which is that of `trained` too."""
        storage.remove_unfinished(self.folder)
        storage.remove_unfinished(self.trained)

    def tidy(self) -> None:
        """Removes what killed processes left, and what exceeds a budget that was lowered."""
        if self.folder.is_dir():
            with storage.locked(self.folder), storage.writing_to(self.folder):
                self.remove_unfinished()
                files = self.files()
                held = sum(files.pop(name).st_size for name in self._held(files))
                self.remove(_oldest(files, self.budget() - held))

    def free(self, size: int) -> None:
        """Evicts that many bytes, or all that may be evicted."""
        files = self.files()
        for name in self._held(files):
            del files[name]
        self.remove(_oldest(files, sum(file.st_size for file in files.values()) - size))

    def room(self, own: Collection[str]) -> int:
        """What the budget leaves for the files in `own`, beside those that cannot be evicted."""
        files = self.files()
        return self.budget() - sum(files[name].st_size for name in self._held(files) if name not in own)

    def remove(self, names: Collection[str]) -> None:
        with storage.writing_to(self.folder):
            for name in names:
                (self.folder / name).unlink(missing_ok=True)
                (self.trained / name).unlink(missing_ok=True)

    def _size_of(self, name: str) -> int:
        try:
            return self.path(name).stat().st_size if name else 0
        except OSError:
            return 0

    def _held(self, names: Collection[str]) -> list[str]:
        if not self.evict:
            return list(names)
        pinned = {*self._pinned(), *self.names_in(self.trained)}
        return [name for name in names if name in pinned or key_of(name) in pinned]


def key_of(name: str) -> str:
    return name.partition(".")[0]


def _oldest(files: dict[str, os.stat_result], room: int) -> list[str]:
    """The least recently used files, as many as have to go for the rest to fit in `room`."""
    excess = sum(file.st_size for file in files.values()) - room
    evicted = []
    for name in sorted(files, key=lambda name: files[name].st_mtime_ns):
        if excess <= 0:
            break
        evicted.append(name)
        excess -= files[name].st_size
    return evicted
