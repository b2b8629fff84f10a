"""`kpedge shrink`: gives the banks of a pack another form, one by one, and reports what that has cost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from kpedge.chat.job import Job
from kpedge.display import POOR_AGREEMENT
from kpedge.errors import KpedgeError, StateError
from kpedge.library import checkpoints, inventory, states, updates
from kpedge.library.forms import Form
from kpedge.library.packs import BankRow, Packs
from kpedge.results import Shrunk
from kpedge.shrinking import methods, training
from kpedge.shrinking.bank import BankWork, Work
from kpedge.shrinking.material import Material
from kpedge.units import format_size, format_time
from kpedge.upkeep import building

CHECKED_QUESTIONS = 24

_CHECKED_BANKS = 6


def shrink(job: Job, name: str, method: str | None, ratio: float | None, *, undo: bool) -> Shrunk:
    if undo == (method is not None) or (undo and ratio is not None):
        raise KpedgeError(f"Give either a method ({methods.NAMES}), or undo.")
    [name] = job.library.read(lambda packs: packs.select([name]))
    pack = job.library.read(lambda packs: packs.id(name))
    if method is None:
        checkpoints.forget(job.cache, pack)
        return _undo(job, name)
    rows, wanted = job.library.read(lambda packs: (packs.banks(name), worth_a_state(job, packs, name)))
    form = methods.form_after(job.library.read(lambda packs: methods.form_of(packs, name)), method, ratio, rows)
    wanted = rows if form.adapter or (form.is_compacted and not wanted) else wanted
    if obstacle := methods.obstacle(job.runtime.model, form, wanted):
        raise KpedgeError(obstacle)
    _spare_other_models(job, name, [row for row in rows if row.form != form])
    before, keep = _bytes(job, name), {key for row in wanted for key in (row.key, row.key_in(form))}
    spared = _spared(job, wanted, form)
    made, left = 0, defaultdict[str, list[BankRow]](list)
    for row in rows:
        left[row.key].append(row)
    try:
        works = _plan(training.Trainer(job, pack), wanted, form)
        advance = _announce(job, name, form, works, max(job.reader.states.room(keep), before))
        _remember(job, wanted)
        for work in works:
            made += work.run(advance, keep)
            _reform(job, name, form, [same for row in work.rows for same in left.pop(row.key, [])])
        _reform(job, name, form, [row for same in left.values() for row in same])
        if form.is_learned:
            checkpoints.forget(job.cache, pack)
        job.cache.tidy()  # An old state that another pack shares has stayed.
        agreed = [same for work in works for same in work.check(advance)]
    except StateError as error:
        raise KpedgeError(
            f"{name} cannot be shrunk with {job.runtime.model.path.name}: {error}. Try another method."
        ) from error
    advance(sum(work.cost for work in works))
    if agreed and sum(agreed) < POOR_AGREEMENT * len(agreed):
        way_out = "To try another method, first" if form.adapter else "Try a smaller --ratio, or"
        job.reporter.notice(
            f"Quality has dropped: {len(agreed) - sum(agreed)} of {len(agreed)} answers have changed. "
            f"{way_out} bring the full states back with --undo."
        )
    return _result(job, name, made, before + spared, wanted, agreed)


def worth_a_state(job: Job, packs: Packs, name: str) -> list[BankRow]:
    """Of documents that were added lazily, only the banks that have one or are wanted."""
    present, eager = job.state_sizes(), {each.record.path for each in packs.documents(name) if not each.record.lazy}
    keys = present.keys() | states.wanted(job.cache)
    return [row for row in packs.banks(name) if row.path in eager or row.key in keys]


def _spare_other_models(job: Job, name: str, changing: Sequence[BankRow]) -> None:
    keys, origin = {key for row in changing for key in (row.key, row.form.adapter)}, job.runtime.origin
    if any(file.split(".")[1] not in (origin.digest, origin.model) for file in states.trained_files(job.cache, keys)):
        raise KpedgeError(f"{name} was trained with another model, and this would discard that. Run --undo first.")


def _remember(job: Job, rows: Sequence[BankRow]) -> None:
    """So that a run that is stopped goes on with the same banks."""
    for row in rows:
        if not job.reader.states.exists(row.key):
            job.reader.states.want(row.key)


def _plan(trainer: training.Trainer, rows: Sequence[BankRow], form: Form) -> Sequence[Work]:
    job, distinct = trainer.job, list({row.key: row for row in rows}.values())
    checked, questions = min(len(distinct), _CHECKED_BANKS), Counter[int]()
    for number in range(CHECKED_QUESTIONS if checked else 0):
        questions[number % checked * len(distinct) // checked] += 1
    materials = [Material(job, row, questions[at]) for at, row in enumerate(distinct)]
    if form.adapter:
        return [training.LoraWork(trainer, materials, form)] if materials else []
    works = [BankWork(job, each, form) for each in materials]
    if not form.is_trained:
        return works
    return [*(work for work in works if not work.compacts), *training.cartridges(trainer, works)]


def _announce(job: Job, name: str, form: Form, works: Sequence[Work], room: int) -> Callable[[float], None]:
    total, rows = sum(work.cost for work in works), [row for work in works for row in work.rows]
    if works:
        size = methods.size(job.runtime.model, form, rows)
        if size > room:
            raise KpedgeError(
                f"{name} would still take about {format_size(size)}, and the disk budget has room for "
                f"{format_size(room)}. Shrink it further, or raise that with `kpedge config disk_budget SIZE`."
            )
        job.reporter.notice(
            f"Shrinking {len(rows):,} bank(s) to about {format_size(size)}, and checking them, takes about "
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
    rows, wanted = job.library.read(lambda packs: (packs.banks(name), worth_a_state(job, packs, name)))
    before, ids = _bytes(job, name), {row.id for row in wanted}
    _reform(job, name, Form(), rows)
    full = [row for row in job.library.read(lambda packs: packs.banks(name)) if row.id in ids]
    _remember(job, full)
    made = building.complete(job, [name], lambda packs, pack: full)
    return _result(job, name, made, before, wanted, [])


def _bytes(job: Job, name: str) -> int:
    return job.library.read(lambda packs: inventory.summary(packs, name, job.state_sizes())).state_bytes


def _spared(job: Job, rows: Sequence[BankRow], form: Form) -> int:
    """About how much more the pack would take with all of its banks read, and none shrunk by a stopped run."""
    old, present = next((row.form for row in rows if row.form != form), form), job.state_sizes()
    if old == form or old.adapter:
        return 0
    others = {row.key: row for row in rows if row.form == form or row.key not in present}
    return methods.size(job.runtime.model, old, list(others.values())) - sum(present.get(key, 0) for key in others)


def _result(job: Job, name: str, made: int, before: int, rows: Sequence[BankRow], agreed: Sequence[bool]) -> Shrunk:
    now = job.library.read(lambda packs: inventory.summary(packs, name, job.state_sizes()))
    if now.banks_ready < len(rows):
        job.reporter.notice(f"Only {now.banks_ready:,} of {len(rows):,} states fit. Raise the setting disk_budget.")
    share = sum(agreed) / len(agreed) if agreed else None
    return Shrunk(name, now.method, made, before, now.state_bytes, len(agreed), share)
