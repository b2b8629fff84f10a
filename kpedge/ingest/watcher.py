"""Tells which packs are due for a sync, as the system reports changes in their folders."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from kpedge.errors import KpedgeError
from kpedge.ingest import stamps
from kpedge.ingest.survey import Survey
from kpedge.store import database
from kpedge.store.packs import Packs
from kpedge.store.store import HomeStore

# Events are gathered until there has been none for the first time. After the second, it looks at what gives no events.
_QUIET_MS, _TICK_MS = 200, 2000

# A pack's name, and the paths of its folders and of its single files.
_Places = dict[str, tuple[list[Path], list[Path]]]


class Watcher:
    """Calls `on_change` with a pack's name, on a thread of its own, until it is closed. It changes nothing itself."""

    def __init__(self, home: Path, name: str | None, on_change: Callable[[str], object]) -> None:
        self._home = home
        self._name = name
        self._on_change = on_change
        self._store = HomeStore(home)
        self._places: _Places = {}
        self._places_stamp: object = ()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kpedge watcher", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stop.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _run(self) -> None:
        polls = False
        while not self._stop.is_set():
            try:
                self._watch(polls=polls)
            except (OSError, RuntimeError) as error:
                # The system has run out of watches, unless a folder has just gone.
                polls = polls or not isinstance(error, FileNotFoundError)
                self._stop.wait(_TICK_MS / 1000)

    def _watch(self, *, polls: bool) -> None:
        """Returns when other folders have to be watched."""
        roots, before = self._roots(), dict[str, object]()
        for changed in self._events(list(roots), polls=polls):
            if self._roots() != roots:
                return
            # With nothing `before`, all packs are looked at: for what happened until the watch was set up.
            for pack, (folders, single) in self._places.items():
                now = folders, list(map(_stamp, single))
                is_touched = any(path.is_relative_to(folder) for folder in folders for path in changed)
                if is_touched or before.get(pack) != now:
                    before[pack] = now
                    self._look_at(pack)

    def _events(self, roots: list[Path], *, polls: bool) -> Iterator[list[Path]]:
        import watchfiles

        while not roots and not self._stop.wait(_TICK_MS / 1000):
            yield []
        if not roots:
            return
        for events in watchfiles.watch(
            *roots,
            watch_filter=None,
            step=_QUIET_MS,
            stop_event=self._stop,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            raise_interrupt=False,
            force_polling=polls or None,
            poll_delay_ms=_TICK_MS,
            ignore_permission_denied=True,
        ):
            yield [Path(path) for _, path in events if not Path(path).is_relative_to(self._home)]

    def _look_at(self, pack: str) -> None:
        with contextlib.suppress(KpedgeError):  # It has just been removed; or its next use says what is wrong.
            if Survey(self._store, pack).has_news():
                self._on_change(pack)

    def _roots(self) -> dict[Path, int]:
        """The folders that are there now, each with its inode: one that was replaced needs a new watch."""
        if (stamp := _stamp(self._home / database.FILE_NAME)) != self._places_stamp:
            with contextlib.suppress(KpedgeError):
                self._places, self._places_stamp = self._store.read(self._read_places), stamp
        roots = {}
        for folders, _ in self._places.values():
            for folder in folders:
                with contextlib.suppress(OSError):
                    roots[folder] = folder.stat().st_ino
        return roots

    def _read_places(self, packs: Packs) -> _Places:
        places = {}
        for pack in packs.names():
            if self._name in (None, pack):
                folders = [stamps.path_of(path).resolve() for path, _, _ in packs.folders(pack)]
                places[pack] = folders, list(map(stamps.path_of, packs.single_files(pack)))
        return places


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
