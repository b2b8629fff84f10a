"""Whether a document's file is still what was read."""

import enum
import os
import re
import stat
import time
from dataclasses import dataclass
from pathlib import Path

import xxhash

from kpedge.documents import folders
from kpedge.library.packs import Record

# A file system's clock can be this coarse, so a file this new could change again and keep its times.
_SETTLING_NS = 2_000_000_000
_CHUNK = 1 << 20


class Status(enum.Enum):
    SAME = enum.auto()
    CHANGED = enum.auto()
    GONE = enum.auto()
    AWAY = enum.auto()  # On a drive that is not there, or in the cloud. Nothing is known, so nothing changes.


@dataclass(frozen=True)
class Sighting:
    """The `stamp` starts with the size. It is None for what is not an ordinary file, or cannot be read."""

    stamp: str | None
    checksum: str


def look(path: Path, known: Record | None = None) -> Sighting:
    """Reads the file only if its size or times differ from what is `known`."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            return Sighting(None, "")
        # A program can put the modification time back, but not the change time.
        stamp = f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
        if known and known.stamp == stamp:
            return Sighting(stamp, known.checksum)
        settled = abs(time.time_ns() - found.st_ctime_ns) > _SETTLING_NS
        digest = xxhash.xxh3_128()
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                digest.update(chunk)
    except (OSError, ValueError):
        return Sighting(None, "")
    return Sighting(stamp if settled else str(found.st_size), digest.hexdigest())


def check(record: Record, device: str | None) -> tuple[Status, str | None]:
    """The file's status, and its stamp now. `device` is that of the document's folder when it was added."""
    if record.stamp is None:
        return Status.SAME, None
    path = path_of(record.path)
    if folders.is_placeholder(path):
        return Status.AWAY, None
    if not os.path.exists(path):  # noqa: PTH110 (it never raises)
        folder = path_of(record.folder) if record.folder else None
        inside = folder and path.is_relative_to(folder)  # A link in the folder can lead to another drive.
        away = is_away(folder, device) if folder and inside else not os.path.isdir(path.parent)  # noqa: PTH112
        return Status.AWAY if away else Status.GONE, None
    seen = look(path, record)
    return Status.SAME if seen.stamp and seen.checksum == record.checksum else Status.CHANGED, seen.stamp


def is_away(folder: Path, device: str | None) -> bool:
    """An unplugged drive can leave the empty folder that it was mounted on."""
    try:
        return device_of(folder) != device and not any(folder.iterdir())
    except OSError:
        return True


def device_of(folder: Path) -> str:
    return str(folder.stat().st_dev)


def has_size_of(path: Path, record: Record) -> bool:
    try:
        return str(path.stat().st_size) == (record.stamp or "").partition(" ")[0]
    except OSError:
        return False


def path_of(name: str) -> Path:
    """Undoes `files.printable`, for a name that is not UTF-8."""
    return Path(re.sub(r"\\udc([89a-f][0-9a-f])", lambda match: chr(0xDC00 + int(match[1], 16)), name))
