"""Changes to the packs, each within its caller's transaction. They keep the index and the vectors in step."""

import dataclasses
import sqlite3
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from kpedge.documents.passages import Passage, join
from kpedge.errors import KpedgeError
from kpedge.store import arrivals, erasures, index, vectors
from kpedge.store.arrivals import Arrival
from kpedge.store.banks import Bank
from kpedge.store.forms import Form
from kpedge.store.packs import BankRow, DocumentRow, Packs, valid_name
from kpedge.store.record import FIELDS, Record

if TYPE_CHECKING:
    from kpedge.documents.datatable import Table

# The banks that no pack has any longer, by key; None in place of a damaged one, or of an adapter.
Retired = dict[str, Bank | None]

_COLUMNS = "gap, heading, line, page, unit, part, date, ocr"
_VALUES = "?, ?, ?, ?, ?, ?, ?, ?"


def create(packs: Packs, name: str, bank_tokens: int, scope: str = "") -> int:
    """Leaves a pack that exists as it is."""
    query = "INSERT OR IGNORE INTO packs (name, bank_tokens, scope) VALUES (?, ?, ?)"
    packs.connection.execute(query, (name, bank_tokens, scope))
    return packs.require(name)


def put(
    packs: Packs,
    pack: str,
    record: Record,
    banks: Sequence[Bank],
    form: Form | None = None,
    tables: Sequence["Table"] = (),
) -> Retired:
    """Adds or replaces a document. A passage that stays keeps its vector, and a bank that stays keeps its rows.

    New banks get the pack's form, or else this one. An adapter has not learned them, so they never get that.
    """
    own = packs.form(pack)
    form = own if own and not own.adapter else form or Form()
    connection, pack_id = packs.connection, packs.require(pack)
    earlier = packs.file(pack, record.path)
    before: dict[object, list[tuple[BankRow, Bank | None]]] = {}
    for row in packs.banks(pack, record.path):
        old = packs.sound_bank(row)
        before.setdefault(_content(old) if old else None, []).append((row, old))
    staying = [before[key].pop(0) if before.get(key := _content(bank)) else None for bank in banks]
    leaving = [pair for pairs in before.values() for pair in pairs]

    # A vector is that of a passage with its title, so it is kept for as long as both are the same.
    known: dict[tuple[str, str], bytes] = {}
    removed: list[int] = []
    for row, _ in leaving:
        passages = packs.passages(row.id)
        labelled = index.labelled(connection, passages)
        known |= {labelled[id]: blob for id, blob in vectors.load(connection, passages).items()}
        removed += passages
        index.remove(connection, row.id)
        connection.execute("DELETE FROM banks WHERE id = ?", (row.id,))
    is_relabelled = earlier is not None and _labels(earlier.record) != _labels(record)
    relabelled: dict[int, dict[int, tuple[str, str]]] = {}
    for bank, stays in zip(banks, staying, strict=True):
        if stays and stays[1] and (is_relabelled or _headings(stays[1]) != _headings(bank)):
            relabelled[stays[0].id] = index.labelled(connection, packs.passages(stays[0].id))

    document = _describe(connection, pack_id, record)
    connection.execute("UPDATE banks SET number = -number WHERE document = ?", (document,))
    _put_tables(connection, document, tables)
    carried: dict[int, bytes] = {}
    for number, (bank, stays) in enumerate(zip(banks, staying, strict=True), 1):
        if stays:
            _renumber(connection, stays[0].id, number, bank, moved=bank != stays[1])
        else:
            added = packs.passages(_insert(connection, document, number, bank, form))
            if known:
                carried |= {id: known[key] for id, key in index.labelled(connection, added).items() if key in known}
    for id, labelled in relabelled.items():
        removed += _relabel(connection, id, labelled)
    vectors.store(connection, pack_id, carried, removed)
    texts, unused = {row.key: old for row, old in leaving}, packs.unused([row for row, _ in leaving])
    if earlier:
        _note_adapter(packs, earlier, [row for row, _ in leaving], unused)
    if earlier and not _is_read_again(earlier.record, record):
        if _loses_text([old for _, old in leaving], [bank for bank, s in zip(banks, staying, strict=True) if not s]):
            _erase(packs, earlier)
        elif _loses_label(earlier.record, [old for _, old in filter(None, staying) if old], record, banks):
            erasures.note(packs, pack_id, earlier.record.path, earlier.record.digest)
    return {key: texts.get(key) for key in unused}


def describe(packs: Packs, document: DocumentRow, record: Record) -> None:
    """Changes what is kept about a document, its path included, and leaves its text."""
    assignments = ", ".join(f"{field} = ?" for field in FIELDS)
    query = f"UPDATE OR IGNORE documents SET {assignments} WHERE id = ? AND digest = ? AND path = ? AND left_out = ?"
    values = *dataclasses.astuple(record), document.id, record.digest, document.record.path, document.record.left_out
    changed = packs.connection.execute(query, values).rowcount
    if changed and _labels(record) != _labels(document.record):
        for row in packs.banks(document.pack, record.path):
            _index_again(packs.connection, row.id)


def remove_documents(packs: Packs, pack: str, paths: Sequence[str]) -> Retired:
    connection, pack_id = packs.connection, packs.require(pack)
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
    _describe(packs.connection, packs.require(pack), record.without_text())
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
    packs.connection.execute("UPDATE packs SET form = ? WHERE id = ?", (form.suffix, packs.require(pack)))
    query = "UPDATE banks SET form = ? WHERE id = ? AND digest = ?"
    packs.connection.executemany(query, ((form.suffix, row.id, row.digest) for row in rows))
    return packs.unused(rows)


def follow(packs: Packs, pack: str, folder: str, device: str, *, lazy: bool) -> None:
    packs.connection.execute(
        "INSERT OR REPLACE INTO folders VALUES (?, ?, ?, ?)", (packs.require(pack), folder, device, lazy)
    )


def unfollow(packs: Packs, pack: str, folder: str) -> None:
    query = "DELETE FROM documents WHERE pack = ? AND folder = ? AND left_out != ''"
    packs.connection.execute(query, (packs.require(pack), folder))
    packs.connection.execute("DELETE FROM folders WHERE pack = ? AND path = ?", (packs.require(pack), folder))


def pin(packs: Packs, name: str, *, on: bool) -> None:
    packs.connection.execute("UPDATE packs SET pinned = ? WHERE id = ?", (on, packs.require(valid_name(name))))


def rename(packs: Packs, old: str, new: str) -> None:
    pack, new = packs.require(valid_name(old)), valid_name(new)
    try:
        packs.connection.execute("UPDATE packs SET name = ? WHERE id = ?", (new, pack))
    except sqlite3.IntegrityError:
        raise KpedgeError(f"There is already a pack '{new}'. Choose another name, or remove that pack.") from None
    arrivals.rename(packs, valid_name(old), new)


def remove(packs: Packs, name: str) -> None:
    remove_documents(packs, name, [document.record.path for document in packs.documents(name)])
    erasures.note(packs, packs.require(name), "", "")
    arrivals.forget(packs, name)
    packs.connection.execute("DELETE FROM packs WHERE name = ?", (name,))


def _is_read_again(old: Record, new: Record) -> bool:
    """Whether the same bytes have met another reader, or OCR. Then the user has removed nothing."""
    is_same_file = bool(old.checksum) and old.checksum == new.checksum and new.kind != "facts"
    return is_same_file and (old.reader != new.reader or old.unread > 0)


def _loses_label(old: Record, staying: Sequence[Bank], new: Record, banks: Sequence[Bank]) -> bool:
    """Whether a title, a heading or the name of a part is gone."""
    before = {label for bank in staying for passage in bank.passages for label in (passage.heading, passage.part)}
    now = {label for bank in banks for passage in bank.passages for label in (passage.heading, passage.part)}
    return bool((before | {old.title}) - now - {new.title, ""})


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
    pack = packs.require(document.pack)
    erasures.note(packs, pack, document.record.path, document.record.digest)
    (adapter,) = packs.connection.execute("SELECT adapter FROM documents WHERE id = ?", (document.id,)).fetchone()
    if adapter:
        query = "UPDATE banks SET form = '' WHERE form = ? AND document IN (SELECT id FROM documents WHERE pack = ?)"
        packs.connection.execute(query, (adapter, pack))
        packs.connection.execute("UPDATE documents SET adapter = '' WHERE pack = ? AND adapter = ?", (pack, adapter))


def _content(bank: Bank) -> object:
    return bank.digest, tuple(len(passage.text) for passage in bank.passages)


def _headings(bank: Bank) -> list[tuple[str, str]]:
    return [(passage.part, passage.heading) for passage in bank.passages]


def _relabel(connection: sqlite3.Connection, bank: int, before: Mapping[int, tuple[str, str]]) -> list[int]:
    """Returns the passages whose title has changed. They lose their vectors."""
    changed = [id for id, now in index.labelled(connection, before).items() if now != before[id]]
    connection.executemany("DELETE FROM vectors WHERE passage = ?", ((id,) for id in changed))
    _index_again(connection, bank)
    return changed


def _labels(record: Record) -> tuple[str, str]:
    return record.place, record.title


def _index_again(connection: sqlite3.Connection, bank: int) -> None:
    index.remove(connection, bank)
    index.add(connection, bank)


def _put_tables(connection: sqlite3.Connection, document: int, tables: Sequence["Table"]) -> None:
    connection.execute("DELETE FROM tables WHERE document = ?", (document,))
    rows = ((document, number, table.to_json()) for number, table in enumerate(tables, 1))
    connection.executemany("INSERT INTO tables VALUES (?, ?, ?)", rows)


def _columns(passage: Passage) -> tuple[object, ...]:
    """All but its text."""
    return (
        passage.gap,
        passage.heading,
        passage.line,
        passage.page,
        passage.unit,
        passage.part,
        passage.date,
        passage.ocr,
    )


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
        f"INSERT INTO passages (bank, number, text, {_COLUMNS}) VALUES (?, ?, ?, {_VALUES})",
        ((id, n, passage.text, *_columns(passage)) for n, passage in enumerate(bank.passages, 1)),
    )
    index.add(connection, id)
    return id


def _renumber(connection: sqlite3.Connection, id: int, number: int, bank: Bank, *, moved: bool) -> None:
    query = "UPDATE banks SET number = ?, tokens = ?, grouped = ? WHERE id = ?"
    connection.execute(query, (number, bank.tokens, bank.grouped, id))
    if moved:
        connection.executemany(
            f"UPDATE passages SET ({_COLUMNS}) = ({_VALUES}) WHERE bank = ? AND number = ?",
            ((*_columns(passage), id, n) for n, passage in enumerate(bank.passages, 1)),
        )
