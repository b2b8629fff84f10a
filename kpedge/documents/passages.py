"""Cuts a document into paragraph-sized passages, losing nothing between them."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kpedge.documents.files import Document

# In characters: short paragraphs are joined up to the first size, and long ones cut at the second.
_SIZES = (200, 1200)
_FRONT_MATTER = re.compile(r"---\n.*?\n(?:---|\.\.\.)\n", re.DOTALL)
_MAX_HEADING = 80
_TRAIL = " › "

_Span = tuple[int, int, str]  # Start, end, heading.


@dataclass(frozen=True)
class Passage:
    """`gap` is the space between the passage before and this one. `heading` is a trail: "Leave › Adoption"."""

    gap: str
    text: str
    heading: str
    line: int
    page: int | None = None

    @property
    def location(self) -> str:
        last = self.line + self.text.count("\n")
        lines = f"line {self.line}" if last == self.line else f"lines {self.line}-{last}"
        return f"{self.heading.rpartition(_TRAIL)[2]}, {lines}" if self.heading else lines


def split(document: Document) -> list[Passage]:
    text = document.text
    if document.kind == "facts":
        spans: Iterable[_Span] = ((*line.span(), "") for line in re.finditer(r"\S(?:.*\S)?", text))
    elif document.kind == "markdown":
        spans = _markdown_spans(text)
    else:
        spans = _spans(text, 0, len(text), "", _SIZES)
    return list(_passages(text, spans, first_line=1))


def halve(passage: Passage) -> list[Passage]:
    """Two or more passages in place of one, cut at the best boundaries that there are."""
    text, half = passage.text, (len(passage.text) + 1) // 2
    first, *others = _passages(text, _spans(text, 0, len(text), passage.heading, half), passage.line)
    return [dataclasses.replace(first, gap=passage.gap + first.gap), *others]


def join(passages: Iterable[Passage]) -> str:
    return "".join(passage.gap + passage.text for passage in passages)


def _passages(text: str, spans: Iterable[_Span], first_line: int) -> Iterator[Passage]:
    previous_end, line = 0, first_line
    for start, end, heading in spans:
        line += text.count("\n", previous_end, start)
        yield Passage(text[previous_end:start], text[start:end], heading, line)
        line += text.count("\n", start, end)
        previous_end = end


def _spans(text: str, start: int, end: int, heading: str, sizes: int | tuple[int, int]) -> list[_Span]:
    from semantic_text_splitter import TextSplitter

    chunks = TextSplitter(sizes).chunk_indices(text[start:end])
    return [(start + offset, start + offset + len(chunk), heading) for offset, chunk in chunks]


def _markdown_spans(text: str) -> Iterator[_Span]:
    """No passage spans two sections, and a heading goes with the passage after it."""
    sections = [(0, 0, ""), *_headings(text), (len(text), len(text), "")]
    opening = None  # Of headings that no passage has taken yet.
    for (start, body, trail), (end, _, _) in itertools.pairwise(sections):
        if opening is None and start < body:
            opening = start
        for span_start, span_end, _ in _spans(text, body, end, trail, _SIZES):
            yield span_start if opening is None else opening, span_end, trail
            opening = None
    if opening is not None:
        yield opening, len(text.rstrip()), sections[-2][2]


def _headings(text: str) -> Iterator[tuple[int, int, str]]:
    """Where each heading starts and ends, and its trail."""
    from markdown_it import MarkdownIt

    line_starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]
    # Markdown would take the closing dashes of front matter for a heading's underline.
    front = _FRONT_MATTER.match(text)
    body = "\n" * front[0].count("\n") + text[front.end() :] if front else text
    trail: dict[str, str] = {}
    for token, content in itertools.pairwise(MarkdownIt("commonmark").disable("inline").parse(body)):
        if token.type == "heading_open" and token.level == 0 and token.map:
            title = " ".join(content.content.split())
            trail = {tag: name for tag, name in trail.items() if tag < token.tag}
            trail[token.tag] = title if len(title) <= _MAX_HEADING else title[: _MAX_HEADING - 1] + "…"
            yield line_starts[token.map[0]], line_starts[token.map[1]], _TRAIL.join(filter(None, trail.values()))
