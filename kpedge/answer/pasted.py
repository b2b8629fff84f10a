"""Where a text has other text set into it: in a fence, a tag or quotation marks, between rules, or under a label."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kpedge.text.sentences import Span

_QUESTION = r"(?:(?:user|my)[ _])?(?:question|query)|frage|pregunta"
_MATERIAL = r"""(?:(?:retrieved|relevant|additional|source|input|chat)\ )?
    (?:context|text|documents?|passages?|sources?|article|content|transcript|conversation|history|search\ results)"""
_LABEL = r"^[#*\ ]{0,8}(?:%s)\**:\**"
# What a template leaves open for the model to fill in.
_OPEN_END = re.compile(
    r"^[#* ]{0,8}(?:\w+ )?(?:answer|output|response|title|summary|antwort)\**:\W{0,9}\Z", re.I | re.M
)
_ASKED = re.compile(
    rf"<(?P<tag>{_QUESTION})>(?P<tagged>[^<]++)</(?P=tag)>"
    rf"|{_LABEL % _QUESTION}\s*(?P<labelled>\S.*)$(?!\s*^(?:answer|a|antwort):\ *\S)",
    re.IGNORECASE | re.MULTILINE,
)
# Each is a start and an end. One without its end is no block, unless that may be the end of the text.
_BLOCKS = (
    (r"^[ \t]*(?P<mark>```|~~~)(?P<language>[\w+#-]*)[ \t]*\n|(?P<inline>```)", r"```|~~~|\Z"),
    (r"(?:^|(?<=: ))[ \t]*<(?P<tag>[A-Za-z][\w-]*)(?: [^<>\n]*)?>", r"</%s>"),
    (r"\"\"\"|'''", r"\"\"\"|'''"),
    (r"^(?:-{3,}|={3,})[ \t]*\n", r"^(?:-{3,}|={3,})[ \t]*$"),
    (rf"(?x){_LABEL % _MATERIAL}(?!\s*(?:<[a-z]|```|\"\"\"|---))", r"\Z"),
    (r"(?:^|(?<=: ))[\"“«„](?=[^\"“”»]{40})", r"[\"“”»](?=[.,]?(?:\s*$|\s+(?-i:[A-Z])))"),
)
_QUOTED_LINES = re.compile(r"(?:^>.*\n?)+", re.MULTILINE)
_WRAPPER = re.compile(r"</?(?:source|document|doc|context|chunk|passage)\b[^<>\n]*>")
_PROSE = ("", "text", "txt", "plain", "plaintext", "markdown", "md", "csv", "json")
# A text may have many starts without an end, and each is searched to the text's end.
_STARTS_TRIED = 20


@dataclass(frozen=True)
class PastedBlock:
    """`inner` lies within `outer`, which has its marks too."""

    outer: Span
    inner: Span
    is_code: bool = False


def labelled_question(text: str) -> PastedBlock | None:
    """The last one that a template has marked as such, and that has no answer under it."""
    found = list(_ASKED.finditer(text))
    return (
        PastedBlock(found[-1].span(), found[-1].span("tagged" if found[-1]["tag"] else "labelled")) if found else None
    )


def without_open_end(text: str) -> str:
    return _OPEN_END.sub("", text).rstrip() or text


def blocks(text: str, question: PastedBlock | None = None) -> list[PastedBlock]:
    """In order, and none within another. The `question` ends one that has no end of its own."""
    found: list[PastedBlock] = []
    for start, end in [(0, question.outer[0]), (question.outer[1], len(text))] if question else [(0, len(text))]:
        for block in sorted(_candidates(text, start, end), key=lambda block: block.outer[0]):
            if (not found or block.outer[0] >= found[-1].outer[1]) and text[slice(*block.inner)].strip():
                found.append(block)
    return found


def only(text: str, spans: Sequence[Span]) -> str:
    """Those parts of the text, each on the line that it had, without the tags that a template wraps them in."""
    parts, at = [], 0
    for start, end in sorted(spans):
        parts += ["\n" * text.count("\n", at, start) or " " * bool(at), text[start:end]]
        at = end
    return _WRAPPER.sub("", "".join(parts)).rstrip().lstrip(" ")


def outside(text: str, spans: Sequence[Span]) -> list[Span]:
    edges = [0, *(edge for span in sorted(spans) for edge in span), len(text)]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if text[start:end].strip()]


def _candidates(text: str, start: int, end: int) -> Iterator[PastedBlock]:
    flags = re.IGNORECASE | re.MULTILINE
    for opening, closing in _BLOCKS:
        at, misses = start, 0
        while misses < _STARTS_TRIED and (opened := re.compile(opening, flags).search(text, at, end)):
            named = opened.groupdict()
            wanted = closing % named["tag"] if "tag" in named else closing
            closed = re.compile(wanted, flags).search(text, opened.end(), end)
            at, misses = (closed or opened).end(), misses + (not closed)
            if closed:
                is_code = (named.get("language") or "").lower() not in _PROSE
                yield PastedBlock((opened.start(), at), (opened.end(), closed.start()), is_code)
    for lines in _QUOTED_LINES.finditer(text, start, end):
        yield PastedBlock(lines.span(), lines.span())
