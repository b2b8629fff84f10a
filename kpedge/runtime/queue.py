"""The one queue for the model: whose turn it is, what makes way for what, and how work is stopped."""

import contextlib
import ctypes
import inspect
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from typing import Any

from kpedge.errors import Cancelled, KpedgeError
from kpedge.events import Event, Progress, Rank
from kpedge.events import Request as Request

Stream = Generator[str, None, object]


class ModelQueue:
    """Gives the model to one request at a time. Any thread may wait for it with `held`, or `submit` work."""

    def __init__(self, cancelled: ctypes.c_bool) -> None:
        self.requests: list[Request] = []  # The most urgent first. It has the running one, unless that is cancelled.
        self.running: Request | None = None
        self.is_paused = self._is_on_hold = False
        self.on_change: Callable[[], object] = lambda: None  # It must not wait.
        self.cancelled = cancelled  # Whether the running request has been told to stop.
        self._changed = threading.Condition()
        self._resumable_since: float | None = None
        self._expected: str | None = None
        self._holder: int | None = None  # The thread that is inside `held`.
        self._submitted = threading.local()  # On the thread of submitted work, it has the `listener`.
        self._lent: weakref.WeakSet[Stream] = weakref.WeakSet()

    @contextlib.contextmanager
    def held(self, request: Request) -> Iterator[None]:
        """Waits for the model, unless this is submitted work, which has it already."""
        if self._holder == threading.get_ident():
            raise KpedgeError(
                "The model is busy on this thread. An event handler, or the body of a loop over `Chat.stream`, cannot "
                "use it: finish or close that first."
            )
        try:
            if not hasattr(self._submitted, "listener"):
                self._enter(request)
                self._wait(request)
            self._holder = threading.get_ident()
            yield
        finally:
            self._leave(request)

    def submit(self, request: Request, work: Callable[[], Any], listener: Callable[[Event], object]) -> Future[Any]:
        """Calls `work` in its turn, on a thread of its own, and again whenever it has had to make way."""
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            self._submitted.listener = listener
            while not future.done():
                try:
                    self._wait(request)
                    result = work()
                    self._leave(request)
                    future.set_result(result)
                except BaseException as error:
                    if not self._leave(request, to_go_on=isinstance(error, Cancelled)):
                        future.set_exception(error)

        self._enter(request)
        threading.Thread(target=run, daemon=True).start()
        return future

    def hear(self, event: Event) -> bool:
        """Passes an event of submitted work on to its listener. False if this thread does no such work."""
        if not (listener := getattr(self._submitted, "listener", None)):
            return False
        if isinstance(event, Progress):
            with self._changed:  # These two tasks keep what they have done, so stopping them loses little.
                is_resumable = event.task.startswith(("Reading", "Embedding")) and event.done < event.total
                self._resumable_since = (self._resumable_since or time.monotonic()) if is_resumable else None
                self._decide()
        listener(event)
        return True

    def cancel(self, request: Request | None = None) -> None:
        """Makes that request, or else the running one, raise `Cancelled`. One that has ended is left alone."""
        with self._changing():
            self.requests = [each for each in self.requests if each is not (request or self.running)]

    def expect(self, question: str) -> None:
        """Says which question the running draft works on. Keys that lead toward it then let the work go on."""
        with self._changed:
            self._expected = question

    def pause(self, on: bool) -> None:
        with self._changing():
            self.is_paused = on

    def hold(self, on: bool) -> None:
        """A gentler pause: background work that has begun goes on until it can stop without loss."""
        with self._changing():
            self._is_on_hold = on

    def lend(self, stream: Stream) -> Stream:
        """For a caller, who may leave it unfinished."""
        with self._changed:
            self._lent.add(stream)
        return stream

    def take_back(self) -> None:
        """Ends the stream that this thread has left unfinished, if there is one."""
        with self._changed:
            streams = list(self._lent) if self._holder == threading.get_ident() else []
        for stream in streams:
            if inspect.getgeneratorstate(stream) == inspect.GEN_SUSPENDED:
                stream.close()

    def _enter(self, request: Request) -> None:
        with self._changing():
            # A draft that has not begun is out of date by now.
            others = [each for each in self.requests if each is self.running or not each.draft]
            is_newest_first = request.rank is Rank.BACKGROUND
            if is_newest_first:  # The user has just asked for it.
                self.is_paused = self._is_on_hold = False
            arrived = [request, *others] if is_newest_first else [*others, request]
            self.requests = sorted(arrived, key=lambda each: (bool(each.draft), each.rank))

    def _wait(self, request: Request) -> None:
        with self._changed:
            self._changed.wait_for(lambda: request is self.running or request not in self.requests)
            if request is not self.running:
                raise Cancelled("Cancelled.")

    def _leave(self, request: Request, *, to_go_on: bool = False) -> bool:
        """Returns whether the request has only made way, and so stays in the queue."""
        with self._changing():
            stays = to_go_on and self.cancelled.value and request in self.requests
            if not stays or request.rank is Rank.NOW:
                self.requests = [each for each in self.requests if each is not request]
            if stays and request.rank is Rank.NOW:  # It has had its share, so it goes behind those who waited.
                self._enter(request)
            if self._holder == threading.get_ident() or request is self.running:
                self._holder = None
            if request is self.running:
                self.running = self._resumable_since = self._expected = None
                self.cancelled.value = False
            return stays

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._changed:
            yield
            self._decide()
            self._changed.notify_all()
            self.on_change()

    def _decide(self) -> None:
        ready = [each for each in self.requests if each.rank is Rank.NOW or not (self.is_paused or self._is_on_hold)]
        if not self.running:
            self.running = ready[0] if ready else None
        elif self.running not in self.requests or self._makes_way(self.running, ready):
            self.cancelled.value = True

    def _makes_way(self, running: Request, ready: list[Request]) -> bool:
        since = self._resumable_since
        if running.draft:
            return not all(
                _leads_to(each, self._expected or running.text or "") for each in ready if each is not running
            )
        if running.rank is not Rank.NOW:
            return running is not self.requests[0] or self.is_paused or (self._is_on_hold and since is not None)
        has_had_share = since is not None and time.monotonic() - since >= running.share
        return has_had_share and any(each.rank is Rank.NOW and not each.draft for each in ready[1:])


def _leads_to(request: Request, question: str) -> bool:
    if request.text is None:
        return False
    if request.draft == "typing":
        return question.startswith(request.text)
    return question.rstrip("?") == request.text.rstrip("?")
