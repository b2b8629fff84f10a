"""The one screen that is always there. It lays out the parts, and turns keys into their work."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Awaitable, Callable
from pathlib import PurePath
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, HorizontalGroup
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer, Static

from kpedge.display import one_line
from kpedge.results import Pack
from kpedge.tui import conversation, dropping, pack_work, wording
from kpedge.tui.activity import Activity
from kpedge.tui.chat_work import ChatWork
from kpedge.tui.conversation import Conversation
from kpedge.tui.exchange import Exchange
from kpedge.tui.fields import Composer
from kpedge.tui.link import Link
from kpedge.tui.model_work import ModelWork
from kpedge.tui.pack_panel import PackPanel
from kpedge.tui.scheduler import Scheduler, in_thread
from kpedge.tui.screens.help import Help
from kpedge.tui.screens.models import Models
from kpedge.tui.size_work import SizeWork

_EXAMPLE_QUESTION = "How long does the crossing take?"


class MainScreen(Screen[None]):
    AUTO_FOCUS = "Composer"
    BINDINGS: ClassVar[list[BindingType]] = [
        # The footer has room only for those of the part that has the focus.
        *(dataclasses.replace(binding, show=False) for binding in conversation.KEYS),
        Binding("f1", "help", "Help"),
        Binding("escape", "stop", show=False, priority=True),
        Binding("ctrl+s", "source", show=False),
        Binding("ctrl+r", "retry", show=False),
        Binding("ctrl+y", "copy", show=False, priority=True),
        Binding("f3", "panel", show=False),
        Binding("f4", "careful", show=False),
        Binding("f5", "example", show=False),
        Binding("f7", "pause", show=False, priority=True),
        Binding("f8", "cancel", show=False),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]

    @dataclasses.dataclass
    class FilesChanged(Message):
        pack: str

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self.scheduler = scheduler
        self.conversation = Conversation(scheduler)
        self.panel = PackPanel(scheduler)
        self.activity = Activity(scheduler)
        self.model = ModelWork(scheduler)
        self.packs = pack_work.PackWork(self.panel, scheduler, self.conversation)
        self.sizes = SizeWork(self.packs, self.panel, scheduler, self.conversation.transcript.note)
        self.chats = ChatWork(self.conversation, self.panel, self.model, scheduler)
        self.opened = asyncio.Event()
        self._watching = contextlib.ExitStack()

    def compose(self) -> ComposeResult:
        with HorizontalGroup(id="top"):
            yield Static("kpedge", id="name")
            yield Static(markup=False, id="title")
            yield Link("", "careful", "careful")
            yield Link("", "styles", "styles")
            yield Link("", "models", "model")
        with Horizontal():
            yield self.panel
            yield self.conversation
        yield self.activity
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.call_after_refresh(self.run_worker, self._open())

    def do(self, work: Callable[[], Awaitable[object]], *, needs_model: bool = False) -> None:
        """Once the workspace is open, and without holding up the screen. A failure becomes a message."""

        async def run() -> None:
            await self.opened.wait()
            with wording.reporting(self.app):
                if not needs_model or self._has_model():
                    await work()

        self.run_worker(run())

    async def _open(self) -> None:
        with wording.reporting(self.app):
            await self.conversation.open(await self.scheduler.call(lambda workspace: workspace.chat()))
            await self.model.find()
        self.conversation.has_model = bool(self.model.current)
        self.do(self._load if self.model.current else self._choose_model)
        await self.panel.reload()
        self.opened.set()
        self._describe()
        with wording.reporting(self.app):
            workspace = await self.scheduler.call(lambda workspace: workspace)
            self._watching.enter_context(workspace.watch(lambda pack: self.post_message(self.FilesChanged(pack))))

    async def on_unmount(self) -> None:
        await in_thread(self._watching.close)

    @on(FilesChanged)
    def _follow_files(self, event: FilesChanged) -> None:
        if self.model.current:
            self.do(lambda: self.packs.follow(event.pack))

    async def _load(self) -> None:
        await self.model.load()
        await self.packs.catch_up()

    def _has_model(self) -> bool:
        if not self.model.current:
            wait = "The model is still on its way. Try again when it has arrived."
            wording.say(self.app, wait) if self.model.is_downloading else self.action_models()
        return bool(self.model.current)

    @on(PackPanel.Changed)
    def _use_packs(self) -> None:
        if (chat := self.conversation.chat) and chat.packs != self.panel.in_use:
            chat.packs = self.panel.in_use
            self.conversation.drafter.again()
        self._describe()

    @on(Conversation.Changed)
    def _follow_chat(self, event: Conversation.Changed) -> None:
        self._describe()
        cited = {source.pack for source in event.answer.sources} if event.answer else set()
        if any(pack.name in cited and pack.banks_ready < pack.banks for pack in self.panel.packs):
            self.do(self.packs.catch_up)

    def _describe(self) -> None:
        chat, model = self.conversation.chat, self.model.current
        self.conversation.has_model = bool(model)
        styles = ", ".join(f"{name} {strength:g}" for name, strength in chat.styles.items()) if chat else ""
        texts = {
            "#title": chat.questions[0][:200] if chat and chat.questions else "New chat",
            "#top .careful": "careful" if chat and chat.careful else "",
            "#top .styles": styles,
            "#top .model": PurePath(model.name).name if model else "no model" * self.opened.is_set(),
        }
        for selector, text in texts.items():
            if (label := self.query_one(selector, Static)).content != one_line(text):
                label.update(one_line(text))
        if self.opened.is_set():
            self.conversation.transcript.welcome.describe(has_model=bool(model), packs=len(self.panel.packs))

    @on(Composer.Submitted)
    def _submit(self, event: Composer.Submitted) -> None:
        async def submit() -> None:
            if dropping.might_be_paths(event.text) and await self._offer_paths(event.text):
                return
            if self.conversation.chat and self._has_model():
                await self.conversation.ask(event.text)
            else:
                self.conversation.composer.give_back(event.text)

        self.do(submit)

    @on(events.Paste)
    @on(Composer.PathsPasted)
    def _paste(self, event: events.Paste | Composer.PathsPasted) -> None:
        async def paste() -> None:
            if not await self._offer_paths(event.text):
                self.conversation.composer.write(event.text)
                self.conversation.composer.focus()

        self.do(paste)

    async def _offer_paths(self, text: str) -> bool:
        if not (paths := await in_thread(lambda: dropping.paths_in(text))) or not self._has_model():
            return False
        await self.packs.offer(paths, declined=lambda: self.conversation.composer.write(text))
        return True

    def action_stop(self) -> None:
        self.conversation.stop()
        self.conversation.composer.focus()

    def action_retry(self) -> None:
        self.do(self.conversation.retry, needs_model=True)

    def action_copy(self) -> None:
        self.chats.copy_answer()

    @on(Exchange.SourceChosen)
    def action_source(self, event: Exchange.SourceChosen | None = None) -> None:
        self.chats.show_source(event.source if event else None)

    @on(Exchange.RowsWanted)
    def _show_rows(self, event: Exchange.RowsWanted) -> None:
        self.do(lambda: self.chats.show_rows(event.exchange, event.answer))

    def action_page(self, step: int) -> None:
        self.conversation.transcript.turn_page(step)

    def action_new_chat(self) -> None:
        self.do(self.chats.open)

    def action_chats(self) -> None:
        self.do(self.chats.choose_saved)

    def action_export_chat(self) -> None:
        self.do(self.chats.export)

    def action_careful(self) -> None:
        self.chats.switch_careful()

    def action_check_text(self) -> None:
        self.do(self.chats.check_text)

    def action_styles(self) -> None:
        self.do(self.chats.choose_styles)

    def action_models(self) -> None:
        self.do(self._choose_model)

    async def _choose_model(self) -> None:
        if self.app.screen is self:
            screen = Models(self.scheduler, is_first=not self.model.current)
            screen.on_choice = lambda name: self.do(lambda: self._switch(name, screen))
            await self.app.push_screen(screen)

    async def _switch(self, name: str, screen: Models) -> None:
        with screen.switching():
            await self.model.switch(name)
        self._describe()
        await self.panel.reload()
        self.do(self.packs.catch_up)
        await self.chats.fit_styles()

    def action_add(self) -> None:
        self.do(self.packs.pick, needs_model=True)

    def action_example(self) -> None:
        async def add() -> None:
            if not (composer := self.conversation.composer).text:
                # The message would come after the build has begun, and hold that up as a key does.
                with composer.prevent(Composer.Changed):
                    composer.write(_EXAMPLE_QUESTION)
                self.conversation.drafter.typed(composer.text)
            await self.packs.add([pack_work.example()], "example")

        self.do(add, needs_model=True)

    def action_import_pack(self) -> None:
        self.do(self.packs.pick_import, needs_model=True)

    def action_sync_all(self) -> None:
        self.do(lambda: self.packs.sync(None), needs_model=True)

    def action_sync(self) -> None:
        self._with_pack(self.packs.sync, needs_model=True)

    def action_rename(self) -> None:
        self._with_pack(self.packs.rename)

    def action_export_pack(self) -> None:
        self._with_pack(self.packs.export, needs_model=True)

    def action_shrink(self) -> None:
        self._with_pack(self.sizes.shrink, needs_model=True)

    def action_state_bits(self) -> None:
        self.do(self.sizes.choose_bits)

    def action_relinking(self) -> None:
        self.do(self.sizes.choose_relinking)

    def action_remove(self) -> None:
        self._with_pack(self.packs.remove)

    def action_remove_part(self) -> None:
        self._with_pack(self.packs.remove_part)

    def _with_pack(self, work: Callable[[Pack], Awaitable[None]], *, needs_model: bool = False) -> None:
        if pack := self.panel.chosen:
            self.do(lambda: work(pack), needs_model=needs_model)
        else:
            wording.say(self.app, "There are no packs yet. Ctrl+O adds a file.")

    def action_budget(self) -> None:
        self.do(self.packs.set_budget)

    def action_pause(self) -> None:
        self.activity.toggle_pause()

    def action_cancel(self) -> None:
        self.activity.cancel()

    def action_panel(self) -> None:
        self.panel.display = not self.panel.display

    def action_help(self) -> None:
        self.app.push_screen(Help())
