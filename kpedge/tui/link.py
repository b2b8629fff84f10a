"""Text that can be clicked. Each has a key too, so it takes no focus."""

from collections.abc import Callable

from textual import events
from textual.widgets import Static

from kpedge.display import one_line


class Link(Static):
    ALLOW_SELECT = False

    def __init__(self, text: str, action: str | Callable[[], object], classes: str = "") -> None:
        super().__init__(one_line(text), markup=False, classes=classes)
        self._action = action

    async def on_click(self, event: events.Click) -> None:
        event.stop()
        if isinstance(self._action, str):
            await self.app.run_action(self._action, self.screen)
        else:
            self._action()
