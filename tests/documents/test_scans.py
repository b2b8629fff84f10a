import io
import subprocess
import sys

import numpy as np
import pypdfium2
import pytest

from kpedge.documents import files, image, scans
from kpedge.documents.files import NoOcrError, NoTextError, Scans
from kpedge.errors import Cancelled
from kpedge.events import Progress, Reporter
from tests.documents.samples import SCAN, column, pdf, put
from tests.support import ROOT

Image = pytest.importorskip("PIL.Image")
pytestmark = pytest.mark.skipif(not scans.has_ocr(), reason="needs the extra `ocr`")

RECEIPT = [put("Käse", y=20), put("4.50", 170, 20), put("Crème", y=35), put("12.95", 164, 35)]
RECEIPT_TEXT = "Käse 4.50\nCrème 12.95"


def picture(drawing, width=220, height=50, scale=2):
    """The top left corner of a page."""
    return pypdfium2.PdfDocument(pdf(drawing))[0].render(scale, crop=(0, 792 - height, 612 - width, 0)).to_pil()


def saved(first, kind, *others, **options):
    data = io.BytesIO()
    first.save(data, kind, save_all=bool(others), append_images=others, **options)
    return data.getvalue()


@pytest.mark.parametrize(("kind", "degrees"), [("JPEG", 0), ("PNG", 90), ("WEBP", 180), ("TIFF", 270), ("PNG", 6)])
def test_a_receipt_keeps_its_rows_and_accents_however_it_is_turned(read, kind, degrees):
    turned = picture(RECEIPT).rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    document = read(f"a.{kind.lower()}", saved(turned, kind))
    assert (document.text, document.kind, document.unread) == (RECEIPT_TEXT, "image", 0)
    assert [(section.ocr, section.page) for section in document.sections] == [(True, None)]


def test_struck_words_are_left_out_but_not_underlined_or_ruled_ones(read):
    def rule(left, right, y):
        return f"0.6 w {left} {792 - y} m {right} {792 - y} l S".encode()

    drawing = [put("The monthly rent is 800 euros.", 20, 20), rule(20, 200, 17.5)]
    drawing += [put("The rent is 900 950 euros.", 20, 40), rule(92, 110, 37)]
    drawing += [put("Pay by the first day.", 20, 60), rule(20, 146, 61)]
    drawing += [put("Keys are at the desk.", 20, 80), rule(0, 220, 77.5)]
    page = picture(drawing, height=95, scale=3).rotate(2, Image.Resampling.BICUBIC, fillcolor="white")
    text = " ".join(read("a.png", saved(page, "PNG")).text.split())
    assert text == "The rent is 950 euros. Pay by the first day. Keys are at the desk."


def test_a_mirror_image_is_put_right_by_its_exif(read):
    exif = Image.Exif()
    exif[0x0112] = 2
    mirrored = picture(RECEIPT).transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    assert read("a.jpg", saved(mirrored, "JPEG", exif=exif)).text == RECEIPT_TEXT


def test_transparent_and_deep_pictures_are_read(read):
    grey = np.asarray(picture(RECEIPT).convert("L"))
    ink = Image.fromarray(np.dstack([np.zeros_like(grey), 255 - grey]))
    deep = Image.fromarray(grey.astype(np.uint16) * 200 + 5000)
    assert read("a.png", saved(ink, "PNG")).text == read("b.png", saved(deep, "PNG")).text == RECEIPT_TEXT


def test_scanned_columns_are_read_in_order(read):
    left = "The ferry leaves the harbour at nine and comes back before the evening"
    right = "Tickets are sold on board and dogs may travel there free of any charge"
    page = picture(column(left, 10, 20, 25) + column(right, 190, 20, 25), 350, 60)
    assert " ".join(read("a.png", saved(page, "PNG")).text.split()) == f"{left} {right}"


def test_only_the_scanned_pages_of_a_pdf_are_recognized(read):
    mixed = pypdfium2.PdfDocument(pdf([put("Typed.")]))
    mixed.import_pages(pypdfium2.PdfDocument(saved(picture(RECEIPT), "PDF")))
    mixed.save(data := io.BytesIO())
    document = read("a.pdf", data.getvalue())
    assert document.text == f"Typed.\n\n{RECEIPT_TEXT}"
    assert [(section.page, section.ocr) for section in document.sections] == [(1, False), (2, True)]


def test_ocr_can_wait_be_stopped_and_go_on_without_doing_a_page_twice(write):
    def stop_after_a_page(event):
        reporter.cancelled.value = isinstance(event, Progress) and event.done == 1

    content = saved(picture([put("First page", y=20)]), "TIFF", picture([put("Second page", y=20)]))
    path, results, reporter = write("a.tif", content), [], Reporter(stop_after_a_page)

    def known(**options):
        return Scans(dict(results).get, lambda *pair: results.append(pair), **options)

    waiting = files.attempt(path, Reporter(), scans=known(run=False))
    assert (waiting.text, waiting.unread, results) == ("", 2, [])
    with pytest.raises(Cancelled):
        files.attempt(path, reporter, scans=known())
    half = files.attempt(path, Reporter(), scans=known(run=False))
    assert (half.text, half.unread) == ("First page", 1)
    whole = files.attempt(path, Reporter(), scans=known())
    assert (whole.text, [section.page for section in whole.sections]) == ("First page\n\nSecond page", [1, 2])
    copy = files.attempt_content("copy.tif", content, Reporter(), scans=known(run=False))
    assert (copy.text, copy.unread, len(results)) == (whole.text, 0, 2)


def test_a_photo_without_text_is_a_refusal_of_its_own(write):
    blotches = Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8))
    photo = blotches.resize((800, 600), Image.Resampling.BICUBIC)
    assert isinstance(files.attempt(write("a.jpg", saved(photo, "JPEG")), Reporter()), NoTextError)


def test_a_pdf_with_only_a_small_picture_waits_for_ocr(read):
    small = SCAN.replace(b"612 0 0 792", b"90 0 0 90")
    assert read("a.pdf", pdf([small]), scans=Scans(run=False)).unread == 1


def test_a_damaged_or_oversized_picture_is_refused(refusal, monkeypatch):
    content = saved(picture(RECEIPT), "PNG")
    assert "damaged" in refusal("a.png", content[:200])
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
    monkeypatch.setattr(image, "MAX_PIXELS", 1000)
    assert "the limit for one picture" in refusal("a.png", content)


def test_without_the_extra_a_picture_is_refused_with_the_command(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(NoOcrError, match=r"pip install '\.\[ocr\]'"):
        read("a.png", saved(picture(RECEIPT), "PNG"))


def test_telemetry_is_off_before_onnxruntime_loads(write):
    program = """
import os, sys
from kpedge import events
from kpedge.documents import files
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        os._exit(7 if os.environ.get("ORT_DISABLE_TELEMETRY") == "1" else 1)
sys.addaudithook(watch)
files.attempt(sys.argv[1], events.Reporter(), isolated=False)
"""
    path = write("a.png", saved(picture(RECEIPT), "PNG"))
    assert subprocess.run([sys.executable, "-c", program, path], cwd=ROOT).returncode == 7
