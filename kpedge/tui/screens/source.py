"""A cited passage, in its place in the document."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from kpedge.display import one_line, place
from kpedge.results import Source
from kpedge.tui import desktop, surroundings, wording
from kpedge.tui.scheduler import Scheduler, in_thread
from kpedge.tui.screens.dialogs import Dialog

# The frame's greatest width, and what its border, the padding and the scrollbar take of that.
_WIDEST, _MARGINS = 100, 8


class SourceView(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("o", "open", "Open the file"),
        Binding("c", "copy", "Copy the passage"),
        Binding("left", "step(-1)", "Previous", priority=True),
        Binding("right", "step(1)", "Next source", priority=True),
    ]

    def __init__(
        self, scheduler: Scheduler, sources: Sequence[Source], quotes: Sequence[Sequence[str]], number: int
    ) -> None:
        """`quotes` has the words to highlight in each source."""
        super().__init__("", " ")
        self._scheduler, self._sources, self._quotes, self._number = scheduler, sources, quotes, number
        self._head = Static(markup=False, classes="head")
        self._before, self._cited, self._after = (Static(markup=False, classes=name) for name in ("", "cited", ""))
        self._scroll = VerticalScroll(self._before, self._cited, self._after)

    def contents(self) -> ComposeResult:
        yield from (self._head, self._scroll)

    def on_resize(self) -> None:
        self.action_step(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "step" or len(self._sources) > 1

    def action_step(self, step: int) -> None:
        self._number = (self._number + step) % len(self._sources)
        source = self._sources[self._number]
        if self._sources[1:]:
            self.query_one("#frame").border_subtitle = f"Source {self._number + 1} of {len(self._sources)}"
        self.heading.update(one_line(place(source)))
        self.lead.update(one_line(source.path))
        self._show(surroundings.alone(source, self._quotes[self._number]))
        self._surround(source, self._quotes[self._number])

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._sources[self._number].text)
        wording.say(self.app, "Copied the passage.")

    @work
    async def action_open(self) -> None:
        source = self._sources[self._number]
        with wording.reporting(self.app):
            opened = await in_thread(lambda: desktop.open_file(source.path))
            name = PurePath(source.path).name
            what = f"the folder of {name}" if opened.is_dir() else name
            where = "" if source.location == "removed" else f" The passage is at {source.location}."
            wording.say(self.app, f"Opened {what}.{where}")

    @work(exclusive=True, group="surround")
    async def _surround(self, source: Source, quotes: Sequence[str]) -> None:
        if source.pack is None:  # It is a text of the chat itself.
            return
        with wording.reporting(self.app):
            passages = await self._scheduler.call(lambda workspace: workspace.passages(source.path, pack=source.pack))
            self._show(surroundings.within(source, quotes, passages, min(self.app.size.width, _WIDEST) - _MARGINS))

    def _show(self, shown: surroundings.Surroundings) -> None:
        self._scroll.set_class(bool(shown.head), "table")
        self._cited.update(shown.cited)
        for widget, content in ((self._head, shown.head), (self._before, shown.before), (self._after, shown.after)):
            widget.update(content)
            widget.display = bool(content)
        self.call_after_refresh(self._reveal)

    def _reveal(self) -> None:
        room = max(self._scroll.size.height - self._cited.outer_size.height, 0)
        self._scroll.scroll_to(y=self._cited.virtual_region.y - room // 2, animate=False)
