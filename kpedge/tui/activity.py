"""One line about what the model is doing besides answering."""

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.content import Content
from textual.widgets import Static

from kpedge.display import one_line
from kpedge.tui import wording
from kpedge.tui.link import Link
from kpedge.tui.scheduler import Scheduler
from kpedge.tui.tasks import Rank, Task

# In columns. The keys' include the gaps.
_BAR, _KEYS = 12, 26


class Activity(HorizontalGroup):
    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self._scheduler = scheduler
        self._step = Static(markup=False, classes="step")
        self._amount = Static(classes="amount")
        self._pause = Link("", self.toggle_pause)
        self._stop = Link("F8 Cancel", self.cancel)
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield from (self._step, self._amount, self._pause, self._stop)

    def on_mount(self) -> None:
        self._scheduler.watchers.append(self._draw)
        self._draw()

    def on_unmount(self) -> None:
        self._scheduler.watchers[:] = [each for each in self._scheduler.watchers if each != self._draw]

    def toggle_pause(self) -> None:
        self._scheduler.pause(not self._scheduler.paused)

    def cancel(self) -> None:
        for task in self._tasks()[:1]:
            self._scheduler.stop(task)
            wording.say(self.app, "Cancelled. What was finished is kept, and doing the same again continues it.")

    def _tasks(self) -> list[Task]:
        return [task for task in self._scheduler.tasks if task.is_listed]

    def _draw(self) -> None:
        tasks, scheduler = self._tasks(), self._scheduler
        if self.display != bool(tasks):
            self.display = bool(tasks)
            self.refresh_bindings()
        if not tasks:
            return
        task, paused = tasks[0], scheduler.paused and tasks[0].rank is not Rank.NOW
        state = "Paused: " if paused else "" if task is scheduler.running else "Waiting: "
        step = one_line(state + task.step + (f" (+{len(tasks) - 1} more)" if tasks[1:] else ""))
        last, amount = task.meter.last, task.meter.amount()
        # The step may end with a file's name, which says more than a bar.
        has_room = cell_len(step) + len(amount) + _BAR + _KEYS <= self.app.size.width
        filled = _BAR * last.done // last.total if last and has_room else None
        shown = step, amount, filled, task.rank
        if shown != self._shown:
            self._shown = shown
            self._step.update(step if last else f"{step}…")
            self._amount.update(Content(amount) if filled is None else _bar(filled) + amount)
            self._pause.update("F7 Resume" if paused else "F7 Pause")
            self._pause.display = task.rank is not Rank.NOW


def _bar(filled: int) -> Content:
    return Content.assemble(("━" * filled, "$primary"), ("─" * (_BAR - filled), "$foreground-muted"), " ")
