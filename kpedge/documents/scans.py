"""How a caller steers OCR: what is known already, whether to recognize more now, and where new results go."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass

from kpedge.errors import DocumentError

INSTALL = "Install kpedge with the extra `ocr`; in a checkout: pip install '.[ocr]'"
_LIBRARIES = ("rapidocr", "onnxruntime", "cv2", "PIL", "pi_heif")


class NoTextError(DocumentError):
    """A picture that shows no text. In a folder, that is no failure."""


class NoOcrError(DocumentError):
    """A scan or a picture, which cannot be read until the extra `ocr` is installed."""


@dataclass(frozen=True)
class Scans:
    """The results of OCR, one for each page. A key is made of a file's content and the page, so copies share it.

    `known` gives the result for a key, or None. Without `run`, other pages wait, and are counted in `Document.unread`.
    `store` gets each new key and result as soon as its page is done. Both functions are called on the caller's
    thread.
    """

    known: Callable[[str], str | None] = lambda key: None
    store: Callable[[str, str], None] = lambda key, result: None
    run: bool = True


def has_ocr() -> bool:
    return all(importlib.util.find_spec(name) for name in _LIBRARIES)
