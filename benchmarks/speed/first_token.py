"""The wait for the first token, where all contenders get the same tokens."""

import dataclasses
import functools
import shutil
import time
from pathlib import Path

import numpy as np

from speed.field import Document, Field, in_turn
from speed.report import OURS
from speed.rivals import Run

_CHAT_TURNS, _ANSWER_TOKENS, _SLOW_ROUNDS = 10, 48, 2


def restore(field: Field) -> None:
    """A bank of each size: from disk, a different one each time, and the same again."""
    with (
        field.ours("single", 8000) as ours,
        field.server(ours, field.best) as best,
        field.server(ours, ()) as default,
        field.script(ours) as bare,
        field.script(ours, "pickled.py") as pickled,
    ):
        documents = {size: field.document(ours, article, size) for article, size in enumerate(field.sizes)}
        for size, document in documents.items():
            ours.workspace.add(document.path, pack=str(size))

        def ask(size: int, question: str, *, from_disk: bool = False) -> Run:
            ours.forget(states=from_disk)
            return ours.ask(question, 1, packs=[str(size)])

        for number in range(-1, field.rounds):  # The first round builds what is missing, and is not counted.
            asked = {size: _question(document, number) for size, document in documents.items()}
            for size, question in asked.items():
                ask(size, question)
                prompt = ours.prompt
                as_pickle = dataclasses.replace(prompt, state=str(field.folder / f"{prompt.name}.pickle"))
                runs = in_turn(
                    number,
                    {
                        OURS: functools.partial(ask, size, question, from_disk=True),
                        "llama-server, best": functools.partial(best.ask, prompt, 1),
                        "llama-server, defaults": functools.partial(default.ask, prompt, 1),
                        "llama-cpp-python": functools.partial(pickled.ask, as_pickle, 1),
                        "bare restore": functools.partial(bare.ask, prompt, 1),
                    },
                )
                times = {name: run.first_ms for name, run in runs.items()} | {"one memcpy": _memcpy_ms(prompt.state)}
                for name, ms in times.items() if number >= 0 else ():
                    field.report.add(f"first token, {size:,} tokens from disk", "ms", name, ms)

        for size, question in asked.items():
            ask(size, question)
        for number in range(field.rounds):
            for size, document in documents.items():
                for step, case in enumerate(("a different bank each time", "the same bank again")):
                    run = ask(size, _question(document, 2 * number + step))
                    theirs = best.ask(ours.prompt, 1, restore=not step)
                    field.report.add(f"first token, {case}", "ms", OURS, run.first_ms)
                    field.report.add(f"first token, {case}", "ms", "llama-server, best", theirs.first_ms)


def no_state(field: Field) -> None:
    """A 1,024-token text that nobody has read. kpedge answers from its best passages, or reads and saves it."""
    with field.ours("unread") as ours, field.server(ours, field.best) as best:
        for number in range(_SLOW_ROUNDS):
            document = field.document(ours, number, 1024)
            question = _question(document, 0)
            ours.workspace.add(document.path, pack="unread", lazy=True)
            runs = {OURS: ours.ask(question, 1)}
            ours.workspace.remove("unread")
            runs["kpedge, the file named"] = ours.ask(question, 1, document.path)
            runs["llama-server, best"] = best.ask(ours.prompt, 1, restore=False, cache=False)
            shutil.rmtree(ours.workspace.home / "cache")
            for name, run in runs.items():
                field.report.add("first token, a bank with no state", "ms", name, run.first_ms)


def chat(field: Field) -> None:
    """Ten turns about one bank. The server is given kpedge's history, and keeps its slot between turns."""
    with field.ours("single", 8000) as ours, field.server(ours, field.best) as best:
        document = field.document(ours, 1, 1024)
        ours.workspace.add(document.path, pack="1024")
        for number in range(_SLOW_ROUNDS):
            talk = ours.workspace.chat(packs=["1024"])
            for turn in range(_CHAT_TURNS):
                question = _question(document, number * _CHAT_TURNS + turn)
                runs = {OURS: ours.timed(functools.partial(talk.ask, question, max_tokens=_ANSWER_TOKENS))}
                runs["llama-server, best"] = best.ask(ours.prompt, _ANSWER_TOKENS, restore=not turn)
                for name, run in runs.items() if runs[OURS].tokens else ():
                    field.report.add("ten-turn chat, first token", "ms", name, run.first_ms)
                    field.report.add("ten-turn chat, whole turn", "ms", name, run.total_ms)


def _question(document: Document, number: int) -> str:
    return document.questions[number % len(document.questions)].text


def _memcpy_ms(state: str | None) -> float:
    assert state
    source, target = (np.ones(Path(state).stat().st_size, np.uint8) for _ in range(2))
    start = time.perf_counter()
    np.copyto(target, source)
    return (time.perf_counter() - start) * 1000
