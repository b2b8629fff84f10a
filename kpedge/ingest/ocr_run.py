"""OCR for the files that wait for it, shown as one task whose steps are pages."""

import dataclasses
import functools
from pathlib import PurePath

from kpedge.documents.scans import has_ocr
from kpedge.ingest import stamps
from kpedge.ingest.file_intake import FileIntake, is_picture
from kpedge.ingest.intake import Intake
from kpedge.store.packs import Packs


def read_waiting(intake: Intake, files: FileIntake) -> None:
    """Call it once the other text is stored. What it leaves out is told by the next `Follower.finish`."""
    waiting, files.waiting = files.waiting, {}
    if not (waiting and has_ocr()):
        return
    intake.flush()
    # Most pictures are photos, which give nothing, so they come last.
    order = sorted(waiting, key=lambda each: is_picture(each[1]))
    pages = intake.store.read(lambda packs: [_unread(packs, pack, path) for pack, path in order])
    reporter, left = intake.reporter, 0
    advance = reporter.task("Reading scans and pictures", sum(pages), "steps")

    def count_page() -> None:
        nonlocal left
        advance(min(left, 1))
        left = max(left - 1, 0)

    intake.reporter, intake.scans.on_page = reporter.without_progress(), count_page
    try:
        for (pack, path), left in zip(order, pages, strict=True):
            # It may have been removed meanwhile, or another process may have been quicker.
            if intake.store.read(functools.partial(_unread, pack=pack, path=path)):
                reporter.note = PurePath(path).name
                advance(0)
                placing = dataclasses.replace(waiting[pack, path], was_found=True, keeps_up=True, runs_ocr=True)
                files.add(stamps.path_of(path), placing)
                reporter.note = ""
            if left:
                advance(left)
    finally:
        intake.reporter, intake.scans.on_page, reporter.note = reporter, lambda: None, ""
        intake.flush()


def _unread(packs: Packs, pack: str, path: str) -> int:
    row = packs.file(pack, path)
    return row.record.unread if row else 0
