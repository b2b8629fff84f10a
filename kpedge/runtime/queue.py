"""Whose turn it is to use the model. Work on a draft makes way for all other work."""

import contextlib
import ctypes
import inspect
import threading
import weakref
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Literal

from kpedge.errors import Cancelled, KpedgeError

Stream = Generator[str, None, object]


@dataclass(frozen=True, eq=False)
class Request:
    """What the model is wanted for. `text` is the question, or its draft."""

    text: str | None = None
    draft: Literal["typing", "whole"] | None = None

    def makes_way_for(self, other: "Request") -> bool:
        # Work during typing is short, and would never end if each key stopped it.
        return bool(self.draft) and self.text != other.text and not (self.draft == "typing" and other.draft)


class ModelQueue:
    def __init__(self, cancelled: ctypes.c_bool) -> None:
        self._cancelled = cancelled
        self._changed = threading.Condition()
        self._running: Request | None = None
        self._owner: int | None = None
        self._waiting: list[Request] = []
        self._lent: weakref.WeakSet[Stream] = weakref.WeakSet()

    def lend(self, stream: Stream) -> Stream:
        """For a caller, who may leave it unfinished."""
        with self._changed:
            self._lent.add(stream)
        return stream

    def take_back(self) -> None:
        """Ends the stream that this thread has left unfinished, if there is one."""
        with self._changed:
            streams = list(self._lent) if self._owner == threading.get_ident() else []
        for stream in streams:
            if inspect.getgeneratorstate(stream) == inspect.GEN_SUSPENDED:
                stream.close()

    def cancel(self) -> None:
        with self._changed:
            self._cancelled.value = self._running is not None

    @contextlib.contextmanager
    def held(self, request: Request) -> Iterator[None]:
        """In the order of arrival. A draft that is still waiting when another request arrives raises `Cancelled`."""
        if self._owner == threading.get_ident():
            raise KpedgeError(
                "The model is busy on this thread. An event handler, or the body of a loop over `Chat.stream`, cannot "
                "use it: finish or close that first."
            )
        try:
            self._take(request)
            yield
        finally:
            with self._changed:
                self._waiting = [each for each in self._waiting if each is not request]
                if self._running is request:
                    self._running = self._owner = None
                    self._cancelled.value = False
                self._changed.notify_all()

    def _take(self, request: Request) -> None:
        with self._changed:
            if self._running and self._running.makes_way_for(request):
                self._cancelled.value = True
            self._waiting = [*(each for each in self._waiting if not each.draft), request]
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: request not in self._waiting or (not self._running and self._waiting[0] is request)
            )
            if request not in self._waiting:
                raise Cancelled("A newer draft or a question has come.")
            self._running, self._owner = self._waiting.pop(0), threading.get_ident()
