"""Chooses threads and flash attention by measuring. On one CPU, the wrong choice doubles the wait for an answer."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil

from kpedge.engine import backend, machine
from kpedge.engine.context import Context, Tuning
from kpedge.engine.model import Model
from kpedge.errors import Cancelled, KpedgeError
from kpedge.events import Reporter
from kpedge.kv import state

_DEPTH = 1000
_QUESTION_TOKENS = 16
_ANSWER_TOKENS = 3
_ROUNDS = 2
# A choice has to win clearly, or noise would decide.
_MARGIN = 0.95
# The share of the processor, used by other programs, that spoils a measurement.
_BUSY = 0.2


@dataclass(frozen=True)
class Speed:
    """Tokens a second, behind a bank. `disturbed` says that other programs were busy while it was measured."""

    reading: float
    writing: float
    disturbed: bool = False


def speed(context: Context) -> Speed:
    """Leaves nothing of use in the context."""
    depth = min(_DEPTH // 2, context.model.context_length // 4)
    tokens = (context.model.vocabulary.encode("How fast does this machine read? ") * 128)[
        : min(context.batch_tokens, depth)
    ]
    context.begin(depth + len(tokens) + _ANSWER_TOKENS)
    context.read(tokens[:4])
    bank = state.stretch(context.save(), depth)
    other_load = _load_meter()
    # A GPU takes long over the first batch of each size.
    for _ in range(2 if backend.has_gpu() else 1):
        context.restore(bank)
        start = time.perf_counter()
        context.read(tokens)
        context.logits()
        middle = time.perf_counter()
        for token in tokens[:_ANSWER_TOKENS]:
            context.read([token])
            context.logits()
    return Speed(len(tokens) / (middle - start), _ANSWER_TOKENS / (time.perf_counter() - middle), other_load() > _BUSY)


def measure(model: Model, reporter: Reporter) -> Tuning:
    cores = machine.usable_cores(logical=False)
    thread_counts = sorted({machine.usable_cores(logical=True), max(cores // 2, 1)} - {cores})
    advance = reporter.task("Measuring this machine (once for each model)", 2 + len(thread_counts), "steps")
    other_load = _load_meter()
    seconds: dict[Tuning, float] = {}

    def faster(current: Tuning, *others: Tuning) -> Tuning:
        for tuning in (current, *others):
            if tuning not in seconds:
                seconds[tuning] = _turn_seconds(model, tuning, reporter)
                advance(1)
        return min((current, *others), key=lambda tuning: seconds[tuning] * (_MARGIN if tuning == current else 1))

    best = faster(Tuning(cores, backend.has_gpu()), Tuning(cores, not backend.has_gpu()))
    with_threads = faster(best, *(dataclasses.replace(best, threads=count) for count in thread_counts))
    # Beside another busy program fewer threads win, but that program will end and this choice is kept.
    return best if other_load() > _BUSY else with_threads


def _turn_seconds(model: Model, tuning: Tuning, reporter: Reporter) -> float:
    """The time for a short question and answer behind a bank. Infinite if the back end cannot run that way."""
    tokens = (model.vocabulary.encode("Which of these two ways is the faster one here? ") * 16)[:_QUESTION_TOKENS]
    depth = min(_DEPTH, model.context_length // 2)
    with contextlib.closing(Context(model, tuning, reporter.cancelled)) as context:
        try:
            context.begin(depth + _QUESTION_TOKENS + _ANSWER_TOKENS)
            context.read(tokens[:4])
            bank = state.stretch(context.save(), depth)
            times = []
            for _ in range(_ROUNDS):
                context.restore(bank)
                start = time.perf_counter()
                context.read(tokens)
                for token in tokens[:_ANSWER_TOKENS]:
                    context.logits()
                    context.read([token])
                context.logits()
                times.append(time.perf_counter() - start)
        except Cancelled:
            raise
        except KpedgeError:
            return float("inf")
    return min(times)


def _load_meter() -> Callable[[], float]:
    """Returns a function that gives the share of the processor that other programs have used since this call."""

    def sample() -> tuple[float, float]:
        system = psutil.cpu_times()
        return system.user + system.system + getattr(system, "nice", 0) - time.process_time(), time.monotonic()

    busy_before, clock_before = sample()

    def share() -> float:
        busy, clock = sample()
        return (busy - busy_before) / ((clock - clock_before) * (psutil.cpu_count() or 1) + 1e-9)

    return share
