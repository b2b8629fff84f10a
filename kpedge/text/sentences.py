"""Where a text's sentences are. A row, or an item of a list, counts as one."""

import re
from collections.abc import Iterator, Sequence

import sentencex

from kpedge.text import languages
from kpedge.text.memo import remembered

Span = tuple[int, int]

BULLET = re.compile(r"[-*•–] |\d{1,2}[.)] ")

_ROW = re.compile(r"[^\n:;]{0,40}: |\d+[.)] ")
_NUMBER = re.compile(r"\s*\d+\. +(?=\S)")
_FULL_LINE = 60


@remembered
def sentences(text: str) -> Sequence[Span]:
    """Without the space around them."""
    return tuple(_sentences(text))


def _sentences(text: str) -> Iterator[Span]:
    language = languages.of(text) or "en"
    for start, end in _lines(text):
        number = _NUMBER.match(text, start, end)  # The library takes the number of an item for a sentence.
        first = number.end() if number else start
        for at, found in enumerate(sentencex.get_sentence_boundaries(language, text[first:end])):
            begin = first + found["start_index"] if at else start
            whole = text[begin : first + found["end_index"]]
            if part := whole.strip():
                begin += len(whole) - len(whole.lstrip())
                yield begin, begin + len(part)


def lead_in(text: str, start: int) -> str:
    """The line with a colon that opens the list whose item starts there. It may turn the item into its opposite."""
    *before, own = text[:start].split("\n")
    if not BULLET.match((own + text[start : start + 4]).lstrip()):
        return ""
    for line in reversed(before):
        if line.strip() and not (BULLET.match(line.lstrip()) or line.startswith(" ")):
            return line.strip() if line.rstrip().endswith(":") else ""
    return ""


def _lines(text: str) -> Iterator[Span]:
    """A line that was only wrapped goes on in the next."""
    start = 0
    for match in re.finditer("\n", text):
        if not _wraps(text, match.start()):
            yield start, match.start()
            start = match.end()
    yield start, len(text)


def _wraps(text: str, at: int) -> bool:
    """Whether that line ends in the middle of a sentence. A row of a table starts with the name of its column."""
    line = text[max(at - _FULL_LINE, 0) : at].rpartition("\n")[2]
    following = text[at + 1 : at + _FULL_LINE].lstrip(" \t")
    if not following[:1].isalnum() or _ROW.match(following):
        return False
    return following[0].islower() or (len(line) == _FULL_LINE and (line[-1].isalpha() or line[-1] == ","))
