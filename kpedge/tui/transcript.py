"""The chat so far, or a welcome while there is none."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from kpedge.display import count, plain
from kpedge.results import Answer
from kpedge.tui.exchange import Exchange
from kpedge.tui.link import Link

# A long chat opens with its last turns, since laying out hundreds takes seconds.
_PAGE = 12
_EXAMPLES = {
    "a fact": "When is the rent due?",
    "a sum": "What did fuel cost us in May?",
    "a comparison": "Which quote is cheapest?",
    "a page": "What does slide 3 say?",
    "your files": "Which files mention the roof?",
}


class Welcome(VerticalGroup):
    def compose(self) -> ComposeResult:
        yield Static("Chat with your own documents", classes="heading")
        yield Static("Opening your packs…", classes="lead")
        lines = (Content.assemble((f"{kind:<14}", "$text-primary"), example) for kind, example in _EXAMPLES.items())
        yield Static(Content("\n").join(lines), classes="examples")
        with HorizontalGroup():
            yield Link("F2 Choose a model", "models", "button needs-model")
            yield Link("^o Add a file", "add", "button has-model")
            yield Link("F6 Check a text", "check_text", "button has-packs")
            yield Link("F5 Try the example", "example", "button has-model no-packs")

    def describe(self, *, has_model: bool, packs: int) -> None:
        if not has_model:
            lead = "Answers come from a model that runs on this machine, so nothing that you add or ask leaves it."
        elif packs:
            lead = "Ask a question below. The answer comes from the packs that are ticked, and names its source."
        else:
            lead = "Add a file or a folder. The model reads it once, and from then on answers at once, with the source."
        self.query_one(".lead", Static).update(lead)
        self.set_classes("choosing" if not has_model else "asking" if packs else "adding")


class Transcript(VerticalScroll, can_focus=False):
    def __init__(self) -> None:
        super().__init__()
        self.welcome = Welcome()
        self._earlier: list[tuple[str, Answer]] = []
        self._more = Link("", self.show_earlier, "earlier")
        self._more.display = False
        # It fills the height, or a short chat would hang from the anchor at the bottom.
        self._body = VerticalGroup(self.welcome, self._more, classes="body")

    def compose(self) -> ComposeResult:
        yield self._body

    @property
    def exchanges(self) -> list[Exchange]:
        return [child for child in self._body.children if isinstance(child, Exchange)]

    async def show(self, questions: Sequence[str], answers: Sequence[Answer]) -> None:
        await self._body.remove_children("Exchange, .note")
        self._earlier = list(zip(questions, answers, strict=True))
        self.show_earlier()
        self.welcome.display = not questions
        self.mark_last()
        self.anchor()

    def show_earlier(self) -> None:
        turns, self._earlier = self._earlier[-_PAGE:], self._earlier[:-_PAGE]
        self._more.update(f"↑ {count(len(self._earlier), 'earlier turn')}")
        self._more.display = bool(self._earlier)
        self._body.mount_all([Exchange(*turn) for turn in turns], after=self._more)

    async def add(self, exchange: Exchange) -> None:
        self.welcome.display = False
        await self._body.mount(exchange)
        self.mark_last()
        self.anchor()

    def show_start(self, exchange: Exchange) -> None:
        """An answer that came all at once is read from its top."""
        if exchange.outer_size.height > self.size.height:
            self.release_anchor()
            self.scroll_to_widget(exchange, top=True, animate=False)

    def note(self, text: str) -> None:
        """For what is too long for a message that goes away."""
        self._body.mount(Static(plain(text), markup=False, classes="note"))
        self.anchor()

    def mark_last(self) -> None:
        exchanges = self.exchanges
        for exchange in exchanges:
            exchange.set_class(exchange is exchanges[-1], "last")

    def turn_page(self, step: int) -> None:
        if step < 0 and self.scroll_y <= 0 and self._earlier:
            self.show_earlier()
        (self.scroll_page_up if step < 0 else self.scroll_page_down)(animate=False)
