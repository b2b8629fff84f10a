"""The app: its theme, its command palette, and the scheduler that all its screens share."""

import contextlib
import functools
from collections.abc import Iterable
from typing import Any, ClassVar

from textual import work
from textual.app import App, SystemCommand
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.screen import Screen

from kpedge import settings
from kpedge.display import plain
from kpedge.errors import KpedgeError, Remedy
from kpedge.events import Notice
from kpedge.tui import desktop, wording
from kpedge.tui.main_screen import MainScreen
from kpedge.tui.scheduler import Scheduler, in_thread
from kpedge.tui.screens.help import COMMANDS
from kpedge.tui.themes import THEMES


class _Palette(CommandPalette):
    def dismiss(self, result: None = None) -> AwaitComplete:
        # Textual's would close the screen below it too, if a second Enter was already on its way.
        return super().dismiss(result) if self.app.screen is self else AwaitComplete()


class KpedgeApp(App[None]):
    TITLE = "kpedge"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+q", "quit", "Quit", priority=True)]

    def __init__(self, model: str | None = None) -> None:
        super().__init__()
        self.scheduler = Scheduler(model, self._hear)
        self._heard: set[Notice] = set()
        # Each frame takes a core from the model.
        self.animation_level = "none"
        for theme in THEMES.values():
            self.register_theme(theme)
        chosen = settings.Settings()
        with contextlib.suppress(KpedgeError):  # The workspace will say what is wrong.
            chosen = settings.load(settings.home_folder())
        self.theme = chosen.theme

    def get_default_screen(self) -> MainScreen:
        return MainScreen(self.scheduler)

    async def on_unmount(self) -> None:
        await self.scheduler.close()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for command in COMMANDS:
            keys = f" ({command.key})" if command.key else ""
            yield SystemCommand(
                command.title, command.summary + keys, functools.partial(self.run_action, command.action, screen)
            )

    def action_command_palette(self) -> None:
        if isinstance(self.screen, MainScreen):
            self.push_screen(_Palette(placeholder="Search for a command"))

    @work
    async def action_toggle_theme(self) -> None:
        self.theme = chosen = "light" if self.theme == "dark" else "dark"
        with wording.reporting(self):
            await self.scheduler.call(lambda workspace: workspace.configure("theme", chosen))

    def copy_to_clipboard(self, text: str) -> None:
        """Through the terminal, which works over SSH, and through the desktop, since some terminals refuse."""
        super().copy_to_clipboard(plain(text))
        in_thread(lambda: desktop.copy(plain(text)))

    def _hear(self, notice: Notice) -> None:
        """Work that is continued, and lists that are refreshed, say the same again."""
        if notice not in self._heard and notice.remedy is not Remedy.WAIT:  # The activity line shows those.
            self._heard.add(notice)
            self.set_timer(600, functools.partial(self._heard.discard, notice))
            wording.say(self, wording.reword(notice.text, notice.remedy))
