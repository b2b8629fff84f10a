"""Any text, with each of its claims marked against the packs."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList, Static

from kpedge.display import MARKS, one_line, place, tally
from kpedge.errors import Cancelled
from kpedge.events import Notice, Piece, Thought
from kpedge.results import Checked, Claim
from kpedge.tui import verdicts, wording
from kpedge.tui.fields import Composer
from kpedge.tui.scheduler import Scheduler
from kpedge.tui.screens.dialogs import Dialog
from kpedge.tui.screens.source import SourceView
from kpedge.tui.tasks import Task


class _Claims(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "select", "Show the passage"),
        Binding("tab", "app.focus_next", "Edit the text"),
    ]


class TextCheck(Dialog[None]):
    AUTO_FOCUS = "Composer"

    def __init__(self, scheduler: Scheduler, packs: Sequence[str]) -> None:
        super().__init__("Check a text", f"Against {', '.join(packs)}")
        self._scheduler, self._packs = scheduler, list(packs)
        self._text = Composer()
        self._text.placeholder = "Paste a mail, or another assistant's answer, and press Enter"
        self._status = Static(markup=False, classes="status")
        self._notices = Static(markup=False, classes="notices")
        self._claims = _Claims(markup=False)
        self._claims.display = self._notices.display = False
        self._running_check: Task | None = None
        self._checked: Checked | None = None

    def contents(self) -> ComposeResult:
        yield from (self._text, self._status, self._notices, self._claims)

    def on_resize(self) -> None:
        self.call_after_refresh(self._list)

    def on_unmount(self) -> None:
        self._stop()

    @on(Composer.PathsPasted)
    def _write(self, event: Composer.PathsPasted) -> None:
        self._text.write(event.text)

    def on_paste(self, event: events.Paste) -> None:
        """On the claims, it begins another text."""
        self._text.clear()
        self._text.focus()
        self._text.write(event.text.replace("\r\n", "\n").replace("\r", "\n"))

    @on(Composer.Submitted)
    def _submit(self, event: Composer.Submitted) -> None:
        self._text.give_back(event.text)
        self._stop()
        self._claims.display = self._notices.display = False
        self._running_check = Task(
            "Checking",
            lambda workspace: workspace.check(event.text, packs=self._packs),
            listen=self._hear,
            show=self._show_wait,
        )
        self._await(self._running_check)

    @work
    async def _await(self, task: Task) -> None:
        try:
            checked = await self._scheduler.run(task)
        except Cancelled:
            return
        except Exception as error:
            if task is self._running_check:
                self._show_status(wording.explain(error), failed=True)
            return
        if task is self._running_check:
            self._show(checked)

    @on(OptionList.OptionSelected)
    def _open_passage(self, event: OptionList.OptionSelected) -> None:
        if (checked := self._checked) and (number := checked.claims[event.option_index].source) is not None:
            quotes = [
                [each.quote for each in checked.claims if each.source == at] for at in range(len(checked.sources))
            ]
            self.app.push_screen(SourceView(self._scheduler, checked.sources, quotes, number))

    def _stop(self) -> None:
        if task := self._running_check:
            self._running_check = None
            self._scheduler.stop(task)

    def _hear(self, event: Notice | Piece | Thought) -> None:
        if isinstance(event, Notice):
            earlier = f"{self._notices.content} " if self._notices.display else ""
            self._notices.update(earlier + wording.reword(event.text, event.remedy))
            self._notices.display = True

    def _show_wait(self) -> None:
        if task := self._running_check:
            running = self._scheduler.running or task
            waits = "" if running is task else "Waiting for: "
            self._show_status(one_line(f"{waits}{running.step}… {running.meter.amount()}"))

    def _show_status(self, text: str | Content, *, failed: bool = False) -> None:
        self._status.update(text)
        self._status.set_class(failed, "failed")

    def _list(self) -> None:
        if checked := self._checked:
            highlighted, width = self._claims.highlighted, self._status.size.width - 1  # Less the scrollbar.
            self._claims.set_options([_entry(claim, checked, width) for claim in checked.claims])
            self._claims.highlighted = highlighted

    def _show(self, checked: Checked) -> None:
        self._checked = checked
        self._show_status(verdicts.coloured(tally(checked), checked.verdict))
        self._list()
        self._claims.display, self._claims.highlighted = True, 0
        self._claims.focus()


def _entry(claim: Claim, checked: Checked, width: int) -> Content:
    def hanging(content: Content) -> Content:
        return Content("\n  ").join(line.rstrip() for line in content.wrap(max(width - 2, 20)))

    said = hanging(verdicts.coloured([f"{MARKS[claim.verdict]} {one_line(claim.text)}"], claim.verdict))
    if claim.source is None:
        return Content.assemble(said, ("\n  No passage bears on it.\n", "$foreground-muted"))
    source = checked.sources[claim.source]
    quote = verdicts.in_passage(claim, source).stylize_before("$foreground-muted")
    link = Content.styled(f"↳ {one_line(place(source))}", "$text-primary")
    return Content.assemble(said, "\n  ", hanging(quote), "\n  ", hanging(link), "\n")
