"""Puts a page into reading order by finding its gutters.

A gutter is a stretch of the page where lines start at one x, and none crosses it. Tables have those too, so a gutter
counts only with running text on both sides. The order of the file is evidence, and is never relied on.
"""

import itertools
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kpedge.documents.pdf import geometry
from kpedge.documents.pdf.geometry import Fragment

# In ems: a line of a narrow newspaper column is wider than this, and most cells of tables are not.
_PROSE_WIDTH = 8.5
# A word or two.
_CELL_WIDTH = 6
_MAX_EDGES = 24
_MAX_DEPTH = 12

# The fragments between two strips of white that cross the whole region.
_Band = list[Fragment]


@dataclass(frozen=True)
class _Gutter:
    """The bands from `start` up to `end`, divided at `x`."""

    x: float
    start: int
    end: int


def regions(fragments: list[Fragment], depth: int = 0) -> Iterator[list[Fragment]]:
    """The parts of the page in reading order. Each is read from its top to its bottom."""
    if not fragments:
        return
    bands, em = _bands(fragments), geometry.body_size(fragments)
    candidates = _gutters(bands, em) if depth < _MAX_DEPTH else ()
    # Of equally long ones the first, since a hanging indent makes a second just right of the real one.
    gutter = max(candidates, key=lambda each: sum(map(len, bands[each.start : each.end])), default=None)
    if gutter is None:
        yield fragments
        return
    left, right = _sides(bands[gutter.start : gutter.end], gutter.x)
    for part in (_flat(bands[: gutter.start]), left, right, _flat(bands[gutter.end :])):
        yield from regions(part, depth + 1)


def _top(fragment: Fragment) -> float:
    return fragment.baseline - 0.7 * fragment.size


def _bands(fragments: list[Fragment]) -> list[_Band]:
    bands: list[_Band] = []
    bottom = float("-inf")
    for fragment in sorted(fragments, key=_top):
        if _top(fragment) >= bottom:
            bands.append([])
        bands[-1].append(fragment)
        bottom = max(bottom, fragment.baseline)
    return bands


def _flat(bands: Sequence[_Band]) -> list[Fragment]:
    return list(itertools.chain.from_iterable(bands))


def _sides(bands: Sequence[_Band], x: float) -> tuple[list[Fragment], list[Fragment]]:
    fragments = _flat(bands)
    return [each for each in fragments if each.left < x], [each for each in fragments if each.left >= x]


def _space_above(bands: Sequence[_Band], index: int) -> float:
    return min(map(_top, bands[index])) - max(each.baseline for each in bands[index - 1])


def _gutters(bands: list[_Band], em: float) -> Iterator[_Gutter]:
    margin = min(each.left for each in _flat(bands))
    edges = Counter(round(each.left) for each in _flat(bands) if each.left > margin + _PROSE_WIDTH * em / 2)
    for edge in sorted(edge for edge, _ in edges.most_common(_MAX_EDGES)):
        x = edge - 0.3 * em
        clear = [not any(each.left < x and each.right > edge for each in band) for band in bands]
        for start, end in _stretches(clear):
            end -= end - start > 2 and _heads_what_follows(bands, end - 1, x, em)
            for first, last in _sections(bands[start:end], x, em) if end - start > 1 or len(bands[start]) > 3 else ():
                if _is_prose(bands[start + first : start + last], x, em):
                    yield _Gutter(x, start + first, start + last)


def _heads_what_follows(bands: list[_Band], index: int, x: float, em: float) -> bool:
    """Whether a short line below the columns is the heading of the wide text under it."""
    if index + 1 == len(bands) or len(bands[index]) > 1 or bands[index][0].left >= x:
        return False
    return _space_above(bands, index) > max(em, 1.5 * _space_above(bands, index + 1))


def _stretches(flags: Sequence[bool]) -> Iterator[tuple[int, int]]:
    """Where each run of true values starts and ends."""
    start = 0
    for flag, group in itertools.groupby(flags):
        end = start + len(list(group))
        if flag:
            yield start, end
        start = end


def _in_file_order(left: list[Fragment], right: list[Fragment]) -> bool:
    return not left or not right or max(each.order for each in left) < min(each.order for each in right)


def _sections(bands: list[_Band], x: float, em: float) -> Iterator[tuple[int, int]]:
    """Leaves out what spans the columns and only happens to miss the gutter: heads, feet, titles and tables."""
    if _in_file_order(*_sides(bands, x)):
        yield 0, len(bands)
        return
    inside = [True] * len(bands)
    for start, end in _stretches([_is_table_row(band, x) for band in bands]):
        if end - start > 2:
            inside[start:end] = [False] * (end - start)
    for index, band in enumerate(bands):
        one_sided = not all(_sides([band], x))
        large = min(each.size for each in band) > 1.1 * em
        above = _space_above(bands, index) / em if index else None
        below = _space_above(bands, index + 1) / em if index + 1 < len(bands) else None
        if max(each.baseline for each in band) - min(map(_top, band)) > 3 * em:
            continue
        is_margin = None in (above, below) and (above or below or 0) > 1.8 and not large
        is_title = large and one_sided and (above is None or above > 1.2) and _resumes(bands[index + 1 :], x, em)
        if is_margin or is_title:
            inside[index] = False
    yield from _stretches(inside)


def _is_table_row(band: _Band, x: float) -> bool:
    return (
        len(band) > 2
        and all(_sides([band], x))
        and sum(each.ems > _PROSE_WIDTH for each in band) < 2
        and (all(min(each.ems for each in side) < _PROSE_WIDTH for side in _sides([band], x)))
    )


def _resumes(bands: list[_Band], x: float, em: float) -> bool:
    """Whether both columns start level with each other."""
    left, right = _sides(bands[:2], x)
    return bool(left and right) and abs(min(map(_top, left)) - min(map(_top, right))) < em / 2


def _is_prose(bands: list[_Band], x: float, em: float) -> bool:
    left, right = _sides(bands, x)
    if len(left) < 2 or not right or min(each.left for each in right) > x + em:
        return False
    before, after = geometry.lines(left), geometry.lines(right)
    if len(before) < 2:
        return False
    widths = [_typical_width(before, -1), _typical_width(after, 0)]
    if _in_file_order(left, right):
        # Lists in columns have very short lines. So has a table drawn by columns, but its rows line up.
        level = {round(line[0].baseline) for line in before} >= {round(line[0].baseline) for line in after}
        return min(widths) > _CELL_WIDTH or not level
    return min(widths) > _PROSE_WIDTH and len(after) > 1 and not _is_wordy_table(bands, before, after, em)


def _typical_width(lines: list[list[Fragment]], nearest: int) -> float:
    """Of the fragments next to the gutter, but for list marks. Headings and last lines are short, so not the median."""
    pieces = ([each for each in line if each.ems > 2] or line for line in lines)
    return sorted(line[nearest].ems for line in pieces)[(len(lines) - 1) * 2 // 3]


def _is_wordy_table(bands: list[_Band], before: list[list[Fragment]], after: list[list[Fragment]], em: float) -> bool:
    """Tells cells that hold sentences from columns that were drawn a line of each at a time."""
    for side in (before, after):
        if sum(len(line) > 1 and min(each.ems for each in line) < _PROSE_WIDTH for line in side) > 0.6 * len(side):
            return True
    starts = [{round(line[0].baseline) for line in _paragraph_starts(side, em)} for side in (before, after)]
    fresh = [not line[0].text[0].islower() for line in (*before, *after)]
    header = all(side[0][0].ems < 0.6 * statistics.median(line[0].ems for line in side) for side in (before, after))
    if header and all(fresh) and len(before) == len(after):
        return True
    # The cells of a row start level, and the file has each cell whole before the next.
    ordered = sorted(_flat(bands), key=lambda each: each.order)
    climbs = sum(b.baseline < a.baseline - em / 2 for a, b in itertools.pairwise(ordered))
    uneven = len(before) != len(after) or climbs >= len(starts[0]) / 2
    return len(starts[0]) > 1 and starts[0] == starts[1] and (header or uneven) and not _is_shuffled(ordered, em)


def _paragraph_starts(lines: list[list[Fragment]], em: float) -> Iterator[list[Fragment]]:
    steps = [b[0].baseline - a[0].baseline for a, b in itertools.pairwise(lines)]
    usual = min(*steps, 1.3 * em)
    return (line for line, step in zip(lines[1:], steps, strict=True) if step > usual + 0.2 * em)


def _is_shuffled(ordered: list[Fragment], em: float) -> bool:
    """Whether the file goes back up the page other than to start a cell further right."""
    return any(b.baseline < a.baseline - em / 2 and b.left <= a.left for a, b in itertools.pairwise(ordered))
