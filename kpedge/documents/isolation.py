"""Runs the parsers in a child process, so that a file which hangs or crashes one costs only that file.

The child opens nothing. It asks for the file's bytes, a page's style sheets and results of OCR, and sends its events
back: see child.py.
"""

import atexit
import contextlib
import json
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from kpedge.documents import child, reading
from kpedge.documents.document import Document
from kpedge.documents.source import SourceFile
from kpedge.events import Notice, Progress

# docs/documents.md states these three.
STALL_SECONDS = 60.0
IDLE_SECONDS = 20.0
_MAX_MEMORY_PERCENT = 50
_TICK = 0.05
_WAY_OUT = "It is probably damaged. Get a new copy, or open it and save it again."
_PROGRAM = "import json, sys; sys.path[:] = json.loads(sys.argv[1]); from kpedge.documents import child; child.serve()"

_lock = threading.Lock()
_idle: "_Parser | None" = None


def read(source: SourceFile, file_name: str, wanted: str | None) -> Document:
    """As `reading.read`. Each thread gets a parser of its own, so a long scan keeps no other file waiting."""
    parser = _swap(None) or _start(source)
    if parser is None:
        return reading.read(source, file_name, wanted)
    try:
        outcome = parser.read(source, file_name, wanted)
    except BaseException:
        parser.close()
        raise
    parser.rest()
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _start(source: SourceFile) -> "_Parser | None":
    """None where Python is part of a program that cannot be started again as a parser."""
    if getattr(sys, "frozen", False):
        command = [sys.executable, child.FROZEN_FLAG] if getattr(sys, "kpedge_serves_parser", False) else None
    elif Path(sys.executable or "").name.lower().startswith(("python", "pypy")):
        folders = [os.path.abspath(each) for each in sys.path if isinstance(each, str)]  # noqa: PTH100
        command = [sys.executable, "-P", "-c", _PROGRAM, json.dumps(folders)]
    else:
        command = None
    with contextlib.suppress(OSError):
        if command:
            parser = _Parser(command)
            if parser.greets(source):
                return parser
    return None


def _swap(parser: "_Parser | None") -> "_Parser | None":
    """Makes this the idle parser, and returns the one that was, if it still runs."""
    global _idle
    with _lock:
        before, _idle = _idle, parser
    return before if before and before.wake() else None


@atexit.register
def close_idle(only: "_Parser | None" = None) -> None:
    global _idle
    with _lock:
        parser = _idle if only in (None, _idle) else None
        _idle = None if parser else _idle
    if parser:
        parser.close()


def _forget() -> None:
    global _idle, _lock
    _idle, _lock = None, threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget)


class _Parser:
    """A child process, which reads one file after another."""

    def __init__(self, command: list[str]) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # It keeps no folder in use, and Ctrl-C is for the parent to handle.
            cwd=Path(sys.executable).anchor or None,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            # The threads of numpy's BLAS would only spin.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self._messages: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        self._stalled = 0.0
        self._timer: threading.Timer | None = None
        threading.Thread(target=self._listen, name="kpedge-parser", daemon=True).start()

    def greets(self, source: SourceFile) -> bool:
        has_started = False
        try:
            has_started = self._receive(source) == ("ready",)
        finally:
            if not has_started:
                self.close()
        return has_started

    def read(self, source: SourceFile, file_name: str, wanted: str | None) -> Document | BaseException:
        """The document, or what its reader raised. After an error that is raised here, the child is of no more use."""
        patience = 2 * STALL_SECONDS
        self._send(
            child.Request(source.name, source.size, source.password, source.scans.run, file_name, wanted, patience)
        )
        tasks: dict[str, tuple[Callable[[int], None], int]] = {}
        while True:
            match self._receive(source):
                case ("bytes", position, size):
                    source.file.seek(position)
                    self._send(source.file.read(size))
                case ("style_sheet", address):
                    self._send(source.style_sheet(address))
                case ("known", key):
                    self._send(source.scans.known(key))
                case ("store", key, result):
                    source.scans.store(key, result)
                    self._send(None)
                case ("event", Notice(text)):
                    source.reporter.notice(text)
                case ("event", Progress(task, 0, total, unit)):
                    tasks[task] = source.reporter.task(task, total, unit), 0
                case ("event", Progress(task, done)):
                    advance, before = tasks[task]
                    tasks[task] = advance, done
                    advance(done - before)
                case ("done", Document() | BaseException() as outcome):
                    return outcome
                case ("ended",):
                    raise source.refusal(f"crashed its reader, or ran it out of memory. {_WAY_OUT}")

    def rest(self) -> None:
        self._timer = threading.Timer(IDLE_SECONDS, close_idle, [self])
        self._timer.daemon = True
        self._timer.start()
        if spare := _swap(self):
            spare.close()

    def wake(self) -> bool:
        if self._timer:
            self._timer.cancel()
        if self._process.poll() is not None:
            self.close()
        return self._process.returncode is None

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError):
            self._process.stdin.close()  # type: ignore[union-attr]
        self._process.wait()

    def _send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # The listener reports that the child has ended.
            child.send(self._process.stdin, message)  # type: ignore[arg-type]

    def _receive(self, source: SourceFile) -> tuple[Any, ...]:
        while self._stalled < STALL_SECONDS:
            source.reporter.check()
            start = time.monotonic()
            try:
                message = self._messages.get(timeout=_TICK)
            except queue.Empty:
                message = ()
                self._require_memory(source)
            # The clock also runs while the machine sleeps or the program is suspended, which must not count.
            self._stalled += min(time.monotonic() - start, 2 * _TICK)
            # A parser that goes round in circles may keep asking for bytes.
            if message and message[0] != "bytes":
                self._stalled = 0
            if message:
                return message
        raise source.refusal(
            f"made its reader hang: there was no progress for {STALL_SECONDS:g} seconds, the limit. {_WAY_OUT}"
        )

    def _require_memory(self, source: SourceFile) -> None:
        with contextlib.suppress(psutil.Error):
            if psutil.Process(self._process.pid).memory_percent() > _MAX_MEMORY_PERCENT:
                raise source.refusal("takes more than half of the machine's memory to read, the limit. Split it.")

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe, contextlib.suppress(Exception):
            # Whatever a Python installation prints as it starts comes before the greeting.
            if any(line.endswith(child.GREETING) for line in pipe):
                self._messages.put(("ready",))
                while True:
                    self._messages.put(pickle.load(pipe))
        self._messages.put(("ended",))
