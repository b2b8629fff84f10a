"""How a pack's files differ from what it has stored. A survey changes nothing."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kpedge.documents import files, folders
from kpedge.documents.scans import has_ocr
from kpedge.ingest import stamps
from kpedge.ingest.stamps import Status
from kpedge.store.packs import DocumentRow
from kpedge.store.record import LeftOut, Record
from kpedge.store.store import Store


@dataclass(frozen=True)
class Found:
    """A file on disk. `folder` is the added folder that it is in, and `known` is what the pack has of it."""

    pack: str
    path: str
    folder: str | None
    lazy: bool
    size: int = 0
    modified: int = 0
    known: DocumentRow | None = None


class Survey:
    """Of all that a pack follows, or `only` of one folder: its path, its device, and whether it is lazy.

    `differing` files are new, or have another size or other times. `refused` are records for new secrets and links.
    `gone` were deleted or moved, or are no longer listed, and `beside` are files that they may have become. `away` are
    the folders and files that cannot be reached.
    """

    def __init__(self, store: Store, pack: str, only: tuple[str, str, bool] | None = None) -> None:
        self.pack = pack
        self.differing: list[Found] = []
        self.refused: list[Record] = []
        self.gone: list[DocumentRow] = []
        self.beside: list[Found] = []
        self.away: list[str] = []
        self.listings: dict[str, folders.Listing] = {}
        followed, rows = store.read(lambda packs: (packs.folders(pack), packs.files(pack)))
        self.rows = {row.record.path: row for row in rows}
        self._seen: set[str] = set()
        self._looked_beside: set[Path] = set()
        self._list([only] if only else followed)
        devices = {path: device for path, device, _ in followed}
        for path, row in self.rows.items():
            folder = row.record.folder
            if path in self._seen or row.record.stamp is None:
                continue
            is_single = folder not in devices and (row.record.named or not row.record.left_out)
            if folder in self.listings or (is_single and not only):
                self._look_for(row, devices.get(folder or ""))

    def has_news(self) -> bool:
        """Whether a sync would find something. Only this opens files: those whose times have changed."""
        if self.refused or any(row.record.left_out != LeftOut.REMOVED for row in self.gone):
            return True
        waiting = (row.record for row in self.rows.values() if row.record.unread and not row.record.stale)
        if any(not stamps.absence(record, None) for record in waiting) and has_ocr():
            return True
        return any(not each.known or stamps.is_behind(each.known.record) for each in self.differing)

    def _list(self, followed: Sequence[tuple[str, str, bool]]) -> None:
        documents = {path for path, row in self.rows.items() if row.record.left_out in ("", LeftOut.PICTURE)}
        for folder, device, lazy in followed:
            if stamps.is_away(stamps.path_of(folder), device):
                self.away.append(folder)
                continue
            listing = self.listings[folder] = folders.listing(stamps.path_of(folder), documents)
            for path, status in listing.files.items():
                self._compare(path, status, folder, lazy)
            for reason, paths in ((LeftOut.SECRET, listing.secrets), (LeftOut.LINK, listing.links)):
                for path in paths:
                    self._refuse(Record(path, "", "", "", folder=folder, left_out=reason))

    def _compare(self, path: str, status: os.stat_result | None, folder: str | None, lazy: bool) -> None:
        if path in self._seen:
            return
        self._seen.add(path)
        known = self.rows.get(path)
        if not (known and stamps.matches(known.record.stamp, status)):
            size, modified = (status.st_size, status.st_mtime_ns) if status else (0, 0)
            self.differing.append(Found(self.pack, path, folder, lazy, size, modified, known))

    def _refuse(self, record: Record) -> None:
        known = self.rows.get(record.path)
        if record.path in self._seen or (known and known.record.named):
            return
        self._seen.add(record.path)
        if not known or known.record.left_out not in (record.left_out, LeftOut.REMOVED):
            self.refused.append(record)

    def _look_for(self, row: DocumentRow, device: str | None) -> None:
        """For a file that no listing has."""
        record, path = row.record, stamps.path_of(row.record.path)
        listing = self.listings.get(record.folder or "")
        if listing and any(path.is_relative_to(stamps.path_of(error.path)) for error in listing.errors):
            return
        absence = stamps.absence(record, device)
        if absence is Status.AWAY:
            self.away += [] if listing or record.left_out else [record.path]
        elif absence is Status.GONE or (listing and not record.named):
            self.gone.append(row)
            if not listing:
                self._look_beside(row, path.parent)
        else:
            with contextlib.suppress(OSError):
                self._compare(record.path, path.stat(), record.folder, record.lazy)

    def _look_beside(self, row: DocumentRow, place: Path) -> None:
        if place in self._looked_beside:
            return
        self._looked_beside.add(place)
        for file in sorted(place.glob("*")):
            with contextlib.suppress(OSError):
                if (path := files.name_of(file)) not in self.rows and not folders.is_placeholder(file):
                    self.beside.append(Found(self.pack, path, None, row.record.lazy, file.stat().st_size))
