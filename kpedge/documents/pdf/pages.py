"""Opens a PDF with PDFium, and takes from each page what is on it."""

import contextlib
import itertools
import math
import threading
from dataclasses import dataclass
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from kpedge.documents.pdf import forms, letters, marks
from kpedge.documents.pdf.geometry import Fragment
from kpedge.documents.pdf.lattices import Rules
from kpedge.documents.source import SourceFile
from kpedge.errors import Remedy

# PDFium is not thread-safe, even between documents. The lock is held for a page at a time, never for a callback.
_LOCK = threading.Lock()
# PDFium keeps every picture that it meets until the document is closed, so a large one is reopened now and then.
_BYTES_PER_OPENING = 32_000_000
_MAX_BOOKMARKS = 50_000
_MAX_SIDE = 20_000  # In pixels.


@dataclass(frozen=True)
class Page:
    """`directions` and `rules` come from `letters.fragments`. `pictured` is the share of the page under pictures.

    `label` is the number that is printed on the page. With `was_recognized`, another program's OCR wrote its text.
    """

    directions: list[list[Fragment]]
    rules: Rules
    pictured: float
    is_blank: bool
    was_recognized: bool
    label: str


@dataclass(frozen=True)
class Bookmark:
    page: int
    level: int
    title: str


class Pages:
    """Pages are numbered from 1."""

    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._loads = 0
        with _LOCK:
            self._document = self._open()
            self.count: int = len(self._document)
            self.is_dynamic_form: bool = self._document.get_formtype() == pdfium.FORMTYPE_XFA_FULL
        self._pages_per_opening = max(self.count * _BYTES_PER_OPENING // source.size, 1)

    def close(self) -> None:
        with _LOCK:
            self._document.close()

    def outline(self) -> list[Bookmark]:
        with _LOCK:
            found = []
            for bookmark in itertools.islice(self._document.get_toc(), _MAX_BOOKMARKS):
                with contextlib.suppress(pypdfium2.PdfiumError, UnicodeError):
                    destination = bookmark.get_dest()
                    if destination and (index := destination.get_index()) is not None:
                        found.append(Bookmark(index + 1, bookmark.level + 1, bookmark.get_title()))
            return found

    def title(self) -> str:
        with _LOCK, contextlib.suppress(pypdfium2.PdfiumError, UnicodeError):
            return str(self._document.get_metadata_value("Title"))
        return ""

    def read(self, number: int) -> Page | None:
        """None if the page is damaged."""
        with _LOCK:
            self._renew()
            try:
                with contextlib.closing(self._document[number - 1]) as page:
                    deleted = list(marks.struck_by_annotation(page))
                    if not forms.is_filled_in(page):
                        return self._contents(page, number, deleted, [])
                    # What was typed into a form becomes text of the page when it is flattened, which is done in memory.
                    entries = forms.take_entries(page, self._document.formenv)
                    pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
                with contextlib.closing(self._document[number - 1]) as page:
                    return self._contents(page, number, deleted, entries)
            except (pypdfium2.PdfiumError, UnicodeError):
                return None

    def picture(self, number: int, area: int, *, with_text: bool) -> Any:
        """The page drawn on about `area` pixels, each blue, green and red."""
        with _LOCK:
            self._renew()
            with contextlib.closing(self._document[number - 1]) as page:
                for handle, kind, _ in () if with_text else marks.objects(page):
                    if kind == pdfium.FPDF_PAGEOBJ_TEXT:
                        pdfium.FPDFTextObj_SetTextRenderMode(handle, pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)
                width, height = page.get_size()
                scale = min(math.sqrt(area / max(width * height, 1)), _MAX_SIDE / max(width, height, 1))
                with contextlib.closing(page.render(scale, may_draw_forms=False)) as bitmap:
                    return bitmap.to_numpy()[..., :3].copy()

    def _renew(self) -> None:
        self._loads += 1
        if self._loads % self._pages_per_opening == 0:
            self._document.close()
            self._document = self._open()

    def _contents(self, page: Any, number: int, deleted: list[marks.Rectangle], entries: list[forms.Entry]) -> Page:
        found = marks.of_page(page, deleted)
        with contextlib.closing(page.get_textpage()) as text:
            directions, rules = letters.fragments(text.raw, found, entries)
        label = self._document.get_page_label(number - 1) or str(number)
        return Page(directions, rules, found.pictured, found.is_blank, found.has_hidden_text, label)

    def _open(self) -> Any:
        # Without the password first: it may be meant for another file, and would be wrong for one that needs none.
        for password in dict.fromkeys([None, self._source.password or None]):
            try:
                document = pypdfium2.PdfDocument(self._source.file, password)
                document.init_forms()
                return document
            except pypdfium2.PdfiumError as error:
                if error.err_code == pdfium.FPDF_ERR_SECURITY:
                    reason = "is locked with DRM or a certificate. Get a copy without that protection."
                    raise self._source.refusal(reason) from error
                if error.err_code != pdfium.FPDF_ERR_PASSWORD:
                    raise
        if self._source.password:
            raise self._source.refusal(
                "is locked, and the password is wrong. Check the password.", Remedy.GIVE_PASSWORD
            )
        raise self._source.refusal("is locked with a password.", Remedy.GIVE_PASSWORD)
