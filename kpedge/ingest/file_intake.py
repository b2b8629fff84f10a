"""Decides what becomes of a file: it is unchanged, read, left out, or waits for OCR."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from kpedge import storage
from kpedge.documents import files, formats, secrets
from kpedge.documents.files import Document, NoOcrError, NoTextError
from kpedge.documents.scans import has_ocr
from kpedge.errors import DocumentError
from kpedge.ingest import facts, stamps
from kpedge.ingest.intake import Intake, PathLike, Placing, describing
from kpedge.ingest.stamps import Status
from kpedge.results import Problem
from kpedge.store import scans, updates
from kpedge.store.packs import DocumentRow
from kpedge.store.record import KEPT, LeftOut, Record


class FileIntake:
    """Gives files to an `Intake`. One that has not changed is not read again, unless its reader has.

    `waiting` has the pack and path of each file that was met and has pages for OCR. `read_again` tells of each that a
    newer reader has read whether that changed it.
    """

    def __init__(self, intake: Intake) -> None:
        self.waiting: dict[tuple[str, str], Placing] = {}
        self.read_again: dict[str, bool] = {}
        self._intake = intake
        self._store = intake.store
        self._vanished: dict[tuple[str, str], list[DocumentRow]] = {}

    def add(self, path: PathLike, placing: Placing, kind: Literal["facts"] | None = None) -> None:
        intake, pack = self._intake, placing.pack
        intake.reporter.check()
        if path == "":
            intake.skipped.append(Problem("An empty path", "names no file. Write . for the current folder."))
            return
        name, seen, known = "", stamps.Sighting(None, ""), None
        if path != files.STANDARD_INPUT:
            name = files.name_of(path)
            known = self._store.read(lambda packs: packs.file(pack, name))
            if known and known.record.left_out == LeftOut.REMOVED and placing.was_found:
                intake.left_out[name] = LeftOut.REMOVED
                return
            # Before the reading: a change in between is then noticed the next time.
            seen = stamps.look(storage.expand(path), known.record if known else None)
            known = known or self._moved_here(pack, name, seen.checksum)
        before = earlier.record if (earlier := known or placing.follows) else Record(name, "", "")
        if before.kind == "facts" and (placing.was_found or before.path != name):
            kind = "facts"
        record = _as_seen(before, name, seen, placing)
        has_same_bytes = bool(known and seen.stamp and seen.checksum == before.checksum)
        if has_same_bytes and before.left_out == LeftOut.PICTURE and placing.was_found:
            intake.leave_out(pack, dataclasses.replace(record, left_out=LeftOut.PICTURE), None)
            return
        removed_facts = self._removed_facts(known, placing) if kind == "facts" else set()
        is_stored = bool(known and has_same_bytes and removed_facts is not None and self._has_text(known, kind))
        if known and is_stored:
            self._keep(known, record, placing)
            if not self._is_due(record, placing):
                return
        if not record.named and secrets.is_named_like_one(Path(name).name):
            intake.leave_out(pack, dataclasses.replace(record, left_out=LeftOut.SECRET), {})
            return
        # What cannot be opened a second time cannot wait.
        steering, results = intake.scans.for_file(pack, name, run=placing.runs_ocr or seen.stamp is None)
        document = files.attempt(path, intake.reporter, kind, placing.password, scans=steering)
        if isinstance(document, Document):
            if is_stored and record.has_old_reader:
                self.read_again[name] = document.digest != record.digest
            self._take(
                _without(document, removed_facts or set()), describing(record, document, seen.day), placing, results
            )
        elif is_stored and not _is_empty(document, record):
            self._keep_old_text(document, record, placing)
        else:
            record = dataclasses.replace(record, kind=kind or record.kind, unread=0)
            self._note_failure(document, record, placing, known, None if has_same_bytes and not results else results)

    def _has_text(self, known: DocumentRow, kind: str | None) -> bool:
        record = known.record
        same_kind = (record.kind == "facts") == (kind == "facts")
        return same_kind and not (record.left_out or record.stale) and all(self._intake.banks(known))

    def _is_due(self, record: Record, placing: Placing) -> bool:
        """Whether there is more to be had of the same bytes."""
        is_estimated = record.estimated and self._intake.has_model
        return is_estimated or record.has_old_reader or (record.unread > 0 and placing.runs_ocr)

    def _keep(self, known: DocumentRow, record: Record, placing: Placing) -> None:
        if record != known.record:
            self._store.write(lambda packs: updates.describe(packs, known, record))
        self._intake.counts["moved"] += record.path != known.record.path
        self._intake.stored[placing.pack, record.path] = None
        if record.unread and not placing.runs_ocr:
            self.waiting[placing.pack, record.path] = placing

    def _keep_old_text(self, error: DocumentError, record: Record, placing: Placing) -> None:
        """The file is the same, and cannot be read now: its password, say, is not at hand."""
        self._intake.reporter.notice(f"The stored text is kept, and was not read again: {error.cause}", error.remedy)
        self.waiting.pop((placing.pack, record.path), None)
        known = self._store.read(lambda packs: packs.document(placing.pack, record.path))
        if known and record.has_old_reader:
            self._intake.try_to(lambda packs: updates.describe(packs, known, dataclasses.replace(record, reader=KEPT)))

    def _take(self, document: Document, record: Record, placing: Placing, results: Mapping[str, str]) -> None:
        intake, pack = self._intake, placing.pack
        if not record.named and self._is_secret(document, record):
            intake.leave_out(pack, dataclasses.replace(record, left_out=LeftOut.SECRET), {})
        elif document.text.strip():
            intake.store_text(pack, document, record, results, lambda packs: placing.is_withdrawn(packs, record))
            if document.unread:
                self.waiting[pack, record.path] = placing
        elif document.unread:
            self._wait(dataclasses.replace(record, kind=document.kind), placing, results)
        else:
            intake.leave_out(pack, dataclasses.replace(record, left_out=LeftOut.EMPTY), results)

    def _is_secret(self, document: Document, record: Record) -> bool:
        if document.unread and self._store.read(lambda packs: scans.is_secret(packs, record.checksum)):
            return True
        return secrets.holds_one(record.path, document.kind, document.text)

    def _wait(self, record: Record, placing: Placing, results: Mapping[str, str] | None) -> None:
        """For a file that has no text but in pictures."""
        if self._store.read(lambda packs: placing.is_withdrawn(packs, record)):
            return
        if placing.was_found or has_ocr():
            self._intake.create(placing.pack)
        record = dataclasses.replace(record, left_out=LeftOut.SCAN, unread=record.unread or 1)
        self._intake.leave_out(placing.pack, record, results)
        del self._intake.left_out[record.path]
        self.waiting[placing.pack, record.path] = placing

    def _note_failure(
        self,
        error: DocumentError,
        record: Record,
        placing: Placing,
        known: DocumentRow | None,
        results: Mapping[str, str] | None,
    ) -> None:
        intake, is_empty = self._intake, _is_empty(error, record)
        lacks_ocr = isinstance(error, NoOcrError)
        is_photo = isinstance(error, NoTextError) or (lacks_ocr and is_picture(record.path) and not placing.runs_ocr)
        is_wanted = not placing.was_found or (record.named and placing.runs_ocr)
        if is_wanted or not (is_empty or is_photo):
            intake.skipped.append(Problem(error.path, error.reason, error.remedy))
        if lacks_ocr and record.stamp:
            self._wait(record, placing, results)
            if is_photo and not is_wanted:
                intake.left_out[record.path] = LeftOut.SCAN
            return
        if not (known or placing.was_found) or (known and known.record.path != record.path):
            return
        record = dataclasses.replace(record, stamp=record.stamp or "")
        if known and not known.record.left_out and not (is_empty or is_photo or _was_locked_since(known.record, error)):
            # Its old text is kept, since the file may be in use or half written, but is no longer searched.
            stale = dataclasses.replace(record, kind=known.record.kind, stale=True)
            if stale != known.record and stamps.check(known.record, None) is Status.CHANGED:
                self._store.write(lambda packs: updates.describe(packs, known, stale))
            return
        reason = LeftOut.PICTURE if is_photo else LeftOut.EMPTY if is_empty else LeftOut.UNREADABLE
        intake.leave_out(placing.pack, dataclasses.replace(record, left_out=reason), results)
        if is_photo and is_wanted:  # It is named among the failures.
            del intake.left_out[record.path]

    def _removed_facts(self, known: DocumentRow | None, placing: Placing) -> set[str] | None:
        """The digests of the facts that stay out. None if the user has just let them back in, by naming their file."""
        digests = self._store.read(lambda packs: packs.removed_facts(known.id)) if known else set()
        if known and digests and not placing.was_found:
            self._store.write(lambda packs: updates.remove_facts(packs, known.id, None))
            return None
        return digests

    def _moved_here(self, pack: str, name: str, checksum: str) -> DocumentRow | None:
        """Each content's copies are looked for once, or a folder of identical files would take quadratic time."""
        if checksum and (pack, checksum) not in self._vanished:
            copies = self._store.read(lambda packs: packs.copies(pack, checksum))
            self._vanished[pack, checksum] = [copy for copy in copies if _has_vanished(copy.record)]
        vanished = self._vanished.get((pack, checksum), [])
        for copy in vanished:
            if Path(copy.record.path).suffix.lower() == Path(name).suffix.lower():
                vanished.remove(copy)
                return copy
        return None


def is_picture(path: str) -> bool:
    return formats.by_name(Path(path).name) == "image"


def _as_seen(before: Record, name: str, seen: stamps.Sighting, placing: Placing) -> Record:
    """The record of the file as it is now, until it is read."""
    record = before.moved_to(name, placing.folder or (before.folder if before.path == name else None))
    return dataclasses.replace(
        record,
        stamp=seen.stamp,
        checksum=seen.checksum,
        lazy=placing.lazy,
        named=before.named or not placing.was_found,
        stale=False,
        screened=True,
        left_out="",
        date=record.date or seen.day,
    )


def _is_empty(error: DocumentError, record: Record) -> bool:
    return stamps.size_of(record) == 0 or error.reason.startswith("is empty")


def _was_locked_since(record: Record, error: DocumentError) -> bool:
    """Whoever puts a password on a file wants no open copy of its text."""
    return error.reason.startswith("is locked") and stamps.check(record, None) is Status.CHANGED


def _has_vanished(record: Record) -> bool:
    # What lies on an unplugged drive has not moved, even if there is a copy of it here.
    away = record.folder and stamps.is_away(stamps.path_of(record.folder), None)
    return not (record.left_out or os.path.lexists(stamps.path_of(record.path)) or away)


def _without(document: Document, removed_facts: set[str]) -> Document:
    if not removed_facts:
        return document
    lines = ["" if facts.digest(line) in removed_facts else line for line in document.text.split("\n")]
    return dataclasses.replace(document, text="\n".join(lines))
