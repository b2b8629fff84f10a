"""The side panel: each pack with its size, its readiness and a tick if the chat uses it."""

import dataclasses
import time
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import OptionList, Static

from kpedge.display import count, one_line
from kpedge.results import Pack
from kpedge.tui import wording
from kpedge.tui.link import Link
from kpedge.tui.scheduler import Scheduler
from kpedge.tui.ticks import TickList, tick
from kpedge.units import format_size

# Counting the states of a large library takes a moment.
_RECOUNT_SECONDS = 2


def readiness(pack: Pack) -> str:
    if not pack.banks:
        return "no text yet"
    if not pack.banks_ready:
        return "not read yet"
    read = "ready" if pack.banks_ready == pack.banks else f"{pack.banks_ready:,}/{pack.banks:,} read"
    return f"{format_size(pack.state_bytes)} · {'shrunk' if read == 'ready' and pack.method != 'full' else read}"


def _row(pack: Pack, is_used: bool) -> Content:
    details = [count(pack.documents, "document")] if pack.documents > 1 else []
    lines = "".join(f"\n    {line}" for line in (*details, readiness(pack)))
    return Content.assemble(tick(is_used), one_line(pack.name), (lines, "$foreground-muted"))


class PackPanel(Vertical):
    """`in_use` is None when every pack is, which then goes for those that are added later too."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_pack", "Tick"),
        Binding("a", "screen.add", "Add"),
        Binding("x", "screen.remove_part", "Files"),
        Binding("s", "screen.sync", "Sync"),
        Binding("r", "screen.rename", "Rename"),
        Binding("e", "screen.export_pack", "Export"),
        Binding("i", "screen.import_pack", show=False),
        Binding("z", "screen.shrink", "Shrink"),
        Binding("d,delete", "screen.remove", "Remove"),
        Binding("ctrl+q", "app.quit", show=False, priority=True),  # Which the footer has no room for.
    ]

    class Changed(Message):
        """The packs, or which of them are in use."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self.packs: list[Pack] = []
        self.in_use: list[str] | None = None
        self.list = TickList()
        self._scheduler = scheduler
        self._counted = 0.0
        self._requests = 0
        self._step: str | None = None
        self._is_stale = self._is_following = False

    def compose(self) -> ComposeResult:
        yield Static("Packs", classes="heading")
        yield Static("Opening…", classes="empty")
        yield self.list
        yield Link("", "budget", "disk")

    def on_mount(self) -> None:
        self._scheduler.watchers.append(self._follow_build)

    @property
    def names(self) -> list[str]:
        return [pack.name for pack in self.packs]

    @property
    def chosen(self) -> Pack | None:
        return None if self.list.highlighted is None else self.packs[self.list.highlighted]

    async def reload(self) -> None:
        self._counted, self._requests = time.monotonic(), self._requests + 1
        request = self._requests
        with wording.reporting(self.app):
            packs, disk = await self._scheduler.call(lambda workspace: (workspace.packs(), workspace.disk_use()))
            if request < self._requests:
                return
            chosen, known, self.packs = self.chosen, self.names, packs
            self.query_one(".disk", Link).update(
                f"Disk {format_size(disk.cache_bytes)} of {format_size(disk.disk_budget_bytes)}"
            )
            # Whoever adds a pack means to ask about it.
            new = [name for name in self.names if name not in known]
            shown = next((name for name in (*new, chosen and chosen.name) if name in self.names), None)
            self.use(None if self.in_use is None else [*self.in_use, *new], shown)

    def use(self, names: list[str] | None, highlight: str | None = None) -> None:
        kept = [name for name in self.names if names is None or name in names]
        self.in_use = None if kept == self.names else kept
        rows = [_row(pack, pack.name in kept) for pack in self.packs]
        self.list.show(rows, self.names.index(highlight) if highlight else None)
        empty = self.query_one(".empty", Static)
        empty.update("None yet. A pack is a file or folder that you add.")
        empty.display = not rows
        total = count(len(rows), "pack") if self.in_use is None else f"{len(kept):,} of {count(len(rows), 'pack')}"
        self.query_one(".heading", Static).update(f"Using {total}" if rows else "Packs")
        self.post_message(self.Changed())

    def renamed(self, old: str, new: str) -> None:
        self.packs = [dataclasses.replace(pack, name=new) if pack.name == old else pack for pack in self.packs]
        self.use(self.in_use and [new if name == old else name for name in self.in_use])

    @on(OptionList.OptionSelected)
    def action_toggle_pack(self) -> None:
        if pack := self.chosen:
            self.use(list({*(self.names if self.in_use is None else self.in_use)} ^ {pack.name}))

    def _follow_build(self) -> None:
        """Also when a step begins or is broken off, since a slow or paused build may bring no more news."""
        running, before = self._scheduler.running, self._step
        step = self._step = running.step if running and running.is_listed and running.meter.last else None
        if step != before or (step and time.monotonic() - self._counted > _RECOUNT_SECONDS):
            self._counted, self._is_stale = time.monotonic(), True
            if not self._is_following:
                self._is_following = True
                self.run_worker(self._reload_while_stale())

    async def _reload_while_stale(self) -> None:
        """One count at a time, since each file of a large folder is a step."""
        while self._is_stale:
            self._is_stale = False
            await self.reload()
        self._is_following = False
