"""Chooses threads and flash attention by measuring. On one CPU, the wrong choice doubles the wait for an answer."""

import contextlib
import itertools
import math
import operator
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import psutil

from kpedge.engine import backend, machine
from kpedge.engine.context import MAX_OUTPUTS, Context, Tuning
from kpedge.engine.model import Model
from kpedge.errors import Cancelled, KpedgeError
from kpedge.events import Reporter
from kpedge.kv import state

_DEPTH = 1000
_QUESTION_TOKENS = 16
_ANSWER_TOKENS = 3
_ROUNDS = 3
# The batches in which guesses may be checked. The CPU's kernels work on four tokens at a time.
_BATCHES, _GPU_BATCHES = (2, 3, 4, 8, 12, 16), (2, 4, 8, 16, MAX_OUTPUTS)
_BATCH_ROUNDS = 3
# A choice has to win clearly, or noise would decide.
_MARGIN = 0.85
# The share of the processor, used by other programs, that spoils a measurement.
_BUSY = 0.2


@dataclass(frozen=True)
class Speed:
    """Tokens a second, behind a bank. `disturbed` says that other programs were busy while it was measured.

    `batch_costs` has the time of a batch with logits for every token, by its size, and 1 is that of a single token.
    """

    reading: float
    writing: float
    disturbed: bool = False
    batch_costs: Mapping[int, float] = field(default_factory=dict)


def speed(context: Context) -> Speed:
    """Leaves nothing of use in the context."""
    depth = min(_DEPTH // 2, context.model.context_length // 4)
    tokens = (context.model.vocabulary.encode("How fast does this machine read? ") * 128)[
        : min(context.batch_tokens, depth)
    ]
    context.begin(depth + max(len(tokens) + _ANSWER_TOKENS, MAX_OUTPUTS))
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
    reading, writing = len(tokens) / (middle - start), _ANSWER_TOKENS / (time.perf_counter() - middle)
    context.restore(bank)
    costs = {} if context.model.is_recurrent else _batch_costs(context, tokens)
    return Speed(reading, writing, other_load() > _BUSY, costs)


def measure(model: Model, reporter: Reporter) -> Tuning:
    cores = machine.usable_cores(logical=False)
    thread_counts = sorted({machine.usable_cores(logical=True), max(cores // 2, 1)} - {cores})
    advance = reporter.task("Measuring this machine (once for each model)", 2 + len(thread_counts), "steps")
    other_load = _load_meter()
    seconds: dict[Tuning, tuple[float, float]] = {}

    def fastest(part: Callable[[tuple[float, float]], float], current: Tuning, *others: Tuning) -> Tuning:
        for tuning in (current, *others):
            if tuning not in seconds:
                seconds[tuning] = _turn_seconds(model, tuning, reporter)
                advance(1)
        return min((current, *others), key=lambda each: part(seconds[each]) * (_MARGIN if each == current else 1))

    usual = Tuning(cores, backend.has_gpu())
    best = fastest(sum, usual, Tuning(cores, not backend.has_gpu()))
    others = [Tuning(count, best.flash_attention) for count in thread_counts]
    reading, writing = (fastest(operator.itemgetter(part), best, *others).threads for part in (0, 1))
    # Beside another busy program, chance and fewer threads win. But that program will end, and this choice is kept.
    if other_load() > _BUSY:
        return best if math.inf in seconds[usual] else usual
    return Tuning(writing, best.flash_attention, reading)


def _turn_seconds(model: Model, tuning: Tuning, reporter: Reporter) -> tuple[float, float]:
    """For a short question behind a bank, and for its answer. Infinite if the back end cannot run that way."""
    tokens = (model.vocabulary.encode("Which of these two ways is the faster one here? ") * 16)[:_QUESTION_TOKENS]
    depth = min(_DEPTH, model.context_length // 2)
    with contextlib.closing(Context(model, tuning, reporter.cancelled)) as context:
        try:
            context.begin(depth + _QUESTION_TOKENS + _ANSWER_TOKENS)
            context.read(tokens[:4])
            bank = state.stretch(context.save(), depth)
            questions, answers = [], []
            for _ in range(_ROUNDS):
                context.restore(bank)
                questions.append(_seconds(context, tokens))
                answers.append(sum(_seconds(context, [token]) for token in tokens[:_ANSWER_TOKENS]))
        except Cancelled:
            raise
        except KpedgeError:
            return math.inf, math.inf
    return min(questions), min(answers)


def _batch_costs(context: Context, tokens: Sequence[int]) -> dict[int, float]:
    sizes = [size for size in (_GPU_BATCHES if backend.has_gpu() else _BATCHES) if size <= len(tokens)]
    times: dict[int, list[float]] = {size: [] for size in (1, *sizes)}
    for size in (1, *sizes[::2], 1, *sizes[1::2]) * _BATCH_ROUNDS:
        times[size].append(_seconds(context, tokens[:size], outputs=size))
        context.retract(size)
    single, *batches = itertools.accumulate(map(statistics.median, times.values()), max)
    return {size: round(seconds / single, 2) for size, seconds in zip(sizes, batches, strict=True)}


def _seconds(context: Context, tokens: Sequence[int], outputs: int = 1) -> float:
    start = time.perf_counter()
    context.read(tokens, outputs=outputs)
    context.logits()  # Waits for a GPU.
    return time.perf_counter() - start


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
