"""Changes to the packs, each within its caller's transaction. They keep the index and the vectors in step."""

import dataclasses
import sqlite3
from collections.abc import Sequence

from kpedge.documents.passages import join
from kpedge.errors import KpedgeError
from kpedge.store import arrivals, erasures, index, vectors
from kpedge.store.arrivals import Arrival
from kpedge.store.banks import Bank
from kpedge.store.forms import Form
from kpedge.store.packs import FIELDS, BankRow, DocumentRow, Packs, Record, valid_name

# The banks that no pack has any longer, by key; None in place of a damaged one, or of an adapter.
Retired = dict[str, Bank | None]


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
    earlier = packs.file(pack, record.path)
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
    texts, unused = {row.key: old for row, old in leaving}, packs.unused([row for row, _ in leaving])
    if earlier and leaving:
        _note_adapter(packs, earlier, [row for row, _ in leaving], unused)
        if _loses_text([old for _, old in leaving], [bank for bank, s in zip(banks, staying, strict=True) if not s]):
            _erase(packs, earlier)
    return {key: texts.get(key) for key in unused}


def describe(packs: Packs, document: DocumentRow, record: Record) -> None:
    """Changes what is kept about a document, its path included, and leaves its text."""
    assignments = ", ".join(f"{field} = ?" for field in FIELDS)
    query = f"UPDATE OR IGNORE documents SET {assignments} WHERE id = ? AND digest = ? AND path = ?"
    values = *dataclasses.astuple(record), document.id, record.digest, document.record.path
    changed = packs.connection.execute(query, values).rowcount
    if changed and record.path != document.record.path:
        for row in packs.banks(document.pack, record.path):
            index.remove(packs.connection, row.id)
            index.add(packs.connection, row.id)


def remove_documents(packs: Packs, pack: str, paths: Sequence[str]) -> Retired:
    connection, pack_id = packs.connection, packs.id(pack)
    arrivals.settle(packs, [Arrival(pack, path, lazy=False) for path in paths])
    leaving = {document: packs.banks(pack, path) for path in paths if (document := packs.document(pack, path))}
    rows = [row for own in leaving.values() for row in own]
    removed = [id for row in rows for id in packs.passages(row.id)]
    for row in rows:
        index.remove(connection, row.id)
        connection.execute("DELETE FROM banks WHERE id = ?", (row.id,))
    unused = packs.unused(rows)
    for document, own in leaving.items():
        _note_adapter(packs, document, own, unused)
        _erase(packs, document)
    connection.executemany("DELETE FROM documents WHERE pack = ? AND path = ?", ((pack_id, path) for path in paths))
    vectors.store(connection, pack_id, {}, removed)
    return dict.fromkeys(unused)


def leave_out(packs: Packs, pack: str, record: Record) -> Retired:
    """Keeps the record of a file, in place of any text that the pack has of it."""
    retired = remove_documents(packs, pack, [record.path]) if packs.document(pack, record.path) else {}
    bare = dataclasses.replace(record, digest="", stale=False, screened=True, estimated=False)
    _describe(packs.connection, packs.id(pack), bare)
    return retired


def mark_screened(packs: Packs, documents: Sequence[int]) -> None:
    packs.connection.executemany("UPDATE documents SET screened = 1 WHERE id = ?", ((id,) for id in documents))


def remove_facts(packs: Packs, document: int, digests: Sequence[str] | None) -> None:
    """Keeps those facts out when their file is read again. None lets them all back in."""
    if digests is None:
        packs.connection.execute("DELETE FROM removed_facts WHERE document = ?", (document,))
    else:
        query = "INSERT OR IGNORE INTO removed_facts VALUES (?, ?)"
        packs.connection.executemany(query, ((document, digest) for digest in digests))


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
    query = "DELETE FROM documents WHERE pack = ? AND folder = ? AND left_out != ''"
    packs.connection.execute(query, (packs.id(pack), folder))
    packs.connection.execute("DELETE FROM folders WHERE pack = ? AND path = ?", (packs.id(pack), folder))


def pin(packs: Packs, name: str, *, on: bool) -> None:
    packs.connection.execute("UPDATE packs SET pinned = ? WHERE id = ?", (on, packs.id(valid_name(name))))


def rename(packs: Packs, old: str, new: str) -> None:
    pack, new = packs.id(valid_name(old)), valid_name(new)
    try:
        packs.connection.execute("UPDATE packs SET name = ? WHERE id = ?", (new, pack))
    except sqlite3.IntegrityError:
        raise KpedgeError(f"There is already a pack '{new}'. Choose another name, or remove that pack.") from None
    arrivals.rename(packs, valid_name(old), new)


def remove(packs: Packs, name: str) -> None:
    remove_documents(packs, name, [document.record.path for document in packs.documents(name)])
    erasures.note(packs, packs.id(name), "", "")
    arrivals.forget(packs, name)
    packs.connection.execute("DELETE FROM packs WHERE name = ?", (name,))


def _loses_text(old: Sequence[Bank | None], new: Sequence[Bank]) -> bool:
    """False if the new banks only add to the old, or put them in another order."""
    whole = "".join(join(bank.passages) for bank in new)
    kept = {part for bank in new for passage in bank.passages for part in (passage.heading, passage.text)}
    for bank in old:
        parts = {part for passage in bank.passages for part in (passage.heading, passage.text)} if bank else None
        if parts is None or any(part not in whole for part in parts - kept):
            return True
    return False


def _note_adapter(packs: Packs, document: DocumentRow, leaving: Sequence[BankRow], unused: set[str]) -> None:
    """An adapter still knows the text of a bank that was replaced."""
    if form := next((row.form for row in leaving if row.form.adapter and row.key in unused), None):
        packs.connection.execute("UPDATE documents SET adapter = ? WHERE id = ?", (form.suffix, document.id))


def _erase(packs: Packs, document: DocumentRow) -> None:
    """Leaves a note for `erasure.finish`. An adapter cannot unlearn a text, so all the pack's banks lose it."""
    pack = packs.id(document.pack)
    erasures.note(packs, pack, document.record.path, document.record.digest)
    (adapter,) = packs.connection.execute("SELECT adapter FROM documents WHERE id = ?", (document.id,)).fetchone()
    if adapter:
        query = "UPDATE banks SET form = '' WHERE form = ? AND document IN (SELECT id FROM documents WHERE pack = ?)"
        packs.connection.execute(query, (adapter, pack))
        packs.connection.execute("UPDATE documents SET adapter = '' WHERE pack = ? AND adapter = ?", (pack, adapter))


def _content(bank: Bank) -> object:
    return bank.digest, tuple((passage.heading, len(passage.text)) for passage in bank.passages)


def _describe(connection: sqlite3.Connection, pack: int, record: Record) -> int:
    connection.execute(
        f"""INSERT INTO documents (pack, {", ".join(FIELDS)}) VALUES (?{", ?" * len(FIELDS)})
            ON CONFLICT (pack, path) DO UPDATE SET {", ".join(f"{field} = excluded.{field}" for field in FIELDS)}""",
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
