"""The SQLite file that holds the packs: its format, its transactions and its failures."""

import contextlib
import sqlite3
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path, PurePath

from kpedge import storage
from kpedge.errors import DamagedError, KpedgeError, StorageError
from kpedge.store import index, record

FILE_NAME = "packs.sqlite"
VERSION = 4

_FORMAT_1 = (
    "CREATE TABLE packs (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, bank_tokens INTEGER NOT NULL)",
    """CREATE TABLE documents (id INTEGER PRIMARY KEY, pack INTEGER NOT NULL REFERENCES packs ON DELETE CASCADE,
        path TEXT NOT NULL, kind TEXT NOT NULL, digest TEXT NOT NULL, UNIQUE (pack, path))""",
    """CREATE TABLE banks (id INTEGER PRIMARY KEY, document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
        number INTEGER NOT NULL, digest TEXT NOT NULL, tokens INTEGER NOT NULL, UNIQUE (document, number))""",
    """CREATE TABLE passages (id INTEGER PRIMARY KEY, bank INTEGER NOT NULL REFERENCES banks ON DELETE CASCADE,
        number INTEGER NOT NULL, gap TEXT NOT NULL, text TEXT NOT NULL, heading TEXT NOT NULL, line INTEGER NOT NULL,
        page INTEGER, UNIQUE (bank, number))""",
)
_FORMAT_2 = (
    "ALTER TABLE packs ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE packs ADD COLUMN scope TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE packs ADD COLUMN embedder TEXT",
    """CREATE TABLE folders (pack INTEGER NOT NULL REFERENCES packs ON DELETE CASCADE, path TEXT NOT NULL,
        device TEXT NOT NULL, lazy INTEGER NOT NULL, PRIMARY KEY (pack, path))""",
    "ALTER TABLE documents ADD COLUMN folder TEXT",
    "ALTER TABLE documents ADD COLUMN stamp TEXT",
    "ALTER TABLE documents ADD COLUMN checksum TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE documents ADD COLUMN lazy INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE documents ADD COLUMN stale INTEGER NOT NULL DEFAULT 0",
    "UPDATE documents SET stamp = '' WHERE path != 'facts' AND path NOT GLOB 'stdin:*'",
    "CREATE INDEX documents_by_checksum ON documents (checksum)",
    "ALTER TABLE banks ADD COLUMN grouped INTEGER NOT NULL DEFAULT 1",
    "CREATE INDEX banks_by_digest ON banks (digest)",
    "ALTER TABLE passages ADD COLUMN unit TEXT NOT NULL DEFAULT 'line'",
    "CREATE TABLE vectors (passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector BLOB NOT NULL)",
    """CREATE TABLE sketches (pack INTEGER NOT NULL REFERENCES packs ON DELETE CASCADE, block INTEGER NOT NULL,
        centre BLOB NOT NULL, passages BLOB NOT NULL, signs BLOB NOT NULL, PRIMARY KEY (pack, block))""",
)
_FORMAT_3 = (
    "ALTER TABLE packs ADD COLUMN form TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE banks ADD COLUMN form TEXT NOT NULL DEFAULT ''",
    """CREATE TABLE studies (bank INTEGER NOT NULL REFERENCES banks ON DELETE CASCADE, model TEXT NOT NULL,
        held_out INTEGER NOT NULL, question TEXT NOT NULL, answer TEXT NOT NULL)""",
    "CREATE INDEX studies_by_bank ON studies (bank)",
)
_FORMAT_4 = (
    "ALTER TABLE documents ADD COLUMN named INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE documents ADD COLUMN screened INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE documents ADD COLUMN estimated INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE documents ADD COLUMN left_out TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE documents ADD COLUMN adapter TEXT NOT NULL DEFAULT ''",
    "UPDATE documents SET named = 1, screened = 1 WHERE folder IS NULL OR kind = 'facts'",
    """CREATE TABLE removed_facts (document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
        digest TEXT NOT NULL, PRIMARY KEY (document, digest)) WITHOUT ROWID""",
    """CREATE TABLE arrivals (pack TEXT NOT NULL, path TEXT NOT NULL, lazy INTEGER NOT NULL, facts INTEGER NOT NULL,
        PRIMARY KEY (pack, path)) WITHOUT ROWID""",
    """CREATE TABLE erasures (id INTEGER PRIMARY KEY AUTOINCREMENT, pack INTEGER, path TEXT NOT NULL,
        digest TEXT NOT NULL)""",
    "ALTER TABLE documents ADD COLUMN title TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE documents ADD COLUMN date TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE documents ADD COLUMN has_own_date INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE documents ADD COLUMN reader INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE documents ADD COLUMN unread INTEGER NOT NULL DEFAULT 0",
    """UPDATE documents SET title = stem(path), date = date_in_name(path)
        WHERE path != 'facts' AND path NOT GLOB 'stdin:*'""",
    "UPDATE documents SET has_own_date = date != '', date = coalesce(nullif(date, ''), day_in_stamp(stamp))",
    "ALTER TABLE passages ADD COLUMN part TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE passages ADD COLUMN date TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE passages ADD COLUMN ocr INTEGER NOT NULL DEFAULT 0",
    """CREATE TABLE tables (document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE, number INTEGER NOT NULL,
        content TEXT NOT NULL, PRIMARY KEY (document, number))""",
    """CREATE TABLE scans (document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE, key TEXT NOT NULL,
        result TEXT NOT NULL, PRIMARY KEY (document, key))""",
    "CREATE INDEX scans_by_key ON scans (key)",
    "CREATE TRIGGER scans_erased AFTER DELETE ON scans BEGIN INSERT INTO erasures (path, digest) VALUES ('', ''); END",
    # Under the older formats, removed text left traces.
    "INSERT INTO erasures (path, digest) SELECT '', '' FROM packs LIMIT 1",
)
# A new file takes every step, so that it is the same as one that was upgraded.
_STEPS = (_FORMAT_1, _FORMAT_2, _FORMAT_3, _FORMAT_4)
_WAIT_SECONDS = 120
# Within `kept_open`: the connections that are not in use.
_idle = ContextVar[dict[Path, sqlite3.Connection] | None]("idle", default=None)


class DamagedIndexError(DamagedError):
    pass


@contextlib.contextmanager
def kept_open() -> Iterator[None]:
    """Lets this thread's transactions share a connection. Opening one takes longer than most of them."""
    idle: dict[Path, sqlite3.Connection] = {}
    token = _idle.set(idle)
    try:
        yield
    finally:
        _idle.reset(token)
        for connection in idle.values():
            connection.close()


@contextlib.contextmanager
def reading(home: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the packs. Creates nothing. Writers wait for it, so keep it short."""
    path = home / FILE_NAME
    with _explained(path), _opened(path) if path.exists() else contextlib.closing(in_memory()) as connection:
        connection.execute("BEGIN")
        version = _version(connection, path)
        if version == VERSION:
            yield connection
        else:  # An older format; or none, if the first writer has not finished or was killed.
            with contextlib.closing(in_memory(connection.serialize() if version else None)) as upgraded:
                yield upgraded


@contextlib.contextmanager
def reading_with_new_index(home: Path) -> Iterator[sqlite3.Connection]:
    """Like `reading`, of a copy in memory."""
    with reading(home) as connection:
        image = connection.serialize()
    with _explained(home / FILE_NAME), contextlib.closing(in_memory(image)) as copy:
        copy.execute("BEGIN")
        index.rebuild(copy)
        yield copy


@contextlib.contextmanager
def writing(home: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, committed if the block succeeds."""
    path = home / FILE_NAME
    storage.make_private_folder(home)
    # Closing any descriptor of the file would drop the locks of this process's other connections.
    with storage.writing_to(home), contextlib.suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    with _explained(path), _opened(path) as connection:
        connection.execute("BEGIN IMMEDIATE")
        _upgrade(connection, _version(connection, path))
        index.ensure(connection)
        yield connection
        connection.execute("COMMIT")


def rewrite(home: Path) -> None:
    """Writes every page anew. `secure_delete` misses the copies that a row leaves when it moves between pages."""
    path = home / FILE_NAME
    with _explained(path), contextlib.closing(_connect(path)) as connection:
        connection.execute("VACUUM")


def in_memory(image: bytes | None = None) -> sqlite3.Connection:
    connection = _connect(":memory:")
    if image:
        connection.deserialize(image)
    _upgrade(connection, connection.execute("PRAGMA user_version").fetchone()[0])
    if not image:
        index.ensure(connection)
    return connection


def damaged(path: Path, cause: str) -> DamagedError:
    way_out = "Restore it from a backup, or move it away and add your documents again."
    return DamagedError(str(path), f"is damaged ({' '.join(cause.split())}). {way_out}")


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """What the block has not committed is rolled back."""
    idle = _idle.get()
    connection = (idle and idle.pop(path, None)) or _connect(path)
    with contextlib.ExitStack() as stack:
        stack.callback(connection.close)
        yield connection
        if idle is not None and path not in idle:
            connection.rollback()
            idle[path] = connection
            stack.pop_all()


def _connect(path: Path | str) -> sqlite3.Connection:
    # SQLite's default journal is kept. With a write-ahead log, even reading fails on a full or read-only disk.
    connection = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
    connection.text_factory = lambda data: data.decode(errors="replace")  # Damage is for the checksums to report.
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


def _upgrade(connection: sqlite3.Connection, version: int) -> None:
    if version == VERSION:
        return
    connection.create_function("stem", 1, lambda path: PurePath(path).stem)
    connection.create_function("date_in_name", 1, record.date_in_name)
    connection.create_function("day_in_stamp", 1, record.day_in_stamp)
    for reached, step in enumerate(_STEPS[version:], version + 1):
        for statement in step:
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {reached}")


def _version(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise KpedgeError(f"{path} was written by a newer kpedge (format {version}). Upgrade kpedge.")
    return version


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if index.is_cause_of(error):
            reason = (
                "has a damaged search index. The text is whole, and the index is rebuilt when a search meets the fault."
            )
            raise DamagedIndexError(str(path), reason) from error
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise KpedgeError(f"Another program keeps {path} locked. Close it, and try again.") from error
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            raise StorageError(
                f"Cannot use {path}: {error}. Free some disk space or check the folder's permissions, and try again."
            ) from error
        raise damaged(path, str(error)) from error
