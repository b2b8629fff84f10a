"""`kpedge shrink`: gives the banks of a pack another form, one by one, and reports what that has cost."""

import dataclasses
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from kpedge.chat import building
from kpedge.chat.job import Job
from kpedge.errors import KpedgeError, StateError
from kpedge.library import inventory, states, updates
from kpedge.library.forms import MAX_RATIO, Form
from kpedge.library.packs import BankRow, Packs
from kpedge.results import Shrunk
from kpedge.shrinking.bank import BankWork
from kpedge.storage import format_size, format_time

MAX_BANK_TOKENS = 8192

# The bits of keys and values, by about how many times smaller they make a state.
_BITS: dict[float, tuple[int, int]] = {2: (8, 8), 2.5: (8, 4), 4: (4, 4)}
_LEAST_RATIO = 1.25
_CHECKED_BANKS, _CHECKED_QUESTIONS = 6, 24
_POOR_AGREEMENT = 0.75


def shrink(job: Job, name: str, method: str | None, ratio: float | None, *, undo: bool) -> Shrunk:
    if undo == (method is not None) or (undo and ratio is not None):
        raise KpedgeError("Give either a method (quantize or compact), or undo.")
    [name] = job.library.read(lambda packs: packs.select([name]))
    if method is None:
        return _undo(job, name)
    rows, wanted = job.library.read(lambda packs: (packs.banks(name), _worth_a_state(job, packs, name)))
    # The setting state_bits gives a form to banks, and none to their pack.
    old = job.library.read(lambda packs: packs.form(name)) or statistics.mode([*(row.form for row in rows), Form()])
    form = _form(old, method, ratio)
    wanted = wanted or (rows if form.is_compacted else [])
    _require_possible(job, form, wanted)
    before, works = _bytes(job, name), _plan(job, wanted, form)
    keep = {key for work in works for key in (work.key, work.row.key)}
    advance = _announce(job, name, form, works, max(job.reader.states.room(keep), before))
    _remember(job, wanted)
    made, agreed = 0, list[bool]()
    left = defaultdict[str, list[BankRow]](list)
    for row in rows:
        left[row.key].append(row)
    try:
        for work in works:
            made += work.run(advance, keep)
            _reform(job, name, form, left.pop(work.row.key, []))
        _reform(job, name, form, [row for same in left.values() for row in same])
        agreed = [same for work in works for same in work.check()]
    except StateError as error:
        raise KpedgeError(
            f"{name} cannot be shrunk with {job.runtime.model.path.name}: {error}. Try another method."
        ) from error
    advance(sum(work.cost for work in works))
    if agreed and sum(agreed) < _POOR_AGREEMENT * len(agreed):
        job.reporter.notice(
            f"Quality has dropped: {len(agreed) - sum(agreed)} of {len(agreed)} answers have changed. Try a smaller "
            "--ratio, or bring the full states back with --undo."
        )
    return _result(job, name, made, before, wanted, agreed)


def _form(old: Form, method: str, ratio: float | None) -> Form:
    """Each method leaves what the other has done. With no ratio, it repeats what it has done itself."""
    if method == "quantize":
        if ratio is None:
            return old if old.is_quantized else Form(old.ratio, *_BITS[2])
        if ratio not in _BITS:
            raise KpedgeError(
                f"quantize has no ratio {ratio}. Give 2 (8 bits), 2.5 (8-bit keys, 4-bit values) or 4 (4 bits)."
            )
        return Form(old.ratio, *_BITS[ratio])
    if method != "compact":
        raise KpedgeError(f"There is no method '{method}'. Use quantize or compact.")
    ratio = (old.ratio if old.is_compacted else 2) if ratio is None else ratio
    if not _LEAST_RATIO <= ratio <= MAX_RATIO:
        raise KpedgeError(
            f"compact has no ratio {ratio}. Give {_LEAST_RATIO} to {MAX_RATIO}; 2 to 4 keeps most answers."
        )
    return dataclasses.replace(old, ratio=round(ratio, 2))


def _worth_a_state(job: Job, packs: Packs, name: str) -> list[BankRow]:
    """Of documents that were added lazily, only the banks that have one or are wanted."""
    present, eager = job.state_sizes(), {each.record.path for each in packs.documents(name) if not each.record.lazy}
    keys = present.keys() | states.wanted(job.cache)
    return [row for row in packs.banks(name) if row.path in eager or row.key in keys]


def _remember(job: Job, rows: Sequence[BankRow]) -> None:
    """So that a run that is stopped goes on with the same banks."""
    for row in rows:
        if not job.reader.states.exists(row.key):
            job.reader.states.want(row.key)


def _require_possible(job: Job, form: Form, rows: Sequence[BankRow]) -> None:
    model = job.runtime.model
    if form.is_compacted and not model.is_plain:
        kind = "recurrent layers" if model.is_recurrent else "a sliding window" if model.window else "latent attention"
        raise KpedgeError(
            f"{model.path.name} has {kind}, so it cannot compact. "
            "Use --method quantize, after --undo if the pack is compacted."
        )
    if form.is_compacted and any(row.tokens > MAX_BANK_TOKENS for row in rows):
        raise KpedgeError(
            f"A bank of over {MAX_BANK_TOKENS:,} tokens cannot be compacted. "
            "Lower bank_tokens and add the pack anew, or quantize it."
        )


def _plan(job: Job, rows: Sequence[BankRow], form: Form) -> list[BankWork]:
    distinct = list({row.key: row for row in rows}.values())
    checked, questions = min(len(distinct), _CHECKED_BANKS), Counter[int]()
    for number in range(_CHECKED_QUESTIONS if checked else 0):
        questions[number % checked * len(distinct) // checked] += 1
    return [BankWork(job, row, form, questions[at]) for at, row in enumerate(distinct)]


def _announce(job: Job, name: str, form: Form, works: Sequence[BankWork], room: int) -> Callable[[float], None]:
    total = sum(work.cost for work in works)
    if works:
        size = form.stored_bytes(job.runtime.model.state_bytes(sum(work.row.tokens for work in works))) / form.ratio
        if size > room:
            raise KpedgeError(
                f"{name} would still take about {format_size(int(size))}, and the disk budget has room for "
                f"{format_size(room)}. Shrink it further, or raise that with `kpedge config disk_budget SIZE`."
            )
        job.reporter.notice(
            f"Shrinking {len(works):,} bank(s) to about {format_size(int(size))}, and checking them, takes about "
            f"{format_time(total / job.speed.reading)}. It is safe to stop, and the same shrink continues."
        )
    else:
        job.reporter.notice(f"No bank of {name} has a state yet. Each will be stored this way when it is read.")
    advance = job.reporter.task(f"Shrinking {name}", int(total), "steps")
    return lambda amount: advance(round(amount))


def _reform(job: Job, name: str, form: Form, rows: Sequence[BankRow]) -> None:
    job.loader.release_states()
    states.forget(job.cache, job.library.write(lambda packs: updates.reform(packs, name, form, rows)))


def _undo(job: Job, name: str) -> Shrunk:
    rows, wanted = job.library.read(lambda packs: (packs.banks(name), _worth_a_state(job, packs, name)))
    before, ids = _bytes(job, name), {row.id for row in wanted}
    _reform(job, name, Form(), rows)
    full = [row for row in job.library.read(lambda packs: packs.banks(name)) if row.id in ids]
    _remember(job, full)
    made = building.complete(job, [name], lambda packs, pack: full)
    return _result(job, name, made, before, wanted, [])


def _bytes(job: Job, name: str) -> int:
    return job.library.read(lambda packs: inventory.summary(packs, name, job.state_sizes())).state_bytes


def _result(job: Job, name: str, made: int, before: int, rows: Sequence[BankRow], agreed: Sequence[bool]) -> Shrunk:
    now = job.library.read(lambda packs: inventory.summary(packs, name, job.state_sizes()))
    if now.banks_ready < len(rows):
        job.reporter.notice(f"Only {now.banks_ready:,} of {len(rows):,} states fit. Raise the setting disk_budget.")
    share = sum(agreed) / len(agreed) if agreed else None
    return Shrunk(name, now.method, made, before, now.state_bytes, len(agreed), share)
