"""The rows of a Word table, with what its formatting says about a header."""

from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from kpedge.documents import tables
from kpedge.documents.word_styles import Styles, is_on, number, setting

_MAX_COLUMNS = 64

Grid = list[tuple[Element, list[Element]]]


def grid(table: Element) -> Grid:
    """Each row with its cells."""
    return [(row, list(_children(row, "tc"))) for row in _children(table, "tr") if row.find("trPr/del") is None]


def rows(found: Grid, styles: Styles, text_of: Callable[[Element], str]) -> Iterator[tables.Row]:
    first, second = ([_is_bold(cell, styles) for cell in cells] for _, cells in found[:2])
    # A form has bold labels, each before its value, and no header.
    is_form = first == second == [True, False] * (len(first) // 2)
    has_bold_header = len(first) > 1 and True in first and False not in first and False in second
    above: dict[int, str] = {}
    for position, (row, cells) in enumerate(found, 1):
        column = _count(row, "trPr/gridBefore", 0)
        texts: dict[int, str] = {}
        merged: set[int] = set()
        for cell in cells:
            continued = cell.find("tcPr/vMerge") is not None and setting(cell, "tcPr/vMerge") != "restart"
            covered = range(column, column + max(_count(cell, "tcPr/gridSpan", 1), 1))
            if text := text_of(cell) or (above.get(column, "") if continued else ""):
                texts |= dict.fromkeys(covered, text)
                merged.update(covered[1:])
            column = covered.stop
        above = texts
        is_header = is_on(row, "trPr/tblHeader") or (position == 1 and has_bold_header)
        yield tables.Row(position, texts, frozenset(merged), is_header or (False if is_form else None))


def _children(parent: Element, tag: str) -> Iterator[Element]:
    """Looks through the content controls that may wrap rows and cells."""
    for child in parent:
        if child.tag == tag:
            yield child
        elif child.tag in ("sdt", "sdtContent", "customXml"):
            yield from _children(child, tag)


def _is_bold(cell: Element, styles: Styles) -> bool | None:
    """None if it is empty."""
    looks = [
        styles.look(run, paragraph)
        for paragraph in cell.iter("p")
        for run in paragraph.iter("r")
        if any(map(str.isalnum, run.findtext("t", "")))
    ]
    return all(look.bold for look in looks) if looks else None


def _count(element: Element, path: str, default: int) -> int:
    return min(number(setting(element, path), default), _MAX_COLUMNS)
