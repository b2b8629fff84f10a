"""Wipes out the words in a picture that a straight line strikes through, which the network would read as any other."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from kpedge.documents.ocr import networks
from kpedge.documents.ocr.networks import Box, Pixels

# In heights of the line's box. Letters that touch make shorter strokes than the first, and a blot is thicker.
_SHORTEST, _THICKEST = 1.0, 0.14
# A stroke that runs this far past the text is the rule of a table or a form.
_OVERSHOOT = 1.0
# A space between words is wider.
_GAP = 0.14
# In pixels. In a lower line, letters run together.
_LOWEST = 20
# On either side of a strike: the least share of the letters' ink, and of the strike's length that letters touch.
_INK, _TOUCHED = 0.22, 0.12


def unstruck(pixels: Pixels, box: Box) -> Pixels | None:
    """The picture of a line with a space in place of what is struck through, or None if nothing is."""
    if box.height < _LOWEST:
        return None
    margin = round(_OVERSHOOT * box.height)
    line = networks.cut(pixels, replace(box, length=box.length + 2 * margin))
    is_struck = np.zeros(line.shape[1], bool)
    for left, right in _strikes(line):
        is_struck[left : right + 1] = True
    if not is_struck.any():
        return None
    line[:, is_struck] = np.median(line, axis=(0, 1))
    # Of each stretch, only the first few columns stay.
    is_kept = ~(is_struck & np.roll(is_struck, margin // 3))
    is_kept[:margin] = is_kept[-margin:] = False
    return line[:, is_kept]


def _strikes(line: Pixels) -> Iterator[tuple[int, int]]:
    """Where each starts and ends."""
    height, width = line.shape[:2]
    _, ink = cv2.threshold(cv2.cvtColor(line, cv2.COLOR_BGR2GRAY), 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    if ink.mean() > 0.5:  # Light letters on a dark ground.
        ink = 1 - ink
    # The box is never quite level, so a stroke may step from one row to the next.
    thickened = cv2.dilate(ink, np.ones((2, 1), np.uint8))
    strokes = cv2.morphologyEx(thickened, cv2.MORPH_OPEN, np.ones((1, round(_SHORTEST * height) | 1), np.uint8))
    _, labels, measures, _ = cv2.connectedComponentsWithStats(strokes)
    for label, (left, top, length, rows, area) in enumerate(measures.tolist()[1:], 1):
        span = slice(left, left + length)
        is_thin = area / length - 1 <= _THICKEST * height
        is_rule = left == 0 or span.stop == width
        if is_rule or not is_thin or not _covers_whole_words(ink, span, top + rows // 2):
            continue
        if _crosses(labels[:, span] == label, ink[:, span] > 0):
            yield left - 1, span.stop


def _covers_whole_words(ink: Pixels, span: slice, middle: int) -> bool:
    """Blurred letters join within a word, and a part of a number must not be left. Full stops and rules lie lower."""
    height = len(ink)
    band = ink[max(middle - height // 4, 0) : middle + height // 12 + 1]
    gap = round(_GAP * height) + 1
    return not (
        band[:, max(span.start - gap, 0) : span.start - 1].any() or band[:, span.stop + 1 : span.stop + gap].any()
    )


def _crosses(stroke: Pixels, ink: Pixels) -> bool:
    """Whether letters go on above and below the stroke, as they do not at an underline, a dash or a row of serifs."""
    rows = np.arange(len(ink))[:, np.newaxis]
    above, below = stroke.argmax(axis=0) - rows, rows - (len(ink) - 1 - stroke[::-1].argmax(axis=0))
    letters = np.count_nonzero(ink & ~stroke)
    return all(
        np.count_nonzero(ink & (distance > 0)) > _INK * letters
        and (ink & (distance == 2)).any(axis=0).mean() > _TOUCHED
        for distance in (above, below)
    )
