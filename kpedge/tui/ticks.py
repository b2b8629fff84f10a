"""A list whose rows have a tick, which reads without colour too."""

from collections.abc import Sequence

from textual import events
from textual.content import Content

from kpedge.tui.choices import Choices

# A click within this many columns of the left edge is on the tick.
_TICK_COLUMNS = 4


def tick(on: bool) -> Content:
    return Content.styled("[✓] ", "$text-success") if on else Content.styled("[ ] ", "$foreground-muted")


class TickList(Choices):
    """A click on a row's tick selects it. A click elsewhere only highlights it, for the keys in the footer."""

    def show(self, rows: Sequence[Content], highlighted: int | None = None) -> None:
        before = self.highlighted if highlighted is None else highlighted
        if len(rows) != self.option_count:
            self.set_options(rows)
        for number, row in enumerate(rows):
            if not row.is_same(self.get_option_at_index(number).prompt):  # type: ignore[arg-type]
                self.replace_option_prompt_at_index(number, row)
        self.highlighted = min(before or 0, len(rows) - 1) if rows else None

    def clicked(self, column: int) -> None:
        if column < _TICK_COLUMNS:
            self.action_select()

    async def _on_click(self, event: events.Click) -> None:
        event.prevent_default()
        if (row := event.style.meta.get("option")) is not None:
            self.highlighted = row
            self.clicked(event.x - self.gutter.left)
