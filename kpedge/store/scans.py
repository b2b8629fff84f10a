"""The results of OCR, one for each page. Each file's record holds its own, so they go with the last that uses them."""

from collections.abc import Mapping

from kpedge.store.packs import Packs
from kpedge.store.record import LeftOut


def find(packs: Packs, key: str) -> str | None:
    """In any pack."""
    row = packs.connection.execute("SELECT result FROM scans WHERE key = ?", (key,)).fetchone()
    return str(row[0]) if row else None


def everything(packs: Packs) -> dict[str, str]:
    return dict(packs.connection.execute("SELECT key, result FROM scans"))


def add(packs: Packs, pack: str, path: str, results: Mapping[str, str]) -> None:
    """Does nothing if the pack does not follow that file."""
    if (row := packs.file(pack, path)) and row.record.left_out != LeftOut.REMOVED:
        query = "INSERT OR IGNORE INTO scans VALUES (?, ?, ?)"
        packs.connection.executemany(query, ((row.id, key, result) for key, result in results.items()))


def keep_only(packs: Packs, pack: str, path: str, results: Mapping[str, str]) -> None:
    """The database notes an erasure for each that goes."""
    if row := packs.file(pack, path):
        keys = packs.connection.execute("SELECT key FROM scans WHERE document = ?", (row.id,)).fetchall()
        gone = [(row.id, key) for (key,) in keys if key not in results]
        packs.connection.executemany("DELETE FROM scans WHERE document = ? AND key = ?", gone)
    if results:
        add(packs, pack, path, results)


def is_secret(packs: Packs, checksum: str) -> bool:
    """Whether a file with these bytes was left out as one. No result of such a file is kept."""
    query = "SELECT 1 FROM documents WHERE checksum = ? AND left_out = ?"
    return bool(checksum and packs.connection.execute(query, (checksum, LeftOut.SECRET)).fetchone())
