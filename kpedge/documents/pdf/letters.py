"""Asks PDFium where a page's letters are, and groups them into fragments. The caller holds the lock."""

import ctypes
import dataclasses
import itertools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pypdfium2.raw as pdfium

from kpedge.documents.draft import superscript
from kpedge.documents.pdf.geometry import WIDE_GAP, Fragment, joined
from kpedge.documents.pdf.spelling import UNSPACED

# PDFium puts U+0002 for a hyphen at the end of a line, and no line break after it.
_RUN = re.compile(r"[^\r\n\x02]+\x02?")
_WORD = re.compile(r"\S+")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]+")
_PRIVATE_BULLET = re.compile("^[\ue000-\uf8ff]$")
# Old TeX fonts draw an accent, and then its letter under it.
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c", "˚": "\u030a"}
_LOOSE_ACCENT = re.compile(r"([¨ˆ˜ˇ˚]|´(?=[aeiouı]))([^\W\dˆˇ])")
# The cosine and sine of each quarter turn.
_TURNS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def fragments(text_page: Any) -> list[list[Fragment]]:
    """One list for each direction of writing on the page, turned upright. The direction with most text is first."""
    count = pdfium.FPDFText_CountChars(text_page)
    # Letter by letter, because the indexes of PDFium's own string are not those of its boxes.
    codes = map(pdfium.FPDFText_GetUnicode, itertools.repeat(text_page), range(count))
    text = "".join(chr(code) if 0 < code <= 0x10FFFF else "\ufffd" for code in codes)
    mirrored = len(_RIGHT_TO_LEFT.findall(text)) * 2 > sum(map(str.isalpha, text))
    ruler = _Ruler(text_page, text, mirrored)
    directions: defaultdict[int, list[Fragment]] = defaultdict(list)
    for run in _RUN.finditer(text):
        if spans := [word.span() for word in _WORD.finditer(text, *run.span())]:
            turn = ruler.turn(*spans[0])
            directions[turn] += _grouped([word for start, end in spans for word in ruler.words(start, end, turn)])
    return sorted(directions.values(), key=lambda found: -sum(len(each.text) for each in found))


def _spelled(word: str) -> str:
    word = word.replace("\x02", "-")
    if word.isascii():
        return word
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    word = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), word)
    word = _LOOSE_ACCENT.sub(lambda match: match[2].replace("ı", "i") + _ACCENTS[match[1]], word)
    return _PRIVATE_BULLET.sub("•", word)


def _grouped(words: list[Fragment]) -> Iterator[Fragment]:
    gaps = [max(b.left - a.right, a.left - b.right) / max(a.size, b.size) for a, b in itertools.pairwise(words)]
    # Justifying can stretch every space of a line past the width of a gutter.
    wide = min(max(WIDE_GAP, 1.5 * min(gaps, default=0)), 1.5)
    start = 0
    for end, gap in enumerate(gaps, 1):
        before, after = words[end - 1], words[end]
        if gap > wide or abs(after.baseline - before.baseline) > 0.6 * max(before.size, after.size):
            yield joined(words[start:end])
            start = end
    yield joined(words[start:])


def _reunited(letters: list[Fragment]) -> Iterator[Fragment]:
    """The words that these letters make where they stand."""
    word = letters[:1]
    for letter in letters[1:]:
        last, size = word[-1], max(word[0].size, letter.size)
        rise = (word[0].baseline - letter.baseline) / size
        if abs(rise) > 0.6 or max(letter.left - last.right, last.left - letter.right) > WIDE_GAP * size:
            yield joined(word, "")
            word = [letter]
        elif rise > 0.2 and last.text.isdigit():
            word.append(dataclasses.replace(letter, text=superscript(letter.text)))
        else:
            word.append(letter)
    yield joined(word, "")


class _Ruler:
    def __init__(self, text_page: Any, text: str, mirrored: bool) -> None:
        self._page = text_page
        self._text = text
        self._mirror = -1 if mirrored else 1
        self._box, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()

    def turn(self, start: int, end: int) -> int:
        """The direction of a word, in quarter turns. Upright letters that run downwards are vertical writing."""
        if end - start > 2 and UNSPACED.search(self._text, start, end):
            (x, y), (next_x, next_y) = self._origin(start, 0), self._origin(start + 2, 0)
            if next_y - y > 2 * abs(next_x - x):
                return 3
        pdfium.FPDFText_GetMatrix(self._page, start, self._matrix)
        return round(math.atan2(self._matrix.b, self._matrix.a) / (math.pi / 2)) % 4

    def words(self, start: int, end: int, turn: int) -> list[Fragment]:
        """One word, unless PDFium ran letters together that stand apart, as it does with digits down a column."""
        whole = self._measure(_spelled(self._text[start:end]), start, end - 1, turn)
        if abs(self._origin(end - 1, turn)[1] - whole.baseline) < 0.2 * whole.size and whole.ems < 1.2 * (end - start):
            return [whole]
        letters = [self._measure(self._text[index], index, index, turn) for index in range(start, end)]
        return [dataclasses.replace(word, text=_spelled(word.text)) for word in _reunited(letters)]

    def _measure(self, text: str, first: int, last: int, turn: int) -> Fragment:
        cos, sin = _TURNS[turn]
        box, matrix, edges = self._box, self._matrix, []
        for index in (last, first):
            pdfium.FPDFText_GetLooseCharBox(self._page, index, box)
            edges += [(x * cos + y * sin) * self._mirror for x, y in ((box.left, box.top), (box.right, box.bottom))]
        height = abs(box.right - box.left if sin else box.top - box.bottom)
        pdfium.FPDFText_GetMatrix(self._page, first, matrix)
        size = pdfium.FPDFText_GetFontSize(self._page, first) * math.hypot(matrix.c, matrix.d)
        # A bitmap font has a scale of its own, and its nominal size means nothing.
        if height and not height / 4 < size < height * 8:
            size = height
        return Fragment(text, min(edges), max(edges), self._origin(first, turn)[1], max(size, 0.1), first)

    def _origin(self, index: int, turn: int) -> tuple[float, float]:
        cos, sin = _TURNS[turn]
        pdfium.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        x, y = self._x.value, self._y.value
        return x * cos + y * sin, x * sin - y * cos
