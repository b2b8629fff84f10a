"""The words of the evidence that an extractive reader takes for the answer. The chat model has no part in that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kpedge.claims.words import Kind, words
from kpedge.search.quotes import Quote

# From a question and a text to where the answer starts and ends, and its log-odds against there being none.
SpanFinder = Callable[[str, str], tuple[int, int, float]]

_SURE = 3.0


@dataclass(frozen=True)
class Cue:
    """`text` stands in `quote`, or in its label. `margin` is the log-odds that the quotes have an answer at all."""

    text: str
    quote: Quote
    margin: float

    @property
    def is_sure(self) -> bool:
        return self.margin >= _SURE

    def is_held_by(self, answer: str, question: str) -> bool:
        """Whether the answer has the cue's first number or date; or, if it has none, half of its words.

        What the question has already does not count.
        """
        asked = {word.root for word in words(question)}
        new = [word for word in words(self.text) if word.kind and word.root not in asked]
        said = words(answer)
        if exact := [word for word in new if word.kind in (Kind.NUMBER, Kind.DATE)]:
            return any(word.stem == exact[0].stem for word in said)
        roots = {word.root for word in said}
        return bool(new) and 2 * sum(word.root in roots for word in new) >= len(new)


def find(question: str, quotes: Sequence[Quote], read: SpanFinder) -> Cue:
    """The reader learned from questions with a capital and a question mark."""
    lines = [f"{quote.label}: {quote.cells or quote.text}" for quote in quotes]
    text = "\n".join(lines)
    start, end, margin = read(f"{question[:1].upper()}{question[1:].rstrip('?')}?", text)
    passed = 0
    for quote, line in zip(quotes, lines, strict=True):
        if start <= (passed := passed + len(line) + 1) - 1:
            return Cue(text[start : min(end, passed - 1)], quote, margin)
    return Cue("", quotes[0], margin)
