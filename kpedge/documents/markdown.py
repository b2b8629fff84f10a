"""Markdown. Tables and [[links]] are rewritten line for line, so that line numbers stay those of the file."""

import itertools
import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from kpedge.documents import tables
from kpedge.documents.document import Document, Section, Trail
from kpedge.documents.draft import one_line, require_room
from kpedge.documents.source import Source

_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?!\n+#).*?^(?:---|\.\.\.)[ \t]*$|\+\+\+\n.*?^\+\+\+$", re.DOTALL | re.MULTILINE
)
_CODE_OR_LINK = re.compile(r"`[^`]*`|!?\[\[(?! )([^\[\]|]+?)(?:\\?\|([^\[\]]*))?\]\](?!\()")
_BAR = re.compile(r"(?<!\\)\|")
_LINK_IN_TITLE = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")


def read(source: Source) -> Document:
    text = source.text()
    lines = text.split("\n")
    # Links go first: the bar in [[target|alias]] would end a table's cell.
    if "[[" in text:
        code = {n for token in _parse(text) if token.type in ("fence", "code_block") for n in range(*token.map or (0,))}
        lines = [line if n in code else _CODE_OR_LINK.sub(_link, line) for n, line in enumerate(lines)]
        source.reporter.check()
    tokens = _parse("\n".join(lines))
    size = len(text)
    for start, end, rows in _tables(tokens, lines):
        source.reporter.check()
        lines[start:end] = [""] * (end - start)
        for number, line in tables.lines(rows):
            lines[number] = line
            require_room(source, size := size + len(line))
    text = "\n".join(lines)
    return Document(source.name, text, "markdown", tuple(_sections(text, tokens)))


def sections(text: str) -> tuple[Section, ...]:
    return tuple(_sections(text, _parse(text)))


def _parse(text: str) -> list[Token]:
    # Markdown would take the closing dashes of front matter for a heading's underline.
    if front := _FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    # A lone carriage return is a line end to the parser, and not to us.
    return MarkdownIt("commonmark").enable("table").disable("inline").parse(text.replace("\r", " "))


def _link(match: re.Match[str]) -> str:
    """The words that a reader sees, and the note that they point to if it is called something else."""
    if match[1] is None or not any(map(str.isalnum, match[1])) or re.fullmatch(r"[\d.]+(?:, ?[\d.]+)+", match[1]):
        return match[0]
    target = ", ".join(filter(None, map(str.strip, match[1].partition("#^")[0].split("#"))))
    alias = (match[2] or "").strip()
    if not alias or (match[0].startswith("!") and alias[0].isdigit()):  # For a picture, that is its width.
        return target
    return alias if target.casefold() in alias.casefold() else f"{alias} ({target})"


def _tables(tokens: Sequence[Token], lines: Sequence[str]) -> Iterator[tuple[int, int, list[tables.Row]]]:
    """The first line of each table, the line after it, and its rows, numbered by line."""
    rows: list[tables.Row] = []
    start = end = column = 0
    for previous, token in itertools.pairwise(tokens):
        if previous.type == "table_open" and previous.map:
            (start, end), rows = previous.map, []
        if token.type == "tr_open" and token.map:
            rows.append(tables.Row(token.map[0], {}, header=not rows))
            column = 0
        elif previous.type in ("th_open", "td_open"):
            if text := one_line(token.content):
                rows[-1].cells[column] = text.strip("*") or text if previous.type == "th_open" else text
            column += 1
        elif token.type == "tr_close":
            # The parser drops the cells beyond the header's, as a bar in a piece of code makes them.
            cells = _BAR.split(lines[rows[-1].number].strip("> \t").removeprefix("|"))
            if rest := one_line("|".join(cells[column:]).rstrip("| ")):
                rows[-1].cells[column] = rest
        elif token.type == "table_close":
            yield start, end, rows


def _sections(text: str, tokens: Sequence[Token]) -> Iterator[Section]:
    line_starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]
    trail = Trail()
    yield Section(0, 0)
    for token, content in itertools.pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            trail.enter(int(token.tag[1]), _LINK_IN_TITLE.sub(r"\1", content.content))
            yield Section(line_starts[token.map[0]], line_starts[token.map[1]], str(trail))
