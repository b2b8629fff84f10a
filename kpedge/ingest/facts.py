"""Banks of loose facts. A new fact first waits in a bank of its own, then joins the facts that are most like it."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import xxhash

from kpedge.documents.passages import Passage
from kpedge.store import banks, vectors
from kpedge.store.banks import Bank, Measure
from kpedge.store.packs import DocumentRow, Packs
from kpedge.store.vectors import Vectors

# A small model picks the wrong one of many similar facts. A bank starts with at most the first number, and can grow to
# the second.
_CLUSTER, _FULL = 24, 40
_NEAREST_BANKS = 3
_ROUNDS = 8


def digest(fact: str) -> str:
    """The same whatever the fact's letter case, space and full stop."""
    return xxhash.xxh3_64_hexdigest(" ".join(fact.casefold().split()).rstrip(".。").encode())


def place(
    lines: Sequence[Passage], earlier: Sequence[Bank], measure: Measure, limit: int, advance: Callable[[int], None]
) -> list[Bank]:
    """Facts that were there before stay in their banks."""
    new = {line.text: dataclasses.replace(line, gap="\n") for line in reversed(lines)}
    placed = []
    for bank in earlier:
        if members := [new.pop(passage.text) for passage in bank.passages if passage.text in new]:
            whole = len(members) == len(bank.passages)
            tokens = bank.tokens if whole and bank.tokens else banks.make(members, measure).tokens
            placed.append(Bank(members, tokens, bank.grouped))
    waiting = list(reversed(new.values()))
    for start in range(0, len(waiting), _CLUSTER):
        batch = waiting[start : start + _CLUSTER]
        # The pieces of a fact that is longer than a bank have to stay in order.
        placed += (
            dataclasses.replace(bank, grouped=any(passage.text not in new for passage in bank.passages))
            for bank in banks.form(batch, measure, limit, advance)
        )
    return placed


def load(packs: Packs, pack: str, path: str) -> tuple[DocumentRow | None, list[Bank], dict[str, bytes]]:
    """A document of facts, its banks, and the vectors by their fact."""
    rows = packs.banks(pack, path)
    meanings: dict[str, bytes] = {}
    for row in rows:
        members = packs.passages(row.id)
        meanings |= {members[id].text: blob for id, blob in vectors.load(packs.connection, members).items()}
    return packs.document(pack, path), [packs.bank(row) for row in rows], meanings


def group(placed: Sequence[Bank], meanings: Mapping[str, bytes], measure: Measure, limit: int) -> list[Bank]:
    """Settles the waiting facts. Without a vector for every fact, they stay in the order in which they came."""
    settled = [bank for bank in placed if bank.grouped]
    waiting = [fact for bank in placed if not bank.grouped for fact in bank.passages]

    def embedded(facts: Sequence[Passage]) -> Vectors:
        if all(fact.text in meanings for fact in facts):
            return vectors.decode([meanings[fact.text] for fact in facts])
        return np.zeros((len(facts), len(next(iter(meanings.values()), b"0"))), np.float32)

    # Many new facts make banks of their own: spreading them would have every old bank read again.
    if settled and len(waiting) < _CLUSTER // 2:
        centres = vectors.unit(np.array([embedded(bank.passages).sum(axis=0) for bank in settled]))
        waiting = [fact for fact in waiting if not _join(fact, centres @ embedded([fact])[0], settled, measure, limit)]
    if waiting:
        for cluster in _clusters(embedded(waiting), np.arange(len(waiting))):
            settled += banks.form([waiting[number] for number in sorted(cluster)], measure, limit, lambda _: None)
    return settled


def _join(fact: Passage, likeness: Vectors, settled: list[Bank], measure: Measure, limit: int) -> bool:
    """Puts the fact at the end of a near bank that has room, so that the start of that bank's state stays valid."""
    with_room = [number for number, bank in enumerate(settled) if len(bank.passages) < _FULL]
    for number in sorted(with_room, key=lambda number: (-likeness[number], -number))[:_NEAREST_BANKS]:
        if (grown := banks.make([*settled[number].passages, fact], measure)).tokens <= limit:
            settled[number] = grown
            return True
    return False


def _clusters(points: Vectors, members: np.ndarray) -> Iterator[list[int]]:
    """Bisecting k-means. Neither side gets less than a third, so no cluster is a scrap and the depth is logarithmic."""
    if len(members) <= _CLUSTER:
        yield members.tolist()
        return
    centred = points[members] - points[members].mean(axis=0)
    direction, third = centred[np.argmax(np.abs(centred).sum(axis=1))], len(members) // 3
    for _ in range(_ROUNDS):
        sides = centred @ direction
        order = np.argsort(sides, kind="stable")
        cut = int(np.clip(np.sum(sides < 0) or len(members) // 2, third, len(members) - third))
        direction = centred[order[cut:]].mean(axis=0) - centred[order[:cut]].mean(axis=0)
    yield from _clusters(points, members[order[:cut]])
    yield from _clusters(points, members[order[cut:]])
