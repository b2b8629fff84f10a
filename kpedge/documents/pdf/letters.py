"""Asks PDFium where a page's letters are, and groups them into fragments. The caller holds the lock."""

import ctypes
import dataclasses
import functools
import itertools
import math
import re
import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pypdfium2.raw as pdfium

from kpedge.documents.draft import superscript
from kpedge.documents.pdf import forms, strikes
from kpedge.documents.pdf.geometry import WIDE_GAP, Fragment, joined
from kpedge.documents.pdf.lattices import Rules
from kpedge.documents.pdf.marks import Marks, Rectangle
from kpedge.documents.pdf.spelling import UNSPACED

# PDFium puts U+0002 for a hyphen at the end of a line, and no line break after it.
_RUN = re.compile(r"[^\r\n\x02]+\x02?")
_WORD = re.compile(r"\S+")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LIGATURE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]+")
_ARABIC = re.compile("[\u0621-\u064a\u066e-\u06d3]{2,}")
_LAM_ALEF = re.compile("ل[اأإآ]")
# Ticks and boxes, by their places in the fonts of symbols.
_SYMBOLS = {
    "Wingdings2": dict(zip("OPQRST£", "✗✓☒☑☒☒☐", strict=True)),
    "Wingdings": dict(zip("oqrx¨ûüýþ", "☐☐☐☒☐✗✓☒☑", strict=True)),
    "ZapfDingbats": dict(zip("345678lmnoq", "✓✓✗✗✗✗●○■☐☐", strict=True)),
}
_BOLD = re.compile("Bold|Black|Heavy|Demi|Medi(?!um)|CMBX|SFBX", re.IGNORECASE)
# Holds the place of a letter that is struck out, so that the words around it stay one line.
_STRUCK = "\uffff"
_PRIVATE_BULLET = re.compile("^[\ue000-\uf8ff]$")
# Old TeX fonts draw an accent, and then its letter under it.
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c", "˚": "\u030a"}
_LOOSE_ACCENT = re.compile(r"([¨ˆ˜ˇ˚]|´(?=[aeiouı]))([^\W\dˆˇ])")
# The cosine and sine of each quarter turn.
_TURNS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def fragments(text_page: Any, marks: Marks, entries: list[forms.Entry]) -> tuple[list[list[Fragment]], Rules]:
    """One list for each direction of writing, turned upright. The one with most text is first, and has the rules."""
    count = pdfium.FPDFText_CountChars(text_page)
    # Letter by letter, because the indexes of PDFium's own string are not those of its boxes.
    codes = map(pdfium.FPDFText_GetUnicode, itertools.repeat(text_page), range(count))
    text = "".join(chr(code) if 0 < code <= 0x10FFFF else "\ufffd" for code in codes)
    mirrored = len(_RIGHT_TO_LEFT.findall(text)) * 2 > sum(map(str.isalpha, text))
    ruler = _Ruler(text_page, text, mirrored)
    ruler.mend_ligatures()
    runs = ruler.runs()
    if struck := _struck_letters(ruler, runs, marks):
        ruler.strike(struck)
        runs = ruler.runs()
    turns = sorted(runs, key=lambda turn: -sum(len(word.text) for run in runs[turn] for word in run)) or [0]
    rules = Rules([ruler.turned(place, turns[0]) for place in marks.borders])
    if entries:
        runs[turns[0]] = _with_entries(runs[turns[0]], entries, ruler, turns[0])
    directions = []
    for turn in turns:
        found = []
        for run in runs[turn]:
            for fragment in _grouped(run, rules if turn == turns[0] and rules.upright else None):
                left_over = " ".join(fragment.text.replace(_STRUCK, "").split()) if struck else fragment.text
                if left_over:
                    found.append(dataclasses.replace(fragment, text=left_over, bold=ruler.is_bold(fragment.order)))
        directions.append(found)
    return directions, rules


def _struck_letters(ruler: "_Ruler", runs: dict[int, list[list[Fragment]]], marks: Marks) -> set[int]:
    found: set[int] = set()
    for turn in runs:
        strokes = []
        for places, certain in ((marks.rules, False), (marks.deleted, True)):
            for left, top, right, bottom in (ruler.turned(place, turn) for place in places):
                if certain or right - left > bottom - top:
                    strokes.append(strikes.Stroke(left, right, (top + bottom) / 2, bottom - top, certain))
        if strokes:
            words = list(itertools.chain.from_iterable(runs[turn]))
            found |= strikes.struck(words, strokes, functools.partial(ruler.letters, turn=turn))
    return found


def _with_entries(
    runs: list[list[Fragment]], entries: list[forms.Entry], ruler: "_Ruler", turn: int
) -> list[list[Fragment]]:
    """The words again, with a form's entries among them."""
    words = list(itertools.chain.from_iterable(runs))
    em, count = statistics.median([word.size for word in words] or [10]), len(words)
    values = []
    for entry in entries:
        left, top, right, bottom = ruler.turned(entry.place, turn)
        baseline = min((top + bottom) / 2 + 0.35 * em, top + 1.4 * em)
        order = min(words[:count], key=lambda word: abs(word.baseline - baseline)).order if count else 0
        if entry.text in (forms.TICKED, forms.UNTICKED):
            forms.add_tick(words, Fragment(entry.text, left, right, baseline, em, order))
        else:
            values.append(Fragment(entry.text, left, min(right, left + len(entry.text) * em / 2), baseline, em, order))
    rest = iter(words)
    return [list(itertools.islice(rest, len(run))) for run in runs] + [[each] for each in (*rest, *values)]


def _spelled(word: str) -> str:
    word = word.replace("\x02", "-")
    if word.isascii():
        return word
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    word = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), word)
    word = _LOOSE_ACCENT.sub(lambda match: match[2].replace("ı", "i") + _ACCENTS[match[1]], word)
    return _PRIVATE_BULLET.sub("•", word)


def _grouped(words: list[Fragment], rules: Rules | None) -> Iterator[Fragment]:
    gaps = [max(b.left - a.right, a.left - b.right) / max(a.size, b.size) for a, b in itertools.pairwise(words)]
    # Justifying can stretch every space of a line past the width of a gutter.
    wide = min(max(WIDE_GAP, 1.5 * min(gaps, default=0)), 1.5)
    start = 0
    for end, gap in enumerate(gaps, 1):
        before, after = words[end - 1], words[end]
        is_other_line = abs(after.baseline - before.baseline) > 0.6 * max(before.size, after.size)
        if gap > wide or is_other_line or (rules and rules.divide(before, after)):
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
        self._font = ctypes.create_string_buffer(128)

    def runs(self) -> defaultdict[int, list[list[Fragment]]]:
        """The words of each line as PDFium sees it, by direction."""
        found = defaultdict(list)
        for run in _RUN.finditer(self._text):
            if spans := [word.span() for word in _WORD.finditer(self._text, *run.span())]:
                turn = self.turn(*spans[0])
                words = [word for start, end in spans for word in self.words(start, end, turn)]
                is_level = all(abs(word.baseline - words[0].baseline) < 0.2 * word.size for word in words)
                # A line's symbols, such as its ticks, may be drawn before its words.
                if is_level and self._mirror == 1 and not _RIGHT_TO_LEFT.search(run[0]):
                    words.sort(key=lambda word: word.left)
                found[turn].append(words)
        return found

    def strike(self, indexes: set[int]) -> None:
        self._text = "".join(_STRUCK if index in indexes else letter for index, letter in enumerate(self._text))

    def mend_ligatures(self) -> None:
        """PDFium reverses a line of Arabic letter by letter, and so also the letters that one shape stands for."""
        spans = []
        for word in _ARABIC.finditer(self._text):
            for _, group in itertools.groupby(range(*word.span()), lambda index: self._origin(index, 0)):
                if len(indexes := list(group)) > 1:
                    spans.append(slice(indexes[0], indexes[-1] + 1))
        # Some fonts name a ligature by one code, which PDFium takes apart rightly.
        if not spans or any(_LAM_ALEF.fullmatch(self._text[span]) for span in spans):
            return
        letters = list(self._text)
        for span in spans:
            if not self._text[span].endswith("لله"):
                letters[span] = letters[span][::-1]
        self._text = "".join(letters)

    def is_bold(self, index: int) -> bool:
        return _BOLD.search(self._font_name(index)) is not None

    def turned(self, place: Rectangle, turn: int) -> Rectangle:
        """The left, top, right and bottom of a place on the page, as fragments have them."""
        cos, sin = _TURNS[turn]
        corners = [((x * cos + y * sin) * self._mirror, x * sin - y * cos) for x, y in (place[:2], place[2:])]
        (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
        return left, top, right, bottom

    def letters(self, word: Fragment, turn: int) -> list[Fragment]:
        found = []
        for index in range(word.order, len(self._text)):
            letter = self._measure(self._text[index], index, index, turn)
            is_apart = abs(letter.baseline - word.baseline) > 0.6 * word.size or letter.left > word.right
            if letter.text.isspace() or is_apart:
                break
            found.append(letter)
        return found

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
        text = self._symbol(start) if end - start == 1 else self._text[start:end]
        whole = self._measure(_spelled(text), start, end - 1, turn)
        if end - start == 1:
            return [whole]
        if abs(self._origin(end - 1, turn)[1] - whole.baseline) < 0.2 * whole.size and whole.ems < 1.2 * (end - start):
            return [whole]
        letters = [self._measure(self._text[index], index, index, turn) for index in range(start, end)]
        return [dataclasses.replace(word, text=_spelled(word.text)) for word in _reunited(letters)]

    def _font_name(self, index: int) -> str:
        self._font.value = b""
        pdfium.FPDFText_GetFontInfo(self._page, index, self._font, len(self._font), None)
        return self._font.value.decode("latin-1")

    def _symbol(self, index: int) -> str:
        letter = self._text[index]
        place = chr(ord(letter) & 0xFF) if "\uf000" <= letter <= "\uf0ff" else letter
        if any(place in symbols for symbols in _SYMBOLS.values()):
            font = re.sub(r"[\W_]", "", self._font_name(index))
            return next((symbols.get(place, letter) for name, symbols in _SYMBOLS.items() if name in font), letter)
        return letter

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
