"""Brings packs up to date before a question, as far as that is quick. Its bounds are the same on every machine."""

import contextlib
from collections.abc import Sequence
from pathlib import PurePath

from kpedge.documents.scans import INSTALL, has_ocr
from kpedge.errors import Remedy, StorageError, without_advice
from kpedge.ingest import erasure, omissions, stamps
from kpedge.ingest.backlog import Backlog
from kpedge.ingest.file_intake import is_picture
from kpedge.ingest.follower import Follower
from kpedge.ingest.intake import Intake
from kpedge.ingest.stamps import Status
from kpedge.ingest.survey import Found
from kpedge.runtime.runtime import Runtime
from kpedge.store import arrivals
from kpedge.store.home import Home
from kpedge.store.packs import DocumentRow
from kpedge.store.record import LeftOut

# One question reads at most this many files and bytes, and embeds this many passages.
_FILES, _BYTES, _PASSAGES = 20, 1_000_000, 32
# It removes this many documents, and compares this many bytes with their checksums.
_REMOVALS, _COMPARED_BYTES = 2000, 500_000_000
# Most of such a file is pictures, fonts and markup, so only a tenth of its bytes count.
_PADDED, _PADDING = (".pdf", ".docx", ".pptx", ".odt", ".odp", ".doc", ".ppt", ".epub", ".eml", ".msg"), 10
_NAMED = 3


class CatchUp:
    """For one question. Documents that are still stored and must not be used have their ids in `left_out`.

    `behind` are those whose files have changed, and were not quick to read.
    """

    def __init__(self, home: Home, runtime: Runtime, *, has_model: bool) -> None:
        self._home = home
        self._runtime = runtime
        self._intake = Intake(home, runtime, has_model=has_model, is_patient=True)
        self._follower = Follower(self._intake)
        self._away = 0
        self.left_out = self._intake.unusable
        self.behind: list[DocumentRow] = []

    def run(self, names: Sequence[str]) -> None:
        unread: list[Found] = []
        estimated: list[Found] = []
        gone: list[DocumentRow] = []
        for name in names:
            survey = self._follower.survey(name)
            unread += self._follower.recognize(survey, _COMPARED_BYTES)
            estimated += self._follower.to_read_again(survey, for_sync=False)
            gone += survey.gone
        unread.sort(key=_urgency)
        waiting = {(found.pack, found.path) for found in unread}
        for found in _quick([*unread, *(each for each in estimated if (each.pack, each.path) not in waiting)]):
            if self._read(found) is not None:
                waiting.discard((found.pack, found.path))
        unread = [found for found in unread if (found.pack, found.path) in waiting]
        self.behind = [found.known for found in unread if found.known and not found.known.record.left_out]
        self._remove(gone, unread)
        self._tell_unread(names, unread)
        self._finish()
        self._tell_scans(names)

    def refresh(self, document: DocumentRow) -> Status:
        """Before a document is quoted. CHANGED: its text was renewed, however long. GONE: it must not be used."""
        record = document.record
        devices = {path: device for path, device, _ in self._home.library.read(lambda p: p.folders(document.pack))}
        status = stamps.check(record, devices.get(record.folder or ""))
        if status is Status.AWAY and (away := self._away) < _NAMED:
            self._away = away + 1
            self._runtime.reporter.notice(f"{record.path} cannot be reached, so its text is used as it was stored.")
        elif status is Status.GONE:
            self._runtime.reporter.notice(f"Left out: {record.path} was moved or deleted.")
        elif status is Status.CHANGED:
            is_read = self._read(Found(document.pack, record.path, record.folder, record.lazy, known=document))
            self._finish()
            return Status.CHANGED if is_read else Status.GONE
        return status

    def _read(self, found: Found) -> bool | None:
        """Whether the pack now has its text; None if nothing could be written."""
        skipped = len(self._intake.skipped)
        try:
            is_read = self._follower.read(found)
        except StorageError as error:
            if found.known:
                self.left_out.add(found.known.id)
                self._runtime.reporter.notice(f"Left out: {found.path} has changed. {error.cause}", error.remedy)
            return None
        for problem in self._intake.skipped[skipped:]:
            reason = without_advice(problem.reason, problem.remedy)
            self._runtime.reporter.notice(f"Left out: {problem.path} {reason}", problem.remedy)
        return is_read

    def _remove(self, gone: Sequence[DocumentRow], unread: Sequence[Found]) -> None:
        # One of the files that are still to be read may be such a document in its new place.
        sizes = {found.size for found in unread if not found.known}
        certain = [row for row in gone if stamps.size_of(row.record) not in sizes][:_REMOVALS]
        later = {row.id for row in gone}
        with contextlib.suppress(StorageError):
            for pack in dict.fromkeys(row.pack for row in certain):
                self._intake.remove(pack, [row.record.path for row in certain if row.pack == pack])
            later -= {row.id for row in certain}
        self.left_out |= later
        if paths := [row.record.path for row in gone if not row.record.left_out]:
            rest = " Their text is still stored." if later else ""
            self._runtime.reporter.notice(
                f"Left out {len(paths):,} document(s) whose file was moved or deleted, or is now ignored: "
                f"{omissions.names(paths, _NAMED)}.{rest}",
                Remedy.SYNC if later else None,
            )

    def _tell_unread(self, names: Sequence[str], unread: Sequence[Found]) -> None:
        paths = list(dict.fromkeys(found.path for found in unread))
        if any(map(is_picture, paths)) and not has_ocr():
            paths = [path for path in paths if not is_picture(path)]
        if paths:
            self._runtime.reporter.notice(
                f"{len(paths):,} new or changed file(s) have yet to be read, so something may be missing: "
                f"{omissions.names(paths, _NAMED)}.",
                Remedy.SYNC,
            )
        elif waiting := [each.path for each in self._home.library.read(arrivals.waiting) if each.pack in names]:
            self._runtime.reporter.notice(
                f"Adding {omissions.names(waiting, _NAMED)} is not finished, so some files have yet to be read.",
                Remedy.SYNC,
            )

    def _tell_scans(self, names: Sequence[str]) -> None:
        rows = self._home.library.read(lambda packs: [row for name in names for row in packs.unread(name)])
        records = [row.record for row in rows if row.id not in self.left_out]
        if records and has_ocr():
            paths = list(dict.fromkeys(record.path for record in records))
            self._runtime.reporter.notice(
                f"{len(paths):,} scan(s) or picture(s) have yet to be read by OCR, so something may be missing: "
                f"{omissions.names(paths, _NAMED)}.",
                Remedy.SYNC,
            )
        elif paths := [record.path for record in records if record.left_out and not is_picture(record.path)]:
            self._runtime.reporter.notice(
                f"{len(paths):,} scan(s) cannot be read without OCR: {omissions.names(paths, _NAMED)}. {INSTALL}"
            )

    def _finish(self) -> None:
        packs = list(dict.fromkeys(pack for pack, _ in self._intake.stored))
        with contextlib.suppress(StorageError):  # What is left over is noted, and is done by a later call.
            self._follower.finish()
            erasure.finish(self._home, self._runtime.reporter)
            if packs and (model := self._runtime.embedder()):
                backlog = Backlog(self._runtime, self._home.library, packs, model)
                if backlog.passages <= _PASSAGES:
                    backlog.clear()


def _urgency(found: Found) -> tuple[bool, bool, int, str]:
    """Edits come first, since their old text would mislead. Then the newest, which is the likeliest to be meant."""
    record = found.known and found.known.record
    has_failed = bool(record and (record.stale or record.left_out == LeftOut.UNREADABLE))
    return has_failed, not record or bool(record.left_out), -found.modified, found.path


def _quick(files: Sequence[Found]) -> list[Found]:
    taken, room = [], _BYTES
    for found in files:
        if is_picture(found.path) and not (found.known and not found.known.record.left_out):
            continue  # It has no old text to drop, and only OCR could give new.
        cost = found.size // _PADDING if PurePath(found.path).suffix.lower() in _PADDED else found.size
        if cost <= room:
            taken.append(found)
            room -= cost
        if len(taken) == _FILES:
            break
    return taken
