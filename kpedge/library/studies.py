"""What a model has asked itself about a bank, and answered. It goes when the bank does."""

from collections.abc import Sequence

from kpedge.library.packs import BankRow, Packs


def load(packs: Packs, row: BankRow, model: str, *, held_out: bool) -> list[tuple[str, str]]:
    query = "SELECT question, answer FROM studies WHERE bank = ? AND model = ? AND held_out = ? ORDER BY rowid"
    return list(packs.connection.execute(query, (row.id, model, held_out)))


def save(packs: Packs, row: BankRow, model: str, pairs: Sequence[tuple[str, str]], *, held_out: bool) -> None:
    """Nothing is saved if the bank has changed meanwhile, or another process has been quicker."""
    query = "INSERT INTO studies SELECT id, ?, ?, ?, ? FROM banks WHERE id = ? AND digest = ?"
    if not load(packs, row, model, held_out=held_out):
        packs.connection.executemany(query, ((model, held_out, *pair, row.id, row.digest) for pair in pairs))
