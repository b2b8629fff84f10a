"""Markdown. Tables and [[links]] are rewritten line for line, so that line numbers stay those of the file."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from kpedge.documents import tables
from kpedge.documents.document import Document, Section, Trail
from kpedge.documents.draft import require_room, squeezed
from kpedge.documents.source import Source

_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?!\n+#).*?^(?:---|\.\.\.)[ \t]*$|\+\+\+\n.*?^\+\+\+$", re.DOTALL | re.MULTILINE
)
# Directly behind a name, as in x[[1]], brackets are an index.
_CODE_OR_LINK = re.compile(r"`[^`]*`|!?(?<![A-Za-z0-9)])\[\[(?! )([^\[\]|]+?)(?:\\?\|([^\[\]]*))?\]\](?!\()")
_CHARACTERS_PER_REPORT = 100_000
_BAR = re.compile(r"(?<!\\)\|")
_LINK_IN_TITLE = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")


def read(source: Source) -> Document:
    text = source.text()
    lines = text.split("\n")
    has_links = "[[" in text
    advance = source.progress(len(text) * (1 + has_links), "bytes")
    # Links go first: the bar in [[target|alias]] would end a table's cell.
    if has_links:
        blocks = (token.map for token in _parse(text, advance) if token.type in ("fence", "code_block"))
        code = {number for block in blocks if block for number in range(*block)}
        lines = [line if n in code else _CODE_OR_LINK.sub(_link, line) for n, line in enumerate(lines)]
    linked = "\n".join(lines)
    tokens = _parse(linked, advance)
    if len(linked) < len(text):
        advance(len(text) - len(linked))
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


def _parse(text: str, advance: Callable[[int], None] = lambda _: None) -> list[Token]:
    reported = 0

    def report(state: StateBlock, line: int, end: int, silent: bool) -> bool:
        """A rule that matches nothing, and is the parser's only way to tell how far it has come."""
        nonlocal reported
        if (position := state.bMarks[line]) > reported + _CHARACTERS_PER_REPORT:
            advance(position - reported)
            reported = position
        return False

    parser = MarkdownIt("commonmark").enable("table").disable("inline")
    parser.block.ruler.before("table", "report", report)
    # Markdown would take the closing dashes of front matter for a heading's underline.
    front = _FRONT_MATTER.match(text)
    body = "\n" * front[0].count("\n") + text[front.end() :] if front else text
    # A lone carriage return is a line end to the parser, and not to us.
    tokens = parser.parse(body.replace("\r", " "))
    advance(len(text) - reported)
    return tokens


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
            if text := squeezed(token.content):
                rows[-1].cells[column] = text.strip("*") or text if previous.type == "th_open" else text
            column += 1
        elif token.type == "tr_close":
            # The parser drops the cells beyond the header's, as a bar in a piece of code makes them.
            cells = _BAR.split(lines[rows[-1].number].strip("> \t").removeprefix("|"))
            if rest := squeezed("|".join(cells[column:]).rstrip("| ")):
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
