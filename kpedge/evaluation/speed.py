"""`kpedge bench`: what a saved state saves on this machine, as two ratios within one run."""

import bisect
import dataclasses
import random
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from kpedge.chat.clock import Clock
from kpedge.chat.plan import Plan
from kpedge.chat.question import Question
from kpedge.chat.reader import Reader
from kpedge.chat.runtime import Runtime
from kpedge.chat.turn import Turn, drain
from kpedge.documents.passages import Passage
from kpedge.engine import backend
from kpedge.errors import KpedgeError
from kpedge.events import Reporter
from kpedge.library.banks import Bank
from kpedge.library.cache import Cache
from kpedge.library.states import States
from kpedge.results import Answer, Benchmark

_QUESTION = Question("Which town has the oldest lighthouse?", max_tokens=8)
_WARM_ROUNDS = 9


def measure(runtime: Runtime, model: str, tokens: int, folder: Path, reporter: Reporter) -> Benchmark:
    """The state goes to a temporary folder in `folder`, to be on the user's own disk but outside the budget."""
    smallest = runtime.prompts.bank_tokens("") + 16
    if not smallest <= tokens <= runtime.prompts.largest_bank:
        raise KpedgeError(
            f"This model's banks have {smallest} to {runtime.prompts.largest_bank:,} tokens. Choose within that."
        )
    bank = _invented_bank(runtime, tokens)
    plan = Plan(bank.text, bank.digest, "an invented document")
    with tempfile.TemporaryDirectory(dir=folder, prefix=".bench-") as scratch:
        states = States(Cache(Path(scratch), "1TB"), runtime.origin)
        states.require_room(bank.digest, runtime.model.state_bytes(tokens), ())
        reader = Reader(runtime.context, states, reporter, [])

        def ask(*, cache: bool) -> Answer:
            runtime.context.close()  # A new process has to allocate its context too.
            question = dataclasses.replace(_QUESTION, cache=cache)
            return drain(Turn(runtime, reader, reporter, Clock()).answer(question, plan))

        ask(cache=True)
        cold = ask(cache=False)
        size = states.sizes()[bank.digest]
        warm, copies = [], []
        advance = reporter.task("Restoring", _WARM_ROUNDS, "steps")
        for _ in range(_WARM_ROUNDS):
            warm.append(ask(cache=True))
            copies.append(_memcpy_ms(size))
            advance(1)

    first_token = statistics.median(answer.timings.first_token_ms for answer in warm)
    restore, memcpy = statistics.median(answer.timings.restore_ms for answer in warm), statistics.median(copies)
    return Benchmark(
        model=model,
        backend=backend.name(),
        threads=runtime.context.tuning.threads,
        flash_attention=runtime.context.tuning.flash_attention,
        restored_tokens=warm[0].usage.restored_tokens,
        question_tokens=warm[0].usage.prefilled_tokens,
        state_bytes=size,
        no_cache_ms=cold.timings.first_token_ms,
        first_token_ms=first_token,
        speedup=round(cold.timings.first_token_ms / first_token, 1),
        restore_ms=restore,
        memcpy_ms=round(memcpy, 2),
        restore_ratio=round(restore / memcpy, 2),
        same_answer=all(answer.text == cold.text for answer in warm),
    )


def _memcpy_ms(size: int) -> float:
    """Between two buffers that are already in memory: no page fault flatters the restore."""
    source, target = np.ones(size, np.uint8), np.ones(size, np.uint8)
    start = time.perf_counter()
    np.copyto(target, source)
    return (time.perf_counter() - start) * 1000


def _invented_bank(runtime: Runtime, tokens: int) -> Bank:
    pick = random.Random(0).choice
    buildings, towns = ("lighthouse", "bridge", "mill", "library"), ("Northwick", "Elderford", "Stoneport", "Ashfield")
    text = " ".join(
        f"The {pick(buildings)} on street {number} of {pick(towns)} was built in {pick(range(1600, 1990))}."
        for number in range(1, tokens // 8)
    )

    size = runtime.prompts.bank_tokens
    end = bisect.bisect_left(range(len(text)), tokens, key=lambda end: size(text[:end]))
    # One more letter can add two tokens. Trimming the start makes up for that.
    text = min((text[start:end] for start in range(24)), key=lambda part: abs(size(part) - tokens))
    return Bank([Passage("", text, "", 1)], tokens)
