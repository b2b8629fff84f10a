"""What can be done with a chat besides asking: opening another, exporting it, styling it, and reading its sources."""

import functools
from typing import TYPE_CHECKING

from kpedge.errors import KpedgeError
from kpedge.results import Answer, Source
from kpedge.tui import chat_file, rows, wording
from kpedge.tui.conversation import Conversation
from kpedge.tui.exchange import Exchange
from kpedge.tui.model_work import ModelWork
from kpedge.tui.pack_panel import PackPanel
from kpedge.tui.scheduler import Scheduler, in_thread
from kpedge.tui.screens import dialogs
from kpedge.tui.screens.chats import Chats
from kpedge.tui.screens.source import SourceView
from kpedge.tui.screens.styles import Styles
from kpedge.tui.screens.text_check import TextCheck

if TYPE_CHECKING:
    from kpedge import Workspace


class ChatWork:
    def __init__(self, conversation: Conversation, panel: PackPanel, model: ModelWork, scheduler: Scheduler) -> None:
        self._conversation = conversation
        self._panel = panel
        self._model = model
        self._scheduler = scheduler

    async def open(self, saved: str | None = None) -> None:
        """A new chat has the packs and styles of the one before it."""
        chat, before = await self._scheduler.call(lambda each: each.chat(resume=saved)), self._conversation.chat
        if not saved and before:
            chat.packs, chat.styles, chat.careful = before.packs, before.styles, before.careful
        if gone := [name for name in chat.packs or () if name not in self._panel.names]:
            self._say(f"This chat goes on without {', '.join(gone)}, which has been removed.")
        packs = chat.packs
        await self._conversation.open(chat)
        self._panel.use(packs)
        self._conversation.composer.focus()
        await self.fit_styles()

    async def choose_saved(self) -> None:
        chosen = await dialogs.ask(self._conversation.app, screen := Chats(self._scheduler))
        if chosen or (self._conversation.chat and self._conversation.chat.id in screen.removed):
            await self.open(chosen)

    async def export(self) -> None:
        if not ((chat := self._conversation.chat) and chat.answers):
            raise KpedgeError("This chat is empty. Ask a question first, or open a saved chat with Ctrl+L.")
        app, lead = self._conversation.app, "As Markdown, with the passages that the answers cite."
        if file := await dialogs.ask_for_target(app, "Export this chat", lead, chat.questions[0], ".md"):
            answers = list(chat.answers)
            await in_thread(lambda: chat_file.write(file, chat.questions[: len(answers)], answers))
            self._say(f"Exported the chat to {file}.")

    async def choose_styles(self) -> None:
        if chat := self._conversation.chat:
            styles = await self._scheduler.call(lambda workspace: workspace.styles())
            await dialogs.ask(self._conversation.app, screen := Styles(styles, chat.styles))
            chat.styles = screen.strengths
            self._conversation.post_message(Conversation.Changed())
            self._conversation.drafter.again()
            await self.fit_styles()

    async def fit_styles(self) -> None:
        await self._model.fit(self._conversation.chat.styles if self._conversation.chat else {})

    def switch_careful(self) -> None:
        if chat := self._conversation.chat:
            chat.careful = not chat.careful
            self._conversation.post_message(Conversation.Changed())
            self._say("More passages are now weighed, which is slower." if chat.careful else "Careful answers are off.")

    async def check_text(self) -> None:
        if (packs := self._panel.in_use) is None:
            packs = self._panel.names
        if packs:
            await dialogs.ask(self._conversation.app, TextCheck(self._scheduler, packs))
        else:
            advice = "Tab goes to the packs, and Space ticks one." if self._panel.names else "Ctrl+O adds a file."
            self._say(f"There are no documents to check a text against. {advice}")

    def copy_answer(self) -> None:
        text = next(filter(None, (each.text.source for each in reversed(self._conversation.transcript.exchanges))), "")
        if text:
            self._conversation.app.copy_to_clipboard(text)
        self._say("Copied the answer." if text else "There is no answer to copy yet.")

    async def show_rows(self, exchange: Exchange, answer: Answer) -> None:
        def make_table(workspace: "Workspace") -> str:
            passages = functools.cache(workspace.passages)
            return rows.as_table(answer, lambda source: passages(source.path, pack=source.pack))

        if (table := await self._scheduler.call(make_table)) and exchange.is_attached:
            await exchange.show_rows(table)
            if exchange.is_new and exchange.has_class("last"):
                exchange.call_after_refresh(self._conversation.transcript.show_start, exchange)

    def show_source(self, first: Source | None) -> None:
        """Without one, the best of the last answer that has any. A declined answer has its nearest passages."""
        answers = self._conversation.chat.answers if self._conversation.chat else []
        cited = [[*answer.sources, *answer.nearest] for answer in answers]
        if not (sources := [source for each in cited for source in each]):
            self._say("No answer in this chat has a source yet.")
            return
        first = first or next(filter(None, reversed(cited)))[0]
        number = next((number for number, source in enumerate(sources) if source is first), 0)
        quotes = [
            [claim.quote for claim in answer.claims or () if claim.source == at]
            for answer in answers
            for at in range(len(answer.sources) + len(answer.nearest))
        ]
        self._conversation.app.push_screen(SourceView(self._scheduler, sources, quotes, number))

    def _say(self, text: str) -> None:
        wording.say(self._conversation.app, text)
