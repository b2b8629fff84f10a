"""Makes a pack from a .kpack file. Everything in the file is checked before anything is stored."""

import contextlib
import dataclasses
import itertools
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import xxhash

from kpedge import storage
from kpedge.documents import passages
from kpedge.errors import KpedgeError, Remedy, StateError, StorageError
from kpedge.hub import packs as hub
from kpedge.ingest import build
from kpedge.kpack import layout
from kpedge.kpack.container import Part
from kpedge.kpack.layout import Contents
from kpedge.kv import quantization, state
from kpedge.kv.state import Blob
from kpedge.results import Imported
from kpedge.runtime.runtime import Runtime
from kpedge.store import adapters, banks, updates, vectors
from kpedge.store.banks import Bank
from kpedge.store.forms import Form
from kpedge.store.home import Home
from kpedge.store.packs import Packs, Record, valid_name
from kpedge.store.states import forget

# By a bank's digest: its form, its tokens, and its state as the file has it.
_Sound = dict[str, tuple[Form, list[int], Blob]]


def import_pack(home: Home, runtime: Runtime, source: str, name: str | None) -> Imported:
    name = None if name is None else _free_name(home, name)
    with _local_file(home, runtime, source) as path:
        imported, same_model = _take(home, runtime, path, name)
    built = build.complete(home, runtime, [imported.pack], lambda packs, pack: [] if same_model else packs.banks(pack))
    return dataclasses.replace(imported, banks_built=built)


def _take(home: Home, runtime: Runtime, path: Path, name: str | None) -> tuple[Imported, bool]:
    """Stores what the file has, and says whether it is for this model. The file is mapped only during this call."""
    contents, parts = layout.read(path, lambda total: runtime.reporter.task(f"Checking {path.name}", total, "bytes"))
    name = name or _free_name(home, contents.name)
    same_model = contents.origin == runtime.llm.origin
    same_weights = bool(contents.origin and contents.origin.model == runtime.llm.origin.model)
    documents, states = _banks_and_states(home, runtime, path, contents, parts if same_model else {})
    meanings = _vectors(runtime, path, contents, parts)
    learned = _adapter(home, runtime, path, contents, parts) if same_weights else None
    # The states are another machine's word. Under keys of their own, no other pack ever uses them.
    scope = f"-{secrets.token_hex(8)}"
    forms = {digest: form for digest, (form, _, _) in states.items()}
    if contents.form.adapter:
        own = Form(adapter=f"lora{scope[1:]}" if learned else "")
        forms = dict.fromkeys(_learned(contents, documents), own)
        states = {digest: each for digest, each in states.items() if not each[0].adapter}
        forms |= {digest: form for digest, (form, _, _) in states.items()}
        contents = dataclasses.replace(contents, form=own)
    elif not same_model:  # Its banks are read anew, which keeps the bits and nothing else.
        contents = dataclasses.replace(contents, form=Form(1, contents.form.key_bits, contents.form.value_bits))
    states = {digest + scope + each[0].suffix: each for digest, each in states.items()}
    # The pack comes last. Without its states it could not be imported again, and would be read from its text.
    try:
        with home.importing():
            taken = _save_states(home, runtime, states)
            if learned:
                adapters.save(home.cache, contents.form.adapter, runtime.llm.origin.model, learned)
            home.library.write(lambda into: _store(into, name, scope, contents, documents, meanings, forms, same_model))
    except BaseException:
        forget(home.cache, {*states, contents.form.adapter})
        raise
    if contents.origin and not (same_model or learned):
        runtime.reporter.notice(f"{path.name} was made with another model or engine, so it is read from its text.")
    return Imported(name, len(documents), sum(map(len, documents)), taken, 0), same_model


@contextlib.contextmanager
def _local_file(home: Home, runtime: Runtime, source: str) -> Iterator[Path]:
    if source.startswith("hf:"):
        with hub.downloaded(source, home.path, runtime.reporter) as path:
            yield path
    else:
        yield storage.expand(source)


def _free_name(home: Home, name: str) -> str:
    return home.library.read(lambda packs: _require_free(packs, valid_name(name)))


def _require_free(packs: Packs, name: str) -> str:
    if name in packs.names():
        raise KpedgeError(f"There is already a pack '{name}'.", Remedy.OTHER_NAME)
    return name


def _banks_and_states(
    home: Home, runtime: Runtime, path: Path, contents: Contents, parts: Mapping[str, Part]
) -> tuple[list[list[Bank]], _Sound]:
    """Counts the tokens anew, and cuts a bank that is too long for this model."""
    prompts = runtime.llm.prompts
    limit, numbers = min(contents.bank_tokens, prompts.largest_bank), itertools.count()
    advance = runtime.reporter.task(
        f"Indexing {path.name}", sum(len(each.banks) for each in contents.documents), "steps"
    )
    documents, states = [], {}
    for document in contents.documents:
        formed = []
        for members in document.banks:
            number, bank = next(numbers), banks.make(members, prompts)
            formed += [bank] if bank.tokens <= limit else banks.form(members, prompts, limit, lambda _: None)
            if bank.tokens <= limit and f"state.{number}" in parts:
                tokens = prompts.prefix(bank.text)
                try:
                    form = contents.forms[number] if contents.forms else Form()
                    states[bank.digest] = form, tokens, _sound_state(home, runtime, form, tokens, parts, number)
                except StateError as error:
                    raise layout.damaged(path, f"a state cannot be used, since {error}") from error
            advance(1)
        documents.append(formed)
    return documents, states


def _sound_state(
    home: Home, runtime: Runtime, form: Form, tokens: list[int], parts: Mapping[str, Part], number: int
) -> Blob:
    saved = quantization.unpack(stored := parts[f"state.{number}"].view(np.uint8))
    lacks_cells = runtime.llm.model.is_plain and saved.cells < len(tokens)
    if bool(form) != (saved.packed is not None) or (lacks_cells and not form.is_compacted):
        raise StateError("it is not of the form that the file names")
    if not np.array_equal(parts.get(f"tokens.{number}", []), tokens) or saved.next_position != len(tokens):
        raise StateError("it was made from other text")
    state.check_finite(saved)
    context = runtime.reader(home.cache).context
    context.restore(state.convert(saved, context.layout))
    return stored


def _adapter(home: Home, runtime: Runtime, path: Path, contents: Contents, parts: Mapping[str, Part]) -> bytes | None:
    if not contents.form.adapter or "adapter" not in parts:
        return None
    with adapters.scratch(home.cache) as folder:
        storage.write_file(file := Path(folder, "adapter.gguf"), content := parts["adapter"].tobytes())
        try:
            adapters.require_plain(file)
            runtime.llm.with_adapter(file)
        except StateError as error:
            raise layout.damaged(path, f"its adapter cannot be used, since {error}") from error
        runtime.llm.drop_adapter()
    return content


def _learned(contents: Contents, documents: list[list[Bank]]) -> list[str]:
    """The digests of the banks that the pack's adapter was trained on."""
    packed = (members for document in contents.documents for members in document.banks)
    texts = {
        passages.join(members) for members, form in zip(packed, contents.forms, strict=False) if form == contents.form
    }
    return [bank.digest for formed in documents for bank in formed if passages.join(bank.passages) in texts]


def _vectors(
    runtime: Runtime, path: Path, contents: Contents, parts: Mapping[str, Part]
) -> dict[tuple[str, str], bytes]:
    """By document and passage; none unless this machine searches with the same embedder."""
    if "vectors" not in parts or contents.embedder != runtime.embedder(download=True) or not contents.embedder:
        return {}
    places = [(each.path, passage.text) for each in contents.documents for bank in each.banks for passage in bank]
    rows = parts["vectors"].view(np.int8)
    if rows.size != len(places) * runtime.embeddings.embed([""]).size:
        raise layout.damaged(path, "it has not one vector for each passage")
    return dict(zip(places, (row.tobytes() for row in rows.reshape(len(places), -1)), strict=True))


def _store(
    packs: Packs,
    name: str,
    scope: str,
    contents: Contents,
    documents: list[list[Bank]],
    meanings: Mapping[tuple[str, str], bytes],
    forms: Mapping[str, Form],
    lazy: bool,
) -> None:
    pack = updates.create(packs, _require_free(packs, name), contents.bank_tokens, scope)

    for document, formed in zip(contents.documents, documents, strict=True):
        digest = xxhash.xxh3_128_hexdigest("".join(passages.join(bank.passages) for bank in formed).encode())
        record = Record(document.path, document.kind, digest, lazy=lazy, named=True, title=document.title)
        record = dataclasses.replace(record, date=document.date, has_own_date=document.has_own_date)
        updates.put(packs, name, record, formed, tables=document.tables)
    for row in packs.banks(name):
        updates.reform(packs, name, forms.get(row.digest, Form() if contents.form.adapter else contents.form), [row])
    updates.reform(packs, name, contents.form, [])
    if meanings and contents.embedder:
        places = {id: (row.path, each.text) for row in packs.banks(name) for id, each in packs.passages(row.id).items()}
        vectors.adopt(packs.connection, pack, contents.embedder)
        vectors.store(
            packs.connection, pack, {id: meanings[place] for id, place in places.items() if place in meanings}
        )


def _save_states(home: Home, runtime: Runtime, states: _Sound) -> int:
    total = sum(stored.size for _, _, stored in states.values())
    advance = runtime.reporter.task("Storing the states", total, "bytes")
    for taken, (key, (_, tokens, stored)) in enumerate(states.items()):
        try:
            runtime.states(home.cache).save(key, tokens, quantization.unpack(stored), states, stored)
        except StorageError as error:
            advance(total)
            runtime.reporter.notice(
                f"{len(states) - taken:,} of {len(states):,} states were left out. {error.cause}", error.remedy
            )
            return taken
        advance(stored.size)
    return len(states)
