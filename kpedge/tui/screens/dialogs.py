"""The frame that all dialogs share, and the two plain ones: a yes or no, and a line of text."""

import os
import re
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from textual import events, on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, Footer, Input, Static

from kpedge import storage
from kpedge.display import one_line
from kpedge.tui.fields import Field
from kpedge.tui.scheduler import in_thread

Result = TypeVar("Result")


class Dialog(ModalScreen[Result | None]):
    """Esc, or a click beside it, closes it with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Close")]

    def __init__(self, heading: str, lead: str = "") -> None:
        super().__init__()
        self.heading = Static(one_line(heading), markup=False, classes="heading")
        self.lead = Static(one_line(lead), markup=False, classes="lead")
        self.lead.display = bool(lead)

    def compose(self) -> ComposeResult:
        with Vertical(id="frame"):
            yield self.heading
            yield self.lead
            yield from self.contents()
        yield Footer(compact=True, show_command_palette=False)

    def contents(self) -> ComposeResult:
        raise NotImplementedError

    def finish(self, result: Result | None = None) -> None:
        """Harmless if it has been closed already, or has another dialog over it."""
        if self.app.screen is self:
            self.dismiss(result)

    def action_close(self) -> None:
        self.finish()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.finish()


class Confirm(Dialog[bool]):
    """Enter cancels one that is `risky`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "agree", "Yes"),
        Binding("n", "close", "No"),
        Binding("left,right", "app.focus_next", show=False),
    ]

    def __init__(self, heading: str, lead: str, verb: str, *, risky: bool = False) -> None:
        super().__init__(heading, lead)
        self._yes = Button(verb, "error" if risky else "primary", id="yes", compact=True)
        self._no = Button("Cancel", id="no", compact=True)
        self._risky = risky

    def contents(self) -> ComposeResult:
        yield HorizontalGroup(self._yes, self._no, classes="buttons")

    def on_mount(self) -> None:
        (self._no if self._risky else self._yes).focus()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.finish(event.button is self._yes)

    def action_agree(self) -> None:
        self.finish(True)


class Prompt(Dialog[str]):
    def __init__(self, heading: str, lead: str, value: str = "", verb: str = "OK", *, secret: bool = False) -> None:
        super().__init__(heading, lead)
        self._field = Field(value, password=secret)
        self._verb = verb

    def contents(self) -> ComposeResult:
        yield self._field
        with HorizontalGroup(classes="buttons"):
            yield Button(self._verb, "primary", id="yes", compact=True)
            yield Button("Cancel", action="screen.close", compact=True)

    @on(Input.Submitted)
    @on(Button.Pressed, "#yes")
    def _submit(self) -> None:
        if value := self._field.value if self._field.password else self._field.value.strip():
            self.finish(value)


async def ask(app: App[Any], dialog: Dialog[Result]) -> Result | None:
    """From a worker."""
    return await app.push_screen_wait(dialog)


async def ask_for_target(app: App[Any], heading: str, lead: str, name: str, suffix: str) -> Path | None:
    """A file to write. It asks before one is replaced."""
    file_name = (re.sub(r"\W+", "-", name)[:48].strip("-") or "kpedge") + suffix
    typed: str | None = str(Path(os.curdir, file_name).absolute())
    while typed := await ask(app, Prompt(heading, lead, typed or "", "Export")):
        file = storage.expand(typed).absolute()
        target = file / file_name if await in_thread(file.is_dir) else file
        question = Confirm(f"Replace {target.name}?", f"It is already in {target.parent}.", "Replace", risky=True)
        if not await in_thread(target.exists) or await ask(app, question):
            return target
    return None
