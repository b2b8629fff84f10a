"""Keeps packs in step with their files: added, edited, moved and deleted."""

import contextlib
import dataclasses
import os
from pathlib import Path

from kpedge import storage
from kpedge.documents import files, folders
from kpedge.errors import StorageError
from kpedge.ingest import relocation, stamps
from kpedge.ingest.intake import Intake, PathLike, Placing
from kpedge.ingest.stamps import Status
from kpedge.results import Problem
from kpedge.store import updates
from kpedge.store.packs import DocumentRow, Record

# One question names at most this many files that it has left out.
_NAMED = 3


class Follower:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._store = intake.store
        self._reporter = intake.reporter
        self._unlisted: list[DocumentRow] = []
        self._by_size: dict[Path, dict[int, list[Path]]] = {}
        self._left_out = 0

    def add(self, path: PathLike, placing: Placing) -> None:
        """A file, or all that a folder holds."""
        if path in ("", files.STANDARD_INPUT) or not os.path.isdir(storage.expand(path)):  # noqa: PTH112
            self._intake.add_file(path, placing)
            return
        folder = storage.expand(path).resolve()
        relocation.adopt_moved(self._store, placing.pack, folder)
        listing = self._follow(folder, dataclasses.replace(placing, folder=files.printable(folder)))
        folders.announce(listing, folder, self._reporter)
        if not listing.files and not listing.errors:
            reason = "holds no documents that kpedge reads. Name a file to read it as text."
            self._intake.skipped.append(Problem(files.printable(folder), reason))

    def sync(self, pack: str) -> None:
        relocation.fold_deleted(self._store, pack)
        for path, device, lazy in self._store.read(lambda packs: packs.folders(pack)):
            if stamps.is_away(folder := stamps.path_of(path), device):
                self._leave(pack, path)
            else:
                self._follow(folder, Placing(pack, lazy, path))
        for document in self._store.read(lambda packs: packs.documents(pack)):
            if document.record.folder is None and document.record.stamp is not None:
                status = self._status(document)
                if status is Status.AWAY:
                    self._reporter.notice(f"{document.record.path} cannot be reached. Its text is kept.")
                elif status is not Status.GONE:
                    self._read_again(document, stamps.path_of(document.record.path))
                elif not self._find_moved(document):
                    self._unlisted.append(document)

    def finish(self) -> None:
        """Removes what is gone. That comes last, so that text which went to another file or pack keeps its states."""
        gone: dict[str, list[str]] = {}
        for document in self._unlisted:
            pack, path = document.pack, document.record.path
            if (pack, path) not in self._intake.stored and self._current(pack, path):
                gone.setdefault(pack, []).append(path)
        for pack, paths in gone.items():
            self._intake.remove(pack, paths)
        self._unlisted.clear()
        # The old text of a file that has changed and cannot be read is kept, but no longer searched.
        for pack in self._store.read(lambda packs: packs.names()) if self._intake.skipped else ():
            for problem in self._intake.skipped:
                kept = self._current(pack, problem.path)
                if kept and self._status(kept) is Status.CHANGED:
                    self._intake.describe(kept, dataclasses.replace(kept.record, stale=True))

    def refresh(self, document: DocumentRow) -> Status:
        """Before a document is quoted. CHANGED: its text was renewed. GONE: it must not be used."""
        status, path = self._status(document), document.record.path
        if status is Status.AWAY:
            self._reporter.notice(f"{path} cannot be reached, so its text is used as it was stored.")
        if status in (Status.SAME, Status.AWAY):
            return status
        try:
            if status is Status.GONE and not self._find_moved(document):
                cause = "was moved or deleted. `kpedge sync` brings the pack up to date."
            elif status is Status.CHANGED and not self._read_again(document, stamps.path_of(path)):
                cause = f"has changed, and now {self._intake.skipped[-1].reason}"
            else:
                return Status.CHANGED
        except StorageError as error:
            cause = f"has changed. {error}"
        self._left_out += 1
        if self._left_out <= _NAMED:
            self._reporter.notice(f"Left out: {path} {cause}")
        elif self._left_out == _NAMED + 1:
            self._reporter.notice("More files were left out. `kpedge sync` brings the packs up to date.")
        return Status.GONE

    def _follow(self, folder: Path, placing: Placing) -> folders.Listing:
        pack, listing = placing.pack, folders.listing(folder)
        self._intake.skipped += (Problem(error.path, error.reason) for error in listing.errors)
        known = {each.record.path: each for each in self._store.read(lambda packs: packs.documents(pack))}
        entry = (str(placing.folder), stamps.device_of(folder), placing.lazy)
        followed = entry in self._store.read(lambda packs: packs.folders(pack))
        listed = {files.name_of(file): file for file in listing.files}
        for name, file in listed.items():
            facts = name in known and known[name].record.kind == "facts"
            self._intake.add_file(file, placing, "facts" if facts else None)
            # As soon as there is a pack, so that `sync` continues an `add` that was stopped.
            if not followed and (pack, name) in self._intake.stored:
                self._store.write(lambda packs: updates.follow(packs, pack, entry[0], entry[1], lazy=entry[2]))
                followed = True
        closed = [stamps.path_of(error.path) for error in listing.errors]
        for path, document in known.items():
            unseen = any(stamps.path_of(path).is_relative_to(each) for each in closed)
            unlisted = document.record.folder == placing.folder and path not in listed and not unseen
            if unlisted and self._status(document) is not Status.AWAY:
                self._unlisted.append(document)
        return listing

    def _leave(self, pack: str, folder: str) -> None:
        if any(each.record.folder == folder for each in self._store.read(lambda packs: packs.documents(pack))):
            self._reporter.notice(
                f"{folder} is not there, so nothing of it was changed. If it has moved, add it to '{pack}' again."
            )
        else:
            self._store.write(lambda packs: updates.unfollow(packs, pack, folder))

    def _status(self, document: DocumentRow) -> Status:
        record = document.record
        devices = {path: device for path, device, _ in self._store.read(lambda packs: packs.folders(document.pack))}
        status, stamp = stamps.check(record, devices.get(record.folder or ""))
        if status is Status.SAME:
            with contextlib.suppress(StorageError):  # Then the file is compared again the next time.
                self._intake.describe(document, dataclasses.replace(record, stamp=stamp))
        return status

    def _find_moved(self, document: DocumentRow) -> bool:
        """Looks for the same bytes in the folder that was added, or else beside the file's old place."""
        record, old = document.record, stamps.path_of(document.record.path)
        for file in self._files_by_size(record).get(stamps.size_of(record) or 0, []):
            alike = file.suffix.lower() == old.suffix.lower() and not folders.is_placeholder(file)
            new = alike and not self._current(document.pack, files.name_of(file))
            if new and stamps.look(file).checksum == record.checksum:
                return self._read_again(document, file)
        return False

    def _files_by_size(self, record: Record) -> dict[int, list[Path]]:
        place = stamps.path_of(record.folder) if record.folder else stamps.path_of(record.path).parent
        if place not in self._by_size:
            found = self._by_size[place] = {}
            for file in folders.listing(place).files if record.folder else sorted(place.glob("*")):
                with contextlib.suppress(OSError):
                    found.setdefault(file.stat().st_size, []).append(file)
        return self._by_size[place]

    def _read_again(self, document: DocumentRow, file: Path) -> bool:
        record, skipped = document.record, len(self._intake.skipped)
        placing = Placing(document.pack, record.lazy, record.folder)
        self._intake.add_file(file, placing, "facts" if record.kind == "facts" else None)
        read = len(self._intake.skipped) == skipped
        # A folder above the file has become a link, so the file now has another name.
        if read and files.name_of(file) != record.path and self._current(document.pack, record.path):
            self._intake.remove(document.pack, [record.path])
        return read

    def _current(self, pack: str, path: str) -> DocumentRow | None:
        return self._store.read(lambda packs: packs.document(pack, path))
