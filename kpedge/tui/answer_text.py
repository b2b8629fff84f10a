"""An answer as Markdown, in which HTML, escape codes and Textual's markup are only text."""

import asyncio

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from textual import events
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Markdown

from kpedge.display import plain

# Each redraw takes a core from the model.
_REDRAW_SECONDS = 0.12


def _tame(state: StateCore) -> None:
    for block in state.tokens:
        for token in block.children or ():
            token.content = plain(token.content)  # An entity or a link's address can spell a control character.
            if token.type == "softbreak":  # Models write poems and addresses without Markdown's two spaces.
                token.type = "hardbreak"


def _parser() -> MarkdownIt:
    # Without these rules, a link or a picture shows its address, and no line is taken for a hidden definition.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.disable(["link", "image", "autolink", "reference"])
    parser.core.ruler.push("tame", _tame)
    return parser


_PARSER = _parser()


class AnswerText(Markdown):
    def __init__(self, text: str = "") -> None:
        super().__init__(plain(text), parser_factory=lambda: _PARSER, open_links=False)

    def on_enter(self, event: events.Enter) -> None:
        """Textual makes a table cell's text its tooltip, and would read that as markup."""
        if isinstance(event.node, Widget) and isinstance(event.node.tooltip, str):
            event.node.tooltip = Content(event.node.tooltip)

    async def follow(self, pieces: "asyncio.Queue[str | None]") -> None:
        """Shows the first piece at once, and later ones a few at a time, until None comes."""
        while True:
            waiting = [await pieces.get(), *(pieces.get_nowait() for _ in range(pieces.qsize()))]
            if text := "".join(filter(None, waiting)):
                await self.append(plain(text))
            if waiting[-1] is None:
                return
            await asyncio.sleep(_REDRAW_SECONDS)
