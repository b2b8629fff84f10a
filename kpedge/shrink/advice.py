"""`kpedge shrink NAME` with no method: what each way would cost, and which to take."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kpedge.errors import KpedgeError
from kpedge.results import Advice, Figure, Option, Step
from kpedge.runtime.runtime import Runtime
from kpedge.shrink import bank, bank_data, methods, packs, trainer
from kpedge.shrink import training as torch_extra
from kpedge.store.forms import MAX_RATIO, Form
from kpedge.store.home import Home
from kpedge.store.packs import BankRow
from kpedge.store.studies import Use
from kpedge.units import format_size, format_time

HERE, PUBLISHED = "measured here", "published"
# The accuracy that each way has lost in our evaluation. benchmarks/losses.py writes it from the stored results.
LOSSES = Path(__file__).with_name("losses.json")

# What takes longer than a night is not recommended.
_PATIENCE_SECONDS = 8 * 3600
# On a processor, a step of training takes about as long for a token as reading this many.
_TRAINING = 2.0
_UNTRAINED_RATIO = 20


@dataclass(frozen=True)
class _Way:
    """A way to shrink. `measured_as` is its name in `LOSSES`, and `why` is said if it is recommended."""

    title: str
    steps: list[Step]
    measured_as: str
    why: str


def advise(home: Home, runtime: Runtime, name: str) -> Advice:
    [name] = home.library.read(lambda found: found.select([name]))
    rows = home.library.read(lambda found: packs.worth_a_state(home, runtime, found, name) or found.banks(name))
    old, documents = home.library.read(lambda found: (methods.form_of(found, name), len(found.documents(name))))
    size_in = _sizes(home, runtime, rows)
    size, room, full = size_in(old), runtime.states(home.cache).room({row.key for row in rows}), size_in(Form())
    priced = [(way, _option(home, runtime, way, old, rows, size_in)) for way in _ways(full / max(room, 1))]
    options = [(way, option) for way, option in priced if option and option.bytes.value < size]
    chosen, reason = _choose(options, size, room, is_shrunk=bool(old))
    return Advice(
        name, documents, Figure(size, HERE), Figure(room, HERE), chosen, reason, [each for _, each in options]
    )


def _sizes(home: Home, runtime: Runtime, rows: Sequence[BankRow]) -> Callable[[Form], int]:
    """The model's dimensions give an estimate, and the full states that there are correct it."""
    model, present = runtime.llm.model, runtime.state_sizes(home.cache)
    full = {row.key: row for row in rows if row.key in present and not row.form}
    estimate = methods.size(model, Form(), list(full.values()))
    factor = sum(present[key] for key in full) / estimate if estimate else 1
    return lambda form: int(methods.size(model, form, rows) * (1 if form.adapter else factor))


def _ways(excess: float) -> list[_Way]:
    """The better first: the untrained by their KL, since a point is within chance.

    A pack's full states take `excess` times the room that there is.
    """
    ratio = min(max(8, math.ceil(1.1 * excess)), MAX_RATIO)
    compact, four_bits = Step("compact", 2), Step("quantize", 4)
    quantized = [
        _Way("8 bits", [Step("quantize", 2)], "8 bits", "It is quick, and hardly an answer changes."),
        _Way("4 bits", [four_bits], "4 bits", "It is quick, and needs no fitting."),
    ]
    compacted = [
        _Way("compact 2×", [compact], "compact 2x", "It loses little."),
        _Way("compact 2×, 4 bits", [compact, four_bits], "compact 2x, 4 bits", "It needs no training."),
    ]
    most = Step("compact", methods.form_for(Form(), _UNTRAINED_RATIO).ratio)
    smallest = _Way(
        f"compact {most.ratio:g}×, 4 bits",
        [most, four_bits],
        f"{_UNTRAINED_RATIO}x",
        "Facts hold, and it needs no training.",
    )
    cartridge = _Way(
        f"cartridge {ratio}×", [Step("cartridge", ratio)], "cartridge 8x", "Cartridges hold up at a high ratio."
    )
    lora = _Way("lora", [Step("lora", None)], "LoRA, joint", "An adapter has one size, however much it learns.")
    return [quantized[0], compacted[0], quantized[1], compacted[1], smallest, cartridge, lora]


def _option(
    home: Home, runtime: Runtime, way: _Way, old: Form, rows: Sequence[BankRow], size_in: Callable[[Form], int]
) -> Option | None:
    form, steps, cost = old, list[Step](), 0.0
    tokens = sum({row.digest: row.tokens for row in rows}.values())
    for step in way.steps:
        try:
            after = methods.form_after(form, step.method, step.ratio, rows)
        except KpedgeError:
            return None
        if after != form:
            form, steps, cost = after, [*steps, step], cost + tokens * _cost(step.method)
    if not steps or methods.obstacle(runtime.llm.model, form, rows):
        return None
    present = runtime.state_sizes(home.cache)
    cost += sum(row.tokens for row in rows if row.key not in present)
    cost += packs.CHECKED_QUESTIONS * (bank_data.ASKING + len(steps) * bank_data.ANSWERING)
    size, seconds = size_in(form), round(cost / runtime.speed().reading)
    loss = json.loads(LOSSES.read_bytes())[way.measured_as]
    points = Figure(loss["points"], PUBLISHED)
    return Option(way.title, steps, Figure(size, HERE), Figure(seconds, HERE), points, loss["study"])


def _cost(method: str) -> float:
    """In tokens read, for each token of the pack."""
    studying, lesson = bank_data.STUDYING, _TRAINING * trainer.LESSON_TOKENS
    training = sum(studying.values()) + (trainer.TEACHING + trainer.EPOCHS) * lesson
    return {
        "quantize": 0,
        "compact": studying[Use.FITTING] + bank.COMPACTING,
        "cartridge": training + bank.COMPACTING,
        "lora": training,
    }[method]


def _choose(
    options: Sequence[tuple[_Way, Option]], size: int, room: int, *, is_shrunk: bool
) -> tuple[Option | None, str]:
    budget = f"the {format_size(room)} that the disk budget leaves"
    if not options or (size <= room and is_shrunk):
        return None, f"It fits in {budget}." if size <= room else "Nothing makes it smaller. Raise disk_budget."
    fitting = [(way, option) for way, option in options if option.bytes.value <= room]
    for way, option in fitting:
        if option.seconds.value <= _PATIENCE_SECONDS or option.steps[0].method == "quantize":
            lead = (
                f"The pack fits in {budget} as it is." if size <= room else f"This is the best that fits in {budget}."
            )
            trains = option.steps[0].method in ("cartridge", "lora") and not torch_extra.has_torch()
            return option, f"{lead} {way.why}" + f" It needs PyTorch. {torch_extra.INSTALL}" * trains
    quickest = min((option for _, option in fitting), key=lambda option: option.seconds.value, default=None)
    cause = f"Nothing fits in {budget}."
    if quickest:
        cause = f"What fits in {budget} takes {format_time(quickest.seconds.value)} here, so do it on a faster machine."
    return None, f"{cause} Or raise disk_budget; until then, states are made as they are asked for."
