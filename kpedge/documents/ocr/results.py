"""Gets the text of scanned pages: from the results that the caller knows, or else by OCR."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import xxhash

from kpedge.documents.draft import squeezed
from kpedge.documents.pdf.geometry import Fragment
from kpedge.documents.scans import INSTALL, NoOcrError, has_ocr
from kpedge.documents.source import SourceFile

if TYPE_CHECKING:
    from kpedge.documents.ocr.page import Picture, Recognition

# Of a result's form. It starts each key, so a result in another form is never found.
_VERSION = 1
_CHUNK = 1 << 20
SCRIPTS = "OCR reads Latin, Greek, Chinese and Japanese letters in sharp print."


class ScannedPages:
    """`text` has the fragments of each page that is done, by direction. The others are `waiting`.

    `illegible` are those that show writing, most of which could not be read. `picture` draws the page of a number.
    """

    def __init__(self, source: SourceFile, numbers: Sequence[int], picture: Callable[[int], "Picture"]) -> None:
        self.text: dict[int, list[list[Fragment]]] = {}
        self.illegible: list[int] = []
        self.waiting: list[int] = []
        prefix = f"{_VERSION}:{_digest(source)}:" if numbers else ""
        for number in numbers:
            result = source.scans.known(f"{prefix}{number}")
            if result is None:
                self.waiting.append(number)
            else:
                self._accept(number, result)
        if not (self.waiting and source.scans.run and has_ocr()):
            return
        try:
            self._recognize(source, prefix, picture)
        except ImportError as error:
            reason = f"needs OCR, whose libraries do not load ({squeezed(str(error))}). {INSTALL}"
            raise NoOcrError(source.name, reason) from error

    def _recognize(self, source: SourceFile, prefix: str, picture: Callable[[int], "Picture"]) -> None:
        from kpedge.documents.ocr import page

        advance = source.reporter.task(f"Recognizing text in {source.file_name}", len(self.waiting), "steps")
        for number in self.waiting:
            result = _encoded(page.recognize(picture(number), source.reporter))
            source.scans.store(f"{prefix}{number}", result)
            self._accept(number, result)
            advance(1)
        self.waiting = []
        self.illegible.sort()

    def _accept(self, number: int, result: str) -> None:
        fields = json.loads(result)
        self.text[number] = [[Fragment(*values) for values in direction] for direction in fields["directions"]]
        if fields["illegible"]:
            self.illegible.append(number)


def _encoded(found: "Recognition") -> str:
    directions = []
    for direction in found.directions:
        rows = []
        for each in direction:
            place = [round(value, 1) for value in (each.left, each.right, each.baseline, each.size)]
            rows.append([each.text, *place, each.order])
        directions.append(rows)
    fields = {"directions": directions, "illegible": found.illegible}
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def _digest(source: SourceFile) -> str:
    digest = xxhash.xxh3_128()
    source.file.seek(0)
    while chunk := source.file.read(_CHUNK):
        digest.update(chunk)
        source.reporter.check()
    return digest.hexdigest()
