"""What a model has asked itself about a bank, and answered. It goes when the bank does."""

import enum
from collections.abc import Sequence

from kpedge.store.packs import BankRow, Packs


class Use(enum.IntEnum):
    """No question has two uses. The column `held_out` has the number."""

    FITTING = 0
    CHECKING = 1
    TRAINING = 2


def load(packs: Packs, row: BankRow, model: str, use: Use) -> list[tuple[str, str]]:
    query = "SELECT question, answer FROM studies WHERE bank = ? AND model = ? AND held_out = ? ORDER BY rowid"
    return list(packs.connection.execute(query, (row.id, model, use.value)))


def save(packs: Packs, row: BankRow, model: str, use: Use, pairs: Sequence[tuple[str, str]]) -> None:
    """Nothing is saved if the bank has changed meanwhile, or another process has been quicker."""
    query = "INSERT INTO studies SELECT id, ?, ?, ?, ? FROM banks WHERE id = ? AND digest = ?"
    if not load(packs, row, model, use):
        packs.connection.executemany(query, ((model, use.value, *pair, row.id, row.digest) for pair in pairs))
