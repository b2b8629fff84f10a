"""Joins the lines of a page into paragraphs and tables."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kpedge.documents import tables
from kpedge.documents.draft import Block
from kpedge.documents.pdf import columns, geometry, grids, lattices, spelling
from kpedge.documents.pdf.geometry import Fragment
from kpedge.documents.source import SourceFile
from kpedge.documents.tables import Row

_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*$")
# The dots that lead to a page number in a table of contents.
_LEADER, _DOTS = re.compile(r" ?(?:\. ?){6,}"), " ... "
_PRICED = re.compile(rf"{grids.AMOUNT.pattern} ?[A-Z€$£*-]{{0,3}}$")
_SHORT_LINE = 12  # In ems.
# A page's head or foot has no more.
_MARGIN_LINES = 3


@dataclass(frozen=True)
class _Line:
    """`room` is the unused width on its right. `step` is its distance from the line above, None at a column's top."""

    text: str
    left: float
    size: float
    room: float
    first_word: float
    step: float | None
    is_row: bool


class TableText(str):
    """A table among paragraphs. As a string it has the words of its `rows`, which `block` writes out."""

    rows: list[Row]

    def __new__(cls, rows: list[Row]) -> "TableText":
        text = super().__new__(cls, "\n".join("; ".join(row.values) for row in rows))
        text.rows = rows
        return text


def block(text: str, vocabulary: spelling.Vocabulary, source: SourceFile) -> Block:
    """A paragraph or a table, with its broken words mended."""
    if not isinstance(text, TableText):
        return Block(vocabulary.mend(text))
    mended = (replace(row, cells={n: vocabulary.mend(cell) for n, cell in row.cells.items()}) for row in text.rows)
    return tables.block(mended, source)


class Layout:
    """Reads a document's pages in turn, and remembers a table that reaches the end of one, as the next may go on."""

    def __init__(self) -> None:
        self._above: grids.Grid | None = None
        self._heads: set[str] = set()

    def paragraphs(self, directions: list[list[Fragment]], rules: lattices.Rules | None = None) -> list[str]:
        main, *others = directions or [[]]
        parts = self._parts(main, rules)
        last = next((part for part in reversed(parts[-_MARGIN_LINES - 1 :]) if isinstance(part, grids.Grid)), None)
        self._above = None
        found = [text for each in (parts, *map(self._parts, others)) for text in _paragraphs(each)]
        self._above = last
        self._heads = {_letters(part.text) for part in parts[:_MARGIN_LINES] if isinstance(part, _Line)} - {""}
        return found

    def _parts(self, fragments: list[Fragment], rules: lattices.Rules | None = None) -> list[_Line | grids.Grid]:
        """The lines of running text, and the tables."""
        fragments, ruled = self._take_ruled_tables(fragments, rules) if rules else (fragments, {})
        parts: list[_Line | grids.Grid] = []
        for region in columns.regions(fragments):
            for is_table, group in itertools.groupby(sorted(region, key=lambda f: f.baseline), ruled.__contains__):
                if is_table:
                    parts += [ruled[each] for each in group]
                else:
                    parts += self._unruled_parts(geometry.lines(group), is_first=not parts)
        return parts

    def _take_ruled_tables(
        self, fragments: list[Fragment], rules: lattices.Rules
    ) -> tuple[list[Fragment], dict[Fragment, grids.Grid]]:
        """Each ruled table gives way to one fragment of its width, which holds its place among the columns."""
        ruled = {}
        for lattice in list(lattices.find(rules, fragments)):
            members = set(itertools.chain(*lattice.fragments))
            size = geometry.body_size(list(members))
            head = geometry.lines(each for each in fragments if each.baseline < lattice.top)
            is_first = len(head) <= _MARGIN_LINES and all(self._is_running_head(line, size) for line in head)
            grid = grids.of_lattice(lattice, self._above if is_first else None)
            # The same text can lie in a table within a table, and is read once.
            if grid and members.issubset(fragments):
                order = min(each.order for each in members)
                holder = Fragment("table", lattice.edges[0], lattice.edges[-1], lattice.top + size, size, order)
                ruled[holder] = grid
                fragments = [each for each in fragments if each not in members] + [holder]
        return fragments, ruled

    def _unruled_parts(self, lines: list[list[Fragment]], *, is_first: bool) -> Iterator[_Line | grids.Grid]:
        margins, position = _margins(lines), 0
        resumed = self._resume(self._above, lines) if self._above and is_first else None
        for grid in itertools.chain([resumed] if resumed else [], grids.find(lines, resumed.end if resumed else 0)):
            yield from _running_text(lines[position : grid.start], margins[position : grid.start])
            yield grid
            position = grid.end
        yield from _running_text(lines[position:], margins[position:])

    def _resume(self, above: grids.Grid, lines: list[list[Fragment]]) -> grids.Grid | None:
        size = geometry.body_size(list(itertools.chain(*lines)))
        for start, line in enumerate(lines[: _MARGIN_LINES + 1]):
            if _letters(geometry.joined(line).text) not in self._heads and (grid := grids.resume(above, lines, start)):
                return grid
            if not self._is_running_head(line, size):
                break
        return None

    def _is_running_head(self, line: list[Fragment], size: float) -> bool:
        """Only that may stand above the rest of a table. A heading starts something else."""
        whole = geometry.joined(line)
        return _letters(whole.text) in self._heads or not (whole.bold or whole.size > 1.1 * size or len(line) > 2)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text))


def _paragraphs(parts: list[_Line | grids.Grid]) -> list[str]:
    steps = sorted(part.step / part.size for part in parts if isinstance(part, _Line) and part.step)
    # With only a few lines, every step may be one between paragraphs.
    leading = min(steps[len(steps) // 4], 2.5 if len(steps) > 3 else 1.5) if steps else 1.2
    found: list[str] = []
    previous: _Line | grids.Grid | None = None
    length = 0  # Of the open paragraph, in lines.
    for part in parts:
        if isinstance(part, grids.Grid):
            found.append(TableText(grids.with_names(part)))
        elif not isinstance(previous, _Line) or _starts_paragraph(previous, part, leading, length):
            found.append(part.text)
            length = 0
        elif previous.is_row or part.is_row or _is_cut_short(previous, part) or _is_item(part.text):
            found[-1] += "\n" + part.text
            length = 0
        else:
            found[-1] = spelling.run_on(found[-1], part.text)
        previous, length = part, length + 1
    return found


def _running_text(lines: list[list[Fragment]], margins: list[float]) -> Iterator[_Line]:
    wholes = list(map(geometry.joined, lines))
    priced = [_PRICED.search(whole.text) is not None for whole in wholes]
    for index, (whole, margin) in enumerate(zip(wholes, margins, strict=True)):
        # In a script without spaces, a line can end after any letter.
        word = min(len(whole.text.partition(" ")[0]), 20) * (whole.right - whole.left) / len(whole.text)
        step = whole.baseline - wholes[index - 1].baseline if index else None
        in_price_list = priced[index] and sum(priced[max(index - 1, 0) : index + 2]) > 1
        is_row = in_price_list or _has_cells(lines[index]) or whole.text.startswith(("[x] ", "[ ] "))
        yield _Line(_LEADER.sub(_DOTS, whole.text), whole.left, whole.size, margin - whole.right, word, step, is_row)


def _has_cells(line: list[Fragment]) -> bool:
    """Whether a short piece stands far to the right of the rest, as a receipt's price does."""
    if len(line) < 2 or (len(line) == 2 and grids.LIST_MARK.fullmatch(line[0].text)):
        return False
    return line[-1].ems < _SHORT_LINE and line[-1].left - line[-2].right > 2 * line[-1].size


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
    if above.is_row and line.is_row:
        return line.step > max(leading + 0.25, 2) * line.size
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
