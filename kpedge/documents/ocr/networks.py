"""The two networks of OCR: one finds the lines of text in a picture, and the other reads a line.

They are PaddleOCR's, from rapidocr's wheel. rapidocr's own code is not run, since it downloads what it misses.
"""

import functools
import importlib.resources
import math
import os
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import psutil
from numpy.typing import NDArray

# Rows of pixels, each blue, green and red.
Pixels = NDArray[Any]

_DETECTOR, _RECOGNIZER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
# These five are as the networks were trained and tuned.
_STRIDE, _LINE_HEIGHT = 32, 48
_TEXT_PIXEL, _TEXT_BOX, _GROWTH = 0.3, 0.5, 1.6
_MAX_THREADS = 4


@dataclass(frozen=True)
class Box:
    """A line of text around its centre, in pixels. `angle` is its direction, clockwise in radians."""

    x: float
    y: float
    length: float
    height: float
    angle: float


def length(boxes: list[Box]) -> float:
    """In line heights: about half the number of letters."""
    return sum(box.length / box.height for box in boxes)


def detect(pixels: Pixels, area: int) -> list[Box]:
    """The lines that show when the picture is scaled to `area` pixels. Any of them may be upside down."""
    height, width = pixels.shape[:2]
    scale = min(math.sqrt(area / (width * height)), 2)
    size = [max(round(side * scale / _STRIDE), 1) * _STRIDE for side in (width, height)]
    scaled = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    chances = _run(_DETECTOR, scaled)[0]
    mask = cv2.dilate((chances > _TEXT_PIXEL).astype(np.uint8), np.ones((2, 2), np.uint8))
    stretch = np.array([width / size[0], height / size[1]], np.float32)
    boxes = []
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, across, down = cv2.boundingRect(contour)
        inside = np.zeros((down, across), np.uint8)
        cv2.drawContours(inside, [contour], 0, 1, cv2.FILLED, offset=(-left, -top))
        if min(across, down) < 3 or chances[top : top + down, left : left + across][inside > 0].mean() < _TEXT_BOX:
            continue
        (x, y), (span, thickness), degrees = cv2.minAreaRect(contour.astype(np.float32) * stretch)
        if thickness > span:
            span, thickness, degrees = thickness, span, degrees + 90
        # The network marks only the core of a line.
        margin = _GROWTH * span * thickness / (span + thickness)
        if thickness * scale >= 1:
            boxes.append(Box(x, y, span + margin, thickness + margin, math.radians(degrees)))
    return boxes


def cut(pixels: Pixels, box: Box) -> Pixels:
    """The picture of a line, level."""
    cos, sin = math.cos(box.angle), math.sin(box.angle)
    left = box.x - (cos * box.length - sin * box.height) / 2
    top = box.y - (sin * box.length + cos * box.height) / 2
    return cv2.warpAffine(
        pixels,
        np.array([[cos, -sin, left], [sin, cos, top]]),
        (math.ceil(box.length), math.ceil(box.height)),
        flags=cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )


def recognize(pixels: Pixels, box: Box, squeeze: float = 1) -> tuple[str, float]:
    """The text of a line, and the mean of its letters' probabilities. A line that is squeezed takes less time."""
    line = cut(pixels, box)
    width = max(round(squeeze * _LINE_HEIGHT * box.length / box.height), _LINE_HEIGHT // 3)
    method = cv2.INTER_AREA if box.height > _LINE_HEIGHT else cv2.INTER_CUBIC
    chances = _run(_RECOGNIZER, cv2.resize(line, (width, _LINE_HEIGHT), interpolation=method))
    best = chances.argmax(axis=1)
    # A letter may last for several steps, and class 0 is the pause between two.
    starts = (best != 0) & (np.diff(best, prepend=0) != 0)
    if not starts.any():
        return "", 0
    alphabet = _alphabet()
    return "".join(alphabet[index] for index in best[starts]).strip(), float(chances[starts, best[starts]].mean())


def _run(name: str, pixels: Pixels) -> Pixels:
    session = _session(name)
    batch = (pixels.astype(np.float32) / 127.5 - 1).transpose(2, 0, 1)[np.newaxis]
    result: Pixels = session.run(None, {session.get_inputs()[0].name: batch})[0][0]
    return result


@functools.cache
def _alphabet() -> list[str]:
    return ["", *_session(_RECOGNIZER).get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


@functools.cache
def _session(name: str) -> Any:
    # onnxruntime reports to Microsoft, unless this is set before it loads. On Windows the call is needed too.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Half of the cores stay free for answers.
    options.intra_op_num_threads = min(max((psutil.cpu_count(logical=False) or 1) // 2, 1), _MAX_THREADS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Every line has another width, so a plan of memory is never used twice.
    options.enable_mem_pattern = False
    model = importlib.resources.files("rapidocr") / "models" / name
    return onnxruntime.InferenceSession(model.read_bytes(), options, providers=["CPUExecutionProvider"])
