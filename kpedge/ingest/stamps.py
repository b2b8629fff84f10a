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
from kpedge.store.record import Record, day_of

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
    """The `stamp` starts with the size, and the device of the file's folder.

    It is None for what is not an ordinary file, or cannot be read. `day` is that of its modification.
    """

    stamp: str | None
    checksum: str
    day: str = ""


def look(path: Path, known: Record | None = None) -> Sighting:
    """Reads the file only if its size or times differ from what is `known`."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            return Sighting(None, "")
        # A program can put the modification time back, but not the change time.
        place = f"{found.st_size} {device_of(path.parent)}"
        stamp = f"{place} {found.st_mtime_ns} {found.st_ctime_ns}"
        if known and known.stamp and _without_device(known.stamp) == _without_device(stamp):
            return Sighting(stamp, known.checksum, day_of(found.st_mtime_ns))
        settled = abs(time.time_ns() - found.st_ctime_ns) > _SETTLING_NS
        digest = xxhash.xxh3_128()
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                digest.update(chunk)
    except (OSError, ValueError):
        return Sighting(None, "")
    return Sighting(stamp if settled else place, digest.hexdigest(), day_of(found.st_mtime_ns))


def matches(stamp: str | None, status: os.stat_result | None) -> bool:
    """Whether the file's size and times show that it has not changed. A broken link has neither."""
    if not (stamp and status):
        return not (stamp or status)
    return stamp.startswith(f"{status.st_size} ") and stamp.endswith(f" {status.st_mtime_ns} {status.st_ctime_ns}")


def check(record: Record, device: str | None) -> Status:
    """`device` is that of the document's folder when it was added."""
    if record.stamp is None:
        return Status.SAME
    if missing := absence(record, device):
        return missing
    seen = look(path_of(record.path), record)
    return Status.SAME if seen.stamp and seen.checksum == record.checksum else Status.CHANGED


def absence(record: Record, device: str | None) -> Status | None:
    """GONE or AWAY; or None if the file is there."""
    path = path_of(record.path)
    if folders.is_placeholder(path):
        return Status.AWAY
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        if record.folder and path.is_relative_to(folder := path_of(record.folder)):
            away = is_away(folder, device)
        else:
            away = is_away(path.parent, "".join((record.stamp or "").split()[1:2]))
        return Status.AWAY if away else Status.GONE
    except OSError:
        return Status.AWAY
    return None


def is_behind(record: Record) -> bool:
    return check(record, None) in (Status.CHANGED, Status.GONE)


def is_away(folder: Path, device: str | None) -> bool:
    """An unplugged drive can leave the empty folder that it was mounted on."""
    try:
        return device_of(folder) != device and not any(folder.iterdir())
    except OSError:
        return True


def device_of(folder: Path) -> str:
    return str(folder.stat().st_dev)


def size_of(record: Record) -> int | None:
    return int(record.stamp.partition(" ")[0]) if record.stamp else None


def path_of(name: str) -> Path:
    """Undoes `files.printable`, for a name that is not UTF-8."""
    return Path(re.sub(r"\\udc([89a-f][0-9a-f])", lambda match: chr(0xDC00 + int(match[1], 16)), name))


def _without_device(stamp: str) -> list[str]:
    """A drive can get another number each time that it is plugged in."""
    size, _, *times = stamp.split()
    return [size, *times]
