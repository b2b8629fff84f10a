"""Writes a pack to a .kpack file."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from kpedge.engine import backend
from kpedge.errors import FileError, KpedgeError, Remedy, StateError
from kpedge.ingest import erasure, stamps
from kpedge.ingest.follower import Follower
from kpedge.ingest.intake import Intake
from kpedge.kpack import layout, standalone
from kpedge.kpack.container import Part
from kpedge.kpack.layout import Contents, PackedDocument
from kpedge.results import Exported
from kpedge.runtime.runtime import Runtime
from kpedge.store import adapters, vectors
from kpedge.store.banks import Bank
from kpedge.store.home import Home
from kpedge.store.packs import BankRow, Packs, Record
from kpedge.store.states import States
from kpedge.store.styles import Fit


def export(
    home: Home, runtime: Runtime, name: str, target: Path, *, text_only: bool, fits: Callable[[], Mapping[str, Fit]]
) -> Exported:
    if target.exists() and not layout.is_one(target):
        raise FileError(str(target), "exists, and is not a .kpack file. Choose another name for the export.")
    [name] = home.library.read(lambda packs: packs.select([name]))
    follower = Follower(intake := Intake(home, runtime))
    follower.screen(home.library.read(lambda packs: packs.documents(name)))
    follower.finish()
    if intake.counts["removed"]:
        erasure.finish(home, runtime.reporter)
    documents, banks, embedder, blobs, bank_tokens = home.library.read(functools.partial(_gather, name=name))
    if not documents:
        raise KpedgeError(f"{name} has no documents. Add some to it first.")
    _warn_if_behind(home, runtime, name)
    parts: dict[str, Callable[[], Part]] = {}
    origin = None if text_only else runtime.llm.origin
    form = home.library.read(lambda packs: packs.form(name))
    adapter = origin and adapters.find(home.cache, form.adapter, origin.model)
    if origin:
        states = States(home.cache, origin)
        for number, (row, bank) in enumerate(banks):
            runtime.reporter.check()
            tokens = np.array(runtime.llm.prompts.prefix(bank.text), np.int32)
            parts[f"tokens.{number}"] = tokens.view
            if states.exists(row.key) and _state(states, row, tokens).size:
                parts[f"state.{number}"] = functools.partial(_state, states, row, tokens)
        if adapter:
            parts["adapter"] = functools.partial(_adapter, name, adapter)
        if blobs:
            parts["vectors"] = lambda: np.frombuffer(b"".join(blobs), np.int8)
        tables = standalone.tables(documents, runtime.llm.prompts, runtime.llm.model.vocabulary, fits())
        parts |= {part: table.view for part, table in tables.items()}
        if not tables:
            runtime.reporter.notice(
                "kpedge.h cannot follow this model's chat template, so only kpedge opens this file."
            )
    for_c = (backend.STATE_VERSION, runtime.llm.model.vocabulary.size) if origin else ()
    contents = Contents(name, bank_tokens, documents, origin, embedder if "vectors" in parts else None, *for_c)
    if origin:
        contents = dataclasses.replace(contents, form=form, forms=[row.form for row, _ in banks])
    layout.write(target, contents, parts, lambda total: runtime.reporter.task(f"Writing {target.name}", total, "bytes"))
    count = sum(part.startswith("state.") for part in parts)
    bare = sum(f"state.{at}" not in parts and not (adapter and row.form == form) for at, (row, _) in enumerate(banks))
    if origin and bare:
        runtime.reporter.notice(
            f"{bare:,} of {len(banks):,} banks have no state for this model, and go as text alone.", Remedy.READ_PACK
        )
    return Exported(name, str(target), len(documents), len(banks), count, target.stat().st_size)


def _warn_if_behind(home: Home, runtime: Runtime, name: str) -> None:
    records = [each.record for each in home.library.read(lambda packs: packs.documents(name))]
    for record in records:
        if record.stale:
            runtime.reporter.notice(f"Left out: {record.path} has changed, and cannot be read.")
    if behind := sum(not record.stale and stamps.is_behind(record) for record in records):
        runtime.reporter.notice(
            f"{behind:,} file(s) have changed since they were stored, and go with their old text.", Remedy.SYNC
        )


def _gather(
    packs: Packs, name: str
) -> tuple[list[PackedDocument], list[tuple[BankRow, Bank]], str | None, list[bytes], int]:
    """The vectors are left out unless every passage has one."""
    current = [each for each in packs.documents(name) if not each.record.stale]
    documents, banks = [], []
    for document, path in zip(current, _portable_paths([each.record for each in current]), strict=True):
        record = document.record
        about = record.title, record.date, bool(record.has_own_date), packs.tables(document.id)
        own = [(row, packs.bank(row)) for row in packs.banks(name, record.path)]
        documents.append(PackedDocument(path, record.kind, [bank.passages for _, bank in own], *about))
        banks += own
    passages = [id for row, _ in banks for id in packs.passages(row.id)]
    found = vectors.load(packs.connection, passages)
    blobs = [found[id] for id in passages] if len(found) == len(passages) else []
    return documents, banks, packs.embedder(packs.id(name)), blobs, packs.bank_tokens(name) or 0


def _portable_paths(records: Sequence[Record]) -> list[str]:
    """From the added folder down, or the file's name alone: the rest of a path tells about its owner."""
    taken: dict[str, None] = {}
    for record in records:
        name = record.place.replace("\\", "_").replace(":", "_")
        unique, copy = name, 1
        while unique in taken:
            copy += 1
            unique = f"{copy}/{name}"
        taken[unique] = None
    return list(taken)


def _adapter(name: str, path: Path) -> Part:
    try:
        return np.frombuffer(adapters.read(path), np.int8)
    except StateError as error:
        raise KpedgeError(f"The adapter of {name} is damaged: {error}. Train it again, or use --text-only.") from error


def _state(states: States, row: BankRow, tokens: Part) -> Part:
    """Empty if there is no sound one."""
    try:
        saved = states.peek(row.key, tokens.tolist())
    except StateError:
        saved = None
    return (saved.blob if saved.packed is None else saved.packed).view(np.int8) if saved else np.empty(0, np.int8)
