"""The states that were used last stay mapped, so that they need not be mapped and checked again."""

import os
from dataclasses import dataclass
from pathlib import Path

from kpedge.kv.state import State


@dataclass(frozen=True)
class _Entry:
    key: str
    stamp: tuple[int, ...]
    state: State


class RecentStates:
    """Holds `budget` bytes, or else the last state alone. A state is dropped when its file is touched or removed.

    The states are shared, so nobody may edit one.
    """

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._entries: dict[Path, _Entry] = {}

    def get(self, path: Path, key: str) -> State | None:
        self._entries = {file: each for file, each in self._entries.items() if each.stamp == _stamp(file)}
        entry = self._entries.get(path)
        return entry.state if entry and entry.key == key else None

    def put(self, path: Path, key: str, state: State) -> None:
        # Windows can neither replace nor remove a file that is mapped.
        if os.name == "nt" or not (stamp := _stamp(path)):
            return
        entries = {file: each for file, each in self._entries.items() if file != path}
        while entries and sum(each.state.blob.size for each in entries.values()) + state.blob.size > self._budget:
            del entries[next(iter(entries))]
        self._entries = entries | {path: _Entry(key, stamp, state)}

    def clear(self) -> None:
        """A removed file keeps its disk space while it is mapped. Any thread may call this."""
        self._entries = {}


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        file = path.stat()
    except OSError:
        return ()
    return file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns
