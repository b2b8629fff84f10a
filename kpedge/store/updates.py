"""Changes to the packs, each within its caller's transaction. They keep the index and the vectors in step."""

import dataclasses
import sqlite3
from collections.abc import Sequence

from kpedge.errors import KpedgeError
from kpedge.store import index, vectors
from kpedge.store.banks import Bank
from kpedge.store.forms import Form
from kpedge.store.packs import BankRow, DocumentRow, Packs, Record, valid_name

# The banks that no pack has any longer, by key; None in place of a damaged one, or of an adapter.
Retired = dict[str, Bank | None]

_FIELDS = [field.name for field in dataclasses.fields(Record)]


def create(packs: Packs, name: str, bank_tokens: int, scope: str = "") -> int:
    """Leaves a pack that exists as it is."""
    query = "INSERT OR IGNORE INTO packs (name, bank_tokens, scope) VALUES (?, ?, ?)"
    packs.connection.execute(query, (name, bank_tokens, scope))
    return packs.id(name)


def put(packs: Packs, pack: str, record: Record, banks: Sequence[Bank], form: Form | None = None) -> Retired:
    """Adds or replaces a document. A passage that stays keeps its vector, and a bank that stays keeps its rows.

    New banks get the pack's form, or else this one. An adapter has not learned them, so they never get that.
    """
    own = packs.form(pack)
    form = own if own and not own.adapter else form or Form()
    connection, pack_id = packs.connection, packs.id(pack)
    before: dict[object, list[tuple[BankRow, Bank | None]]] = {}
    for row in packs.banks(pack, record.path):
        old = packs.sound_bank(row)
        before.setdefault(_content(old) if old else None, []).append((row, old))
    staying = [before[key].pop(0) if before.get(key := _content(bank)) else None for bank in banks]
    leaving = [pair for pairs in before.values() for pair in pairs]

    known: dict[tuple[str, str], bytes] = {}
    removed: list[int] = []
    for row, _ in leaving:
        passages = packs.passages(row.id)
        known |= {
            (passages[id].heading, passages[id].text): blob for id, blob in vectors.load(connection, passages).items()
        }
        removed += passages
        index.remove(connection, row.id)
        connection.execute("DELETE FROM banks WHERE id = ?", (row.id,))

    document = _describe(connection, pack_id, record)
    connection.execute("UPDATE banks SET number = -number WHERE document = ?", (document,))
    carried: dict[int, bytes] = {}
    for number, (bank, stays) in enumerate(zip(banks, staying, strict=True), 1):
        if stays:
            _renumber(connection, stays[0].id, number, bank, moved=bank != stays[1])
        else:
            added = packs.passages(_insert(connection, document, number, bank, form))
            carried |= {id: known[key] for id, each in added.items() if (key := (each.heading, each.text)) in known}
    vectors.store(connection, pack_id, carried, removed)
    texts = {row.key: old for row, old in leaving}
    return {key: texts.get(key) for key in packs.unused([row for row, _ in leaving])}


def describe(packs: Packs, document: DocumentRow, record: Record) -> None:
    """Changes what is kept about a document, its path included, and leaves its text."""
    assignments = ", ".join(f"{field} = ?" for field in _FIELDS)
    query = f"UPDATE documents SET {assignments} WHERE id = ? AND digest = ?"
    changed = packs.connection.execute(query, (*dataclasses.astuple(record), document.id, record.digest)).rowcount
    if changed and record.path != document.record.path:
        for row in packs.banks(document.pack, record.path):
            index.remove(packs.connection, row.id)
            index.add(packs.connection, row.id)


def remove_documents(packs: Packs, pack: str, paths: Sequence[str]) -> Retired:
    connection = packs.connection
    rows = [row for path in paths for row in packs.banks(pack, path)]
    removed = [id for row in rows for id in packs.passages(row.id)]
    for row in rows:
        index.remove(connection, row.id)
    pack_id = packs.id(pack)
    connection.executemany("DELETE FROM documents WHERE pack = ? AND path = ?", ((pack_id, path) for path in paths))
    vectors.store(connection, pack_id, {}, removed)
    index.purge(connection)
    return dict.fromkeys(packs.unused(rows))


def reform(packs: Packs, pack: str, form: Form, rows: Sequence[BankRow]) -> set[str]:
    """Gives the pack and those of its banks that form. Returns the keys that no bank has any longer."""
    packs.connection.execute("UPDATE packs SET form = ? WHERE id = ?", (form.suffix, packs.id(pack)))
    query = "UPDATE banks SET form = ? WHERE id = ? AND digest = ?"
    packs.connection.executemany(query, ((form.suffix, row.id, row.digest) for row in rows))
    return packs.unused(rows)


def follow(packs: Packs, pack: str, folder: str, device: str, *, lazy: bool) -> None:
    packs.connection.execute(
        "INSERT OR REPLACE INTO folders VALUES (?, ?, ?, ?)", (packs.id(pack), folder, device, lazy)
    )


def unfollow(packs: Packs, pack: str, folder: str) -> None:
    packs.connection.execute("DELETE FROM folders WHERE pack = ? AND path = ?", (packs.id(pack), folder))


def pin(packs: Packs, name: str, *, on: bool) -> None:
    packs.connection.execute("UPDATE packs SET pinned = ? WHERE id = ?", (on, packs.id(valid_name(name))))


def rename(packs: Packs, old: str, new: str) -> None:
    pack, new = packs.id(valid_name(old)), valid_name(new)
    try:
        packs.connection.execute("UPDATE packs SET name = ? WHERE id = ?", (new, pack))
    except sqlite3.IntegrityError:
        raise KpedgeError(f"There is already a pack '{new}'. Choose another name, or remove that pack.") from None


def remove(packs: Packs, name: str) -> None:
    remove_documents(packs, name, [document.record.path for document in packs.documents(name)])
    packs.connection.execute("DELETE FROM packs WHERE name = ?", (name,))


def _content(bank: Bank) -> object:
    return bank.digest, tuple((passage.heading, len(passage.text)) for passage in bank.passages)


def _describe(connection: sqlite3.Connection, pack: int, record: Record) -> int:
    connection.execute(
        f"""INSERT INTO documents (pack, {", ".join(_FIELDS)}) VALUES (?{", ?" * len(_FIELDS)})
            ON CONFLICT (pack, path) DO UPDATE SET {", ".join(f"{field} = excluded.{field}" for field in _FIELDS)}""",
        (pack, *dataclasses.astuple(record)),
    )
    query = "SELECT id FROM documents WHERE pack = ? AND path = ?"
    return int(connection.execute(query, (pack, record.path)).fetchone()[0])


def _insert(connection: sqlite3.Connection, document: int, number: int, bank: Bank, form: Form) -> int:
    id = connection.execute(
        "INSERT INTO banks (document, number, digest, tokens, grouped, form) VALUES (?, ?, ?, ?, ?, ?)",
        (document, number, bank.digest, bank.tokens, bank.grouped, form.suffix),
    ).lastrowid
    assert id is not None
    connection.executemany(
        "INSERT INTO passages (bank, number, gap, text, heading, line, page, unit) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        ((id, n, p.gap, p.text, p.heading, p.line, p.page, p.unit) for n, p in enumerate(bank.passages, 1)),
    )
    index.add(connection, id)
    return id


def _renumber(connection: sqlite3.Connection, id: int, number: int, bank: Bank, *, moved: bool) -> None:
    query = "UPDATE banks SET number = ?, tokens = ?, grouped = ? WHERE id = ?"
    connection.execute(query, (number, bank.tokens, bank.grouped, id))
    if moved:
        connection.executemany(
            "UPDATE passages SET gap = ?, line = ?, page = ?, unit = ? WHERE bank = ? AND number = ?",
            ((p.gap, p.line, p.page, p.unit, id, n) for n, p in enumerate(bank.passages, 1)),
        )
