"""Writing to disk so that a crash, a second process or a full disk never leaves half a file."""

import contextlib
import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from kpedge.errors import StorageError
from kpedge.units import format_size

_UNFINISHED = ".unfinished"
# Left free, so that kpedge is not what fills a disk to its last byte.
_MARGIN_BYTES = 16_000_000
_CACHE_TAG = b"Signature: 8a477f597d28d172789f06886806bc55\n# kpedge can make these files again.\n"


def expand(path: str | os.PathLike[str]) -> Path:
    """Expands `~`. Unlike `Path.expanduser`, leaves a name such as `~$report.docx` as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turns the system's errors into one that says what to do."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        way_out = "Free some space there" if full else "Make it a folder that you can write to"
        raise StorageError(f"Cannot write to {folder}: {error.strerror or error}. {way_out}, and try again.") from error


def make_private_folder(folder: Path) -> None:
    with writing_to(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder with other things in it is not ours to lock away. Our files in it are private all the same.
        if folder.stat().st_mode & 0o077 and not any(folder.iterdir()):
            with contextlib.suppress(PermissionError):
                folder.chmod(0o700)


def make_cache_folder(folder: Path) -> None:
    """Makes a folder that backup programs skip."""
    tag = folder / "CACHEDIR.TAG"
    if not tag.exists():
        make_private_folder(folder.parent)
        make_private_folder(folder)
        with locked(folder):
            write_file(tag, _CACHE_TAG)
        if sys.platform == "darwin":
            with contextlib.suppress(OSError):
                subprocess.run(["tmutil", "addexclusion", str(folder)], capture_output=True, check=False)


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def require_space(folder: Path, size: int, purpose: str) -> None:
    free = free_bytes(folder)
    if free < size + _MARGIN_BYTES:
        raise StorageError(
            f"The disk that holds {folder} is too full: {purpose} needs {format_size(size + _MARGIN_BYTES)}, and "
            f"{format_size(free)} is free. Free some space, and try again."
        )


@contextlib.contextmanager
def locked(folder: Path, name: str = "", while_waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """The right to write in a folder, or to the file `name` in it. The system takes it back from a killed process."""
    from filelock import FileLock, Timeout  # It is slow to import, and a question seldom writes.

    lock = FileLock(folder / f".{name}.lock" if name else folder / ".lock")
    with writing_to(folder):
        while True:
            try:
                lock.acquire(timeout=0.25)
                break
            except Timeout:
                if while_waiting:
                    while_waiting()
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which becomes `path` if the block succeeds. The caller holds the lock."""
    temporary = path.with_name(f".{path.name}{_UNFINISHED}")
    try:
        with writing_to(path.parent):
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            temporary.replace(path)
            _sync_folder(path.parent)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_file(path: Path, *parts: bytes | memoryview) -> None:
    """Writes a file that only its owner can read. The caller holds the lock."""
    with replacing(path) as temporary:
        temporary.touch(mode=0o600)
        with temporary.open("wb") as file:
            file.writelines(parts)


def remove_unfinished(folder: Path) -> None:
    """Removes what killed writers left behind. The caller holds the folder's lock, so none is at work."""
    for path in folder.glob(f".*{_UNFINISHED}"):
        path.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    # Windows and some network file systems cannot sync a folder.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Memo:
    """Results that are slow to get and safe to lose, in a JSON file in the first of `folders` that takes it."""

    _VERSION = 1

    def __init__(self, name: str, *folders: Path) -> None:
        self._paths = [folder / name for folder in folders]
        self._unwritten: dict[str, Any] = {}

    def get(self, key: str) -> Any:
        places = itertools.chain([self._unwritten], map(self._read, self._paths))
        return next((entries[key] for entries in places if key in entries), None)

    def put(self, key: str, value: object) -> None:
        for path in self._paths:
            with contextlib.suppress(StorageError):
                make_private_folder(path.parent)
                with locked(path.parent, path.name):
                    entries = self._read(path) | {key: value}
                    write_file(path, json.dumps({"version": self._VERSION, "entries": entries}, indent=1).encode())
                self._unwritten.pop(key, None)
                return
        self._unwritten[key] = value

    def _read(self, path: Path) -> dict[str, Any]:
        try:
            content = json.loads(path.read_bytes())
            return dict(content["entries"]) if content["version"] == self._VERSION else {}
        except (OSError, ValueError, KeyError, TypeError):
            return {}
