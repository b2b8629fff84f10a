"""A page's pictures, and the thin lines that may strike its text out. The caller holds the lock."""

import ctypes
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

_MAX_SHAPES = 5000
_MAX_SEGMENTS = 500
_MAX_DEPTH = 8
_INVISIBLE = pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
_THIN = 3  # In points.
# More shapes than this may be text that was turned into outlines.
_OUTLINES = 200

# Left, bottom, right and top, in the page's coordinates.
Rectangle = tuple[float, float, float, float]


@dataclass
class Marks:
    """`pictured` is the share of the page under pictures. `deleted` are the places that an annotation strikes out.

    `rules` are the thin lines that could strike text out. `borders` are all thin lines, and the sides of boxes.
    """

    pictured: float = 0
    is_blank: bool = True
    has_hidden_text: bool = False
    rules: list[Rectangle] = field(default_factory=list)
    borders: list[Rectangle] = field(default_factory=list)
    deleted: list[Rectangle] = field(default_factory=list)


def of_page(page: Any, deleted: list[Rectangle]) -> Marks:
    marks = Marks(deleted=deleted)
    area, shapes = 0.0, 0
    for handle, kind, matrix in objects(page):
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = _bounds(handle, matrix)
            area += (right - left) * (top - bottom)
        elif kind == pdfium.FPDF_PAGEOBJ_TEXT:
            marks.has_hidden_text |= pdfium.FPDFTextObj_GetTextRenderMode(handle) == _INVISIBLE
        elif kind == pdfium.FPDF_PAGEOBJ_PATH and (shapes := shapes + 1) <= _MAX_SHAPES:
            _add_lines(marks, handle, matrix)
    width, height = page.get_size()
    outlined = shapes - len(marks.borders) > _OUTLINES
    marks.pictured = max(min(area / max(width * height, 1), 1), 0.2 if outlined else 0)
    marks.is_blank = not (area or shapes or pdfium.FPDFPage_GetAnnotCount(page))
    return marks


def objects(page: Any) -> Iterator[tuple[Any, int, Any]]:
    """Each object's handle and type, and the matrix from the form that holds it to the page."""
    handles = (pdfium.FPDFPage_GetObject(page.raw, n) for n in range(pdfium.FPDFPage_CountObjects(page.raw)))
    return _walk(handles, pypdfium2.PdfMatrix(), 0)


def annotations(page: Any) -> Iterator[tuple[Any, int]]:
    """The handle and subtype of each annotation that is shown."""
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        if handle := pdfium.FPDFPage_GetAnnot(page, index):
            try:
                if not pdfium.FPDFAnnot_GetFlags(handle) & pdfium.FPDF_ANNOT_FLAG_HIDDEN:
                    yield handle, pdfium.FPDFAnnot_GetSubtype(handle)
            finally:
                pdfium.FPDFPage_CloseAnnot(handle)


def place(annotation: Any) -> Rectangle:
    box = pdfium.FS_RECTF()
    pdfium.FPDFAnnot_GetRect(annotation, box)
    return _around([(box.left, box.bottom), (box.right, box.top)])


def _walk(handles: Iterator[Any], matrix: Any, depth: int) -> Iterator[tuple[Any, int, Any]]:
    for handle in handles:
        kind = pdfium.FPDFPageObj_GetType(handle)
        if kind != pdfium.FPDF_PAGEOBJ_FORM:
            yield handle, kind, matrix
        elif depth < _MAX_DEPTH:
            count = pdfium.FPDFFormObj_CountObjects(handle)
            inner = map(pdfium.FPDFFormObj_GetObject, itertools.repeat(handle), range(count))
            yield from _walk(inner, _matrix(handle).multiply(matrix), depth + 1)


def _matrix(handle: Any) -> Any:
    raw = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(handle, raw)
    return pypdfium2.PdfMatrix.from_raw(raw)


def _bounds(handle: Any, matrix: Any) -> Rectangle:
    edges = [ctypes.c_float() for _ in range(4)]
    pdfium.FPDFPageObj_GetBounds(handle, *edges)
    bounds: Rectangle = matrix.on_rect(*(edge.value for edge in edges))
    return bounds


def _around(points: list[tuple[float, float]]) -> Rectangle:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _is_thin(box: Rectangle) -> bool:
    short, long = sorted((box[2] - box[0], box[3] - box[1]))
    return short <= _THIN and long > max(2, 1.5 * short)


def _add_lines(marks: Marks, path: Any, matrix: Any) -> None:
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, filled, stroked)
    for piece in _pieces(path, matrix) if filled or stroked else ():
        if _is_thin(box := _around(piece)):
            marks.borders.append(box)
            if _is_dark(path, bool(stroked)):
                marks.rules.append(box)
        elif stroked:
            sides = (_around([start, end]) for start, end in itertools.pairwise(piece))
            marks.borders += filter(_is_thin, sides)


def _pieces(path: Any, matrix: Any) -> list[list[tuple[float, float]]]:
    """The corners of each piece of a path that has only straight lines."""
    count = pdfium.FPDFPath_CountSegments(path)
    if not 2 <= count <= _MAX_SEGMENTS:
        return []
    pieces: list[list[tuple[float, float]]] = []
    x, y, to_page = ctypes.c_float(), ctypes.c_float(), _matrix(path).multiply(matrix)
    for index in range(count):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        if kind == pdfium.FPDF_SEGMENT_BEZIERTO:
            return []
        if kind == pdfium.FPDF_SEGMENT_MOVETO or not pieces:
            pieces.append([])
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        pieces[-1].append(to_page.on_point(x.value, y.value))
        if pdfium.FPDFPathSegment_GetClose(segment):
            pieces[-1].append(pieces[-1][0])
    return pieces


def _is_dark(path: Any, stroked: bool) -> bool:
    red, green, blue, alpha = channels = [ctypes.c_uint(value) for value in (0, 0, 0, 255)]
    (pdfium.FPDFPageObj_GetStrokeColor if stroked else pdfium.FPDFPageObj_GetFillColor)(path, *channels)
    # The pale lines of a chart's grid or of ruled paper strike nothing out.
    return alpha.value > 80 and min(red.value, green.value, blue.value) < 200


def struck_by_annotation(page: Any) -> Iterator[Rectangle]:
    for annotation, subtype in annotations(page):
        if subtype != pdfium.FPDF_ANNOT_STRIKEOUT:
            continue
        count, quad = pdfium.FPDFAnnot_CountAttachmentPoints(annotation), pdfium.FS_QUADPOINTSF()
        for index in range(count):
            pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
            yield _around([(quad.x1, quad.y1), (quad.x2, quad.y2), (quad.x3, quad.y3), (quad.x4, quad.y4)])
        if not count:
            yield place(annotation)
