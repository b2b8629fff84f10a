"""One question on the screen, with its answer, its sources and what it cost."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.message import Message
from textual.widgets import Collapsible, Static

from kpedge.display import calculation, count, duration, excerpt, origin, place, plain
from kpedge.results import Answer, Source
from kpedge.tui import rows, verdicts
from kpedge.tui.answer_text import AnswerText
from kpedge.tui.link import Link

_SOURCES = 3
_NEAREST_CHARACTERS = 84
_QUESTION_CHARACTERS = 2000


def figures(answer: Answer, *, is_streamed: bool) -> str:
    """An answer that came all at once has no pace."""
    usage, timings = answer.usage, answer.timings
    restored = [f"{count(usage.restored_tokens, 'token')} restored"] if usage.restored_tokens else []
    writing_ms = timings.total_ms - timings.first_token_ms
    if is_streamed and usage.generated_tokens > 1 and writing_ms > 0:
        pace = (usage.generated_tokens - 1) / writing_ms * 1000
        parts = [f"first in {_time(timings.first_token_ms)}", f"{pace:,.0f} tok/s", *restored]
    else:
        parts = [f"{origin(answer) or 'answered'} in {_time(timings.total_ms)}", *restored]
    return " · ".join(parts) + ("" if answer.exact else " · not exact")


def _time(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 100 else duration(milliseconds)


def _title(source: Source, beside: Sequence[Source]) -> str:
    """With its folder, if that tells its year, or tells it from another document of the same name."""
    path = PurePath(source.path)
    has_namesake = any(each.path != source.path and PurePath(each.path).name == path.name for each in beside)
    has_year = re.search(r"\b(19|20)\d\d\b", path.parent.name)
    return f"{path.parent.name}/{place(source)}" if has_namesake or has_year else place(source)


def _places(answer: Answer) -> list[tuple[str, Source]]:
    """Each with its first passage. Several passages may be on one page, and a calculation may use many of a file."""
    groups: dict[tuple[str, str], list[Source]] = {}
    for source in answer.sources:
        groups.setdefault((source.path, "" if answer.calculation else source.location), []).append(source)
    places = []
    for first, *others in groups.values():
        title = _title(first, answer.sources)
        if any(each.location != first.location for each in others):
            title = title.removesuffix(f", {first.location}")
        places.append((title, first))
    return places


class Exchange(VerticalGroup):
    """`answer` is None until there is a whole one."""

    @dataclass
    class SourceChosen(Message):
        source: Source

    @dataclass
    class RowsWanted(Message):
        """Which lines of its sources took part in an answer is known only from their documents."""

        exchange: "Exchange"
        answer: Answer

    def __init__(self, question: str, answer: Answer | None = None) -> None:
        super().__init__()
        self.question = question
        self.answer = answer
        self.is_new, self.is_streamed = answer is None, False
        self.text = AnswerText(answer.text if answer else "")
        self._status = Static(markup=False, classes="status")
        self._notices = Static(markup=False, classes="notices")
        self._said: list[str] = []
        self._status.display = self._notices.display = False

    def compose(self) -> ComposeResult:
        more = len(self.question) - _QUESTION_CHARACTERS
        shown = self.question[:_QUESTION_CHARACTERS] + (f" … and {count(more, 'more character')}" if more > 0 else "")
        yield Static(plain(shown), markup=False, classes="question")
        yield self.text
        yield self._status
        yield self._notices
        if self.answer:
            yield self._footer(self.answer)

    def show_status(self, text: str, *, failed: bool = False) -> None:
        if text != self._status.content:
            self._status.update(text)
            self._status.display = bool(text)
            self._status.set_class(failed, "failed")

    def add_notice(self, text: str) -> None:
        self._said.append(text)
        self._notices.update("\n".join(self._said))
        self._notices.display = True

    async def finish(self, answer: Answer) -> None:
        self.answer = answer
        self.show_status("")
        await self.mount(self._footer(answer))

    async def show_rows(self, table: str) -> None:
        """Below the verdict, which they would push off a small screen."""
        await self.query_one(".footer").mount(AnswerText(table).add_class("rows"), before=self.query(".source").first())

    def _footer(self, answer: Answer) -> VerticalGroup:
        if rows.is_computed_from_rows(answer):
            self.text.add_class("result")
            self.post_message(self.RowsWanted(self, answer))
        grounds = self._grounds(answer) if answer.found else self._nearest(answer)
        keys = [Link("^s Source", "source")] if answer.sources or answer.nearest else []
        actions = HorizontalGroup(*keys, Link("^y Copy", "copy"), Link("^r Retry", "retry"), classes="actions")
        thought = Static(plain(answer.thinking or ""), markup=False)
        thinking = [Collapsible(thought, title="Thinking")] if answer.thinking else []
        return VerticalGroup(*thinking, *grounds, actions, classes="footer")

    def _grounds(self, answer: Answer) -> Iterator[Static]:
        if computed := calculation(answer):
            yield Static(computed, markup=False, classes="calculation")
        yield from verdicts.widgets(answer)
        places = _places(answer)
        for title, source in places[:_SOURCES]:
            yield self._link(title, source)
        if hidden := places[_SOURCES:]:
            yield self._link(count(len(hidden), "more source"), hidden[0][1])
        yield Static(figures(answer, is_streamed=self.is_streamed), classes="figures")

    def _nearest(self, answer: Answer) -> Iterator[Static]:
        if answer.nearest:
            yield Static("The nearest passages:", classes="figures")
        for source in answer.nearest:
            yield self._link(_title(source, answer.nearest), source).add_class("opening")
            yield Static(excerpt(source, _NEAREST_CHARACTERS), markup=False, classes="quote")

    def _link(self, title: str, source: Source) -> Link:
        return Link(f"↳ {title}", functools.partial(self._choose, source), "source")

    def _choose(self, source: Source) -> None:
        self.post_message(self.SourceChosen(source))
