"""Runs the workspace off the screen's thread, and decides which task has the model. A question goes first."""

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
from kpedge.events import Event, Notice, Progress
from kpedge.tui.tasks import Meter, Rank, Task

if TYPE_CHECKING:
    from kpedge import Workspace

Result = TypeVar("Result")

# Each redraw takes a core from the model.
_REDRAW_SECONDS = 0.4
_CANCEL_SECONDS = 0.02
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

    def __init__(self, model: str | None, say: Callable[[str], None]) -> None:
        self.watchers: list[Callable[[], None]] = []
        self.running: Task | None = None
        self.paused = False
        self.is_closed = False
        self._model = model
        self._say = say
        self._queue: dict[Task, asyncio.Future[Any]] = {}
        self._runner: asyncio.Task[None] | None = None
        self._hold: asyncio.TimerHandle | None = None
        self._interrupted = self._closing = False
        self._sinks = threading.local()

    @property
    def tasks(self) -> list[Task]:
        """The running one, and then the others in the order that they will run."""
        return sorted(self._queue, key=lambda task: (task is not self.running, task.rank))

    async def call(self, work: Callable[["Workspace"], Result]) -> Result:
        """For work that does not wait for the model."""
        workspace, loop = await asyncio.shield(self._workspace), asyncio.get_running_loop()

        def hear(event: Event) -> None:
            if isinstance(event, Notice):
                loop.call_soon_threadsafe(self._say, event.text)

        return await self._start(work, workspace, hear)

    def run(self, task: Task) -> "asyncio.Future[Any]":
        """The result of its work, or `Cancelled` after `stop`."""
        result = asyncio.get_running_loop().create_future()
        if task.rank is Rank.BACKGROUND:  # The user has just asked for it, so it waits for no pause and no draft.
            self._queue, self.paused = {task: result, **self._queue}, False
            self.hold(0)
        else:
            self._queue[task] = result
        self._decide()
        return result

    def stop(self, task: Task) -> None:
        task.stopped = True
        if task is not self.running and task in self._queue:
            self._settle(task, Cancelled("Cancelled."))
        self._decide()

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self._decide()

    def hold(self, seconds: float) -> None:
        """Keeps the model free of background work for a while, as far as that work loses nothing by it."""
        if self._hold:
            self._hold.cancel()
        self._hold = asyncio.get_running_loop().call_later(seconds, self.hold, 0) if seconds else None
        if self._queue:
            self._decide()

    async def close(self) -> None:
        self._closing = True
        self.watchers.clear()
        self.hold(0)
        for task in self.tasks:
            self.stop(task)
        with contextlib.suppress(Exception):
            async with asyncio.timeout(_CLOSE_SECONDS):
                if self._runner:
                    await asyncio.shield(self._runner)
                await self.call(lambda workspace: workspace.close())
                self.is_closed = True

    @functools.cached_property
    def _workspace(self) -> "asyncio.Future[Workspace]":
        return in_thread(lambda: kpedge.Workspace(model=self._model, on_event=lambda event: self._sinks.hear(event)))

    def _start(
        self, work: Callable[["Workspace"], Result], workspace: "Workspace", hear: Callable[[Event], None]
    ) -> "asyncio.Future[Result]":
        def run() -> Result:
            self._sinks.hear = hear
            return work(workspace)

        return in_thread(run)

    def _decide(self) -> None:
        # A pause that no line shows would hold up later work without a word.
        self.paused &= any(task.is_listed and task.rank is not Rank.NOW for task in self._queue)
        ready = [task for task in self._queue if task.rank is Rank.NOW or not self.paused]
        best, running = min(ready, key=lambda task: task.rank, default=None), self.running
        if running:
            reads = running.step.startswith(("Reading", "Embedding"))
            makes_way = running.rank is not Rank.NOW and (best is not running or bool(self._hold and reads))
            if (running.stopped or makes_way) and not self._interrupted:
                self._interrupted = True
                self._cancel(running)
        elif best and not self._closing and (best.rank is Rank.NOW or not self._hold):
            self.running, self._interrupted = best, False
            self._runner = asyncio.create_task(self._run(best))
        self._tell()

    def _cancel(self, task: Task) -> None:
        """Again and again, because the task's thread may not have reached the model yet."""
        if task is self.running and self._interrupted:
            if self._workspace.done() and not self._workspace.exception():
                self._workspace.result().cancel()
            asyncio.get_running_loop().call_later(_CANCEL_SECONDS, self._cancel, task)

    async def _run(self, task: Task) -> None:
        try:
            result = await self._start(task.work, await asyncio.shield(self._workspace), self._listener(task))
        except Exception as error:
            result = error
        self.running = None
        if task.stopped or not (self._interrupted and isinstance(result, Cancelled)):
            self._settle(task, result)
        self._decide()

    def _listener(self, task: Task) -> Callable[[Event], None]:
        loop, told, task.meter = asyncio.get_running_loop(), 0.0, Meter()

        def post(call: Callable[..., None], *arguments: object) -> None:
            if not self._closing:
                loop.call_soon_threadsafe(call, *arguments)

        def hear(event: Event) -> None:
            nonlocal told
            if isinstance(event, Progress):
                task.meter.update(event)
                if time.monotonic() - told > _REDRAW_SECONDS or event.done in (0, event.total):
                    told = time.monotonic()
                    post(self._decide)
            elif task.listen:
                post(task.listen, event)
            elif isinstance(event, Notice):
                post(self._say, event.text)

        return hear

    def _settle(self, task: Task, result: object) -> None:
        future = self._queue.pop(task)
        if self._closing:
            future.cancel()
        elif not future.done():
            future.set_exception(result) if isinstance(result, Exception) else future.set_result(result)

    def _tell(self) -> None:
        for watcher in (*self.watchers, *(task.show for task in self._queue if task.show and not self._closing)):
            watcher()
