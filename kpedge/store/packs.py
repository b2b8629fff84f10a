"""Packs, documents, banks and passages, as rows of one open database."""

import itertools
import json
import sqlite3
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from kpedge.documents import passages
from kpedge.documents.passages import Passage
from kpedge.errors import DamagedError, KpedgeError, MissingError, Remedy
from kpedge.results import Source
from kpedge.store.banks import Bank
from kpedge.store.forms import Form
from kpedge.store.record import FIELDS, Record

if TYPE_CHECKING:
    from kpedge.documents.datatable import Table

__all__ = ["MAX_NAME", "BankRow", "DocumentRow", "Excerpt", "Packs", "Record", "valid_name"]

MAX_NAME = 255

_OWNERS = "JOIN documents ON documents.id = document JOIN packs ON packs.id = pack"
_KEY = "banks.digest || scope || banks.form"
_BANKS = f"""SELECT banks.id, name, path, banks.number, banks.digest, {_KEY}, tokens, grouped
    FROM banks {_OWNERS}"""
_WITH_ROWS = ("csv", "xlsx", "docx", "html", "pdf", "markdown")
_PASSAGE = "gap, text, heading, line, page, unit, part, passages.date, ocr"


@dataclass(frozen=True)
class DocumentRow:
    id: int
    pack: str
    record: Record


@dataclass(frozen=True)
class BankRow:
    """`key` names the bank's states. It is the digest, a scope if the pack was imported, and its form's suffix."""

    id: int
    pack: str
    path: str
    number: int
    digest: str
    key: str
    tokens: int
    grouped: bool

    @property
    def form(self) -> Form:
        return Form.of(self.key)

    def key_in(self, form: Form) -> str:
        return self.key.removesuffix(self.form.suffix) + form.suffix

    def is_ready(self, present: Container[str]) -> bool:
        """Given the keys of the states and adapters that there are."""
        return self.key in present or self.form.adapter in present


@dataclass(frozen=True)
class Excerpt:
    """A passage, and whose it is. `pack` is empty for a file that was asked directly."""

    pack: str
    path: str
    passage: Passage

    @property
    def source(self) -> Source:
        return Source(self.pack or None, self.path, self.passage.page, self.passage.location, self.passage.text)


def valid_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise KpedgeError(
            f"{name[:40]!r} cannot name a pack. Use 1 to {MAX_NAME} characters, none a control character."
        )
    return name


class Packs:
    """Reads. `updates` has what writes."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def names(self) -> list[str]:
        return [name for (name,) in self.connection.execute("SELECT name FROM packs ORDER BY name COLLATE NOCASE")]

    def id(self, name: str) -> int:
        """0 if there is none. So a pack that another process has just removed reads as an empty one."""
        row = self.connection.execute("SELECT id FROM packs WHERE name = ?", (name,)).fetchone()
        return int(row[0]) if row else 0

    def require(self, name: str) -> int:
        """The id of a pack that has to be there."""
        if id := self.id(name):
            return id
        raise MissingError(f"There is no pack '{name}'.", Remedy.CHOOSE_PACK)

    def select(self, names: Sequence[str] | None) -> list[str]:
        """The names as they are stored; all of them for None."""
        if names is None:
            return self.names()
        wanted = dict.fromkeys(map(valid_name, [names] if isinstance(names, str) else names))
        return [name for name in wanted if self.require(name)]

    def bank_tokens(self, name: str) -> int | None:
        row = self.connection.execute("SELECT bank_tokens FROM packs WHERE name = ?", (name,)).fetchone()
        return row and int(row[0])

    def form(self, name: str) -> Form:
        """That of the last shrink. A bank has another until its turn has come."""
        return Form.of(self._column("form", self.id(name)) or "")

    def embedder(self, pack: int) -> str | None:
        name: str | None = self._column("embedder", pack)
        return name

    def is_pinned(self, name: str) -> bool:
        return bool(self._column("pinned", self.id(name)))

    def folders(self, pack: str) -> list[tuple[str, str, bool]]:
        """Each added folder's path, its device, and whether it was added lazily."""
        query = "SELECT path, device, lazy FROM folders JOIN packs ON packs.id = pack WHERE name = ? ORDER BY path"
        return [(path, device, bool(lazy)) for path, device, lazy in self.connection.execute(query, (pack,))]

    def documents(self, pack: str) -> list[DocumentRow]:
        return self._documents("name = ? AND left_out = '' ORDER BY path", pack)

    def document(self, pack: str, path: str) -> DocumentRow | None:
        return next(iter(self._documents("name = ? AND path = ? AND left_out = ''", pack, path)), None)

    def files(self, pack: str) -> list[DocumentRow]:
        """Its documents, and the files that are left out."""
        return self._documents("name = ? ORDER BY path", pack)

    def file(self, pack: str, path: str) -> DocumentRow | None:
        return next(iter(self._documents("name = ? AND path = ?", pack, path)), None)

    def with_text(self, pack: str) -> list[DocumentRow]:
        """Its documents, and the other files of which it holds results of OCR."""
        return self._documents("name = ? AND (left_out = '' OR documents.id IN (SELECT document FROM scans))", pack)

    def unread(self, pack: str) -> list[DocumentRow]:
        """The files that have pages for OCR."""
        return self._documents("name = ? AND unread AND NOT stale ORDER BY path", pack)

    def single_files(self, pack: str) -> list[str]:
        """The paths of the files that it follows outside any folder."""
        query = "SELECT path FROM documents WHERE pack = ? AND folder IS NULL AND stamp IS NOT NULL"
        return [path for (path,) in self.connection.execute(query, (self.id(pack),))]

    def copies(self, pack: str, checksum: str) -> list[DocumentRow]:
        """The files that had these bytes."""
        return self._documents("checksum = ? AND +name = ?", checksum, pack)

    def removed_facts(self, document: int) -> set[str]:
        """The digests of the facts that the user has removed, though their file still has them."""
        query = "SELECT digest FROM removed_facts WHERE document = ?"
        return {digest for (digest,) in self.connection.execute(query, (document,))}

    def banks(self, pack: str, path: str | None = None) -> list[BankRow]:
        where, values = ("", ()) if path is None else ("AND path = ?", (path,))
        query = f"{_BANKS} WHERE name = ? {where} ORDER BY path, banks.number"
        return [BankRow(*row) for row in self.connection.execute(query, (pack, *values))]

    def bank_row(self, bank: int) -> BankRow:
        return BankRow(*self.connection.execute(f"{_BANKS} WHERE banks.id = ?", (bank,)).fetchone())

    def bank(self, row: BankRow) -> Bank:
        if bank := self.sound_bank(row):
            return bank
        raise DamagedError(row.path, f"has damaged text in the pack '{row.pack}'. Add it again, or remove the pack.")

    def sound_bank(self, row: BankRow) -> Bank | None:
        bank = Bank(list(self.passages(row.id).values()), row.tokens, bool(row.grouped))
        return bank if bank.passages and bank.digest == row.digest else None

    def passages(self, bank: int) -> dict[int, Passage]:
        rows = self.connection.execute(f"SELECT id, {_PASSAGE} FROM passages WHERE bank = ? ORDER BY number", (bank,))
        return {id: _passage(columns) for id, *columns in rows}

    def excerpt(self, passage: int) -> Excerpt | None:
        query = f"SELECT name, path, {_PASSAGE} FROM passages JOIN banks ON banks.id = bank {_OWNERS}"
        row = self.connection.execute(f"{query} WHERE passages.id = ?", (passage,)).fetchone()
        return row and Excerpt(row[0], row[1], _passage(row[2:]))

    def rest_of_paragraph(self, passage: int) -> list[int]:
        """The passages next to this one that belong to its paragraph, as far as they were stored together."""
        rows = self.connection.execute(
            """SELECT passages.id, document, gap FROM passages JOIN banks ON banks.id = bank
               WHERE passages.id BETWEEN ? AND ? ORDER BY passages.id""",
            (passage - 1, passage + 1),
        )
        pairs = [(one, two) for one, two in itertools.pairwise(rows) if one[1] == two[1] and "\n" not in two[2]]
        return [one[0] if two[0] == passage else two[0] for one, two in pairs]

    def document_passages(self, pack: str, path: str) -> list[Passage]:
        document = self.document(pack, path)
        found = [passage for row in self.banks(pack, path) for passage in self.bank(row).passages]
        if document and document.record.kind == "facts":  # Their banks go by subject.
            found.sort(key=lambda passage: passage.line)
        return found

    def text(self, pack: str, path: str) -> str:
        document, text = self.document(pack, path), passages.join(self.document_passages(pack, path))
        return text.lstrip() if document and document.record.kind == "facts" else text

    def tables(self, document: int) -> list["Table"]:
        """Those of the document with that id, in order."""
        from kpedge.documents.datatable import Table

        rows = self.connection.execute("SELECT content FROM tables WHERE document = ? ORDER BY number", (document,))
        try:
            return [Table.from_json(content) for (content,) in rows]
        except ValueError as error:
            [row] = self._documents("documents.id = ?", document)
            reason = f"has a damaged table in the pack '{row.pack}'. Remove it from the pack, and add it again."
            raise DamagedError(row.record.path, reason) from error

    def with_tables(self, pack: str) -> list[DocumentRow]:
        """The documents that have any."""
        return self._documents("name = ? AND documents.id IN (SELECT document FROM tables) ORDER BY path", pack)

    def count(self, pack: str) -> int:
        """Its documents."""
        query = "SELECT count(*) FROM documents WHERE pack = ? AND left_out = ''"
        return int(self.connection.execute(query, (self.id(pack),)).fetchone()[0])

    def tabular(self, pack: str) -> list[DocumentRow]:
        """The documents that have tables, and those that were stored before tables were kept and may have some."""
        where = f"""name = ? AND left_out = '' AND (EXISTS (SELECT 1 FROM tables WHERE document = documents.id)
            OR (reader < 1 AND kind IN {_WITH_ROWS})) ORDER BY path"""
        return self._documents(where, pack)

    def with_columns(self, columns: Sequence[str]) -> set[int]:
        """The ids of the documents that may have a table with these columns."""
        tests = " AND ".join(["instr(lower(substr(content, 1, 4000)), lower(?))"] * len(columns[:3])) or "0"
        names = [json.dumps(name, ensure_ascii=False) for name in columns[:3]]
        older = "SELECT id FROM documents WHERE reader < 1 AND kind IN ('csv', 'xlsx')"
        return {
            id for (id,) in self.connection.execute(f"SELECT document FROM tables WHERE {tests} UNION {older}", names)
        }

    def tokens(self, documents: Sequence[int]) -> dict[int, int]:
        """The size of each document, by its id."""
        query = """SELECT document, sum(tokens) FROM banks WHERE document IN (SELECT value FROM json_each(?))
            GROUP BY document"""
        return dict(self.connection.execute(query, (json.dumps(list(documents)),)))

    def owners(self, passages: Sequence[int]) -> list[int]:
        """The id of each one's document."""
        query = "SELECT document FROM passages JOIN banks ON banks.id = bank WHERE passages.id = ?"
        return [self.connection.execute(query, (id,)).fetchone()[0] for id in passages]

    def starts(self, document: int, heading: str, page: int | None, limit: int = -1) -> list[tuple[int, int]]:
        """The id and first line of each passage under that heading and on that page."""
        query = """SELECT passages.id, line FROM banks JOIN passages ON bank = banks.id
            WHERE document = ? AND (heading = ? OR part != '') AND page IS ?
            ORDER BY banks.number, passages.number LIMIT ?"""
        return self.connection.execute(query, (document, heading, page, limit)).fetchall()

    def unreadable_beside(self, document: DocumentRow) -> list[str]:
        """The names of the files of its type in its folder whose text the pack lacks, though the user wants it."""
        own = PurePath(document.record.path)
        rows = self._documents("name = ? AND (stale OR left_out IN ('unreadable', 'secret', 'scan'))", document.pack)
        paths = (PurePath(row.record.path) for row in rows)
        return sorted(path.name for path in paths if (path.parent, path.suffix) == (own.parent, own.suffix))

    def unused(self, rows: Sequence[BankRow]) -> set[str]:
        """Those of their keys, and of their adapters' keys, that no bank has now."""
        query = f"SELECT 1 FROM banks {_OWNERS} WHERE banks.digest = ? AND {_KEY} = ?"
        keys = {row.key for row in rows if not self.connection.execute(query, (row.digest, row.key)).fetchone()}
        forms, query = {row.form for row in rows if row.form.adapter}, "SELECT 1 FROM banks WHERE form = ?"
        return keys | {form.adapter for form in forms if not self.connection.execute(query, (form.suffix,)).fetchone()}

    def unshared_keys(self, name: str) -> set[str]:
        own, others = (self._keys(f"pack {test} ?", self.id(name)) for test in ("=", "!="))
        return own - others

    def pinned_keys(self) -> set[str]:
        return self._keys("pinned")

    def all_keys(self) -> set[str]:
        return self._keys("1")

    def _column(self, column: str, pack: int) -> Any:
        row = self.connection.execute(f"SELECT {column} FROM packs WHERE id = ?", (pack,)).fetchone()
        return row and row[0]

    def _keys(self, where: str, *values: object) -> set[str]:
        keys = {key for (key,) in self.connection.execute(f"SELECT {_KEY} FROM banks {_OWNERS} WHERE {where}", values)}
        return keys | {adapter for key in keys if (adapter := Form.of(key).adapter)}

    def _documents(self, where: str, *values: object) -> list[DocumentRow]:
        columns = ", ".join(f"documents.{field}" for field in FIELDS)
        query = f"SELECT documents.id, name, {columns} FROM documents JOIN packs ON packs.id = pack WHERE {where}"
        return [DocumentRow(row[0], row[1], Record(*row[2:])) for row in self.connection.execute(query, values)]


def _passage(columns: Sequence[Any]) -> Passage:
    gap, text, heading, line, page, unit, part, date, ocr = columns
    return Passage(gap, text, heading, line, page, unit, part, date, bool(ocr))
