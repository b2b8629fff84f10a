"""Cuts a document into paragraph-sized passages, losing nothing between them."""

import dataclasses
import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kpedge.documents import formats
from kpedge.documents.document import TRAIL_SEPARATOR, Document, Section

# In characters: short paragraphs are joined up to the first size, and long ones cut at the second.
_PROSE = (200, 1200)
# The parts of a paragraph explain each other, so one up to this size stays whole.
_WHOLE_PARAGRAPH = 2000
# Rows repeat their column names and code is indented, so they say less in a character.
_ROWS = (500, 1200)
_CODE = (300, 1200)
# The splitter slows down on a long text, so it gets one piece at a time.
_PIECE = 12_000
# A paragraph shorter than this, with no full stop, is likely the title of the next.
_TITLE = 80
_PARAGRAPH = re.compile(r"\S.*+(?:\n[^\S\n]*+\S.*+)*+")
# Their text has the lines of the file.
_WITH_LINES = {"text", "facts", "markdown", "code", "csv"}
# After an empty line, the indentation of a line that does not close a block.
_STATEMENT = re.compile(r"\n[ \t]*\n([ \t]*)(?=[^\s)\]}])(?!end\b)")

_Span = tuple[int, int]


@dataclass(frozen=True)
class Passage:
    """`gap` is what lies between the passage before and this one: space, and the heading line of a sheet.

    `heading` is a trail: "Leave › Adoption". `line` numbers the first line of `text` in `unit`: a "line" of the file,
    a "row" of the sheet, or for "none" and "slide" a line of the document's text, which means nothing to the user.
    With "slide", `page` is the slide's number. `part`, `date` and `ocr` are those of its `Section`.
    """

    gap: str
    text: str
    heading: str
    line: int
    page: int | None = None
    unit: str = "line"
    part: str = ""
    date: str = ""
    ocr: bool = False

    @property
    def location(self) -> str:
        """Such as "Leave, lines 3-9", "slide 3", "quote.pdf, p. 2, by OCR", or a mail's subject and date."""
        is_part = self.part == self.heading if self.part else bool(self.date)
        is_message = is_part and self.page is None and self.unit == "none"
        places = [self.heading, self.date] if is_message else [self.part, self._place()]
        return ", ".join(filter(None, [*places, "by OCR" if self.ocr else ""]))

    def _place(self) -> str:
        if self.page is not None:
            return f"slide {self.page}" if self.unit == "slide" else f"p. {self.page}"
        title = self.heading.rpartition(TRAIL_SEPARATOR)[2]
        if self.unit == "none":
            # An attachment starts with a line that only names it.
            text = self.text.partition("\n")[2] if self.part and self.text.startswith("# ") else ""
            return title or f"at “{_opening_words(text or self.text)}”"
        last = self.line + self.text.count("\n")
        lines = f"{self.unit} {self.line}" if last == self.line else f"{self.unit}s {self.line}-{last}"
        return f"{title}, {lines}" if title else lines


def split(document: Document) -> list[Passage]:
    text = document.text.rstrip()
    found: list[Passage] = []
    previous_end, line, previous_section, unit = 0, 1, None, "line"
    for (start, end), section in _placed_spans(document, text):
        gap = text[previous_end:start]
        line += gap.count("\n")
        if section is not previous_section:
            line, unit = line if section.row is None else section.row, _unit(document, section)
        origin = section.part, section.date, section.ocr
        found.append(Passage(gap, text[start:end], section.heading, line, section.page, unit, *origin))
        line += text.count("\n", start, end)
        previous_end, previous_section = end, section
    return found


def halve(passage: Passage) -> list[Passage]:
    """Two or more passages in place of one, cut at the best boundaries that there are."""
    text, halves, previous_end = passage.text, [], 0
    for start, end in _spans(text, 0, len(text), (len(text) + 1) // 2):
        gap = text[previous_end:start] if previous_end else passage.gap + text[:start]
        line = passage.line + text.count("\n", 0, start)
        halves.append(dataclasses.replace(passage, gap=gap, text=text[start:end], line=line))
        previous_end = end
    return halves


def join(passages: Iterable[Passage]) -> str:
    return "".join(passage.gap + passage.text for passage in passages)


def _unit(document: Document, section: Section) -> str:
    if section.row is not None:
        return "row"
    kind = formats.by_name(section.part) if section.part else document.kind
    if kind in formats.SLIDES and section.page is not None:
        return "slide"
    return "line" if document.kind in _WITH_LINES else "none"


def _opening_words(text: str) -> str:
    line = text.strip().partition("\n")[0]
    words = textwrap.shorten(line, 40, placeholder="…")
    return line[:20] + "…" if words == "…" else words


def _placed_spans(document: Document, text: str) -> Iterator[tuple[_Span, Section]]:
    whole = Section(0, 0)
    if document.kind == "facts":
        return ((line.span(), whole) for line in re.finditer(r"\S(?:.*\S)?", text))
    if document.kind == "code":
        return ((span, whole) for span in _code_spans(text, 0, len(text), -1))
    if document.kind == "markdown" and not document.sections:
        from kpedge.documents import markdown

        return _section_spans(text, markdown.sections(text))
    return _section_spans(text, document.sections or (whole,))


def _section_spans(text: str, sections: tuple[Section, ...]) -> Iterator[tuple[_Span, Section]]:
    """No passage spans two sections, and a heading goes with the passage after it on its page."""
    opening = None  # Of headings that no passage has taken yet.
    for section, following in itertools.zip_longest(sections, sections[1:]):
        end = min(following.start, len(text)) if following else len(text)
        if opening is None and section.start < section.body:
            opening = section.start
        body = (text, section.body, end)
        for start, stop in _prose_spans(*body) if section.row is None else _spans(*body, _ROWS):
            # A sheet's name is no row, so it stays in the gap.
            yield (start if opening is None or section.row is not None else opening, stop), section
            opening = None
        if opening is not None and (
            following is None or (following.page, following.part) != (section.page, section.part)
        ):
            yield (opening, opening + len(text[opening:end].rstrip())), section
            opening = None


def _prose_spans(text: str, start: int, end: int) -> Iterator[_Span]:
    """A paragraph that fits is never cut, and a short one goes with the one after it."""
    least, most = _PROSE
    waiting: _Span | None = None
    for first, last in _paragraphs(text, start, end):
        if waiting and last - waiting[0] > most:
            yield waiting
            waiting = None
        # A title does not fill up the passage before it.
        is_title = last - first < _TITLE and text[last - 1] not in ".!?。"
        if waiting and is_title and last - waiting[0] >= least:
            yield waiting
            waiting = None
        waiting = (waiting[0] if waiting else first, last)
        if last - waiting[0] >= least:
            yield waiting
            waiting = None
    if waiting:
        yield waiting


def _paragraphs(text: str, start: int, end: int) -> Iterator[_Span]:
    """Those that are too long come in parts: of lines if there are any, or else of several sentences."""
    most = _PROSE[1]
    for match in _PARAGRAPH.finditer(text, start, end):
        first, last = match.start(), match.start() + len(match[0].rstrip())
        if last - first <= _WHOLE_PARAGRAPH:
            yield first, last
        else:
            yield from _spans(text, first, last, _PROSE if "\n" in match[0] else (most // 2, most))


def _spans(text: str, start: int, end: int, sizes: int | tuple[int, int]) -> Iterator[_Span]:
    from semantic_text_splitter import TextSplitter

    splitter = TextSplitter(sizes)
    while start < end:
        stop = min(start + _PIECE, end)
        chunks = splitter.chunk_indices(text[start:stop])
        # The last chunks of a piece were cut by its end, and not by the text. They start the next piece.
        if stop < end and len(chunks) > 2:
            chunks, stop = chunks[:-2], start + chunks[-2][0]
        yield from ((start + offset, start + offset + len(chunk)) for offset, chunk in chunks)
        start = stop


def _code_spans(text: str, start: int, end: int, outer: int) -> Iterator[_Span]:
    """Cuts between the outermost definitions, and within one only if it is too long. Lines keep their indentation."""
    least, most = _CODE
    statements = [match for match in _STATEMENT.finditer(text, start, end) if outer < len(match[1]) <= 32]
    if (end - start <= most and outer >= 0) or not statements:
        for first, last in _spans(text, start, end, most):
            margin = text[max(start, first - 200) : first].rpartition("\n")
            begins_line = (margin[1] or first - len(margin[2]) == start) and not margin[2].strip()
            yield first - len(margin[2]) if begins_line else first, last
        return
    depth = min(len(match[1]) for match in statements)
    cuts = [*(match.start(1) for match in statements if len(match[1]) == depth), end]
    for cut, following in itertools.zip_longest(cuts, cuts[1:]):
        if following is None or cut - start >= least or following - start > most:
            yield from _code_spans(text, start, cut, depth)
            start = cut
