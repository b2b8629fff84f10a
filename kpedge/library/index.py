"""Keyword search over passages: SQLite's FTS5, ranked by BM25. The index can be rebuilt from the passages."""

import re
import sqlite3
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

# The number is the version of `_searchable`. An index under another name is replaced.
_TABLE = "keywords1"
# Thai, kana, Han and Hangul: scripts in which spaces do not set the words apart.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3]+")
_HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]")
_WORD = re.compile(r"[^\W_]+")
# Rare in documents and common in questions, so BM25 would take them for the telling words.
_ASKING_WORDS = frozenset(
    """a about an and are as at be by can could did do does for from had has have how i in is it many me much my of on
    or please s should tell that the there this to was we were what when where which who whom whose why will with would
    you""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Match:
    passage: int
    bank: int
    score: float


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
        f"CREATE VIRTUAL TABLE {_TABLE} USING fts5(title, body, tokenize = 'porter unicode61 remove_diacritics 2')"
    )
    for (document,) in connection.execute("SELECT id FROM documents").fetchall():
        add(connection, document)


def add(connection: sqlite3.Connection, document: int) -> None:
    rows = connection.execute(
        """SELECT passages.id, path, heading, text FROM passages JOIN banks ON banks.id = bank
           JOIN documents ON documents.id = document WHERE document = ?""",
        (document,),
    ).fetchall()
    connection.executemany(
        f"INSERT INTO {_TABLE} (rowid, title, body) VALUES (?, ?, ?)",
        ((id, _searchable(f"{PurePath(path).stem} {heading}"), _searchable(text)) for id, path, heading, text in rows),
    )


def remove(connection: sqlite3.Connection, document: int) -> None:
    connection.execute(
        f"""DELETE FROM {_TABLE} WHERE rowid IN
            (SELECT passages.id FROM passages JOIN banks ON banks.id = bank WHERE document = ?)""",
        (document,),
    )


def purge(connection: sqlite3.Connection) -> None:
    """FTS5 only marks removed words. This makes it drop them."""
    connection.execute(f"INSERT INTO {_TABLE} ({_TABLE}) VALUES ('optimize')")


def search(connection: sqlite3.Connection, query: str, packs: Sequence[int], limit: int) -> list[Match]:
    words = dict.fromkeys(_WORD.findall(_UNSPACED.sub(_pairs, _fold(query))))
    abbreviations = set() if query.isupper() else {word.lower() for word in re.findall(r"\b[A-Z]{2,}\b", query)}
    telling = [word for word in words if word not in _ASKING_WORDS or word in abbreviations] or list(words)
    if not telling:
        return []
    rows = connection.execute(
        f"""SELECT passages.id, bank, -bm25({_TABLE}) AS score FROM {_TABLE}
            CROSS JOIN passages ON passages.id = {_TABLE}.rowid CROSS JOIN banks ON banks.id = bank
            CROSS JOIN documents ON documents.id = document
            WHERE {_TABLE} MATCH ? AND pack IN ({", ".join(map(str, packs))})
            ORDER BY score DESC, passages.id LIMIT ?""",
        # Quoted, so that no word is read as an operator.
        (" OR ".join(f'"{word}"' for word in telling), limit),
    )
    return [Match(*row) for row in rows]


def _searchable(text: str) -> str:
    folded = _fold(text)
    # A Han character can be a word by itself.
    return " ".join([_UNSPACED.sub(_pairs, folded), *_HAN.findall(folded)])


def _fold(text: str) -> str:
    # The small form of the Turkish İ gains a combining dot, at which the word would be split.
    return unicodedata.normalize("NFKC", text).lower().replace("\u0307", "")


def _pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run[start : start + 2] for start in range(max(len(run) - 1, 1)))} "
