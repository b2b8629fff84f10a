"""A whole process from its start to its end, with every file in the system's page cache."""

import contextlib
import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil

from speed.field import CELLS, Field, in_turn
from speed.report import OURS
from speed.rivals import Engine, Prompt, Script, Server
from speed.whole_answers import ANSWER_TOKENS

Start = Callable[[], "subprocess.Popen[bytes]"]

_MEMORY_ROUNDS = 3


def process(field: Field) -> None:
    with field.ours("long") as ours:
        documents, cases = field.long_documents(ours), []
        for document, question in field.asked(documents, field.rounds):
            ours.ask(question.text, 1, document.path)
            if ours.ask(question.text, 1).tokens:
                cases.append((question.text, document.path, ours.prompt))
        with field.server(ours, field.best) as server:
            for *_, prompt in cases:
                server.save(prompt)
    environment = os.environ | {"KPEDGE_HOME": str(ours.workspace.home), "KPEDGE_MODEL": field.model}
    command = [str(Path(sys.executable).with_name("kpedge")), "ask", "--max-tokens", str(ANSWER_TOKENS)]

    def ask(*arguments: str) -> "subprocess.Popen[bytes]":
        nothing = subprocess.DEVNULL
        return subprocess.Popen([*command, *arguments], env=environment, stdout=nothing, stderr=nothing)

    for number, (text, path, prompt) in enumerate(cases):
        starts = {
            OURS: functools.partial(ask, text),
            "kpedge, the file named": functools.partial(ask, text, str(path)),
            "minimal script": functools.partial(_minimal, ours.engine, prompt),
            "llama-server, best": functools.partial(_server, field, ours.engine, prompt),
        }
        times = in_turn(number, {name: functools.partial(_time, start) for name, start in starts.items()})
        for name, ms in times.items():
            field.report.add("a new process, whole answer", "ms", name, ms)
            if number < _MEMORY_ROUNDS:
                field.report.add("a new process, peak memory", "MB", name, _peak_bytes(starts[name]) / 1e6)


def _minimal(engine: Engine, prompt: Prompt) -> "subprocess.Popen[bytes]":
    script = Script("minimal.py", engine, len(prompt.tokens) + ANSWER_TOKENS)
    script.ask(prompt, ANSWER_TOKENS)
    assert script.process.stdin
    script.process.stdin.close()
    return script.process


def _server(field: Field, engine: Engine, prompt: Prompt) -> "subprocess.Popen[bytes]":
    server = Server(engine, field.best, min(len(prompt.tokens) + 2 * ANSWER_TOKENS, CELLS), field.folder)
    server.ask(prompt, ANSWER_TOKENS)
    server.process.kill()
    return server.process


def _time(start: Start) -> float:
    began = time.perf_counter()
    child = start()
    assert child.wait() <= 0, f"{child.args!r} failed."
    return (time.perf_counter() - began) * 1000


def _peak_bytes(start: Start) -> int:
    """Sampled, in a run of its own: the peak that the system reports for a child includes its parent's."""
    own, peak = psutil.Process(), 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(_time, start)
        while not wait([running], 0.005).done:
            for child in own.children():
                with contextlib.suppress(psutil.Error):
                    peak = max(peak, child.memory_info().rss if child.cmdline() != own.cmdline() else 0)
    return peak
