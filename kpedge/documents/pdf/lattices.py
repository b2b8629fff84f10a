"""Finds the tables that have a line around every cell. Their lines tell the rows, however the text is set in them."""

import bisect
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kpedge.documents.pdf import geometry, spelling
from kpedge.documents.pdf.geometry import Fragment
from kpedge.documents.tables import Row

# In points: lines this close are one, as the two of a double border are.
_NEAR = 3.5
_MAX_LINES = 600
_MAX_CELL_LINES = 15
_FIGURE = re.compile(r"\W{0,2}\d[\d.,:/' -]*\W{0,2}[A-Z]{0,3}")


@dataclass(frozen=True)
class Rule:
    """A line at `place`, which runs from `start` to `end` in the other direction."""

    place: float
    start: float
    end: float

    def spans(self, position: float) -> bool:
        return self.start - _NEAR <= position <= self.end + _NEAR


@dataclass(frozen=True)
class Lattice:
    """A table. `edges` are those of its columns, and `fragments` has the text of each row as it was found."""

    top: float
    edges: list[float]
    rows: list[Row]
    fragments: list[list[Fragment]]


class Rules:
    """A page's lines across the direction of writing and along it, from the left, top, right and bottom of each."""

    def __init__(self, places: list[tuple[float, float, float, float]]) -> None:
        upright, level = [], []
        for left, top, right, bottom in places:
            if bottom - top > right - left:
                upright.append(Rule((left + right) / 2, top, bottom))
            else:
                level.append(Rule((top + bottom) / 2, left, right))
        self.upright, self.level = _joined(upright), _joined(level)

    def divide(self, before: Fragment, after: Fragment) -> bool:
        """Whether an upright line stands between two words, which may be closer than cells usually are."""
        start, end = sorted(((before.left + before.right) / 2, (after.left + after.right) / 2))
        nearby = self.upright[bisect.bisect(self.upright, start, key=lambda rule: rule.place) :]
        y = before.baseline - 0.3 * before.size
        return any(rule.start < y < rule.end for rule in itertools.takewhile(lambda rule: rule.place < end, nearby))


def find(rules: Rules, fragments: list[Fragment]) -> Iterator[Lattice]:
    if len(rules.upright) + len(rules.level) > _MAX_LINES:
        return
    for upright, level in _connected(rules):
        xs = sorted({rule.place for rule in upright})
        # A table that a page's end cuts through may lack its top or bottom line.
        ys = _distinct([*(rule.place for rule in level), *(end for rule in upright for end in (rule.start, rule.end))])
        if len(xs) > 2 and len(ys) > 1 and (lattice := _read(xs, ys, upright, level, fragments)):
            yield lattice


def _distinct(places: list[float]) -> list[float]:
    found: list[float] = []
    for place in sorted(places):
        if not found or place - found[-1] > _NEAR:
            found.append(place)
    return found


def _joined(rules: list[Rule]) -> list[Rule]:
    """In order, with the pieces of one line as one."""
    places = _distinct([rule.place for rule in rules])
    found: list[Rule] = []
    for place, start, end in sorted((places[bisect.bisect(places, r.place) - 1], r.start, r.end) for r in rules):
        if found and found[-1].place == place and start <= found[-1].end + _NEAR:
            found[-1] = Rule(place, found[-1].start, max(found[-1].end, end))
        else:
            found.append(Rule(place, start, end))
    return found


def _connected(rules: Rules) -> list[tuple[list[Rule], list[Rule]]]:
    """The upright and the level lines of each figure."""
    figures: list[tuple[list[Rule], set[Rule]]] = []
    for rule in rules.upright:
        upright, level = [rule], {each for each in rules.level if each.spans(rule.place) and rule.spans(each.place)}
        for figure in [figure for figure in figures if figure[1] & level]:
            figures.remove(figure)
            upright, level = upright + figure[0], level | figure[1]
        figures.append((upright, level))
    return [(upright, list(level)) for upright, level in figures if len(level) > 1]


def _read(
    xs: list[float], ys: list[float], upright: list[Rule], level: list[Rule], fragments: list[Fragment]
) -> Lattice | None:
    owners = _owners(xs, ys, upright, level)
    inside: defaultdict[tuple[int, int], list[Fragment]] = defaultdict(list)
    for fragment in fragments:
        row = bisect.bisect(ys, fragment.baseline - 0.3 * fragment.size) - 1
        column = bisect.bisect(xs, (fragment.left + fragment.right) / 2) - 1
        if (row, column) in owners:
            inside[owners[row, column]].append(fragment)
    # The boxes of a form or a chart are mostly empty, or of all sizes.
    if len(inside) < 0.3 * len(set(owners.values())) or len(set(owners.values())) < 0.6 * len(owners):
        return None
    lines = {cell: geometry.lines(found) for cell, found in inside.items()}
    if _hides_rows(lines):
        return None
    texts = {cell: functools.reduce(spelling.run_on, map(_text, found)) for cell, found in lines.items()}
    rows: list[Row] = []
    members = []
    for row in range(len(ys) - 1):
        cells = {column: owners[row, column] for column in range(len(xs) - 1) if owners[row, column] in texts}
        if own := [each for cell in dict.fromkeys(cells.values()) if cell[0] == row for each in inside[cell]]:
            merged = frozenset(column for column, cell in cells.items() if cell[1] != column)
            rows.append(Row(len(rows) + 1, {column: texts[cell] for column, cell in cells.items()}, merged))
            members.append(own)
    return Lattice(ys[0], xs, rows, members) if rows else None


def _text(line: list[Fragment]) -> str:
    return geometry.joined(line).text


def _hides_rows(cells: dict[tuple[int, int], list[list[Fragment]]]) -> bool:
    """Whether the lines frame columns of running text, or several rows that have no line between them."""
    items: defaultdict[int, list[int]] = defaultdict(list)
    for (row, _), lines in cells.items():
        figures = sum(_FIGURE.fullmatch(_text(line)) is not None for line in lines)
        if figures > 1 or len(lines) > _MAX_CELL_LINES or sum(len(line) > 1 for line in lines) > 2:
            return True
        items[row].append(0 if any(_text(line)[0].islower() for line in lines) else len(lines))
    return any(row and len(counts) > 1 and min(counts) == max(counts) > 1 for row, counts in items.items())


def _owners(
    xs: list[float], ys: list[float], upright: list[Rule], level: list[Rule]
) -> dict[tuple[int, int], tuple[int, int]]:
    """For each row and column, those of the first square of its cell. Where a line is missing, a cell is merged."""
    owners: dict[tuple[int, int], tuple[int, int]] = {}
    for row, (top, bottom) in enumerate(itertools.pairwise(ys)):
        walls = {rule.place for rule in upright if rule.start < (top + bottom) / 2 < rule.end}
        ceilings = [rule for rule in level if abs(rule.place - top) <= _NEAR]
        for column, (left, right) in enumerate(itertools.pairwise(xs)):
            if column and left not in walls:
                owners[row, column] = owners[row, column - 1]
            elif row and not any(rule.start < (left + right) / 2 < rule.end for rule in ceilings):
                owners[row, column] = owners[row - 1, column]
            else:
                owners[row, column] = row, column
    return owners
