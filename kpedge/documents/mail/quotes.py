"""A mail's paragraphs, and which of them only repeat an earlier mail.

Marks tell what is a quote, in any language. A quote is dropped only if its words stand elsewhere in the same file.
"""

import dataclasses
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from kpedge.documents.draft import Block
from kpedge.documents.mail.message import Body
from kpedge.documents.source import SourceFile

_MARKS = re.compile(r"(?: {0,2}>)+ ?")
# "Re:", "AW:", "Fwd:", "回复：", "Re[2]:" and a list's "[name]".
_PREFIXES = re.compile(r"(?:\s*(?:[^\W\d]{1,5} ?(?:\[\d+\])?[:：]|\[[^\]]*\]))+")
_FIELD = re.compile(r"\W{0,2}[^\W\d][\w ]{0,20}[:：]\**\s*(.*)")
_RULE = re.compile(r"[-_=]{3,}(?:[^\n]{0,40}?[-_=]{3,})?")
# What a mail program adds when it turns HTML into plain text.
_DECORATION = re.compile(r"<(?:https?|mailto|tel):[^>]*>|[*_•]|^\s*(?:-|\d+\.)\s", re.MULTILINE)
# Not characters, so no mail holds them.
_OPENS, _CLOSES = "\ufdee", "\ufdef"
_LONGEST_CONTEXT = 300
# In bytes. A shorter quote, or a shorter paragraph of a changed quote, may be the same as another by chance.
_TELLING_QUOTE, _TELLING_PARAGRAPH = 20, 60


@dataclass(frozen=True)
class Paragraph:
    """`depth` counts the quotes that it lies within. `introduces` is true of Outlook's header above one."""

    block: Block
    depth: int = 0
    is_marked: bool = False
    introduces: bool = False


class Thread:
    """The words that the mails with one subject have put into the document."""

    def __init__(self) -> None:
        self._known = bytearray(b" ")

    def learn(self, paragraphs: list[Paragraph]) -> None:
        """Notes a mail's own words. All mails come here first, because a mailbox need not be in order of time."""
        for paragraph in paragraphs:
            if not paragraph.depth:
                self._known += _words(paragraph)

    def without_repeats(self, paragraphs: list[Paragraph]) -> Iterator[Block]:
        kept: list[bool] = []
        for (depth, _), run in itertools.groupby(paragraphs, lambda each: (each.depth, each.introduces)):
            words = list(map(_words, run))
            kept += self._are_new(words) if depth else [True] * len(words)
        for index in reversed(range(len(paragraphs) - 1)):
            paragraph, following = paragraphs[index : index + 2]
            if _is_answered(paragraph, following):
                kept[index] = True
            elif _is_introduction(paragraph, following):
                # It says who wrote what is kept of the quote.
                kept[index] = any(kept[index + 1 : _end_of_quote(paragraphs, index + 1)])
        for paragraph in itertools.compress(paragraphs, kept):
            text = re.sub("(?m)^", "> ", paragraph.block.text) if paragraph.is_marked else paragraph.block.text
            yield dataclasses.replace(paragraph.block, text=text, level=0)

    def _are_new(self, quote: list[bytes]) -> list[bool]:
        """For each paragraph of one quoted mail. "Yes" from another mail is no reason to drop this one's."""
        whole = b"".join(quote)
        if len(whole) >= _TELLING_QUOTE and b" " + whole in self._known:
            return [False] * len(quote)
        are_new = [len(words) < _TELLING_PARAGRAPH or b" " + words not in self._known for words in quote]
        self._known += whole
        return are_new


def topic(subject: str) -> str:
    """What the subjects of a thread have in common."""
    prefixes = _PREFIXES.match(subject)
    return " ".join(subject[prefixes.end() if prefixes else 0 :].casefold().split())


def paragraphs(body: Body, subject: str, source: SourceFile) -> list[Paragraph]:
    if body.kind == "html":
        found = _html(body.text, source)
    elif body.kind == "rtf":
        found = _rtf(body.text, source)
    else:
        found = _plain(body.text)
    return list(_with_headers(found, topic(subject)))


def _plain(text: str) -> Iterator[Paragraph]:
    lines = []
    for line in text.splitlines():
        marks = _MARKS.match(line)
        lines.append((marks[0].count(">"), line[marks.end() :].rstrip()) if marks else (0, line.rstrip()))
    for (depth, is_filled), run in itertools.groupby(lines, lambda line: (line[0], bool(line[1]))):
        if is_filled:
            yield Paragraph(Block("\n".join(line for _, line in run)), depth, is_marked=depth > 0)


def _html(markup: str, source: SourceFile) -> Iterator[Paragraph]:
    from kpedge.documents import html

    markup = re.sub(r"(?i)<blockquote\b", rf"<p>{_OPENS}</p>\g<0>", markup)
    markup = re.sub(r"(?i)</blockquote\s*>", rf"\g<0><p>{_CLOSES}</p>", markup)
    depth = 0
    for block in html.blocks(html.parse(markup.encode(), source).body, source):
        for text in block.text.replace(_OPENS, "").replace(_CLOSES, "").split("\n\n"):
            if text.strip():
                yield Paragraph(dataclasses.replace(block, text=text), depth, is_marked=depth > 0)
        depth = max(depth + block.text.count(_OPENS) - block.text.count(_CLOSES), 0)


def _rtf(markup: str, source: SourceFile) -> Iterator[Paragraph]:
    from kpedge.documents.office import reader

    data = markup.encode("latin-1")
    return map(Paragraph, reader.blocks(dataclasses.replace(source, file=io.BytesIO(data), size=len(data)), "rtf"))


def _with_headers(found: Iterator[Paragraph], about: str) -> Iterator[Paragraph]:
    """Outlook does not mark a quote. It writes the earlier mail's header, which ends in the same subject."""
    headers = 0
    for paragraph in found:
        lines = paragraph.block.text.split("\n")
        values = [field[1] for field in map(_FIELD.match, lines) if field]
        starts_with_field = _FIELD.match(lines[0]) or _RULE.fullmatch(lines[0])
        is_header = bool(starts_with_field) and len(values) > 2 and about in map(topic, values)
        # Some programs leave no empty line between the header and the mail.
        is_only_header = is_header and bool(_FIELD.match(lines[-1]))
        headers += is_header
        yield dataclasses.replace(paragraph, depth=paragraph.depth + headers, introduces=is_only_header)


def _is_introduction(paragraph: Paragraph, following: Paragraph) -> bool:
    """Such as "On 3 May, Ann <ann@example.com> wrote:", which has an address or a time, or a line of dashes."""
    text = paragraph.block.text
    if paragraph.introduces or following.depth <= paragraph.depth:
        return paragraph.introduces
    is_attribution = text.endswith((":", "：")) and text.count("\n") < 2 and re.search(r"\d:\d\d|<\s*\S+@", text)
    return bool(_RULE.fullmatch(text) or (is_attribution and re.search(r"\d{4}|\d/\d", text) and len(text) < 200))


def _end_of_quote(paragraphs: list[Paragraph], start: int) -> int:
    end = start
    while end < len(paragraphs) and paragraphs[end].depth >= paragraphs[start].depth:
        end += 1
    return end


def _is_answered(paragraph: Paragraph, following: Paragraph) -> bool:
    """A short quote right above the writer's own words is the question that "Yes" or "No" answers."""
    is_own = not following.depth and not following.block.text.startswith(("--", "__"))
    return paragraph.depth == 1 and is_own and len(paragraph.block.text) <= _LONGEST_CONTEXT


def _words(paragraph: Paragraph) -> bytes:
    """The same however the lines were wrapped."""
    words = _DECORATION.sub("", paragraph.block.text).split()
    return "".join(f"{word} " for word in words).encode(errors="replace")
