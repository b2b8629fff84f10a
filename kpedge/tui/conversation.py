"""The open chat: asking, stopping and trying again."""

import asyncio
import functools
from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import TextArea

from kpedge.display import origin
from kpedge.errors import Cancelled
from kpedge.results import Answer
from kpedge.tui import wording
from kpedge.tui.drafter import Drafter
from kpedge.tui.exchange import Exchange
from kpedge.tui.fields import Composer
from kpedge.tui.reply import Reply
from kpedge.tui.scheduler import Scheduler
from kpedge.tui.transcript import Transcript

if TYPE_CHECKING:
    from kpedge import Chat

KEYS = [
    Binding("ctrl+o", "screen.add", "Add"),
    Binding("ctrl+n", "screen.new_chat", "New"),
    Binding("ctrl+l", "screen.chats", "Chats"),
    Binding("ctrl+t", "screen.styles", "Styles"),
    Binding("f2", "screen.models", "Model"),
    Binding("f6", "screen.check_text", "Check", priority=True),
]


class Conversation(Vertical):
    """`chat` is None until the workspace is open. Drafts wait for `has_model`: they must start no download."""

    BINDINGS: ClassVar[list[BindingType]] = [*KEYS]

    class Changed(Message):
        """An answer has ended, or another chat was opened."""

        def __init__(self, answer: Answer | None = None) -> None:
            super().__init__()
            self.answer = answer

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self.chat: Chat | None = None
        self.has_model = False
        self.transcript = Transcript()
        self.composer = Composer()
        self.drafter = Drafter(scheduler, self._prepare)
        self._scheduler = scheduler
        self._reply: Reply | None = None
        self._failed: Exchange | None = None
        self._turn = asyncio.Lock()
        self._openings = 0

    def compose(self) -> ComposeResult:
        yield self.transcript
        yield self.composer

    def on_mount(self) -> None:
        def follow() -> None:
            self.call_after_refresh(self._hint_at_more)

        for name in ("scroll_y", "virtual_size"):
            self.watch(self.transcript, name, follow, init=False)

    @property
    def is_answering(self) -> bool:
        return self._reply is not None

    async def open(self, chat: "Chat") -> None:
        self._openings += 1
        self.stop()
        async with self._turn:
            self.chat, self._failed = chat, None
            await self.transcript.show(chat.questions, chat.answers)
        self.post_message(self.Changed())
        self.drafter.again()

    async def forget_removed(self) -> None:
        """The chat's answers have lost the text of a removed document, and the screen follows."""
        async with self._turn:
            shown = (each.answer for each in self.transcript.exchanges if each.answer)
            if self.chat and any(answer not in self.chat.answers for answer in shown):
                self._failed = None
                await self.transcript.show(self.chat.questions, self.chat.answers)

    async def ask(self, question: str) -> None:
        """Waits for the answer before it, if that is still being written. Opening another chat hands it back."""
        openings = self._openings
        if self.is_answering:
            self.composer.border_subtitle = "Your question is next. Esc stops this answer"
        async with self._turn:
            if openings == self._openings:
                await self._answer(question, self._failed)
            else:
                self.composer.give_back(question)

    def stop(self) -> None:
        if self._reply:
            self._reply.stop()

    async def retry(self) -> None:
        """Asks a stopped question again, or samples another answer to a finished one."""
        self.stop()
        async with self._turn:
            if last := next(reversed(self.transcript.exchanges), None):
                if self.composer.text == last.question:
                    self.composer.clear()
                await self._answer(last.question, last)

    @on(TextArea.Changed)
    def _read_draft(self) -> None:
        self.drafter.typed(self.composer.text)

    @on(Composer.Recalled)
    def _recall(self) -> None:
        for last in self.transcript.exchanges[-1:]:
            self.composer.give_back(last.question)

    def _hint_at_more(self) -> None:
        hint = None if self.transcript.is_vertical_scroll_end else "↓ PgDn for more"
        if hint != self.composer.border_title:
            self.composer.border_title = hint

    def _prepare(self, draft: str, typing: bool) -> None:
        if self.chat and self.has_model:
            self.chat.prepare(draft, typing=typing)

    async def _answer(self, question: str, replaced: Exchange | None) -> None:
        assert self.chat
        earlier, self._failed = replaced and replaced.answer, None
        stream = self.chat.retry if earlier else functools.partial(self.chat.stream, question)
        self._reply = reply = Reply(self._scheduler, question, stream)
        if replaced:
            await replaced.remove()
        self.composer.border_subtitle = "Esc stops"
        try:
            await reply.show(self.transcript)
            await reply.exchange.finish(self.chat.answers[-1])
            if origin(self.chat.answers[-1]):
                self.call_after_refresh(self.transcript.show_start, reply.exchange)
        except Exception as error:
            if earlier:
                await reply.exchange.remove()
                await self.transcript.add(kept := Exchange(question, earlier))
                cause = "Stopped." if isinstance(error, Cancelled) else wording.explain(error)
                kept.add_notice(f"{cause} This is the earlier answer.")
            elif isinstance(error, Cancelled):
                reply.exchange.show_status("Stopped, and left out of the chat. Ctrl+R asks again.")
            else:
                reply.exchange.show_status(wording.explain(error), failed=True)
                self.composer.give_back(question)
                self._failed = reply.exchange
        finally:
            self._reply = self.composer.border_subtitle = None
        self.post_message(self.Changed(reply.exchange.answer))
