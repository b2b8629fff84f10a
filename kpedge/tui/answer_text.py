"""An answer as Markdown, in which HTML, escape codes and Textual's markup are only text."""

import asyncio
import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from textual.content import Content
from textual.geometry import Size
from textual.widgets import Markdown
from textual.widgets.markdown import MarkdownBlock

from kpedge.display import columns, plain

# Each redraw takes a core from the model.
_REDRAW_SECONDS = 0.12
_USUAL_WIDTH = 80
_FACT = re.compile(r"([^“]{1,80}\.)( “.+”)")


def _tame(state: StateCore) -> None:
    for block in state.tokens:
        for token in block.children or ():
            token.content = plain(token.content)  # An entity or a link's address can spell a control character.
            if token.type == "softbreak":  # Models write poems and addresses without Markdown's two spaces.
                token.type = "hardbreak"


def _stress_fact(state: StateCore) -> None:
    """A fact is its value, and then the sentence that has it. The value becomes bold."""
    children = (len(state.tokens) == 3 and state.tokens[1].children) or []
    if [each.type for each in children] == ["text"] and (fact := _FACT.fullmatch(children[0].content)):
        value, sentence = (Token("text", "", 0, content=part) for part in fact.groups())
        children[:] = [Token("strong_open", "strong", 1), value, Token("strong_close", "strong", -1), sentence]


def _fold_tables(state: StateCore) -> None:
    """Each becomes one token for `Table`. Textual's own tables take twice the lines, and cut long cells short."""
    kept, table = [], None
    for token in state.tokens:
        if token.type == "table_open":
            kept.append(table := Token("columns", "", 0, map=token.map, meta={"rows": [], "is_right": []}))
        elif table is None:
            kept.append(token)
        elif token.type == "tr_open":
            table.meta["rows"].append([])
        elif token.type == "th_open":
            table.meta["is_right"].append(token.attrs.get("style") == "text-align:right")
        elif token.type == "inline":
            table.meta["rows"][-1].append("".join(each.content for each in token.children or ()))
        elif token.type == "table_close":
            table = None
    state.tokens = kept


def _parser() -> MarkdownIt:
    # Without these rules, a link or a picture shows its address, and no line is taken for a hidden definition.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.disable(["link", "image", "autolink", "reference"])
    parser.core.ruler.push("tame", _tame)
    parser.core.ruler.push("stress_fact", _stress_fact)
    parser.core.ruler.push("fold_tables", _fold_tables)
    return parser


_PARSER = _parser()


class Table(MarkdownBlock):
    """In the columns that the command line has, fitted to the width."""

    def __init__(self, markdown: Markdown, token: Token) -> None:
        super().__init__(markdown, token)
        self._cells, self._is_right = token.meta["rows"], token.meta["is_right"]
        self._fit(markdown.content_size.width or _USUAL_WIDTH)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(columns(self._cells, self._is_right, width))

    def on_resize(self) -> None:
        self._fit(self.content_size.width)

    def _fit(self, width: int) -> None:
        lines = columns(self._cells, self._is_right, width)
        rule = next(at for at, line in enumerate(lines) if at and line.startswith("─"))
        head, body = "\n".join(lines[:rule]), "".join(f"\n{line}" for line in lines[rule + 1 :])
        self.update(Content.assemble((head, "bold $text-primary"), (f"\n{lines[rule]}", "$foreground 30%"), body))


class AnswerText(Markdown):
    def __init__(self, text: str = "") -> None:
        super().__init__(plain(text), parser_factory=lambda: _PARSER, open_links=False)

    def unhandled_token(self, token: Token) -> MarkdownBlock | None:
        return Table(self, token) if token.type == "columns" else None

    async def follow(self, pieces: "asyncio.Queue[str | None]") -> None:
        """Shows the first piece at once, and later ones a few at a time, until None comes."""
        while True:
            waiting = [await pieces.get(), *(pieces.get_nowait() for _ in range(pieces.qsize()))]
            if text := "".join(filter(None, waiting)):
                await self.append(plain(text))
            if waiting[-1] is None:
                return
            await asyncio.sleep(_REDRAW_SECONDS)
