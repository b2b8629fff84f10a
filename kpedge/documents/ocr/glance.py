"""A quick look at a picture, which spares most photos the cost of OCR."""

import cv2
import numpy as np

from kpedge.documents.ocr import networks
from kpedge.documents.ocr.networks import Pixels

# In pixels: the picture that is looked at, and what is searched of it, as a whole and in one window.
AREA, _SEARCH = 750_000, 80_000
_WINDOW = 160
_MIN_INK = 0.02
# In line heights. A photo with less text only has a sign or a number plate in it.
MIN_LENGTH = 8


def is_paper(pixels: Pixels) -> bool:
    """Whether most of the picture has one colour: white or nearly, as in a scan, or exactly, as in a screenshot."""
    colours = pixels[::5, ::5].reshape(-1, 3).astype(np.int16)
    usual = np.median(colours, axis=0)
    is_plain = (np.abs(colours - usual).max(axis=1) < 10).mean() > 0.55
    return bool(is_plain and np.ptp(usual) < 40 and (usual.mean() > 170 or (colours == usual).mean() > 0.5))


def shows_text(pixels: Pixels) -> bool:
    """Large letters show in the whole picture at a small size. Print shows only in a close look at the right place."""
    for view in (_most_like_print(pixels), pixels):
        if view is not None and networks.length(networks.detect(view, _SEARCH)) >= MIN_LENGTH:
            return True
    return False


def _most_like_print(pixels: Pixels) -> Pixels | None:
    """The window with the most thin dark marks on an even, light ground."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    kernel = np.ones((9, 9), np.uint8)
    ground = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, kernel)
    is_even = cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, kernel) < ground // 12
    is_ink = (ground - grey > ground // 7) & is_even & (ground > 80)
    density = cv2.blur(is_ink.astype(np.float32), (_WINDOW, _WINDOW), borderType=cv2.BORDER_CONSTANT)
    _, most, _, (x, y) = cv2.minMaxLoc(density)
    left, top = max(x - _WINDOW // 2, 0), max(y - _WINDOW // 2, 0)
    return pixels[top : top + _WINDOW, left : left + _WINDOW] if most > _MIN_INK else None
