"""A bar with the time left on a terminal; elsewhere, one line for each task that takes a while."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from kpedge.events import Progress
from kpedge.units import format_size, format_time

if TYPE_CHECKING:
    import rich.progress

_PATIENCE_SECONDS = 1.0
# Without a terminal, a note is repeated this often.
_NOTE_SECONDS = 30.0


class ProgressDisplay:
    def __init__(self, terminal: bool, say: Callable[[str], None]) -> None:
        self._terminal = terminal
        self._say = say
        self._task: str | None = None
        self._started = 0.0
        self._announced = False
        self._noted: tuple[float, int] | None = None
        self._bar: rich.progress.Progress | None = None

    def update(self, event: Progress) -> None:
        if event.task != self._task or event.done >= event.total:
            self.clear()
            self._task, self._started, self._announced = event.task, time.monotonic(), False
        if event.done >= event.total:
            self._task = None
        elif self._terminal:
            self._draw(event)
        elif not self._announced and time.monotonic() - self._started > _PATIENCE_SECONDS:
            self._announced = True
            self._say(f"{event.task}...")
        else:
            self._say_note(event)

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _say_note(self, event: Progress) -> None:
        now = time.monotonic()
        since, done = self._noted or (now, event.done)
        if event.note and now - since > _NOTE_SECONDS and event.done > done:
            left = format_time((now - since) * (event.total - event.done) / (event.done - done))
            self._say(f"{event.task}: {event.done / event.total:.0%}, {event.note}, {left} left")
            since, done = now, event.done
        self._noted = (since, done) if event.note else None

    def _draw(self, event: Progress) -> None:
        amount = {
            "tokens": f"{event.done:,}/{event.total:,} tokens",
            "bytes": f"{format_size(event.done)}/{format_size(event.total)}",
            "steps": f"{event.done / event.total:.0%}",
        }[event.unit] + (f", {event.note}" if event.note else "")
        if not self._bar:
            self._bar = _new_bar()
            self._bar.add_task(event.task, total=event.total, completed=event.done, amount=amount)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=event.done, amount=amount)


def _new_bar() -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=44)),
        progress.BarColumn(bar_width=24),
        progress.TextColumn("{task.fields[amount]}", markup=False),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("left"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        # Each refresh takes a core from the model.
        refresh_per_second=2,
        speed_estimate_period=120,
    )
