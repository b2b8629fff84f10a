"""Joins the lines of a page into paragraphs and tables."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from kpedge.documents import tables
from kpedge.documents.pdf import columns, geometry, grids, spelling
from kpedge.documents.pdf.geometry import Fragment
from kpedge.documents.source import Source

_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*$")
# The dots that lead to a page number in a table of contents.
_LEADER, _DOTS = re.compile(r" ?(?:\. ?){6,}"), " ... "
_SHORT_LINE = 12  # In ems.


@dataclass(frozen=True)
class _Line:
    """`room` is the unused width on its right. `step` is its distance from the line above, None at a column's top."""

    text: str
    left: float
    size: float
    room: float
    first_word: float
    step: float | None


def of_page(fragments: list[Fragment], source: Source) -> list[str]:
    parts = [part for region in columns.regions(fragments) for part in _parts(region, source)]
    steps = sorted(part.step / part.size for part in parts if isinstance(part, _Line) and part.step)
    # With only a few lines, every step may be one between paragraphs.
    leading = min(steps[len(steps) // 4], 2.5 if len(steps) > 3 else 1.5) if steps else 1.2
    found: list[str] = []
    previous: _Line | str = ""
    length = 0  # Of the open paragraph, in lines.
    for part in parts:
        if isinstance(part, str):
            found.append(part)
        elif isinstance(previous, str) or _starts_paragraph(previous, part, leading, length):
            found.append(part.text)
            length = 0
        elif _is_cut_short(previous, part) or _is_item(part.text):
            found[-1] += "\n" + part.text
            length = 0
        else:
            found[-1] = spelling.run_on(found[-1], part.text)
        previous, length = part, length + 1
    return found


def _parts(region: list[Fragment], source: Source) -> Iterator[_Line | str]:
    """The lines of running text, and the text of each table."""
    lines = geometry.lines(region)
    margins = _margins(lines)
    position = 0
    for start, end, rows in itertools.chain(grids.find(lines), [(len(lines), len(lines), [])]):
        above: float | None = None
        for whole, margin in zip(map(geometry.joined, lines[position:start]), margins[position:start], strict=True):
            # In a script without spaces, a line can end after any letter.
            word = min(len(whole.text.partition(" ")[0]), 20) * (whole.right - whole.left) / len(whole.text)
            step = None if above is None else whole.baseline - above
            yield _Line(_LEADER.sub(_DOTS, whole.text), whole.left, whole.size, margin - whole.right, word, step)
            above = whole.baseline
        if rows:
            yield tables.block(rows, source).text
        position = end


def _margins(lines: list[list[Fragment]]) -> list[float]:
    """How far each line could have run. Beside a picture, that is only as far as the lines around it."""
    ends = [line[-1].right for line in lines]
    usual = sorted(ends)[(len(ends) - 1) * 9 // 10]
    return [
        usual if line[-1].ems < _SHORT_LINE else min(usual, max(ends[max(index - 2, 0) : index + 3]))
        for index, line in enumerate(lines)
    ]


def _starts_paragraph(above: _Line, line: _Line, leading: float, length: int) -> bool:
    if abs(line.size - above.size) > 0.12 * above.size:
        return True
    finished = _SENTENCE_END.search(above.text) is not None
    if line.step is None:
        return finished or not (line.text[0].islower() or above.room < above.size)
    if line.step > (leading + 0.25) * line.size:
        return finished or not line.text[0].islower() or _is_cut_short(above, line)
    # The second line of a hanging paragraph is indented too.
    indented = length > 1 and line.left - above.left > 0.7 * line.size
    return finished and (indented or _is_cut_short(above, line)) and not _is_item(line.text)


def _is_cut_short(above: _Line, line: _Line) -> bool:
    """Whether the author ended the line, since the next word would have fitted on it with ease."""
    spare = (above.room - line.first_word) / line.size
    return _DOTS in above.text or (spare > (10 if line.text[0].islower() else 3) and above.text[-1] != "-")


def _is_item(text: str) -> bool:
    mark, space, _ = text.partition(" ")
    return bool(space) and mark not in ("o", "–") and grids.LIST_MARK.fullmatch(mark) is not None
