"""`kpedge shrink`: gives the banks of a pack another form, one by one, and reports what that has cost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from kpedge.display import has_lost_quality
from kpedge.errors import KpedgeError, Remedy, StateError
from kpedge.ingest import build
from kpedge.results import Shrunk
from kpedge.runtime.runtime import Runtime
from kpedge.shrink import methods
from kpedge.shrink.bank import BankWork, Work
from kpedge.shrink.bank_data import BankData
from kpedge.shrink.trainer import LoraWork, Trainer, cartridges
from kpedge.store import checkpoints, inventory, states, updates
from kpedge.store.forms import Form
from kpedge.store.home import Home
from kpedge.store.packs import BankRow, Packs
from kpedge.units import format_size, format_time

CHECKED_QUESTIONS = 24

_CHECKED_BANKS = 6


def shrink(home: Home, runtime: Runtime, name: str, method: str | None, ratio: float | None, *, undo: bool) -> Shrunk:
    if undo == (method is not None or ratio is not None):
        raise KpedgeError(f"Give a ratio, a method ({methods.NAMES}), or both; or else undo.")
    [name] = home.library.read(lambda packs: packs.select([name]))
    pack = home.library.read(lambda packs: packs.id(name))
    if undo:
        checkpoints.forget(home.cache, pack)
        return _undo(home, runtime, name)
    rows, wanted = home.library.read(lambda packs: (packs.banks(name), worth_a_state(home, runtime, packs, name)))
    old = home.library.read(lambda packs: methods.form_of(packs, name))
    form = methods.form_for(old, ratio or 0) if method is None else methods.form_after(old, method, ratio, rows)
    wanted = rows if form.adapter or (form.is_compacted and not wanted) else wanted
    if obstacle := methods.obstacle(runtime.llm.model, form, wanted):
        raise obstacle
    _spare_other_models(home, runtime, name, [row for row in rows if row.form != form])
    before, keep = _bytes(home, runtime, name), {key for row in wanted for key in (row.key, row.key_in(form))}
    spared = _spared(home, runtime, wanted, form)
    made, left = 0, defaultdict[str, list[BankRow]](list)
    for row in rows:
        left[row.key].append(row)
    try:
        works = _plan(home, runtime, pack, wanted, form)
        advance = _announce(runtime, name, form, works, max(runtime.states(home.cache).room(keep), before))
        _remember(home, runtime, wanted)
        for work in works:
            made += work.run(advance, keep)
            _reform(home, runtime, name, form, [same for row in work.rows for same in left.pop(row.key, [])])
        _reform(home, runtime, name, form, [row for same in left.values() for row in same])
        if form.is_learned:
            checkpoints.forget(home.cache, pack)
        home.cache.tidy()  # An old state that another pack shares has stayed.
        agreed = [same for work in works for same in work.check(advance)]
    except StateError as error:
        raise KpedgeError(
            f"{name} cannot be shrunk with {runtime.llm.model.path.name}: {error}. Try another method."
        ) from error
    advance(sum(work.cost for work in works))
    result = _result(home, runtime, name, made, before + spared, wanted, agreed)
    if has_lost_quality(result):
        other, remedy = (" Another method may do better.", Remedy.UNDO) if form.adapter else ("", Remedy.SHRINK_LESS)
        runtime.reporter.notice(
            f"Quality has dropped: {len(agreed) - sum(agreed)} of {len(agreed)} answers have changed.{other}", remedy
        )
    return result


def worth_a_state(home: Home, runtime: Runtime, packs: Packs, name: str) -> list[BankRow]:
    """Of documents that were added lazily, only the banks that have one or are wanted."""
    present, eager = (
        runtime.state_sizes(home.cache),
        {each.record.path for each in packs.documents(name) if not each.record.lazy},
    )
    keys = present.keys() | states.wanted(home.cache)
    return [row for row in packs.banks(name) if row.path in eager or row.key in keys]


def _spare_other_models(home: Home, runtime: Runtime, name: str, changing: Sequence[BankRow]) -> None:
    keys, origin = {key for row in changing for key in (row.key, row.form.adapter)}, runtime.llm.origin
    if any(file.split(".")[1] not in (origin.digest, origin.model) for file in states.trained_files(home.cache, keys)):
        raise KpedgeError(
            f"{name} was trained or compacted with another model, and this would discard that.", Remedy.UNDO
        )


def _remember(home: Home, runtime: Runtime, rows: Sequence[BankRow]) -> None:
    """So that a run that is stopped goes on with the same banks."""
    for row in rows:
        if not runtime.states(home.cache).exists(row.key):
            runtime.states(home.cache).want(row.key)


def _plan(home: Home, runtime: Runtime, pack: int, rows: Sequence[BankRow], form: Form) -> Sequence[Work]:
    trainer, distinct = Trainer(home.cache, runtime, pack), list({row.key: row for row in rows}.values())
    checked, questions = min(len(distinct), _CHECKED_BANKS), Counter[int]()
    for number in range(CHECKED_QUESTIONS if checked else 0):
        questions[number % checked * len(distinct) // checked] += 1
    banks = [BankData(home, runtime, row, questions[at]) for at, row in enumerate(distinct)]
    if form.adapter:
        return [LoraWork(trainer, banks, form)] if banks else []
    works = [BankWork(home.cache, runtime, each, form) for each in banks]
    if not form.is_trained:
        return works
    return [*(work for work in works if not work.compacts), *cartridges(trainer, works)]


def _announce(runtime: Runtime, name: str, form: Form, works: Sequence[Work], room: int) -> Callable[[float], None]:
    total, rows = sum(work.cost for work in works), [row for work in works for row in work.rows]
    if works:
        size = methods.size(runtime.llm.model, form, rows)
        if size > room:
            raise KpedgeError(
                f"{name} would still take about {format_size(size)}, and the disk budget has room for "
                f"{format_size(room)}. Shrink it further, or make room.",
                Remedy.RAISE_BUDGET,
            )
        runtime.reporter.notice(
            f"Shrinking {len(rows):,} bank(s) to about {format_size(size)}, and checking them, takes about "
            f"{format_time(total / runtime.speed().reading)}. It is safe to stop, and the same shrink continues."
        )
    else:
        runtime.reporter.notice(f"No bank of {name} has a state yet. Each will be stored this way when it is read.")
    advance = runtime.reporter.task(f"Shrinking {name}", int(total), "steps")
    return lambda amount: advance(round(amount))


def _reform(home: Home, runtime: Runtime, name: str, form: Form, rows: Sequence[BankRow]) -> None:
    runtime.loader.release_states()
    states.forget(home.cache, home.library.write(lambda packs: updates.reform(packs, name, form, rows)))


def _undo(home: Home, runtime: Runtime, name: str) -> Shrunk:
    rows, wanted = home.library.read(lambda packs: (packs.banks(name), worth_a_state(home, runtime, packs, name)))
    before, ids = _bytes(home, runtime, name), {row.id for row in wanted}
    _reform(home, runtime, name, Form(), rows)
    full = [row for row in home.library.read(lambda packs: packs.banks(name)) if row.id in ids]
    _remember(home, runtime, full)
    made = build.complete(home, runtime, [name], lambda packs, pack: full)
    return _result(home, runtime, name, made, before, wanted, [])


def _bytes(home: Home, runtime: Runtime, name: str) -> int:
    return home.library.read(lambda packs: inventory.summary(packs, name, runtime.state_sizes(home.cache))).state_bytes


def _spared(home: Home, runtime: Runtime, rows: Sequence[BankRow], form: Form) -> int:
    """About how much more the pack would take with all of its banks read, and none shrunk by a stopped run."""
    old, present = next((row.form for row in rows if row.form != form), form), runtime.state_sizes(home.cache)
    if old == form or old.adapter:
        return 0
    others = {row.key: row for row in rows if row.form == form or row.key not in present}
    return methods.size(runtime.llm.model, old, list(others.values())) - sum(present.get(key, 0) for key in others)


def _result(
    home: Home, runtime: Runtime, name: str, made: int, before: int, rows: Sequence[BankRow], agreed: Sequence[bool]
) -> Shrunk:
    now = home.library.read(lambda packs: inventory.summary(packs, name, runtime.state_sizes(home.cache)))
    if now.banks_ready < len(rows):
        runtime.reporter.notice(f"Only {now.banks_ready:,} of {len(rows):,} states fit. Raise the setting disk_budget.")
    share = sum(agreed) / len(agreed) if agreed else None
    return Shrunk(name, now.method, made, before, now.state_bytes, len(agreed), share)
