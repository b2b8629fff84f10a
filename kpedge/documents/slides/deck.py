"""A presentation's slides, and the order in which the shapes on one are read."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kpedge.documents import tables
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, Draft, squeezed
from kpedge.documents.source import SourceFile

# Shapes often overlap a little, so this share of each side does not count.
_MARGIN = 0.1
_MAX_CUTS = 50


@dataclass(frozen=True)
class Box:
    left: float = 0
    top: float = 0
    width: float = 0
    height: float = 0


@dataclass(frozen=True)
class Shape:
    """A text box, a table, a chart, or a group of shapes."""

    box: Box
    blocks: list[Block]
    is_title: bool = False


@dataclass(frozen=True)
class Slide:
    shapes: list[Shape]
    notes: list[Block]


def document(source: SourceFile, kind: str, slides: Iterator[Slide | None], count: int) -> Document:
    """A hidden slide is None. It keeps its number, as it does in the program that made it."""
    draft, advance = Draft(source), source.progress(count, "steps")
    hidden = 0
    for number, slide in enumerate(slides, 1):
        advance(1)
        if slide is None:
            hidden += 1
            continue
        draft.turn_to(number)
        draft.leave_headings()
        titles = in_reading_order([shape for shape in slide.shapes if shape.is_title])
        draft.add([Block(squeezed(" ".join(block.text for block in titles)), level=1)])
        draft.add(in_reading_order([shape for shape in slide.shapes if not shape.is_title]))
        if notes := [block for block in slide.notes if block.text]:
            draft.add([dataclasses.replace(notes[0], text=f"Speaker notes: {notes[0].text}"), *notes[1:]])
    if hidden:
        source.notice(f"has {hidden:,} hidden slide(s), which were left out. Unhide them to add them.")
    return draft.finish(kind)


def paragraph(text: str, mark: str = "", depth: int = 0) -> Block:
    """`mark` is the bullet or number of an item in a list."""
    text = "\n".join(filter(None, map(squeezed, text.split("\n"))))
    return Block(f"{'  ' * min(depth, 8)}{mark} {text}", item=True) if text and mark else Block(text)


def table(rows: list[tables.Row], source: SourceFile) -> Block:
    return tables.block(tables.with_forms(rows), source)


def group(shapes: Sequence[Shape]) -> Shape:
    """Shapes that are read together."""
    boxes = [shape.box for shape in shapes] or [Box()]
    left, top = min(box.left for box in boxes), min(box.top for box in boxes)
    right, bottom = max(box.left + box.width for box in boxes), max(box.top + box.height for box in boxes)
    return Shape(Box(left, top, right - left, bottom - top), in_reading_order(shapes))


def in_reading_order(shapes: Sequence[Shape]) -> list[Block]:
    filled = [shape for shape in shapes if any(block.text for block in shape.blocks)]
    return [block for shape in _ordered(filled, 0) for block in shape.blocks if block.text]


def _ordered(shapes: list[Shape], depth: int) -> list[Shape]:
    """Cuts at the widest empty strips, so that a caption stays with its figure, be it above it or beside it."""
    (row_gap, rows), (column_gap, columns) = _cut(shapes, across=False), _cut(shapes, across=True)
    parts = columns if column_gap > row_gap and not _are_labelled_rows(rows) else rows
    if len(parts) < 2 or depth > _MAX_CUTS:
        return sorted(shapes, key=lambda shape: (shape.box.top, shape.box.left))
    if parts is rows:
        parts = _with_columns_joined(rows)
    return [shape for part in parts for shape in _ordered(part, depth + 1)]


def _are_labelled_rows(rows: list[list[Shape]]) -> bool:
    """Three or more rows of single lines side by side, as in a price list made of text boxes."""
    return len(rows) > 2 and all(len(row) > 1 and all(len(shape.blocks) == 1 for shape in row) for row in rows)


def _with_columns_joined(rows: list[list[Shape]]) -> list[list[Shape]]:
    """Sets apart the rows that span the slide, and leaves the rows between them together, to be cut again."""
    runs = []
    for is_divided, run in itertools.groupby(rows, lambda row: len(row) > 1):
        own = list(run)
        runs += [list(itertools.chain(*own))] if is_divided else own
    return runs if len(runs) > 1 else rows


def _cut(shapes: list[Shape], across: bool) -> tuple[float, list[list[Shape]]]:
    """The mean width of the strips that no shape crosses, and the shapes between them."""

    def extent(shape: Shape) -> tuple[float, float]:
        return (shape.box.left, shape.box.width) if across else (shape.box.top, shape.box.height)

    parts: list[list[Shape]] = []
    gaps, reach, edge = [], float("-inf"), float("-inf")
    for shape in sorted(shapes, key=extent):
        start, size = extent(shape)
        if start + size * _MARGIN > reach:
            gaps += [start - edge] if parts else []
            parts.append([])
        parts[-1].append(shape)
        reach, edge = max(reach, start + size * (1 - _MARGIN)), max(edge, start + size)
    return sum(gaps) / len(gaps) if gaps else float("-inf"), parts
