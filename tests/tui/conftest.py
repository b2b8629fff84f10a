import asyncio
import functools
import os
import threading
import time

import pyperclip
import pytest

import kpedge
from kpedge import Chat, Piece, Progress, Workspace, settings
from kpedge.tui import drafter
from kpedge.tui.screens.picker import Picker
from tests.tui.user import ANSWER_TOKENS


@pytest.fixture(autouse=True)
def desk(monkeypatch, tmp_path, home):
    """The app starts in the test's folder, and answers are short: a tiny model never ends its turn."""
    monkeypatch.chdir(tmp_path)
    settings.change(home, "threads", 1)  # The screen keeps a core. With both given, no tuning has to be measured.
    settings.change(home, "flash_attention", "off")
    monkeypatch.setattr(Picker, "place", None)
    monkeypatch.setattr(drafter, "_HOLD_SECONDS", 3600)  # So that no test passes only because a hold has run out.
    for name in ("stream", "retry"):
        monkeypatch.setattr(Chat, name, functools.partialmethod(getattr(Chat, name), max_tokens=ANSWER_TOKENS))

    async def go_on(_):
        for _ in range(5):
            await asyncio.sleep(0)

    monkeypatch.setattr("textual.screen.UPDATE_PERIOD", 1 / 20)  # Drawing takes most of these tests' time.
    # After each key, the pilot would sleep until the process uses no CPU. The tests wait for what they expect.
    for module in ("app", "pilot"):
        monkeypatch.setattr(f"textual.{module}.wait_for_idle", go_on)


@pytest.fixture(autouse=True)
def clipboard(monkeypatch):
    """What was copied, which stays out of the developer's own clipboard."""
    copied = []
    monkeypatch.setattr(pyperclip, "copy", copied.append)
    return copied


@pytest.fixture
def viewer(monkeypatch, write, tmp_path):
    """Returns what the desktop has been asked to open."""
    log = write("bin/log", "")
    for name in ("xdg-open", "open"):
        write(f"bin/{name}", f'#!/bin/sh\nfor last; do :; done\nprintf "%s\\n" "$last" >> "{log}"\n').chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return lambda: log.read_text().splitlines()


@pytest.fixture
def stock():
    """Adds packs before the app opens."""

    def add(*files, **options):
        with Workspace() as workspace:
            workspace.add(*files, **options)

    return add


class Brake:
    """Holds the engine's thread in its event handler until it is released or cancelled, as a slow machine would."""

    def __init__(self):
        self.holding = threading.Event()
        self._tests = []

    def hold_answer(self):
        self._tests = [*self._tests, lambda event: isinstance(event, Piece)]

    def hold(self, task, share=0.0):
        """Once more than that share of it is done."""

        def test(event):
            is_it = isinstance(event, Progress) and event.task.startswith(task)
            return is_it and share * event.total < event.done < event.total

        self._tests = [*self._tests, test]

    def release(self):
        self._tests = []

    def hear(self, event, cancelled):
        if any(test(event) for test in self._tests):
            self.holding.set()
            while self._tests and not cancelled.value:
                time.sleep(0.005)
            self.holding.clear()


@pytest.fixture
def brake(monkeypatch):
    held = Brake()

    class Braked(Workspace):
        def __init__(self, *arguments, on_event=lambda event: None, **options):
            def hear(event):
                on_event(event)
                held.hear(event, self.queue.cancelled)

            super().__init__(*arguments, on_event=hear, **options)

    monkeypatch.setattr(kpedge, "Workspace", Braked)
    yield held
    held.release()
