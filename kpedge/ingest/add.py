"""`add` and `sync`: the text first, so that it can be searched at once, and then the slow stages."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from kpedge import storage
from kpedge.documents import files
from kpedge.documents.scans import has_ocr
from kpedge.errors import Cancelled, KpedgeError, Remedy, StorageError
from kpedge.ingest import build, erasure, ocr_run, omissions, relocation, stamps
from kpedge.ingest.follower import Follower
from kpedge.ingest.intake import FACTS, Content, Intake, PathLike, Placing, name_after
from kpedge.results import Added, Problem, Synced, Unshrunk
from kpedge.runtime.runtime import Runtime
from kpedge.store import adapters, arrivals, database, states, updates
from kpedge.store.arrivals import Arrival
from kpedge.store.home import Home
from kpedge.store.packs import BankRow, Packs, valid_name
from kpedge.store.states import States


@database.kept_open()
def add(
    home: Home,
    runtime: Runtime,
    paths: Sequence[PathLike],
    text: str | None,
    facts: PathLike | None,
    pack: str | None,
    password: str | None,
    *,
    lazy: bool,
    contents: Mapping[str, Content] | None = None,
) -> Added:
    if not (paths or contents) and text is None and facts is None:
        raise KpedgeError("There is nothing to add. Give a file, a folder, or a fact as text.")
    pack = None if pack is None else valid_name(pack)
    intake = Intake(home, runtime)
    follower = Follower(intake)
    named = _name_packs(home, paths, pack)
    expected = [_arrival(path, name, lazy) for path, name in named if _is_on_disk(path)]
    if facts is not None and _is_on_disk(facts):
        expected.append(_arrival(facts, pack or name_after(facts), lazy, facts=True))
    existing = home.library.read(Packs.names)
    with _expecting(home, expected):
        for path, name in named:
            follower.add(path, Placing(name, lazy, password=password))
        for name, content in (contents or {}).items():
            intake.add_content(name, content, Placing(pack or name_after(name), lazy, password=password))
        if facts is not None:
            follower.files.add(facts, Placing(pack or name_after(facts), lazy), "facts")
        if text is not None:
            with home.changing_facts(runtime.reporter.check):
                intake.add_fact(text, Placing(pack or FACTS, lazy))
        follower.finish()
    for_scans = {pack for pack, _ in follower.files.waiting} - set(existing)
    skipped = _read_scans(home, intake, follower)
    if for_scans:
        home.library.write(lambda packs: _remove_if_bare(packs, for_scans))
    erasure.finish(home, runtime.reporter)

    def given(packs: Packs, name: str) -> list[BankRow]:
        return [row for row in packs.banks(name) if (name, row.path) in intake.stored]

    names = list(dict.fromkeys(name for name, _ in intake.stored))
    built = build.complete(home, runtime, names, lambda packs, name: [] if lazy else given(packs, name)) if names else 0
    banks = home.library.read(lambda packs: sum(len(given(packs, name)) for name in names))
    return Added(names, len(intake.stored), banks, built, skipped)


@database.kept_open()
def sync(home: Home, runtime: Runtime, name: str | None) -> Synced:
    """Builds what `add` would have, and the banks that questions have asked for. It evicts no state for them."""
    waiting = [each for each in home.library.read(arrivals.waiting) if name is None or each.pack == valid_name(name)]
    intake = Intake(home, runtime)
    follower = Follower(intake)
    for each in waiting:
        _continue(follower, each)
    stored = home.library.read(Packs.names)
    if name is not None and waiting and waiting[0].pack not in stored:  # None of its files could be read.
        names = []
    else:
        names = home.library.read(lambda packs: packs.select(None if name is None else [name]))
    for pack in names:
        follower.sync(pack)
    follower.finish()
    if waiting:
        home.library.write(lambda packs: arrivals.settle(packs, waiting))
    skipped = _read_scans(home, intake, follower)
    erasure.finish(home, runtime.reporter, direct_too=True)

    present = runtime.state_sizes(home.cache)

    def eager(packs: Packs, pack: str) -> list[BankRow]:
        paths = {each.record.path for each in packs.documents(pack) if not (each.record.lazy or each.record.stale)}
        return [row for row in packs.banks(pack) if row.path in paths and not row.is_ready(present)]

    home.cache.evict = False
    built = build.complete(home, runtime, names, eager) if names else 0
    wanted = states.wanted(home.cache)
    rows = home.library.read(lambda packs: [row for pack in names for row in packs.banks(pack) if row.key in wanted])
    built += build.build(home, runtime, rows, "the banks that were asked about")
    counts = intake.counts
    changes = counts["added"], counts["changed"], counts["moved"], counts["removed"]
    return Synced(names, *changes, built, skipped, _unshrunk(home, runtime, names))


def _name_packs(home: Home, paths: Sequence[PathLike], pack: str | None) -> list[tuple[PathLike, str]]:
    if pack is not None:
        return [(path, pack) for path in paths]
    named, taken = [], {each.pack: each.path for each in home.library.read(arrivals.waiting)}
    for path in paths:
        if relocation.is_folder(path):
            name = relocation.pack_for(home.library, path, taken)
            taken[name] = _arrival(path, name, lazy=False).path
        else:
            name = name_after(path)
        named.append((path, name))
    return named


def _is_on_disk(path: PathLike) -> bool:
    is_file = path != files.STANDARD_INPUT and os.path.isfile(storage.expand(path))  # noqa: PTH113 (it never raises)
    return is_file or relocation.is_folder(path)


def _arrival(path: PathLike, pack: str, lazy: bool, *, facts: bool = False) -> Arrival:
    name = files.printable(storage.expand(path).resolve()) if relocation.is_folder(path) else files.name_of(path)
    return Arrival(pack, name, lazy, facts)


@contextlib.contextmanager
def _expecting(home: Home, expected: Sequence[Arrival]) -> Iterator[None]:
    """They stay noted if the block is stopped or killed, or the disk fills up. Another error would only come again."""

    def settle() -> None:
        if expected:
            home.library.write(lambda packs: arrivals.settle(packs, expected))

    if expected:
        home.library.write(lambda packs: arrivals.expect(packs, expected))
    try:
        yield
    except (Cancelled, StorageError):
        raise
    except Exception:
        settle()
        raise
    settle()


def _continue(follower: Follower, arrival: Arrival) -> None:
    path, placing = stamps.path_of(arrival.path), Placing(arrival.pack, arrival.lazy, keeps_up=True)
    if arrival.facts and _is_on_disk(path):
        follower.files.add(path, placing, "facts")
    elif _is_on_disk(path):
        follower.add(path, placing)


def _read_scans(home: Home, intake: Intake, follower: Follower) -> list[Problem]:
    """Runs OCR, once all other text is stored. Returns all files that could not be read."""
    told = 0
    if follower.files.waiting and has_ocr():
        _tell_skipped(intake, told)
        told = len(intake.skipped)
        erasure.finish(home, intake.reporter)
        intake.reporter.notice(
            f"{len(follower.files.waiting):,} scan(s) and picture(s) are read by OCR now. It is safe to stop, and "
            "`kpedge sync` continues.",
            Remedy.WAIT,
        )
        ocr_run.read_waiting(intake, follower.files)
        follower.finish()
    if intake.stored:
        _tell_skipped(intake, told)
    return list(dict.fromkeys(intake.skipped))


def _remove_if_bare(packs: Packs, names: set[str]) -> None:
    """A pack that was made for a named picture, in which OCR then found nothing."""
    for name in names.intersection(packs.names()):
        if not (packs.documents(name) or packs.folders(name) or packs.unread(name)):
            updates.remove(packs, name)


def _tell_skipped(intake: Intake, told: int) -> None:
    """The reasons come with the result, which may be hours away."""
    if skipped := list(dict.fromkeys(intake.skipped[told:])):
        names = omissions.names([problem.path for problem in skipped])
        intake.reporter.notice(f"Cannot read {len(skipped):,} file(s): {names}; going on.", Remedy.WAIT)


def _unshrunk(home: Home, runtime: Runtime, names: Sequence[str]) -> list[Unshrunk]:
    """The banks that have a state, and not in the form that their pack was shrunk to."""
    wanted = home.library.read(
        lambda packs: [(row, form) for name in names if (form := packs.form(name)) for row in packs.banks(name)]
    )
    if not (wanted and (origin := runtime.loader.origin_if_on_disk())):
        return []
    saved, learned = States(home.cache, origin), adapters.sizes(home.cache, origin.model)

    def is_finished(row: BankRow) -> bool:
        return row.form.adapter in learned if row.form.adapter else saved.is_finished(row.key)

    rows = (row for row, form in wanted if saved.exists(row.key) and not (row.form == form and is_finished(row)))
    return [Unshrunk(row.pack, row.path, row.number) for row in rows]
