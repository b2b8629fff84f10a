"""Packs, documents, banks and passages, as rows of one open database."""

import contextlib
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kpedge.documents import passages
from kpedge.documents.files import Document
from kpedge.documents.passages import Passage
from kpedge.errors import DamagedError, KpedgeError
from kpedge.library import database, index
from kpedge.library.banks import Bank

MAX_NAME = 255

_Result = TypeVar("_Result")
_BANKS = """SELECT banks.id, packs.name, path, banks.number, banks.digest, tokens FROM banks
    JOIN documents ON documents.id = document JOIN packs ON packs.id = pack"""
_PASSAGES = "SELECT gap, text, heading, line, page FROM passages"


@dataclass(frozen=True)
class BankRow:
    id: int
    pack: str
    path: str
    number: int
    digest: str
    tokens: int


def valid_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise KpedgeError(
            f"{name[:40]!r} cannot name a pack. Use 1 to {MAX_NAME} characters, none a control character."
        )
    return name


def with_index(home: Path, work: "Callable[[Packs], _Result]", *, write: bool = False) -> _Result:
    """Does work that needs the search index. If that is missing, outdated or damaged, rebuilds it first."""
    with (
        contextlib.suppress(database.DamagedIndexError),
        (database.writing if write else database.reading)(home) as connection,
    ):
        if index.exists(connection):
            return work(Packs(connection))
    with database.writing(home) as connection:
        index.rebuild(connection)
        return work(Packs(connection))


class Packs:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def names(self) -> list[str]:
        return [name for (name,) in self.connection.execute("SELECT name FROM packs ORDER BY name COLLATE NOCASE")]

    def id(self, name: str) -> int:
        if row := self.connection.execute("SELECT id FROM packs WHERE name = ?", (valid_name(name),)).fetchone():
            return int(row[0])
        raise KpedgeError(f"There is no pack '{name}'. `kpedge list` shows the packs, and `kpedge add PATH` makes one.")

    def select(self, names: Sequence[str] | None) -> list[str]:
        """The names as they are stored; all of them for None."""
        if names is None:
            return self.names()
        wanted = [names] if isinstance(names, str) else names
        return [valid_name(name) for name in wanted if self.id(name)]

    def bank_tokens(self, name: str) -> int | None:
        row = self.connection.execute("SELECT bank_tokens FROM packs WHERE name = ?", (name,)).fetchone()
        return row and int(row[0])

    def banks(self, pack: str, path: str | None = None) -> list[BankRow]:
        where, values = ("", ()) if path is None else ("AND path = ?", (path,))
        query = f"{_BANKS} WHERE packs.name = ? {where} ORDER BY path, banks.number"
        return [BankRow(*row) for row in self.connection.execute(query, (pack, *values))]

    def bank_row(self, bank: int) -> BankRow:
        return BankRow(*self.connection.execute(f"{_BANKS} WHERE banks.id = ?", (bank,)).fetchone())

    def bank(self, row: BankRow) -> Bank:
        rows = self.connection.execute(f"{_PASSAGES} WHERE bank = ? ORDER BY number", (row.id,))
        bank = Bank([Passage(*columns) for columns in rows], row.tokens)
        if not bank.passages or bank.digest != row.digest:
            raise DamagedError(
                row.path, f"has damaged text in the pack '{row.pack}'. Add it again, or remove the pack."
            )
        return bank

    def passage(self, passage: int) -> Passage:
        return Passage(*self.connection.execute(f"{_PASSAGES} WHERE id = ?", (passage,)).fetchone())

    def text(self, pack: str, path: str) -> str:
        return _whole_text(map(self.bank, self.banks(pack, path)))

    def unchanged(self, pack: str, document: Document) -> list[Bank] | None:
        """The document's banks, if the pack has this very text, undamaged."""
        query = "SELECT 1 FROM documents JOIN packs ON packs.id = pack WHERE name = ? AND path = ? AND digest = ?"
        if not self.connection.execute(query, (pack, document.path, document.digest)).fetchone():
            return None
        try:
            banks = [self.bank(row) for row in self.banks(pack, document.path)]
        except DamagedError:
            return None
        return banks if _whole_text(banks).strip() == document.text.strip() else None

    def put(self, pack: str, bank_tokens: int, document: Document, banks: Sequence[Bank]) -> set[str]:
        """Adds or replaces a document. Returns the digests of the banks that no pack has any longer."""
        execute = self.connection.execute
        execute("INSERT OR IGNORE INTO packs (name, bank_tokens) VALUES (?, ?)", (pack, bank_tokens))
        pack_id = self.id(pack)
        before = self.banks(pack, document.path)
        self._remove_documents("pack = ? AND path = ?", (pack_id, document.path))
        document_id = execute(
            "INSERT INTO documents (pack, path, kind, digest) VALUES (?, ?, ?, ?)",
            (pack_id, document.path, document.kind, document.digest),
        ).lastrowid
        assert document_id is not None
        for number, bank in enumerate(banks, 1):
            bank_id = execute(
                "INSERT INTO banks (document, number, digest, tokens) VALUES (?, ?, ?, ?)",
                (document_id, number, bank.digest, bank.tokens),
            ).lastrowid
            self.connection.executemany(
                "INSERT INTO passages (bank, number, gap, text, heading, line, page) VALUES (?, ?, ?, ?, ?, ?, ?)",
                ((bank_id, n, p.gap, p.text, p.heading, p.line, p.page) for n, p in enumerate(bank.passages, 1)),
            )
        index.add(self.connection, document_id)
        return self._orphans(before)

    def rename(self, old: str, new: str) -> None:
        pack, new = self.id(old), valid_name(new)
        try:
            self.connection.execute("UPDATE packs SET name = ? WHERE id = ?", (new, pack))
        except sqlite3.IntegrityError:
            raise KpedgeError(f"There is already a pack '{new}'. Choose another name, or remove that pack.") from None

    def remove(self, name: str) -> None:
        pack = self.id(name)
        self._remove_documents("pack = ?", (pack,))
        self.connection.execute("DELETE FROM packs WHERE id = ?", (pack,))
        index.purge(self.connection)

    def unshared_banks(self, name: str) -> set[str]:
        """The digests of the banks that this pack has, and no other."""
        digests = "SELECT banks.digest FROM banks JOIN documents ON documents.id = document WHERE pack"
        rows = self.connection.execute(f"{digests} = :pack EXCEPT {digests} != :pack", {"pack": self.id(name)})
        return {digest for (digest,) in rows}

    def _remove_documents(self, where: str, values: tuple[object, ...]) -> None:
        for (document,) in self.connection.execute(f"SELECT id FROM documents WHERE {where}", values).fetchall():
            index.remove(self.connection, document)
        self.connection.execute(f"DELETE FROM documents WHERE {where}", values)

    def _orphans(self, before: Sequence[BankRow]) -> set[str]:
        if not before:
            return set()
        remaining = {digest for (digest,) in self.connection.execute("SELECT digest FROM banks")}
        return {row.digest for row in before} - remaining


def _whole_text(banks: Iterable[Bank]) -> str:
    return "".join(passages.join(bank.passages) for bank in banks)
