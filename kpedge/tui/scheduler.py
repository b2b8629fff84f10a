"""The app's way to the workspace and the model's queue, which keeps both off the screen's thread."""

import asyncio
import contextlib
import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypeVar

import kpedge
from kpedge.errors import Cancelled
from kpedge.events import Event, Notice, Progress, Rank
from kpedge.tui.tasks import Meter, Task

if TYPE_CHECKING:
    from kpedge import Workspace

Result = TypeVar("Result")

# Each redraw takes a core from the model.
_REDRAW_SECONDS = 0.4
_CLOSE_SECONDS = 3


def in_thread(call: Callable[[], Result]) -> "asyncio.Future[Result]":
    """Unlike `asyncio.to_thread`, never waits for a free thread, and never keeps the program from ending."""
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


class Scheduler:
    """For the screen's thread. `watchers` are called whenever a task starts, advances or ends."""

    def __init__(self, model: str | None, say: Callable[[Notice], None]) -> None:
        self.watchers: list[Callable[[], None]] = []
        self.is_closed = self._closing = False
        self._model, self._say = model, say
        self._workspace: Workspace | None = None  # Until the engine is imported.
        self._tasks: list[Task] = []
        self._hold: asyncio.TimerHandle | None = None
        self._told = 0.0

    @property
    def tasks(self) -> list[Task]:
        """The running one, and then the others in the order that they will run."""
        order = [self._workspace.queue.running, *self._workspace.queue.requests] if self._workspace else []
        return sorted(self._tasks, key=lambda task: [*order, task.request].index(task.request))

    @property
    def running(self) -> Task | None:
        request = self._workspace.queue.running if self._workspace else None
        return next((task for task in self._tasks if task.request is request), None)

    @property
    def paused(self) -> bool:
        return bool(self._workspace and self._workspace.queue.is_paused)

    async def call(self, work: Callable[["Workspace"], Result]) -> Result:
        """For work that does not wait for the model."""
        return await in_thread(functools.partial(work, await asyncio.shield(self._opening)))

    def run(self, task: Task) -> "asyncio.Future[Any]":
        """The result of its work, or `Cancelled` after `stop`."""
        self._tasks.append(task)
        return asyncio.shield(self._run(task))

    def stop(self, task: Task) -> None:
        task.stopped = True
        if self._workspace:
            self._workspace.queue.cancel(task.request)

    def pause(self, paused: bool) -> None:
        if self._workspace:
            self._workspace.queue.pause(paused)
            self._tell()

    def hold(self, seconds: float) -> None:
        """Keeps the model free of background work for a while, as far as that work loses nothing by it."""
        if self._hold:
            self._hold.cancel()
        self._hold = asyncio.get_running_loop().call_later(seconds, self.hold, 0) if seconds else None
        if self._workspace:
            self._workspace.queue.hold(bool(seconds))

    async def close(self) -> None:
        self._closing = True
        for task in reversed(self.tasks):
            self.stop(task)
        with contextlib.suppress(Exception):
            await asyncio.wait_for(self.call(lambda workspace: workspace.close()), _CLOSE_SECONDS)
            self.is_closed = True

    @functools.cached_property
    def _opening(self) -> "asyncio.Task[Workspace]":
        return asyncio.create_task(self._open())

    async def _open(self) -> "Workspace":
        def hear(event: Event) -> None:
            if not workspace.queue.hear(event) and isinstance(event, Notice):
                self._post(self._say, event)

        self._loop = asyncio.get_running_loop()
        self._workspace = workspace = await in_thread(lambda: kpedge.Workspace(model=self._model, on_event=hear))
        workspace.queue.hold(self._hold is not None)
        workspace.queue.on_change = lambda: self._post(self._tell) if self._tasks else None
        return workspace

    async def _run(self, task: Task) -> Any:
        def work() -> Any:
            task.meter = Meter()
            return task.work(workspace)

        try:
            self._tell()
            workspace = self._workspace or await self._opening
            if task.stopped or self._closing:
                raise Cancelled("Cancelled.")
            return await asyncio.wrap_future(workspace.queue.submit(task.request, work, lambda e: self._hear(task, e)))
        finally:
            self._tasks.remove(task)
            if self._closing:  # Whoever waits for it has no screen left.
                raise asyncio.CancelledError
            self._tell()

    def _hear(self, task: Task, event: Event) -> None:
        if isinstance(event, Progress):
            task.meter.update(event)
            if time.monotonic() - self._told > _REDRAW_SECONDS or event.done in (0, event.total):
                self._told = time.monotonic()
                self._post(self._tell)
        elif task.listen:
            self._post(task.listen, event)
        elif isinstance(event, Notice):
            self._post(self._say, event)

    def _post(self, call: Callable[..., None], *arguments: object) -> None:
        if not self._closing:
            self._loop.call_soon_threadsafe(call, *arguments)

    def _tell(self) -> None:
        if self.paused and not any(task.is_listed and task.rank is not Rank.NOW for task in self._tasks):
            self.pause(False)  # A pause that no line shows would hold up later work without a word.
        for watcher in () if self._closing else (*self.watchers, *(task.show for task in self._tasks if task.show)):
            watcher()
