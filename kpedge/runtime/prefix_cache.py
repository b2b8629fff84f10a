"""The one owner of the states that stay in memory. Dropping any of them costs only time."""

import dataclasses
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kpedge.kv.state import State
from kpedge.runtime.steering import Steering
from kpedge.store.state_file import Origin

# Of each kind. A file is mapped and checked again within milliseconds, so few of those are worth their memory.
_MOST, _MOST_MAPPED = 8, 2


@dataclass(frozen=True, eq=False)
class Prefix:
    """The start of a prompt, and its state."""

    origin: Origin
    tokens: Sequence[int]
    state: State


@dataclass(frozen=True, eq=False)
class MappedBank(Prefix):
    """A state file that need not be mapped and checked again while it has this `stamp`. Nobody may edit it."""

    path: Path
    stamp: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class UnfinishedBank(Prefix):
    """The start of a bank whose reading was stopped."""


@dataclass(frozen=True, eq=False)
class ReplacedBank(Prefix):
    """A bank from before an edit, so that only what is new has to be read."""


@dataclass(frozen=True, eq=False)
class SentPrompt(Prefix):
    """The prompt of a caller that keeps its own history. Its last `tail` tokens follow whatever `start` names.

    It never holds an answer as it was written, so one caller changes no bit of another's answer.
    """

    start: object
    tail: int


@dataclass(frozen=True, eq=False)
class ChatTurn(Prefix):
    """The context as a turn of `chat` left it, grown from the state under `key`.

    `steering` has been applied to it, with `steered` tokens as the prefix. A chat keeps one with a bank and one
    without, so that a "thanks" costs the first nothing.
    """

    chat: object
    has_bank: bool
    steering: Steering
    steered: int
    key: str | None
    is_relinked: bool

    def restyled(self, steering: Steering, prefix: int) -> "ChatTurn":
        """Edits the state in place, which leaves this turn wrong about it.

        The earlier turns join the prefix, or the style would fade as they draw attention away from it.
        """
        steered = max(self.steered, prefix)
        (steering - self.steering).apply(self.state, self.steered)
        steering.extend(self.state, self.steered, steered)
        return dataclasses.replace(self, steering=steering, steered=steered)


_Kind = TypeVar("_Kind", bound=Prefix)


class PrefixCache:
    """Holds `budget` bytes, or else the last prefix alone. The least recently used go first."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._entries: list[Prefix] = []
        self._lock = threading.RLock()

    def find(self, kind: type[_Kind], origin: Origin) -> list[_Kind]:
        """The newest first."""
        self.drop([each for each in self._entries if isinstance(each, MappedBank) and each.stamp != stamp(each.path)])
        return [each for each in reversed(self._entries) if isinstance(each, kind) and each.origin == origin]

    def put(self, new: Prefix, replacing: Iterable[Prefix] = ()) -> None:
        self.drop([new, *replacing])
        most = _MOST_MAPPED if isinstance(new, MappedBank) else _MOST
        self.drop(self.find(type(new), new.origin)[most - 1 :])
        with self._lock:
            entries = [*self._entries, new]
            while len(entries) > 1 and sum(each.state.blob.size for each in entries) > self._budget:
                del entries[0]
            self._entries = entries

    def drop(self, prefixes: Iterable[Prefix]) -> None:
        gone = set(prefixes)
        with self._lock:
            self._entries = [each for each in self._entries if each not in gone]

    def clear(self, kind: type[Prefix] = Prefix) -> None:
        """Any thread may call this."""
        with self._lock:
            self._entries = [each for each in self._entries if not isinstance(each, kind)]


def stamp(path: Path) -> tuple[int, ...]:
    try:
        file = path.stat()
    except OSError:
        return ()
    return file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns
