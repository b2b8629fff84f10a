"""What is kept about a document besides its text."""

import dataclasses
import datetime
import enum
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

# In place of a reader's version: the file could not be read again, so `sync` leaves its text as it is.
KEPT = -1


class LeftOut(enum.StrEnum):
    """Why a pack has no text of a file that it follows."""

    SECRET = "secret"
    LINK = "link"
    EMPTY = "empty"
    UNREADABLE = "unreadable"
    REMOVED = "removed"
    SCAN = "scan"  # It waits for OCR.
    PICTURE = "picture"  # OCR has found no text in it.


@dataclass(frozen=True)
class Record:
    """What is kept about a document besides its text.

    `stamp` and `checksum` describe its file as it was read; `stamp` is None if there is no file to follow. `folder` is
    the added folder in which it was found. A `stale` document's file has changed and cannot be read.

    The user has `named` the file itself, so it is read whatever it holds. One is `screened` once it is known to need no
    search for secrets. Its tokens are `estimated` if it was stored without a model. A file that is `left_out` has a
    record too, so that it is not opened again, but no banks.

    `date` is YYYY-MM-DD: the document's own if it `has_own_date`, or else the day on which its file was modified, or
    else empty. `reader` is the version of the reader that gave its text. `unread` pages wait for OCR.
    """

    path: str
    kind: str
    digest: str
    stamp: str | None = None
    checksum: str = ""
    folder: str | None = None
    lazy: bool = False
    stale: bool = False
    named: bool = False
    screened: bool = True
    estimated: bool = False
    left_out: str = ""
    title: str = ""
    date: str = ""
    has_own_date: bool = False
    reader: int = 0
    unread: int = 0

    @property
    def place(self) -> str:
        """Its path within the added folder, such as "2024/policy.pdf"; or else its file's name."""
        return place_of(self.path, self.folder)

    @property
    def has_old_reader(self) -> bool:
        from kpedge.documents import reading

        return not self.left_out and self.reader < reading.VERSIONS.get(self.kind, 0)

    def without_text(self) -> "Record":
        """As it is kept of a file that is left out."""
        file = self.stamp, self.checksum, self.folder, self.lazy
        unread = self.unread if self.left_out == LeftOut.SCAN else 0
        return Record(self.path, self.kind, "", *file, named=self.named, left_out=self.left_out, unread=unread)

    def moved_to(self, path: str, folder: str | None) -> Self:
        """A title or a date that came from the file's name follows the new name."""
        old, new = PurePath(self.path).stem, PurePath(path).stem
        moved = dataclasses.replace(self, path=path, folder=folder, title=new if self.title == old else self.title)
        if old == new or self.left_out or (self.has_own_date and self.date != date_in_name(self.path)):
            return moved
        own = date_in_name(path)
        return dataclasses.replace(moved, date=own or day_in_stamp(self.stamp), has_own_date=bool(own))


FIELDS = [field.name for field in dataclasses.fields(Record)]


def place_of(path: str, folder: str | None) -> str:
    """An uploaded or imported document has no other path than its place."""
    whole = PurePath(path)
    if folder and whole.is_relative_to(folder):
        return whole.relative_to(folder).as_posix()
    return whole.name if whole.is_absolute() else whole.as_posix()


def date_in_name(path: str) -> str:
    from kpedge.documents import dates

    return dates.in_name(PurePath(path).stem)


def day_in_stamp(stamp: str | None) -> str:
    """That of the file's modification; empty if the stamp has no times."""
    times = (stamp or "").split()[2:]
    return day_of(int(times[0])) if times else ""


def day_of(nanoseconds: int) -> str:
    """In local time; empty for a time that no calendar has."""
    try:
        return datetime.date.fromtimestamp(nanoseconds / 1e9).isoformat()
    except (OverflowError, OSError, ValueError):
        return ""
