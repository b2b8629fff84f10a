"""`kpedge bench`: what a saved state saves on this machine, as two ratios within one run."""

import bisect
import dataclasses
import random
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from kpedge.answer.draft import Draft
from kpedge.answer.plans import Plan, SavedText
from kpedge.answer.question import Question
from kpedge.answer.writer import write_whole
from kpedge.documents.passages import Passage
from kpedge.engine import backend
from kpedge.errors import KpedgeError
from kpedge.results import Benchmark, Timings
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.runtime import Runtime
from kpedge.store.banks import Bank
from kpedge.store.cache import Cache

_QUESTION = Question("Which town has the oldest lighthouse?", max_tokens=8)
_WARM_ROUNDS = 9


def measure(runtime: Runtime, tokens: int, folder: Path) -> Benchmark:
    """The state goes to a temporary folder in `folder`, to be on the user's own disk but outside the budget."""
    llm, reporter = runtime.llm, runtime.reporter
    smallest = llm.prompts.bank_tokens("") + 16
    if not smallest <= tokens <= llm.prompts.largest_bank:
        raise KpedgeError(
            f"This model's banks have {smallest} to {llm.prompts.largest_bank:,} tokens. Choose within that."
        )
    bank = _invented_bank(llm, tokens)
    plan = Plan(SavedText(bank.text, "an invented document", bank.digest))
    with tempfile.TemporaryDirectory(dir=folder, prefix=".bench-") as scratch:
        scratch_cache = Cache(Path(scratch), "1TB")
        states = llm.states(scratch_cache)
        states.require_room(bank.digest, llm.model.state_bytes(tokens), ())

        def ask(*, cache: bool) -> tuple[Draft, Timings]:
            llm.context.close()  # A new process has to allocate its context too.
            question = dataclasses.replace(_QUESTION, cache=cache)
            timed = runtime.reporting_to(reporter)
            return write_whole(question, plan, scratch_cache, timed), timed.clock.timings()

        ask(cache=True)
        cold, cold_timings = ask(cache=False)
        size = states.sizes()[bank.digest]
        warm, copies = [], []
        advance = reporter.task("Restoring", _WARM_ROUNDS, "steps")
        for _ in range(_WARM_ROUNDS):
            warm.append(ask(cache=True))
            copies.append(_memcpy_ms(size))
            advance(1)

    first_token = statistics.median(timings.first_token_ms for _, timings in warm)
    restore, memcpy = statistics.median(timings.restore_ms for _, timings in warm), statistics.median(copies)
    return Benchmark(
        model=runtime.loader.source().name,
        backend=backend.name(),
        threads=llm.context.tuning.threads,
        flash_attention=llm.context.tuning.flash_attention,
        restored_tokens=warm[0][0].usage.restored_tokens,
        question_tokens=warm[0][0].usage.prefilled_tokens,
        state_bytes=size,
        no_cache_ms=cold_timings.first_token_ms,
        first_token_ms=first_token,
        speedup=round(cold_timings.first_token_ms / first_token, 1),
        restore_ms=restore,
        memcpy_ms=round(memcpy, 2),
        restore_ratio=round(restore / memcpy, 2),
        same_answer=all(draft.text == cold.text for draft, _ in warm),
    )


def _memcpy_ms(size: int) -> float:
    """Between two buffers that are already in memory: no page fault flatters the restore."""
    source, target = np.ones(size, np.uint8), np.ones(size, np.uint8)
    start = time.perf_counter()
    np.copyto(target, source)
    return (time.perf_counter() - start) * 1000


def _invented_bank(llm: ChatModel, tokens: int) -> Bank:
    pick = random.Random(0).choice
    buildings, towns = ("lighthouse", "bridge", "mill", "library"), ("Northwick", "Elderford", "Stoneport", "Ashfield")
    text = " ".join(
        f"The {pick(buildings)} on street {number} of {pick(towns)} was built in {pick(range(1600, 1990))}."
        for number in range(1, tokens // 8)
    )

    size = llm.prompts.bank_tokens
    end = bisect.bisect_left(range(len(text)), tokens, key=lambda end: size(text[:end]))
    # One more letter can add two tokens. Trimming the start makes up for that.
    text = min((text[start:end] for start in range(24)), key=lambda part: abs(size(part) - tokens))
    return Bank([Passage("", text, "", 1)], tokens)
