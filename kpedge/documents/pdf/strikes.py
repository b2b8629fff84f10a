"""Tells a line that strikes text out from an underline, or from the rule of a table or a form."""

import bisect
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kpedge.documents.pdf.geometry import Fragment

# In ems above the baseline. An underline is below the first, and an overline above the second.
_LOWEST, _HIGHEST = 0.14, 0.52
# In ems: how far a strike may run past its letters, as it does over a space.
_OVERSHOOT = 0.8


@dataclass(frozen=True)
class Stroke:
    """A line along the direction of writing. One that is `certain` comes from an annotation that says so."""

    left: float
    right: float
    y: float
    thickness: float
    certain: bool


def struck(words: list[Fragment], strokes: list[Stroke], letters: Callable[[Fragment], list[Fragment]]) -> set[int]:
    """The `order` of each letter that is struck out. `letters` measures those of a word."""
    words = sorted(words, key=lambda word: word.baseline)
    baselines = [word.baseline for word in words]
    reach = max(word.size for word in words)
    lengths = Counter((round(stroke.left), round(stroke.right)) for stroke in strokes)
    found: set[int] = set()
    for stroke in _merged(strokes):
        nearby = words[bisect.bisect(baselines, stroke.y) : bisect.bisect(baselines, stroke.y + reach)]
        covered = []
        for word in nearby:
            if _crosses(stroke, word):
                covered += [letter for letter in letters(word) if _covers(stroke, letter)]
        is_ruled = lengths[round(stroke.left), round(stroke.right)] > 1
        if covered and (stroke.certain or _fits(stroke, covered, is_ruled)):
            found.update(letter.order for letter in covered)
    return found


def _merged(strokes: list[Stroke]) -> Iterator[Stroke]:
    """A table's rule may be drawn cell by cell, and a strike word by word."""
    line = None
    for stroke in sorted(strokes, key=lambda each: (each.certain, round(each.y, 1), each.left)):
        if line and line.certain == stroke.certain and abs(line.y - stroke.y) < 0.1 and stroke.left < line.right + 1:
            line = Stroke(line.left, max(line.right, stroke.right), line.y, line.thickness, line.certain)
            continue
        if line:
            yield line
        line = stroke
    if line:
        yield line


def _crosses(stroke: Stroke, word: Fragment) -> bool:
    height = (word.baseline - stroke.y) / word.size
    if word.right < stroke.left or word.left > stroke.right:
        return False
    if stroke.certain:
        return 0 < height < 0.7
    return _LOWEST < height < _HIGHEST and stroke.thickness < 0.25 * word.size


def _covers(stroke: Stroke, letter: Fragment) -> bool:
    return _crosses(stroke, letter) and stroke.left < (letter.left + letter.right) / 2 < stroke.right


def _fits(stroke: Stroke, letters: list[Fragment], is_ruled: bool) -> bool:
    """A strike is as long as its text. A rule that happens to run through text is longer, or one of several alike."""
    left, right = min(each.left for each in letters), max(each.right for each in letters)
    if max(left - stroke.left, stroke.right - right) < _OVERSHOOT * letters[0].size:
        return True
    return not is_ruled and right - left > 0.75 * (stroke.right - stroke.left)
