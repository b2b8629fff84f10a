"""Notes of removed text. Each is written with the removal, and stays until no trace of the text is left."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.store.packs import Packs


@dataclass(frozen=True)
class Erasure:
    """`pack` is an id. `path` and `digest` are those of the document as it was."""

    id: int
    pack: int | None
    path: str
    digest: str


def note(packs: Packs, pack: int, path: str, digest: str) -> None:
    packs.connection.execute("INSERT INTO erasures (pack, path, digest) VALUES (?, ?, ?)", (pack, path, digest))


def pending(packs: Packs) -> list[Erasure]:
    return [Erasure(*row) for row in packs.connection.execute("SELECT id, pack, path, digest FROM erasures")]


def settle(packs: Packs, erasures: Sequence[Erasure]) -> None:
    packs.connection.executemany("DELETE FROM erasures WHERE id = ?", ((each.id,) for each in erasures))


def count(packs: Packs) -> int:
    """How many there have ever been."""
    row = packs.connection.execute("SELECT seq FROM sqlite_sequence WHERE name = 'erasures'").fetchone()
    return int(row[0]) if row else 0


def missing(packs: Packs, cited: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """Those of the passages, each a path and a text, that no pack has any longer."""
    in_document = """SELECT 1 FROM packs CROSS JOIN documents ON pack = packs.id CROSS JOIN banks
        ON document = documents.id CROSS JOIN passages ON bank = banks.id WHERE path = ? AND instr(text, ?)"""
    gone = {each for each in cited if not packs.connection.execute(in_document, each).fetchone()}
    if not gone:
        return gone
    # Its file may have moved, or an edit may have cut it in two.
    anywhere = "SELECT text FROM passages WHERE text IN (SELECT value FROM json_each(?))"
    kept = {text for (text,) in packs.connection.execute(anywhere, (json.dumps([text for _, text in gone]),))}
    whole = {path: _text(packs, path) for path in {path for path, text in gone if text not in kept}}
    return {(path, text) for path, text in gone if text not in kept and text not in whole[path]}


def _text(packs: Packs, path: str) -> str:
    rows = (row for name in packs.names() for row in packs.banks(name, path))
    return "".join(passage.gap + passage.text for row in rows for passage in packs.passages(row.id).values())
