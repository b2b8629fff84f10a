"""`verify --deep`: reads each bank again, to show that its saved state is the state of its text."""

import dataclasses

from kpedge.errors import StateError
from kpedge.kv import quantization, state
from kpedge.kv.state import State
from kpedge.results import Problem, Verification
from kpedge.runtime.runtime import Runtime
from kpedge.store.banks import Bank
from kpedge.store.forms import Form
from kpedge.store.home import Home
from kpedge.store.packs import BankRow, Packs
from kpedge.units import format_time

# The relative difference that rounding may make, in the worst cell and on average.
_WORST, _MEAN = 0.5, 0.1
# What levels of 4 bits add to the average.
_FOUR_BITS = 0.1


def recompute(home: Home, runtime: Runtime, name: str | None, found: Verification) -> Verification:
    """Adds to what the checksums `found`. Only this model's states can be compared. Changes nothing."""

    def with_states(packs: Packs) -> list[tuple[BankRow, Bank | None]]:
        rows = {row.key: row for each in packs.select(None if name is None else [name]) for row in packs.banks(each)}
        return [
            (row, packs.sound_bank(row)) for key, row in rows.items() if key in present and not row.form.is_compacted
        ]

    present = runtime.state_sizes(home.cache)
    banks = home.library.read(with_states)
    if found.states_checked > len(banks):
        runtime.reporter.notice("Compacted states, and those of other models or of no pack, get their checksums alone.")
    if not banks:
        return found
    total = sum(row.tokens for row, _ in banks)
    runtime.reporter.notice(
        f"Reading {len(banks):,} bank(s) again takes about {format_time(total / runtime.speed().reading)}."
    )
    advance = runtime.reporter.task("Comparing states with their text", total, "tokens")
    damaged, reported, compared = [], {problem.path for problem in found.damaged}, 0
    for row, bank in banks:
        file = runtime.states(home.cache).path(row.key)
        if bank and str(file) not in reported:
            prefix = runtime.llm.prompts.prefix(bank.text)
            try:
                if saved := runtime.states(home.cache).peek(row.key, prefix):
                    compared += 1
                    runtime.reader(home.cache).read(prefix, advance)
                    _require_same(saved, runtime.reader(home.cache).take_state(), row.form)
            except StateError as error:
                reason = f"is not the state of bank {row.number} of {row.path} in the pack '{row.pack}': {error}."
                damaged.append(Problem(str(file), f"{reason} Delete it, and the bank is read from its text."))
    advance(total)
    return dataclasses.replace(found, damaged=[*found.damaged, *damaged], states_recomputed=compared)


def _require_same(saved: State, fresh: State, form: Form) -> None:
    worst, mean = state.distance(state.convert(saved, fresh.layout), fresh)
    if worst > _WORST and form.is_quantized:  # Few bits can be far off at one token, and are so again.
        rounded = quantization.unpack(quantization.pack(fresh, form.key_bits, form.value_bits))
        worst, _ = state.distance(state.convert(saved, fresh.layout), rounded)
    if worst > _WORST or mean > _MEAN + _FOUR_BITS * (form.value_bits == 4):
        raise StateError(f"it differs by {mean:.0%} on average, and by {worst:.0%} at one token")
