"""Opens a PDF with PDFium, and takes from each page what is on it."""

import contextlib
import itertools
import threading
from dataclasses import dataclass
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from kpedge.documents.pdf import letters
from kpedge.documents.pdf.geometry import Fragment
from kpedge.documents.source import Source

# PDFium is not thread-safe, even between documents. The lock is held for a page at a time, never for a callback.
_LOCK = threading.Lock()
# PDFium keeps every picture that it meets until the document is closed, so a large one is reopened now and then.
_BYTES_PER_OPENING = 32_000_000
_MAX_OBJECTS = 2000
_MAX_BOOKMARKS = 50_000
# A page with fewer letters may be a picture with a stamp on it.
_FEW_LETTERS = 60


@dataclass(frozen=True)
class Page:
    """`directions` are as `letters.fragments` gives them. `pictured` is the share of the page that is drawn on.

    It is measured only where there is next to no text. `label` is the number that is printed on the page.
    """

    directions: list[list[Fragment]]
    pictured: float
    label: str


@dataclass(frozen=True)
class Bookmark:
    page: int
    level: int
    title: str


class Pages:
    """Pages are numbered from 1."""

    def __init__(self, source: Source) -> None:
        self._source = source
        with _LOCK:
            self._document = self._open()
            self.count: int = len(self._document)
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

    def read(self, number: int) -> Page | None:
        """None if the page is damaged."""
        with _LOCK:
            if number % self._pages_per_opening == 0:
                self._document.close()
                self._document = self._open()
            try:
                with (
                    contextlib.closing(self._load(number - 1)) as page,
                    contextlib.closing(page.get_textpage()) as text,
                ):
                    directions = letters.fragments(text.raw)
                    count = sum(len(each.text) for direction in directions for each in direction)
                    label = self._document.get_page_label(number - 1) or str(number)
                    return Page(directions, _pictured(page) if count < _FEW_LETTERS else 0, label)
            except (pypdfium2.PdfiumError, UnicodeError):
                return None

    def _load(self, index: int) -> Any:
        # What was typed into a form becomes text of the page only when it is flattened, which is done in memory.
        if self._document.get_formtype() != pdfium.FORMTYPE_NONE:
            with contextlib.closing(self._document[index]) as page:
                pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
        return self._document[index]

    def _open(self) -> Any:
        # Without the password first: it may be meant for another file, and would be wrong for one that needs none.
        for password in dict.fromkeys([None, self._source.password or None]):
            try:
                return pypdfium2.PdfDocument(self._source.file, password)
            except pypdfium2.PdfiumError as error:
                if error.err_code == pdfium.FPDF_ERR_SECURITY:
                    reason = "is locked with DRM or a certificate. Get a copy without that protection."
                    raise self._source.refusal(reason) from error
                if error.err_code != pdfium.FPDF_ERR_PASSWORD:
                    raise
        if self._source.password:
            raise self._source.refusal("is locked, and the password is wrong. Check it, and try again.")
        raise self._source.refusal("is locked with a password. Give it with --password, or save a copy without one.")


def _pictured(page: Any) -> float:
    width, height = page.get_size()
    area, shapes = 0.0, 0
    for each in itertools.islice(page.get_objects(), _MAX_OBJECTS):
        shapes += each.type == pdfium.FPDF_PAGEOBJ_PATH
        if each.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            while each.container is not None:  # Within a form, a picture's bounds are not those on the page.
                each = each.container
            left, bottom, right, top = each.get_bounds()
            area += (right - left) * (top - bottom)
    # Text that was turned into outlines needs OCR as much as a scan does.
    return max(min(area / max(width * height, 1), 1), 0.5 if shapes > 200 else 0)
