"""Markdown. Tables, [[links]] and struck text are rewritten line for line, so line numbers stay those of the file."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from kpedge.documents import inline, tables
from kpedge.documents.datatable import Table
from kpedge.documents.dates import in_metadata
from kpedge.documents.document import Document, Section, Trail
from kpedge.documents.draft import require_room, squeezed
from kpedge.documents.source import SourceFile

_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?!\n+#).*?^(?:---|\.\.\.)[ \t]*$|\+\+\+\n.*?^\+\+\+$", re.DOTALL | re.MULTILINE
)
# Directly behind a name, as in x[[1]], brackets are an index.
_CODE_OR_LINK = re.compile(r"`[^`]*`|!?(?<![A-Za-z0-9)])\[\[(?! )([^\[\]|]+?)(?:\\?\|([^\[\]]*))?\]\](?!\()")
_MAY_BE_UNSHOWN = re.compile(r"~~|<!--|<(?:s|del|strike)\b|line-through", re.IGNORECASE)
_UNSHOWN = re.compile(
    r"""(?P<kept> \\. | (?<!`)(?P<ticks>`++) .{1,2000}? (?<!`)(?P=ticks)(?!`) | https?://[^\s~]*+(?:~[^\s~]++)*+ )
    | (?<!~)~~(?=[^\s~]) (?: [^~] | ~(?!~) )++ (?<=\S)~~(?!~)
    | <(?P<tag>s|del|strike)(?:\s[^<>]*)?> .{0,10000}? </(?P=tag)>
    | <(?P<styled>span|p|div)\s[^<>]*line-through[^<>]*> .{0,10000}? </(?P=styled)>
    | <!-- .{0,10000}? -->""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_PROPERTY = r"""^{}[ \t]*[:=][ \t]*(["']?)(.+?)\1[ \t]*$"""
_CHARACTERS_PER_REPORT = 100_000
_BAR = re.compile(r"(?<!\\)\|")
_LINK_IN_TITLE = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")


def read(source: SourceFile) -> Document:
    text = source.text()
    lines = text.split("\n")
    needs_edits = "[[" in text or _MAY_BE_UNSHOWN.search(text) is not None
    advance = source.progress(len(text) * (1 + needs_edits), "bytes")
    # Links go first: the bar in [[target|alias]] would end a table's cell.
    if needs_edits:
        _edit(lines, _parse(text, advance))
    linked = "\n".join(lines)
    tokens = _parse(linked, advance)
    if len(linked) < len(text):
        advance(len(text) - len(linked))
    size = len(text)
    found: list[Table] = []
    for start, end, rows in _tables(tokens, lines):
        source.reporter.check()
        lines[start:end] = [""] * (end - start)
        for number, line in tables.lines(rows, found):
            lines[number] = line
            require_room(source, size := size + len(line))
    text = "\n".join(lines)
    title, date = _property(text, "title"), in_metadata(_property(text, "(?:date|published)"))
    placed = tuple(_sections(text, tokens))
    line_starts = [0, *itertools.accumulate(len(line) + 1 for line in lines)]
    for index, table in enumerate(found):
        after = bisect.bisect(placed, line_starts[table.numbers[0]], key=lambda section: section.start)
        # Rows are numbered as the file's lines are, from 1.
        numbered = re.sub(r"(?m)^\d+", lambda number: str(int(number[0]) + 1), table.text)
        found[index] = replace(table, heading=placed[after - 1].heading, text=numbered)
    return Document(source.name, text, "markdown", placed, title, date, tables=tuple(found))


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


def _property(text: str, name: str) -> str:
    """A value of one line in the front matter."""
    front = _FRONT_MATTER.match(text)
    found = front and re.search(_PROPERTY.format(name), front[0], re.MULTILINE | re.IGNORECASE)
    return found[2] if found and found[2].strip("|>-\"'") else ""


def _edit(lines: list[str], tokens: Sequence[Token]) -> None:
    """Rewrites links and leaves out what is struck through or a comment, everywhere but in code."""
    blocks = (token.map for token in tokens if token.type in ("fence", "code_block"))
    code = {number for block in blocks if block for number in range(*block)}
    for number, line in enumerate(lines):
        if "[[" in line and number not in code:
            lines[number] = _CODE_OR_LINK.sub(_link, line)
    for token in tokens:
        if token.type in ("paragraph_open", "heading_open", "html_block", "tr_open") and token.map:
            start, end = token.map
            if _MAY_BE_UNSHOWN.search(block := "\n".join(lines[start:end])):
                lines[start:end] = inline.joined([_UNSHOWN.sub(_shown, block)]).split("\n")


def _shown(match: re.Match[str]) -> str:
    """Line ends stay, and so do the bars between a table's cells."""
    if match["kept"]:
        return match[0]
    before, after = match.string[match.start() - 1 : match.start()], match.string[match.end() : match.end() + 1]
    if "\n" in match[0]:
        return "\n" * match[0].count("\n")
    bars = "|" * len(_BAR.findall(match[0])) if match.string.startswith("|") and "[[" not in match[0] else ""
    return bars or (inline.struck(match[0]) if before.strip() and after.strip() else inline.GAP)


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
