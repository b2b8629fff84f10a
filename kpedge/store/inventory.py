"""Reports on what is stored, and on whether it is whole. Changes nothing."""

import dataclasses
import itertools
from collections.abc import Mapping
from pathlib import Path

from kpedge.errors import DamagedError
from kpedge.results import Pack, PackContents, PackFile, Problem, Source, Verification
from kpedge.store import adapters, chats, database, index, states
from kpedge.store.cache import Cache
from kpedge.store.forms import Form
from kpedge.store.packs import Excerpt, Packs
from kpedge.store.styles import Styles


def summary(packs: Packs, name: str, state_sizes: Mapping[str, int]) -> Pack:
    rows = packs.banks(name)
    return Pack(
        name=name,
        documents=len({row.path for row in rows}),
        tokens=sum(row.tokens for row in rows),
        banks=len(rows),
        banks_ready=sum(row.is_ready(state_sizes) for row in rows),
        state_bytes=sum(
            state_sizes.get(key, 0) for key in {key for row in rows for key in (row.key, row.form.adapter)}
        ),
        method=max((form.method for form in (packs.form(name), *{row.form for row in rows})), key=len),
    )


def contents(packs: Packs, name: str, state_sizes: Mapping[str, int], *, text: bool) -> PackContents:
    [name] = packs.select([name])
    files, records = [], {row.record.path: row.record for row in packs.documents(name)}
    for path, group in itertools.groupby(packs.banks(name), lambda row: row.path):
        rows = list(group)
        tokens, ready = sum(row.tokens for row in rows), sum(row.is_ready(state_sizes) for row in rows)
        record = records[path]
        about = record.title, record.date or None, bool(record.has_own_date)
        files.append(PackFile(path, tokens, len(rows), ready, packs.text(name, path) if text else None, *about))
    return PackContents(
        **dataclasses.asdict(summary(packs, name, state_sizes)), pinned=packs.is_pinned(name), files=files
    )


def passages(packs: Packs, path: str, first: str | None) -> list[Source]:
    """A saved chat may name a pack that has been renamed since, so the others are tried too."""
    for name in sorted(packs.names(), key=lambda name: name != first):
        if packs.document(name, path):
            return [Excerpt(name, path, passage).source for passage in packs.document_passages(name, path)]
    return []


def verify(home: Path, cache: Cache, name: str | None) -> Verification:
    keys, damaged = [], []
    try:
        with database.reading(home) as connection:
            packs = Packs(connection)
            if (verdict := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise database.damaged(home / database.FILE_NAME, verdict)
            names = packs.select(None if name is None else [name])
            for row in (row for each in names for row in packs.banks(each)):
                keys.append(row.key)
                try:
                    packs.bank(row)
                except DamagedError as error:
                    damaged.append(Problem(error.path, error.reason))
            index.check(connection)
    except DamagedError as error:
        damaged.append(Problem(error.path, error.reason))
    if name is None:
        errors = (*Styles(home).listing()[1], *chats.listing(home)[1])
        damaged += [Problem(error.path, error.reason) for error in errors if isinstance(error, DamagedError)]
    damaged += adapters.check(cache, {Form.of(key).adapter for key in keys} if name else None)
    results = list(states.check(cache, set(keys) if name else None))
    return Verification(len(keys), len(results), [*dict.fromkeys(damaged), *filter(None, results)])
