"""The saved chats, searched by the words of their questions and answers."""

import contextlib
import datetime
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from kpedge.display import count, one_line
from kpedge.results import ChatInfo
from kpedge.tui import wording
from kpedge.tui.scheduler import Scheduler
from kpedge.tui.screens.dialogs import Confirm
from kpedge.tui.screens.search_list import SearchList

_SHOWN = 300


class Chats(SearchList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+d", "remove", "Remove", priority=True)]

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__("Saved chats", "Words from a question or an answer")
        self.removed: set[str] = set()
        self._scheduler = scheduler
        self._chats: list[ChatInfo] = []

    def contents(self) -> ComposeResult:
        yield from (self.field, self.list, self.remark)

    async def fill(self, text: str) -> None:
        with wording.reporting(self.app):
            found = await self._scheduler.call(lambda workspace: workspace.chats(text))
            self._chats = found[:_SHOWN]
            self.list.set_options(map(_row, self._chats))
            self.list.highlighted = 0 if found else None
            none = "No chat has all these words." if text.strip() else "None yet. A chat is saved with each answer."
            more = f". The newest {_SHOWN} are shown; search for older ones." if found[_SHOWN:] else ""
            self.remark.update(count(len(found), "chat") + more if found else none)

    async def chosen(self, row: int) -> None:
        self.finish(self._chats[row].id)

    @work
    async def action_remove(self) -> None:
        if self.list.highlighted is None:
            return
        chat = self._chats[self.list.highlighted]
        if await self.app.push_screen_wait(Confirm("Remove this chat?", chat.title[:200], "Remove", risky=True)):
            with wording.reporting(self.app):
                await self._scheduler.call(lambda workspace: workspace.remove_chat(chat.id))
                self.removed.add(chat.id)
            self.search()


def _row(chat: ChatInfo) -> Content:
    when = chat.updated
    with contextlib.suppress(ValueError, OverflowError):
        when = f"{datetime.datetime.fromisoformat(chat.updated).astimezone():%Y-%m-%d %H:%M}"
    details = one_line(f"{when} · {count(chat.turns, 'turn')}")
    return Content.assemble(one_line(chat.title[:200]), "\n", (details, "$foreground-muted"))
