"""The passages' embeddings, and finding the nearest without reading them all.

A sketch holds one bit for each dimension of each vector in a block of passages: the side of the block's mean on which
it lies. Counting equal bits gives candidates, and their whole vectors decide.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

_BLOCK = 8192
_CANDIDATES = 256
_CANDIDATES_PER_BLOCK = 24
_OF_PACK = "JOIN banks ON banks.id = bank JOIN documents ON documents.id = document WHERE pack = ?"


def encode(vector: Vectors) -> bytes:
    """One byte a dimension. Only the direction matters, so the scale is not kept."""
    return bytes(np.round(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).tobytes())


def decode(blobs: Sequence[bytes]) -> Vectors:
    rows = np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1).astype(np.float32)
    return unit(rows)


def unit(rows: Vectors) -> Vectors:
    scaled: Vectors = rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + np.float32(1e-9))
    return scaled


def adopt(connection: sqlite3.Connection, pack: int, embedder: str) -> None:
    """Vectors of two models cannot be compared, so those of any other go."""
    query = "UPDATE packs SET embedder = :name WHERE id = :pack AND embedder IS NOT :name"
    if connection.execute(query, {"name": embedder, "pack": pack}).rowcount:
        connection.execute(
            f"DELETE FROM vectors WHERE passage IN (SELECT passages.id FROM passages {_OF_PACK})", (pack,)
        )
        connection.execute("DELETE FROM sketches WHERE pack = ?", (pack,))


def missing(connection: sqlite3.Connection, pack: int, embedder: str) -> dict[int, int]:
    """The length of each passage that has no vector by this model."""
    is_current = connection.execute("SELECT 1 FROM packs WHERE id = ? AND embedder = ?", (pack, embedder)).fetchone()
    condition = "AND passages.id NOT IN (SELECT passage FROM vectors)" if is_current else ""
    query = f"SELECT passages.id, length(text) FROM passages {_OF_PACK} {condition} ORDER BY passages.id"
    return dict(connection.execute(query, (pack,)).fetchall())


def load(connection: sqlite3.Connection, passages: Collection[int]) -> dict[int, bytes]:
    query = "SELECT passage, vector FROM vectors WHERE passage IN (SELECT value FROM json_each(?))"
    return dict(connection.execute(query, (json.dumps(list(passages)),)).fetchall())


def store(connection: sqlite3.Connection, pack: int, found: Mapping[int, bytes], removed: Iterable[int] = ()) -> None:
    """`removed` are passages that are gone, and have to leave the sketches."""
    connection.executemany("INSERT OR REPLACE INTO vectors (passage, vector) VALUES (?, ?)", found.items())
    for block in {passage // _BLOCK for passage in (*found, *removed)}:
        _sketch(connection, pack, block)


def near(connection: sqlite3.Connection, packs: Sequence[int], query: Vectors) -> list[int]:
    """Passages among which the nearest almost certainly are, in no order."""
    blocks = connection.execute(
        "SELECT centre, passages, signs FROM sketches WHERE pack IN (SELECT value FROM json_each(?))",
        (json.dumps(list(packs)),),
    ).fetchall()
    share = max(_CANDIDATES // max(len(blocks), 1), _CANDIDATES_PER_BLOCK)
    found: list[int] = []
    for centre, ids, signs in blocks:
        passages = np.frombuffer(ids, "<i8")
        if len(passages) > share:
            wanted = _signs(query[None] - np.frombuffer(centre, "<f4"))
            differing = np.bitwise_count(np.frombuffer(signs, np.uint64).reshape(len(wanted), -1) ^ wanted)
            passages = passages[np.argpartition(differing.sum(axis=0, dtype=np.uint16), share)[:share]]
        found += passages.tolist()
    return found


def _sketch(connection: sqlite3.Connection, pack: int, block: int) -> None:
    rows = connection.execute(
        """SELECT passage, vector FROM vectors CROSS JOIN passages ON passages.id = passage
           CROSS JOIN banks ON banks.id = bank CROSS JOIN documents ON documents.id = document
           WHERE pack = ? AND passage BETWEEN ? AND ?""",
        (pack, block * _BLOCK, (block + 1) * _BLOCK - 1),
    ).fetchall()
    connection.execute("DELETE FROM sketches WHERE pack = ? AND block = ?", (pack, block))
    if rows:
        passages, blobs = zip(*rows, strict=True)
        vectors = decode(blobs)
        centre = vectors.mean(axis=0).astype("<f4")
        columns = centre, np.array(passages, "<i8"), _signs(vectors - centre)
        connection.execute(
            "INSERT INTO sketches VALUES (?, ?, ?, ?, ?)", (pack, block, *(c.tobytes() for c in columns))
        )


def _signs(rows: Vectors) -> NDArray[np.uint64]:
    """One column for each vector, so that numpy adds along long rows."""
    padded = np.pad(rows > 0, ((0, 0), (0, -rows.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(padded, axis=1).view(np.uint64).T)
