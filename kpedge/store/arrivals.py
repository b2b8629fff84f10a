"""The files and folders that `add` was given and has yet to store, so that `sync` can continue it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.store.packs import Packs


@dataclass(frozen=True)
class Arrival:
    """`pack` is a name, since the pack is made with its first document. `facts` says that each line is a fact."""

    pack: str
    path: str
    lazy: bool
    facts: bool = False


def expect(packs: Packs, arrivals: Sequence[Arrival]) -> None:
    query = "INSERT OR REPLACE INTO arrivals VALUES (?, ?, ?, ?)"
    packs.connection.executemany(query, map(dataclasses.astuple, arrivals))


def waiting(packs: Packs) -> list[Arrival]:
    return [Arrival(*row) for row in packs.connection.execute("SELECT pack, path, lazy, facts FROM arrivals")]


def settle(packs: Packs, arrivals: Sequence[Arrival]) -> None:
    query = "DELETE FROM arrivals WHERE pack = ? AND path = ?"
    packs.connection.executemany(query, ((each.pack, each.path) for each in arrivals))


def rename(packs: Packs, old: str, new: str) -> None:
    packs.connection.execute("UPDATE OR REPLACE arrivals SET pack = ? WHERE pack = ?", (new, old))


def forget(packs: Packs, pack: str) -> None:
    packs.connection.execute("DELETE FROM arrivals WHERE pack = ?", (pack,))
