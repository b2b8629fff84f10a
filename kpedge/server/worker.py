"""Gives the model to one request at a time, in the order of arrival, and takes it from one that is cancelled."""

import asyncio
import contextlib
import functools
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from kpedge.errors import Cancelled, KpedgeError
from kpedge.events import Event, Notice, Progress
from kpedge.workspace import Workspace

MAX_REQUESTS = 32

# Work ahead waits this long, since a client in a loop would only have to stop it again.
_QUIET_SECONDS = 0.3
# For this long, an upload reads its banks while others wait.
_SHARE_SECONDS = 3.0

_log = logging.getLogger("kpedge.server")
_Result = TypeVar("_Result")


class BusyError(KpedgeError):
    """The queue is full."""


class LoadError(KpedgeError):
    """The model cannot be loaded, whatever the request."""


@dataclass
class _Call:
    listener: Callable[[Event], None]
    makes_way: bool
    is_dropped: bool = False
    reads_since: float | None = None


class Worker:
    """For one event loop. What needs no model can use `workspace` from any thread."""

    def __init__(self, model: str | None, unload_after: float | None = None) -> None:
        self.workspace = Workspace(model=model, on_event=self._on_event)
        self.is_loaded = False
        self._unload_after = unload_after
        self._thread = ThreadPoolExecutor(1, "kpedge-requests")
        self._own = threading.local()
        self._turn = asyncio.Lock()
        self._switching = threading.Lock()
        self._running: _Call | None = None
        self._admitted = self._calls = 0
        self._idle: asyncio.Task[None] | None = None

    @contextlib.contextmanager
    def admitted(self) -> Iterator[None]:
        """A place in the queue. It is taken before a body is read, which bounds the memory too."""
        if self._admitted >= MAX_REQUESTS:
            raise BusyError(f"{MAX_REQUESTS} requests are waiting for the model. Try again in a moment.")
        self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1

    async def run(
        self,
        work: Callable[[Workspace], _Result],
        listener: Callable[[Event], None] | None = None,
        *,
        makes_way: bool = False,
        then: Callable[[Workspace, _Result], None] | None = None,
    ) -> _Result:
        """`listener` is called on the loop. Work that `makes_way` is stopped for others, and called again.

        `then` is work ahead. It is done if no request follows at once, and must make way by itself.
        """
        loop, ahead = asyncio.get_running_loop(), None

        def relay(event: Event) -> None:
            if listener:
                loop.call_soon_threadsafe(listener, event)

        self._calls += 1
        if self._idle:
            self._idle.cancel()
        try:
            while True:
                with contextlib.suppress(Cancelled):
                    result = await self._in_turn(_Call(relay, makes_way), work)
                    ahead = functools.partial(then, self.workspace, result) if then else None
                    return result
        finally:
            self._calls -= 1
            if not self._calls:
                self._idle = loop.create_task(self._rest(ahead))

    def close(self) -> None:
        self.workspace.cancel()
        self._thread.shutdown(cancel_futures=True)
        self.workspace.close()

    async def _in_turn(self, call: _Call, work: Callable[[Workspace], _Result]) -> _Result:
        async with self._turn:
            try:
                return await asyncio.get_running_loop().run_in_executor(self._thread, self._do, call, work)
            except asyncio.CancelledError:
                with self._switching:
                    call.is_dropped = True
                    if self._running is call:
                        self.workspace.cancel()
                raise

    def _do(self, call: _Call, work: Callable[[Workspace], _Result]) -> _Result:
        with self._switching:
            self._running = self._own.call = call
        try:
            self._load()
            return work(self.workspace)
        finally:
            with self._switching:
                self._running = self._own.call = None

    def _load(self) -> None:
        if not self.is_loaded:
            try:
                self.workspace.load()
            except Cancelled:
                raise
            except KpedgeError as error:
                raise LoadError(str(error)) from error
            self.is_loaded = True

    def _unload(self) -> None:
        self.workspace.close()
        self.is_loaded = False

    async def _rest(self, ahead: Callable[[], None] | None) -> None:
        if ahead:
            await asyncio.sleep(_QUIET_SECONDS)
            await asyncio.to_thread(ahead)
        if self._unload_after is not None:
            await asyncio.sleep(self._unload_after)
            await asyncio.get_running_loop().run_in_executor(self._thread, self._unload)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Notice):
            _log.info("%s", event.text)
        if not (call := getattr(self._own, "call", None)):
            return
        # A cancel that came before the workspace began its work was lost.
        if call.is_dropped or self._should_make_way(call, event):
            self.workspace.cancel()
        if not call.is_dropped:
            call.listener(event)

    def _should_make_way(self, call: _Call, event: Event) -> bool:
        if not (call.makes_way and isinstance(event, Progress) and event.unit == "tokens"):
            return False
        call.reads_since = call.reads_since or time.monotonic()
        return self._calls > 1 and event.done < event.total and time.monotonic() - call.reads_since > _SHARE_SECONDS
