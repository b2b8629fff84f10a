"""Keeps packs in step with their files: added, edited, moved and deleted."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import PurePath

from kpedge import storage
from kpedge.documents import files, secrets
from kpedge.documents.passages import join
from kpedge.documents.scans import has_ocr
from kpedge.ingest import omissions, relocation, stamps
from kpedge.ingest.file_intake import FileIntake, is_picture
from kpedge.ingest.intake import Intake, PathLike, Placing
from kpedge.ingest.survey import Found, Survey
from kpedge.results import Problem
from kpedge.store import updates
from kpedge.store.packs import DocumentRow, Packs
from kpedge.store.record import KEPT, LeftOut, Record

# The files whose records follow them when they move. Any other is looked at again.
_MOVING = ("", LeftOut.REMOVED, LeftOut.SCAN, LeftOut.PICTURE)


class Follower:
    """Gives an `Intake` the files that differ. OCR is left to `ocr_run`."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self.files = FileIntake(intake)
        self._store = intake.store
        self._reporter = intake.reporter
        self._gone: list[DocumentRow] = []
        self._listed: list[Survey] = []

    def add(self, path: PathLike, placing: Placing) -> None:
        """A file, or all that a folder holds."""
        if not relocation.is_folder(path):
            self.files.add(path, placing)
            return
        intake, pack, folder = self._intake, placing.pack, storage.expand(path).resolve()
        relocation.adopt_moved(self._store, pack, folder)
        try:
            entry = files.printable(folder), stamps.device_of(folder), placing.lazy
        except OSError:  # It has just gone, and reading it says so.
            self.files.add(path, placing)
            return
        survey = self.survey(pack, entry)
        self.recognize(survey)
        listing, followed = survey.listings[entry[0]], False
        placing = dataclasses.replace(placing, folder=entry[0], was_found=True)
        skipped = len(intake.skipped)
        for name in listing.files:
            self.files.add(stamps.path_of(name), placing)
            # As soon as there is a pack, so that a question knows what it has yet to read.
            if not followed and ((pack, name) in intake.stored or (pack, name) in self.files.waiting):
                self._store.write(lambda packs: updates.follow(packs, pack, entry[0], entry[1], lazy=entry[2]))
                followed = True
        intake.skipped += (Problem(error.path, error.reason) for error in listing.errors)
        has_photos = any(intake.left_out.get(name) == LeftOut.PICTURE for name in listing.files)
        if not (followed or has_photos or intake.skipped[skipped:]):
            reason = "holds no documents that kpedge reads. Name a file to read it as text."
            intake.skipped.append(Problem(entry[0], reason))
        self._gone += survey.gone
        self._listed.append(survey)

    def sync(self, pack: str) -> None:
        relocation.fold_deleted(self._store, pack)
        survey = self.survey(pack)
        for listing in survey.listings.values():
            self._intake.skipped += (Problem(error.path, error.reason) for error in listing.errors)
        for path in survey.away:
            self._leave(survey, path)
        unread = self.recognize(survey) + self.to_read_again(survey, for_sync=True)
        for found in {found.path: found for found in unread}.values():
            self.read(found)
        self._gone += survey.gone
        self._queue_scans(pack)

    def survey(self, pack: str, only: tuple[str, str, bool] | None = None) -> Survey:
        """Also leaves out the secrets and links that it finds."""
        survey = Survey(self._store, pack, only)
        self.screen(list(survey.rows.values()))
        for record in survey.refused:
            self._intake.leave_out(pack, record, {})
        return survey

    def screen(self, rows: Sequence[DocumentRow]) -> None:
        """Looks for secrets in what an earlier kpedge stored from folders."""
        harmless = []
        for row in rows:
            if not row.record.screened:
                self._reporter.check()
                record = dataclasses.replace(row.record, screened=True)
                text = self._store.read(lambda packs: _text(packs, row))  # noqa: B023 (it is called at once)
                by_name = secrets.is_named_like_one(PurePath(record.path).name)
                if by_name or secrets.holds_one(record.path, record.kind, text):
                    self._intake.leave_out(row.pack, dataclasses.replace(record, left_out=LeftOut.SECRET), {})
                else:
                    harmless.append(row.id)
        if harmless:
            self._intake.try_to(lambda packs: updates.mark_screened(packs, harmless))

    def recognize(self, survey: Survey, most_bytes: float = math.inf) -> list[Found]:
        """Finds the files that were only touched or moved, by checksums of `most_bytes`. Returns those left to read.

        What has moved is no longer among those that the survey has as `gone`.
        """
        vanished: dict[tuple[str, str], list[DocumentRow]] = {}
        for old in survey.gone:
            if old.record.left_out in _MOVING:
                vanished.setdefault(_likeness(old.record.path, old.record.checksum), []).append(old)
        sizes = {stamps.size_of(row.record) for rows in vanished.values() for row in rows}
        same: dict[str, tuple[DocumentRow, Record]] = {}
        for found in (*survey.differing, *survey.beside):
            row = found.known
            is_removed = row is not None and row.record.left_out == LeftOut.REMOVED
            may_be_same = found.size == stamps.size_of(row.record) if row else found.size in sizes
            if found.path in same or not (may_be_same or is_removed) or (most_bytes := most_bytes - found.size) < 0:
                continue
            self._reporter.check()
            seen = stamps.look(stamps.path_of(found.path))
            if not row and (rows := vanished.get(_likeness(found.path, seen.checksum))):
                row = rows.pop()
                self._intake.counts["moved"] += not row.record.left_out
            if row and seen.stamp and (is_removed or seen.checksum == row.record.checksum):
                placed = row.record.moved_to(found.path, found.folder)
                same[found.path] = row, dataclasses.replace(placed, stamp=seen.stamp, checksum=seen.checksum)
        changes = [(row, record) for row, record in same.values() if record != row.record]
        if changes:
            self._intake.try_to(lambda packs: _describe_all(packs, changes))
        moved = {row.id for row, _ in same.values()}
        # The record of a removed file stays, in case the file comes back.
        survey.gone = [row for row in survey.gone if row.id not in moved and row.record.left_out != LeftOut.REMOVED]
        unread = [found for found in survey.differing if found.path not in same]
        return [found for found in unread if not (found.known and found.known.record.left_out == LeftOut.REMOVED)]

    def to_read_again(self, survey: Survey, *, for_sync: bool) -> list[Found]:
        """The files whose tokens were only estimated; `for_sync`, also those that failed or have a newer reader."""
        again, gone = [], {row.id for row in survey.gone}
        for path, row in survey.rows.items():
            record = row.record
            if record.stale or record.left_out == LeftOut.UNREADABLE:
                is_due = for_sync
            elif record.left_out:  # A scan is named for as long as there is no OCR.
                is_due = for_sync and record.left_out == LeftOut.SCAN and not (is_picture(path) or has_ocr())
            else:
                has_new_reader = for_sync and record.has_old_reader and record.reader != KEPT
                is_due = has_new_reader or (record.estimated and self._intake.has_model)
            if is_due and row.id not in gone and record.stamp is not None and not stamps.absence(record, None):
                again.append(Found(row.pack, path, record.folder, record.lazy, stamps.size_of(record) or 0, 0, row))
        return again

    def read(self, found: Found) -> bool:
        """Returns whether the pack now has the file's text."""
        file = stamps.path_of(found.path)
        placing = Placing(found.pack, found.lazy, found.folder, was_found=True, keeps_up=True, follows=found.known)
        self.files.add(file, placing)
        name = files.name_of(file)
        if name != found.path and found.known:  # A folder above the file has become a link, so it has another name.
            self._intake.remove(found.pack, [found.path])
        return (found.pack, name) in self._intake.stored

    def finish(self) -> None:
        """Removes what is gone, and tells what was left out.

        That comes last, so that text which went to another file or pack keeps its states.
        """
        gone: dict[str, list[str]] = {}
        for row in self._gone:
            if (row.pack, row.record.path) not in self._intake.stored:
                gone.setdefault(row.pack, []).append(row.record.path)
        self._gone = []
        for pack, paths in gone.items():
            self._intake.remove(pack, paths)
        self._intake.flush()
        listings = [listing for survey in self._listed for listing in survey.listings.values()]
        omissions.tell(self._reporter, self._intake.left_out, listings, self._intake.stored)
        self._intake.left_out.clear()
        self._listed = []
        again, self.files.read_again = self.files.read_again, {}
        if again:
            changed = [path for path, has_changed in again.items() if has_changed]
            result = f"{len(changed):,} changed: {omissions.names(changed)}" if changed else "None changed"
            self._reporter.notice(f"Read {len(again):,} document(s) again, with a newer reader. {result}.")

    def _queue_scans(self, pack: str) -> None:
        gone = {row.id for row in self._gone}
        for row in self._store.read(lambda packs: packs.unread(pack)):
            record = row.record
            if row.id not in gone and not stamps.absence(record, None):
                self.files.waiting.setdefault((pack, record.path), Placing(pack, record.lazy, record.folder))

    def _leave(self, survey: Survey, path: str) -> None:
        if path in survey.rows:
            self._reporter.notice(f"{path} cannot be reached. Its text is kept.")
        elif any(row.record.folder == path and not row.record.left_out for row in survey.rows.values()):
            self._reporter.notice(
                f"{path} is not there, so nothing of it was changed. If it has moved, add it to '{survey.pack}' again."
            )
        else:
            self._store.write(lambda packs: updates.unfollow(packs, survey.pack, path))


def _likeness(path: str, checksum: str) -> tuple[str, str]:
    """The suffix decides how the same bytes are read."""
    return checksum, PurePath(path).suffix.lower()


def _describe_all(packs: Packs, changes: Sequence[tuple[DocumentRow, Record]]) -> None:
    for row, record in changes:
        updates.describe(packs, row, record)


def _text(packs: Packs, document: DocumentRow) -> str:
    rows = packs.banks(document.pack, document.record.path)
    return join([passage for row in rows for passage in packs.passages(row.id).values()])
