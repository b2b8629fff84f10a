"""Reads the text in a photo, a screenshot or a scan: JPEG, PNG, WebP, HEIC, or TIFF with any number of pages."""

import dataclasses
import functools
import math
import warnings
from typing import TYPE_CHECKING, Any

from kpedge.documents import scans
from kpedge.documents.document import Document
from kpedge.documents.draft import Draft
from kpedge.documents.ocr.results import SCRIPTS, ScannedPages
from kpedge.documents.pdf.paragraphs import Layout, block
from kpedge.documents.pdf.spelling import Vocabulary
from kpedge.documents.source import SourceFile

if TYPE_CHECKING:
    from kpedge.documents.ocr.networks import Pixels
    from kpedge.documents.ocr.page import Picture

# The largest photos of phones have 200 million.
MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF")


def read(source: SourceFile) -> Document:
    if not scans.has_ocr():
        raise scans.NoOcrError(source.name, f"is a picture, and its text can only be read by OCR. {scans.INSTALL}")
    # Pillow warns of odd metadata, which does not keep the pixels from being read.
    with warnings.catch_warnings(action="ignore"):
        count = _count_pages(source)
        pages = ScannedPages(source, range(1, count + 1), functools.partial(_picture, source))
    layout = Layout()
    texts = {number: layout.paragraphs(pages.text.get(number, [])) for number in range(1, count + 1)}
    draft, vocabulary = Draft(source), Vocabulary(text for page in texts.values() for text in page)
    for number, page in texts.items():
        draft.turn_to(number if count > 1 else None, ocr=True)
        draft.add(block(text, vocabulary, source) for text in page)
    if not any(texts.values()) and not pages.waiting:
        if pages.illegible:
            raise source.refusal(f"shows writing that could not be read. {SCRIPTS}")
        raise scans.NoTextError(source.name, "is a picture with no text to read, or only a few words. Leave it out.")
    if pages.illegible:
        source.notice(f"shows writing that could not be read on {len(pages.illegible):,} page(s). {SCRIPTS}")
    return dataclasses.replace(draft.finish("image"), unread=len(pages.waiting))


def _open(source: SourceFile) -> Any:
    import pi_heif
    from PIL import Image

    pi_heif.register_heif_opener()
    # Pillow's own limit is below the photos of some phones, and is an error only from twice its value.
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
    source.file.seek(0)
    try:
        return Image.open(source.file, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        reason = f"has more than {MAX_PIXELS:,} pixels, the limit for one picture. Save it at a smaller size."
        raise source.refusal(reason) from error


def _count_pages(source: SourceFile) -> int:
    image = _open(source)
    # In other formats, further frames are a film or a map of depth.
    count: int = image.n_frames if image.format == "TIFF" else 1
    source.check_pages(count)
    return count


def _pixels(image: Any, area: int) -> "Pixels":
    import numpy as np
    from PIL import Image, ImageOps

    if image.mode.startswith(("I", "F")):  # Converting would clip 16 bits to white.
        levels = np.asarray(image, np.float32)
        grey = Image.fromarray((levels * (255 / max(levels.max(), 1))).astype(np.uint8))
        grey.info = image.info
        image = grey
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    converted = image if image.mode == mode else image.convert(mode)
    # A fax has half as many dots down the page as across it.
    across, down = (float(value) for value in image.info.get("dpi", (1, 1)))
    tall = across / down if image.format == "TIFF" and down and 1.5 < across / down < 2.5 else 1
    scale = min(math.sqrt(area / (image.width * image.height * tall)), 1)
    size = max(round(image.width * scale), 1), max(round(image.height * scale * tall), 1)
    small = ImageOps.exif_transpose(converted.resize(size, Image.Resampling.BILINEAR, reducing_gap=2))
    if mode == "RGBA":
        values = np.asarray(small)
        drawn = values[values[..., 3] > 127][:, :3]
        is_light_ink = 0 < len(drawn) < small.width * small.height / 2 and drawn.mean() > 200
        small = Image.alpha_composite(Image.new("RGBA", small.size, "black" if is_light_ink else "white"), small)
    return np.ascontiguousarray(np.asarray(small.convert("RGB"))[..., ::-1])


def _picture(source: SourceFile, number: int) -> "Picture":
    image = _open(source)
    if image.format == "TIFF":
        image.seek(number - 1)

    def at_size(area: int) -> "Pixels":
        if image.format not in ("JPEG", "MPO"):
            return _pixels(image, area)
        # A JPEG can be decoded at a fraction of its size, in a fraction of the time, but only once.
        photo, scale = _open(source), math.sqrt(area / (image.width * image.height))
        photo.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        return _pixels(photo, area)

    return at_size
