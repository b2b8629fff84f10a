"""OCR comes last, is never done twice or by a question for a pack, and leaves no trace of what is removed."""

import itertools
import shutil
import sys

import numpy as np
import pytest

from kpedge import Cancelled, KpedgeError, Progress, Workspace
from kpedge.documents import isolation, scans
from tests.documents.office_samples import mail
from tests.documents.samples import SCAN, pdf, put
from tests.documents.test_scans import Image, picture, saved
from tests.support import NOTE, traces

pytestmark = pytest.mark.skipif(not scans.has_ocr(), reason="needs the extra `ocr`")


def page(text):
    return picture([put(text, 10, 20)], height=30)


OCR = "Reading scans and pictures"
RECEIPT = saved(page("Zanzibar tea 4.50"), "PNG")
BLOTCHES = Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8))
PHOTO = saved(BLOTCHES.resize((160, 120), Image.Resampling.BICUBIC), "JPEG")


def recognized(events):
    """The name of a file for each page that OCR has read since the last call."""
    steps = [each for each in events if isinstance(each, Progress) and each.task.startswith((OCR, "Recognizing"))]
    events.clear()
    done = [step for before, step in itertools.pairwise(steps) if step.done > before.done]
    return [step.note or step.task for step in done if step.note or step.task != OCR]


def places(workspace, pack="docs"):
    return [file.title for file in workspace.show(pack).files]


@pytest.fixture
def folder(write):
    write("docs/a receipt.png", RECEIPT)
    write("docs/beach.jpg", PHOTO)
    return write("docs/note.txt", NOTE).parent


def test_a_folder_is_recognized_last_and_once(workspace, events, folder, home, tmp_path):
    added = workspace.add(folder, lazy=True)
    assert (added.documents, added.skipped) == (2, []) and "1 picture(s) with no text: beach.jpg" in events.notices
    tasks = list(dict.fromkeys(each.task for each in events if isinstance(each, Progress)))
    assert tasks.index("Indexing note.txt") < tasks.index(OCR)
    assert recognized(events) == ["a receipt.png", "beach.jpg"]
    assert workspace.search("tea")[0].location.endswith("by OCR") and not events.notices

    (folder / "beach.jpg").rename(folder / "coast.jpg")
    shutil.copy(folder / "a receipt.png", folder / "copy.png")
    shutil.copytree(folder, tmp_path / "other")
    workspace.sync()
    workspace.add(folder, tmp_path / "other", lazy=True)
    workspace.ask("What was bought?", folder / "copy.png", max_tokens=1)
    assert not recognized(events) and places(workspace) == places(workspace, "other") == ["a receipt", "copy", "note"]

    workspace.remove("other")
    workspace.remove("docs", documents=["a receipt.png"])
    assert traces(home, "zanzib")
    (folder / "copy.png").unlink()
    workspace.sync()
    assert not traces(home, "zanzib")


@pytest.mark.parametrize("then", ["sync", "delete"])
def test_what_was_stopped_is_continued_or_erased(workspace, events, write, home, then):
    file = write("docs/fax.tif", saved(page("Zanzibar first"), "TIFF", page("Second page")))

    def stop_after_a_page(event):
        if isinstance(event, Progress) and event.task == OCR and event.done:
            stopped.cancel()

    with Workspace(on_event=stop_after_a_page) as stopped, pytest.raises(Cancelled):
        stopped.add(file.parent, lazy=True)
    assert not workspace.search("first") and "yet to be read by OCR" in events.notices
    if then == "sync":
        assert workspace.sync().added == 1 and recognized(events) == ["fax.tif"]
        assert workspace.search("second")[0].location == "p. 2, by OCR"
    else:
        assert traces(home, "zanzib")
        file.unlink()
        workspace.search("first")
        assert not traces(home, "zanzib")


def test_a_question_names_new_scans_and_leaves_them_to_sync(workspace, events, write):
    workspace.add(write("docs/note.txt", NOTE).parent, lazy=True)
    write("docs/offer.eml", bytes(mail(attachments=[("bill.png", RECEIPT + bytes(6000))])))
    write("docs/beach.jpg", PHOTO)
    events.clear()
    assert workspace.search("sails") and not workspace.search("tea")
    assert {"beach.jpg", "offer.eml"} <= set(events.notices.replace(". ", " ").split())
    assert all(each.remedy == "sync" for each in events if not isinstance(each, Progress))
    assert not recognized(events)
    workspace.sync()
    assert workspace.search("tea")[0].location.startswith("bill.png")


def test_a_named_file_and_an_upload_are_recognized_at_once(workspace, events, write, home):
    file = write("bill.png", RECEIPT)
    assert workspace.ask("What was bought?", file, max_tokens=1).sources[0].text == "Zanzibar tea 4.50"
    assert workspace.add(contents={"bill.png": RECEIPT}, lazy=True).documents == 1
    assert recognized(events) == ["bill.png"]
    workspace.remove("bill")
    assert not traces(home, "zanzib")


def test_a_named_photo_is_refused_and_leaves_no_pack(workspace, write):
    file = write("photos/beach.jpg", PHOTO)
    assert "no text" in workspace.add(file).skipped[0].reason and not workspace.packs()
    with pytest.raises(KpedgeError, match="no text"):
        workspace.ask("What is it?", file)
    with pytest.raises(KpedgeError, match="only pictures"):
        workspace.ask("What is it?", file.parent)


def test_a_secret_in_a_picture_stays_out(workspace, events, write, home):
    lines = [put("Username: ann", 10, 20), put("Password: zanzibar77", 10, 35)]
    file = write("docs/shot.png", saved(picture(lines), "PNG"))
    workspace.add(write("docs/note.txt", NOTE).parent, lazy=True)
    assert "keys or passwords: shot.png" in events.notices and not traces(home, "zanzib") and recognized(events)
    file.rename(file.with_name("moved.png"))
    workspace.sync()
    assert places(workspace) == ["note"] and not recognized(events)


def test_without_the_extra_scans_wait_for_it(workspace, events, folder, write, monkeypatch):
    write("docs/scan.pdf", pdf([SCAN]))
    write("docs/offer.eml", bytes(mail(attachments=[("bill.png", RECEIPT + bytes(6000))])))
    with monkeypatch.context() as without:
        isolation.close_idle()
        without.setattr(sys, "executable", "app")  # So the readers run in this process.
        without.setitem(sys.modules, "rapidocr", None)
        [problem] = workspace.add(folder, lazy=True).skipped
        assert problem.path.endswith("scan.pdf") and scans.INSTALL in problem.reason
        assert f"Left out 2 picture(s), whose text only OCR can read. {scans.INSTALL}" in events.notices
        assert workspace.sync().skipped == [problem]
        events.clear()
        workspace.search("cat")
        assert events.notices == f"1 scan(s) cannot be read without OCR: scan.pdf. {scans.INSTALL}"
    assert workspace.sync().skipped == []
    assert len(workspace.search("tea")) == 2
