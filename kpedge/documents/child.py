"""The process in which files are parsed: the other end of isolation.py."""

import contextlib
import faulthandler
import io
import os
import pickle
import queue
import sys
import threading
import time
from functools import partial
from typing import IO, Any, NamedTuple

from kpedge.documents import reading
from kpedge.documents.scans import Scans
from kpedge.documents.source import SourceFile
from kpedge.errors import KpedgeError
from kpedge.events import Reporter

GREETING = b"kpedge parser\n"
# A frozen app has no Python to start but itself. The hook in kpedge/freezing answers to this argument.
FROZEN_FLAG = "--kpedge-parser"
_BUFFER = 1 << 16
_MAX_REQUEST = 1 << 22
_PULSE_SECONDS = 0.2


class Request(NamedTuple):
    """A file to read. After `patience` seconds without progress, the child ends itself."""

    name: str
    size: int
    password: str | None
    run_ocr: bool
    file_name: str
    wanted: str | None
    patience: float


def serve() -> None:
    """Reads one file after another, until the parent closes the pipe or ends."""
    parent = _Parent()
    while True:
        _answer(parent, parent.requests.get())


def send(pipe: IO[bytes], message: object) -> None:
    _Pickler(pipe, pickle.HIGHEST_PROTOCOL).dump(message)
    pipe.flush()


def _answer(parent: "_Parent", request: Request) -> None:
    parent.patience = request.patience
    parent.tell("pulse")
    reporter = Reporter(lambda event: parent.tell("event", event))
    reporter.cancelled = _Pulse(parent)  # type: ignore[assignment]
    scans = Scans(partial(parent.ask, "known"), partial(parent.ask, "store"), request.run_ocr)
    file = io.BufferedReader(_RemoteFile(parent, request.size), _BUFFER)
    style_sheet = partial(parent.ask, "style_sheet")
    source = SourceFile(request.name, file, request.size, reporter, request.password, scans, style_sheet)
    outcome: object
    try:
        outcome = reading.read(source, request.file_name, request.wanted)
    except Exception as error:
        outcome = error
    parent.tell("done", outcome)
    faulthandler.cancel_dump_traceback_later()


class _Parent:
    def __init__(self) -> None:
        self.requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.patience = 0.0
        if sys.platform == "win32":
            import msvcrt

            msvcrt.setmode(0, os.O_BINARY)
            msvcrt.setmode(1, os.O_BINARY)
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        # What a library prints must not get between the messages. On Windows, loading one blocks while stdin is read.
        self._nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(self._nowhere, 0)
        os.dup2(self._nowhere, 1)
        self._output.write(GREETING)
        self._output.flush()
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, *message: object) -> None:
        faulthandler.cancel_dump_traceback_later()
        send(self._output, message)
        self._watch()

    def ask(self, *message: object) -> Any:
        faulthandler.cancel_dump_traceback_later()
        send(self._output, message)
        reply = self.requests.get()
        self._watch()
        return reply

    def _watch(self) -> None:
        # If the parent is killed while a parser hangs with the GIL, only this timer of C's can still end the process.
        faulthandler.dump_traceback_later(self.patience, exit=True, file=self._nowhere)

    def _listen(self) -> None:
        with contextlib.suppress(Exception):
            while True:
                self.requests.put(pickle.load(self._input))
        os._exit(0)


class _Pulse:
    """Stands for a reporter's flag. A reader that looks at it is making progress. To cancel, the parent ends us."""

    def __init__(self, parent: _Parent) -> None:
        self._parent = parent
        self._last = time.monotonic()

    @property
    def value(self) -> bool:
        if time.monotonic() - self._last > _PULSE_SECONDS:
            self._parent.tell("pulse")
            self._last = time.monotonic()
        return False


class _RemoteFile(io.RawIOBase):
    """A file that is open in the parent."""

    def __init__(self, parent: _Parent, size: int) -> None:
        self._parent, self._size, self._position = parent, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("A seek to before the start of the file.")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._take(_MAX_REQUEST), b""))

    def _take(self, size: int) -> bytes:
        size = min(size, self._size - self._position, _MAX_REQUEST)
        data: bytes = self._parent.ask("bytes", self._position, size) if size > 0 else b""
        self._position += len(data)
        return data


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Their constructors take other arguments than those that an exception remembers.
        if isinstance(value, KpedgeError):
            return _error, (type(value), value.args), vars(value)
        return NotImplemented


def _error(kind: type[KpedgeError], arguments: tuple[object, ...]) -> KpedgeError:
    return kind.__new__(kind, *arguments)
