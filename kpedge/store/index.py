"""The keyword index over passages, in SQLite's FTS5. It can be rebuilt from the passages."""

import json
import sqlite3
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from kpedge.store.record import place_of
from kpedge.text import terms

# The number is the version of `terms` and `title`. An index under another name is replaced.
_TABLE = "keywords3"
# FTS5 scores every row that matches. So rare words choose the rows, up to the first number of them, and common words
# help to order those, up to the second. A search then costs about the same in a library of any size.
_CHOOSING_ROWS = 600
_ORDERING_ROWS = 6000
_COUNTED_ROWS = 2000


def exists(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (_TABLE,)).fetchone() is not None


def ensure(connection: sqlite3.Connection) -> None:
    if not exists(connection):
        rebuild(connection)


def check(connection: sqlite3.Connection) -> None:
    """Reads the whole index, so that damage raises. FTS5's own check needs the right to write."""
    if exists(connection):
        connection.execute(f"CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, {_TABLE}, row)")
        connection.execute("SELECT sum(cnt) FROM temp.words").fetchone()


def is_cause_of(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_CORRUPT_VTAB


def rebuild(connection: sqlite3.Connection) -> None:
    outdated = "SELECT name FROM sqlite_master WHERE name GLOB 'keywords[0-9]*' AND sql LIKE 'CREATE VIRTUAL%'"
    for (name,) in connection.execute(outdated).fetchall():
        connection.execute(f'DROP TABLE "{name}"')
    connection.execute(
        f"""CREATE VIRTUAL TABLE {_TABLE} USING fts5(title, body, tokenize = "ascii tokenchars '{terms.START}'")"""
    )
    for (bank,) in connection.execute("SELECT id FROM banks").fetchall():
        add(connection, bank)


def title(place: str, document_title: str, part: str, heading: str) -> str:
    """What a passage is found by, besides its text. Nothing is said twice, or it would count twice."""
    path = PurePosixPath(place)
    labels = [" ".join([*path.parent.parts, path.stem]).replace("_", " ")]
    for label in (document_title, part):
        if label != path.stem and label not in heading and label not in labels:
            labels.append(label)
    return " ".join([*labels, heading]).strip()


def labelled(connection: sqlite3.Connection, passages: Collection[int]) -> dict[int, tuple[str, str]]:
    """The title and the text of each passage that is still there."""
    return _labelled(connection, "passages.id IN (SELECT value FROM json_each(?))", json.dumps(list(passages)))


def add(connection: sqlite3.Connection, bank: int) -> None:
    rows = _labelled(connection, "bank = ?", bank)
    connection.executemany(
        f"INSERT INTO {_TABLE} (rowid, title, body) VALUES (?, ?, ?)",
        ((id, terms.searchable(head), terms.searchable(text)) for id, (head, text) in rows.items()),
    )


def remove(connection: sqlite3.Connection, bank: int) -> None:
    connection.execute(f"DELETE FROM {_TABLE} WHERE rowid IN (SELECT id FROM passages WHERE bank = ?)", (bank,))


def purge(connection: sqlite3.Connection) -> None:
    """FTS5 only marks removed words. This makes it drop them."""
    connection.execute(f"INSERT INTO {_TABLE} ({_TABLE}) VALUES ('optimize')")


def size(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT count(*) FROM passages").fetchone()[0])


def frequency(connection: sqlite3.Connection, term: str, total: int) -> int:
    """How many of the `total` passages have the term. For a very common term, an estimate from the first of them."""
    count, last = connection.execute(
        f"SELECT count(*), max(rowid) FROM (SELECT rowid FROM {_TABLE} WHERE {_TABLE} MATCH ? LIMIT ?)",
        (_any([term]), _COUNTED_ROWS),
    ).fetchone()
    if count < _COUNTED_ROWS:
        return int(count)
    (highest,) = connection.execute("SELECT max(id) FROM passages").fetchone()
    # One document can have them all, so the estimate must not make the term worthless.
    return int(max(count, min(count * highest // last, total // 4)))


def candidates(connection: sqlite3.Connection, frequencies: Mapping[str, int], within: str, limit: int) -> list[int]:
    """The passages that BM25 ranks highest. `within` is an SQL condition on their documents."""
    # A word's stem and its start often stand in the very same rows, and then the stem will do.
    stems = {(count, term[:5]) for term, count in frequencies.items() if not term.endswith(terms.START)}
    repeats = {
        term for term, count in frequencies.items() if term.endswith(terms.START) and (count, term[:-1]) in stems
    }
    present = sorted(
        (term for term in frequencies if frequencies[term] and term not in repeats), key=frequencies.__getitem__
    )
    if not present:
        return []
    choosing, ordering = (_rarest(present, frequencies, rows) for rows in (_CHOOSING_ROWS, _ORDERING_ROWS))
    if frequencies[present[0]] > _CHOOSING_ROWS:
        narrow = " AND ".join(_any([term]) for term in present[:4])
    else:
        narrow = _any(choosing) if choosing == ordering else f"({_any(choosing)}) AND ({_any(ordering)})"
    # The rare words may all stand in documents that are not searched.
    for query in dict.fromkeys([narrow, _any(ordering), _any(present)]):
        rows = connection.execute(
            f"""SELECT passages.id FROM {_TABLE} CROSS JOIN passages ON passages.id = {_TABLE}.rowid
                CROSS JOIN banks ON banks.id = bank CROSS JOIN documents ON documents.id = document
                WHERE {_TABLE} MATCH ? AND {within} ORDER BY bm25({_TABLE}), passages.id LIMIT ?""",
            (query, limit),
        ).fetchall()
        if len(rows) == limit or (rows and query == narrow and frequencies[present[0]] > _CHOOSING_ROWS):
            break
    return [passage for (passage,) in rows]


def entries(connection: sqlite3.Connection, passages: Collection[int]) -> dict[int, tuple[str, str]]:
    """The terms of each passage's title and of its text."""
    query = f"SELECT rowid, title, body FROM {_TABLE} WHERE rowid IN (SELECT value FROM json_each(?))"
    return {id: (head, body) for id, head, body in connection.execute(query, (json.dumps(list(passages)),))}


def _labelled(connection: sqlite3.Connection, where: str, value: object) -> dict[int, tuple[str, str]]:
    rows = connection.execute(
        f"""SELECT passages.id, text, path, folder, title, part, heading FROM passages
            CROSS JOIN banks ON banks.id = bank CROSS JOIN documents ON documents.id = document WHERE {where}""",
        (value,),
    )
    return {id: (title(place_of(path, folder), *labels), text) for id, text, path, folder, *labels in rows}


def _rarest(present: Sequence[str], frequencies: Mapping[str, int], rows: int) -> list[str]:
    taken: list[str] = []
    for term in present:
        if (rows := rows - frequencies[term]) < 0 and taken:
            break
        taken.append(term)
    return taken


def _any(wanted: Sequence[str]) -> str:
    # Quoted, so that no term is read as an operator.
    return " OR ".join(f'"{term}"' for term in wanted)
