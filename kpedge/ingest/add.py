"""`add` and `sync`: the text first, so that it can be searched at once, and then the slow stages."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kpedge.errors import KpedgeError
from kpedge.ingest import build
from kpedge.ingest.follower import Follower
from kpedge.ingest.intake import FACTS, Content, Intake, PathLike, Placing, name_after
from kpedge.results import Added, Synced, Unshrunk
from kpedge.runtime.runtime import Runtime
from kpedge.store import adapters, states
from kpedge.store.home import Home
from kpedge.store.packs import BankRow, Packs, valid_name
from kpedge.store.states import States

_NAMED = 10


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
    for path in paths:
        follower.add(path, Placing(pack or name_after(path), lazy, password=password))
    for name, content in (contents or {}).items():
        intake.add_content(name, content, Placing(pack or name_after(name), lazy, password=password))
    if facts is not None:
        intake.add_file(facts, Placing(pack or name_after(facts), lazy), "facts")
    if text is not None:
        with home.changing_facts(runtime.reporter.check):
            intake.add_fact(text, Placing(pack or FACTS, lazy))
    follower.finish()
    if intake.skipped and intake.stored and not lazy:  # The reasons come with the result, which may be hours away.
        names, more = [Path(problem.path).name for problem in intake.skipped[:_NAMED]], len(intake.skipped) - _NAMED
        runtime.reporter.notice(f"Cannot read {', '.join(names)}{f' and {more:,} more' if more > 0 else ''}; going on.")

    def given(packs: Packs, name: str) -> list[BankRow]:
        return [row for row in packs.banks(name) if (name, row.path) in intake.stored]

    names = list(dict.fromkeys(name for name, _ in intake.stored))
    built = build.complete(home, runtime, names, lambda packs, name: [] if lazy else given(packs, name)) if names else 0
    banks = home.library.read(lambda packs: sum(len(given(packs, name)) for name in names))
    return Added(names, len(intake.stored), banks, built, intake.skipped)


def sync(home: Home, runtime: Runtime, name: str | None) -> Synced:
    """Builds what `add` would have, and the banks that questions have asked for. It evicts no state for them."""
    names = home.library.read(lambda packs: packs.select(None if name is None else [name]))
    intake = Intake(home, runtime)
    follower = Follower(intake)
    for pack in names:
        follower.sync(pack)
    follower.finish()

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
    return Synced(names, *changes, built, intake.skipped, _unshrunk(home, runtime, names))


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
