"""Turns the picture of a page into upright fragments of text, such as a PDF's text layer gives."""

import cmath
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kpedge.documents.ocr import glance, networks, strikes
from kpedge.documents.ocr.networks import Box, Pixels, length
from kpedge.documents.pdf import geometry
from kpedge.documents.pdf.geometry import Fragment
from kpedge.documents.pdf.spelling import UNSPACED
from kpedge.events import Reporter

# Gives the page at about so many pixels, or at fewer if it has no more.
Picture = Callable[[int], Pixels]

# In pixels: the search for lines, the same for small print, and the picture that lines are cut from.
_SEARCH, _CLOSE_SEARCH, _SHARP = 520_000, 2_000_000, 6_000_000
# A line that is lower than this in the search may have run into the next, or been missed.
_LOW_LINE = 9
# An icon has fewer pixels.
_MIN_AREA = 2500
# Lines that are read rightly score above 0.9, and those in unknown letters or upside down about 0.6.
_DOUBTFUL = 0.75
# Where most lines are doubtful, so are the others, but for these.
_SURE = 0.97
# A photo with fewer letters only has a sign or a number plate in it.
_PHOTO_LETTERS = 25
# A page with more text, in line heights, is squeezed to save time. Past the second, double letters are lost.
_FULL_PAGE, _MAX_SQUEEZE = 1100, 0.83
# Of a line's box, the share that is the size of its font.
_EM = 0.8


@dataclass(frozen=True)
class Recognition:
    """The fragments in each direction of writing. With `illegible`, there is writing, but it could not be read."""

    directions: list[list[Fragment]]
    illegible: bool = False


def recognize(picture: Picture, reporter: Reporter) -> Recognition:
    small = picture(glance.AREA)
    if small.shape[0] * small.shape[1] < _MIN_AREA or small.min() == small.max():
        return Recognition([])
    is_paper = glance.is_paper(small)
    if not is_paper and not glance.shows_text(small):
        return Recognition([])
    pixels = picture(_SHARP)
    boxes = _lines(pixels)
    squeeze = min(max(_FULL_PAGE / max(length(boxes), 1), _MAX_SQUEEZE), 1)
    groups = [_right_way_up(pixels, group, angle) for group, angle in _by_direction(boxes)]
    readings = {}
    for group, _ in groups:
        for box in group:
            reporter.check()
            readings[box] = _read(pixels, box, squeeze)
    is_legible = length([box for box, (_, score) in readings.items() if score >= _DOUBTFUL]) >= length(boxes) / 2
    directions = []
    for group, angle in groups:
        texts = {}
        for box in group:
            text, score = readings[box]
            if score >= (_DOUBTFUL if is_legible else _SURE) and any(map(str.isalnum, text)):
                texts[box] = text
        if texts:
            directions.append(_fragments(texts, angle))
    letters = sum(letter.isalnum() for direction in directions for each in direction for letter in each.text)
    is_enough = letters >= (3 if is_paper and is_legible else _PHOTO_LETTERS)
    return Recognition(directions if is_enough else [], not is_legible and length(boxes) > 5 * glance.MIN_LENGTH)


def _read(pixels: Pixels, box: Box, squeeze: float) -> tuple[str, float]:
    """A line's text and score, without the words that are struck through."""
    text, score = networks.recognize(pixels, box, squeeze)
    # The level strokes of Chinese letters could pass for a strike.
    rest = None if UNSPACED.search(text) else strikes.unstruck(pixels, box)
    if rest is None:
        return text, score
    height, width = rest.shape[:2]
    if width < height:
        return "", 1
    return networks.recognize(rest, Box(width / 2, height / 2, width, height, 0), squeeze)


def _lines(pixels: Pixels) -> list[Box]:
    boxes = networks.detect(pixels, _SEARCH)
    scale = math.sqrt(_SEARCH / (pixels.shape[0] * pixels.shape[1]))
    if boxes and scale < 1 and np.median([box.height for box in boxes]) * scale < _LOW_LINE:
        return networks.detect(pixels, _CLOSE_SEARCH)
    return boxes


def _by_direction(boxes: list[Box]) -> list[tuple[list[Box], float]]:
    """The lines that run the way most do, then those across them, each with their angle up to a half turn."""
    if not boxes:
        return []
    # Doubled, an angle is the same for a line and for its reverse.
    main = cmath.phase(sum(cmath.rect(box.length - box.height, 2 * box.angle) for box in boxes)) / 2
    along, across = [], []
    for box in boxes:
        tilt = (box.angle - main + math.pi / 4) % math.pi - math.pi / 4
        is_short = box.length < 2 * box.height
        if tilt < math.pi / 4:
            along.append(replace(box, angle=main if is_short else main + tilt))
        elif is_short:  # One narrow letter is higher than it is long.
            along.append(replace(box, length=box.height, height=box.length, angle=main))
        else:
            across.append(replace(box, angle=main + tilt))
    return [(group, angle) for group, angle in ((along, main), (across, main + math.pi / 2)) if group]


def _right_way_up(pixels: Pixels, boxes: list[Box], angle: float) -> tuple[list[Box], float]:
    """Reads the middle of a few lines both ways. Digits can look right upside down, so one way alone cannot tell."""
    lead = 0.0
    for box in sorted(boxes, key=lambda each: -each.length)[:6]:
        sample = replace(box, length=min(box.length, 10 * box.height))
        for sign, turn in ((1, 0), (-1, math.pi)):
            text, score = networks.recognize(pixels, replace(sample, angle=box.angle + turn))
            lead += sign * len(text) * score**4
        if abs(lead) > 15:
            break
    if lead >= 0:
        return boxes, angle
    return [replace(box, angle=box.angle + math.pi) for box in boxes], angle + math.pi


def _fragments(texts: dict[Box, str], angle: float) -> list[Fragment]:
    """Turns the page upright, and levels its lines: in a photo taken at a slant, they fan out."""
    centres = np.array([complex(box.x, box.y) for box in texts]) * cmath.rect(1, -angle)
    weights = np.array([(box.length / box.height) ** 2 for box in texts])
    tilts = np.array([box.angle - angle for box in texts])
    down = centres.imag - np.average(centres.imag, weights=weights)
    fan = np.sum(weights * down * tilts) / (np.sum(weights * down**2) + weights.max() * next(iter(texts)).height ** 2)
    slopes = np.tan(np.average(tilts, weights=weights) + fan * down)
    middles = centres.imag - slopes * (centres.real - centres.real.mean())
    fragments = []
    for (box, text), x, y in zip(texts.items(), centres.real.tolist(), middles.tolist(), strict=True):
        half = max(box.length - box.height / 2, box.length / 2) / 2
        fragments.append(Fragment(text, x - half, x + half, y, _EM * box.height, 0))
    # A box's height depends on the letters in it, so only a clear difference is another font.
    body = geometry.body_size(fragments)
    fragments = [replace(each, size=body) if 0.65 < each.size / body < 1.35 else each for each in fragments]
    fragments.sort(key=lambda each: each.baseline)
    return [replace(each, order=order) for order, each in enumerate(_apart(_aligned(fragments, body), body))]


def _apart(fragments: list[Fragment], em: float) -> Iterator[Fragment]:
    """Boxes that touch are still two words, and a quantity must not become one number with its price."""
    for fragment in fragments:
        right = fragment.right
        for other in fragments:
            if abs(other.baseline - fragment.baseline) < 0.6 * em and fragment.left + 0.5 * em < other.left:
                right = min(right, other.left - 0.25 * em)
        yield replace(fragment, right=right)


def _aligned(fragments: list[Fragment], em: float) -> list[Fragment]:
    """Gives lines that start at nearly the same place the very same start, by which columns are found."""
    edges: dict[float, float] = {}
    edge = -math.inf
    for left in sorted(each.left for each in fragments):
        edge = left if left - edge > 0.5 * em else edge
        edges[left] = edge
    return [replace(each, left=edges[each.left]) for each in fragments]
