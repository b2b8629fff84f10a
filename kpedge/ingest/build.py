"""The slow stages of `add`, `sync` and `import`, once the text is stored: embeddings, then states."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence

from kpedge.errors import Remedy, StorageError
from kpedge.ingest.backlog import Backlog
from kpedge.ingest.intake import Intake
from kpedge.runtime.prefix_cache import ReplacedBank
from kpedge.runtime.runtime import Runtime
from kpedge.store import states
from kpedge.store.cache import OverBudgetError
from kpedge.store.home import Home
from kpedge.store.packs import BankRow, Packs
from kpedge.text import languages
from kpedge.units import format_size, format_time

# The banks of a pack that are to be read ahead of any question.
Choice = Callable[[Packs, str], Iterable[BankRow]]

# Beside reading this many tokens, measuring the speed again costs little.
_WORTH_MEASURING = 2000


def complete(home: Home, runtime: Runtime, names: Sequence[str], choose: Choice) -> int:
    """Says what it will cost, then does it. Returns how many states it made."""
    model = runtime.embedder(download=True)
    _obtain_helpers(home, runtime, names)
    backlog = Backlog(runtime, home.library, names, model) if model else None
    seconds = backlog.seconds() if backlog else 0
    fitting = [name for name in names if _fits(home, runtime, name, choose)]
    _announce(home, runtime, backlog.passages if backlog else 0, seconds, _unread(home, runtime, fitting, choose))
    if backlog:
        backlog.clear()
    _group_facts(home, runtime, names)
    rows = home.library.read(lambda packs: [row for name in fitting for row in choose(packs, name)])
    present = runtime.state_sizes(home.cache)
    unread = list(dict.fromkeys(row.pack for row in rows if not row.is_ready(present))) or names
    return build(home, runtime, rows, unread[0] if len(unread) == 1 else f"{len(unread)} packs")


def build(home: Home, runtime: Runtime, wanted: Sequence[BankRow], title: str) -> int:
    """Saves a state for each bank that has no sound one, as far as the disk budget goes. Returns how many it made."""
    if not wanted:
        return 0
    llm, reader = runtime.llm, runtime.reader(home.cache)
    present = runtime.state_sizes(home.cache)
    by_key = {row.key: row for row in wanted if row.form.adapter not in present}
    missing = {
        key: row
        for key, row in by_key.items()
        if key not in present
        or not (reader.states.has_cartridge(key) or reader.load(key, _prefix(home, runtime, row), title))
    }
    if not missing:
        return 0
    if cause := reader.states.mismatch(by_key.keys() - present.keys()):
        reader.announce_rebuild(title, cause)
    salvaged = llm.prefixes.find(ReplacedBank, llm.origin)
    total = sum(
        row.tokens - (reader.reusable(_prefix(home, runtime, row))[0] if salvaged else 0) for row in missing.values()
    )
    advance = runtime.reporter.task(f"Reading {title}", total, "tokens")
    built = 0
    try:
        for key, row in missing.items():
            if prefix := _prefix(home, runtime, row):
                llm.require_fit(len(prefix), title)
                reader.states.require_room(key, llm.model.state_bytes(len(prefix)), keep=by_key)
                reader.build(prefix, advance)
                reader.save(key, prefix, keep=by_key)
                built += 1
                if unused := home.library.read(functools.partial(Packs.unused, rows=[row])):
                    states.forget(home.cache, unused)  # It was removed while it was being read.
    except OverBudgetError as error:
        runtime.reporter.notice(
            f"{len(missing) - built:,} bank(s) of {title} will be read when they are asked about. {error.cause}",
            error.remedy,
        )
    except StorageError as error:
        raise StorageError(f"{error} The text and the finished states are stored: `add` will continue.") from error
    advance(total)
    return built


def _obtain_helpers(home: Home, runtime: Runtime, names: Sequence[str]) -> None:
    """Now, so that asking needs no network. A document's first passage stands for its language."""
    query = """SELECT text FROM passages JOIN banks ON banks.id = bank JOIN documents ON documents.id = document
        WHERE pack = ? AND banks.number = 1 AND passages.number = 1"""
    starts = home.library.read(
        lambda packs: [row for name in names for row in packs.connection.execute(query, (packs.id(name),))]
    )
    for english in {languages.may_be_english(text) for (text,) in starts}:
        runtime.helpers.obtain(runtime.reporter, english=english, again=True)


def _prefix(home: Home, runtime: Runtime, row: BankRow) -> list[int]:
    """Empty if another process has changed the bank since the work began."""
    bank = home.library.read(lambda packs: packs.sound_bank(row))
    return runtime.llm.prompts.prefix(bank.text) if bank else []


def _size(runtime: Runtime, row: BankRow) -> int:
    return row.form.stored_bytes(runtime.llm.model.state_bytes(row.tokens))


def _fits(home: Home, runtime: Runtime, name: str, choose: Choice) -> bool:
    """Half a pack's states would only push out those that are really asked for."""
    chosen, rows = home.library.read(lambda packs: (list(choose(packs, name)), packs.banks(name)))
    if not chosen:
        return False
    saved, present = runtime.states(home.cache), runtime.state_sizes(home.cache)
    sizes = {row.key: _size(runtime, row) for row in chosen if row.form.adapter not in present}
    sizes |= {row.key: present[row.key] for row in rows if row.key in present}
    size, room = sum(sizes.values()), saved.room(sizes)
    if size > room and (first := next((row for row in chosen if not row.is_ready(present)), None)):
        with contextlib.suppress(OverBudgetError):  # A full disk is an error, and not a matter of the budget.
            saved.require_room(first.key, runtime.llm.model.state_bytes(first.tokens), ())
        runtime.reporter.notice(
            f"The states of {name} would take {format_size(size)}, and the disk budget has room for "
            f"{format_size(max(room, 0))}. So a bank is read when it is asked about. With more room, all are read now.",
            Remedy.RAISE_BUDGET,
        )
    return size <= room


def _unread(home: Home, runtime: Runtime, names: Sequence[str], choose: Choice) -> list[BankRow]:
    present = runtime.state_sizes(home.cache)
    rows = home.library.read(lambda packs: {row.key: row for name in names for row in choose(packs, name)})
    return [row for row in rows.values() if not row.is_ready(present)]


def _announce(home: Home, runtime: Runtime, passages: int, embedding_seconds: float, unread: Sequence[BankRow]) -> None:
    steps = [f"embed {passages:,} passage(s) (about {format_time(embedding_seconds)})"] if embedding_seconds else []
    if tokens := sum(row.tokens for row in unread):
        speed = runtime.llm.speed(again_if_disturbed=tokens > _WORTH_MEASURING)
        size = sum(_size(runtime, row) for row in unread)
        cost = f"about {format_time(tokens / speed.reading)}, and {format_size(size)}"
        steps.append(f"read {len(unread):,} bank(s) ({cost} of disk)")
    if steps:
        runtime.reporter.notice(
            f"The text can be searched now. Still to do: {', then '.join(steps)}. It is safe to stop, and "
            "`kpedge sync` continues.",
            Remedy.WAIT,
        )


def _group_facts(home: Home, runtime: Runtime, names: Sequence[str]) -> None:
    intake = Intake(home, runtime)
    rows = home.library.read(lambda packs: [row for name in names for row in packs.banks(name)])
    for pack, path in dict.fromkeys((row.pack, row.path) for row in rows if not row.grouped):
        with home.changing_facts(runtime.reporter.check):
            intake.group_facts(pack, path)
