"""The parts of a passage that can stand as evidence: a sentence, a row, or a whole list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.store.packs import Excerpt
from kpedge.text import terms
from kpedge.text.sentences import BULLET, Span, lead_in, sentences

# In characters: what is too short for a sentence, and what is too long for a title.
_FRAGMENT, _TITLE = 25, 80
# Items up to the first length make one list, of up to the second.
_ITEM, _LIST = 110, 800
_LONG_ROW = 4
_HEADING = re.compile(r"#{1,6} ")


@dataclass(frozen=True)
class Quote:
    """A `span` of a passage. `label` says where that stands, and `score` is the log-odds that it answers.

    Of a row, `cells` may have only those that the question names.
    """

    excerpt: Excerpt
    span: Span
    label: str
    score: float
    cells: str = ""

    @property
    def text(self) -> str:
        return words_at(self.excerpt.passage.text, self.span)

    @property
    def is_list(self) -> bool:
        return self.text.count("\n") > 1


def words_at(text: str, span: Span) -> str:
    """On one line, unless they are a list. An item keeps what leads up to its list."""
    whole = f"{lead_in(text, span[0])}\n{text[slice(*span)]}"
    lines = [" ".join(line.split()) for line in whole.splitlines() if line.strip()]
    return "".join(("\n" if BULLET.match(line) else " ") + line for line in lines).strip()


def spans(text: str, *, lists: bool = True) -> list[Span]:
    """Headings are left out, since the label has them. Without `lists`, each item stands alone."""
    found: list[Span] = []
    is_open = False
    for start, end in sentences(text):
        line_start = text.rfind("\n", 0, start) + 1
        if _HEADING.match(text, line_start):
            is_open = False
            continue
        line_end = text.find("\n", start) % (len(text) + 1)
        is_item = lists and BULLET.match(text[line_start:line_end].lstrip()) and line_end - line_start <= _ITEM
        if is_open and (_leads_up(text[slice(*found[-1])]) or (is_item and end - found[-1][0] <= _LIST)):
            found[-1] = found[-1][0], end
        else:
            found.append((start, end))
        is_open = True
    return found or [(0, len(text))]


def _leads_up(part: str) -> bool:
    """A number, a title or a question answers nothing, however well it matches. What follows it does."""
    is_title = len(part) < _TITLE and part[-1].isalpha() and ": " not in part and not BULLET.search(part)
    is_fragment = len(part) < _FRAGMENT and ": " not in part  # "Total: £90" says all that it has to.
    return is_fragment or is_title or (part.endswith(("?", ":")) and len(part) < _LIST)


def named_cells(row: str, question: str) -> str:
    """A small model reads the wrong column of a long row. Empty unless the question names a column but the first."""
    cells = row.split("; ")
    if len(cells) < _LONG_ROW or not all(": " in cell for cell in cells[1:]):
        return ""
    asked = {terms.stem(word) for word in terms.content_words(question)}

    def is_asked(text: str) -> bool:
        return not asked.isdisjoint(terms.stems(text))

    if not any(is_asked(cell.partition(": ")[0]) for cell in cells[1:]):
        return ""
    return "; ".join([cells[0], *filter(is_asked, cells[1:])])


def render(quotes: Sequence[Quote]) -> str:
    """One line for each place, in the document's order. The best comes last, where the question follows."""
    by_label: dict[str, list[Quote]] = {}
    for quote in quotes:
        by_label.setdefault(quote.label, []).append(quote)
    lines = []
    for label, own in reversed(by_label.items()):
        own.sort(key=lambda quote: (quote.excerpt.passage.line, quote.span))
        lines.append(f"[{label}] {' '.join(quote.cells or quote.text for quote in own)}")
    return "\n".join(lines)
