"""Picks the bank for a question, and the passages that an answer cites."""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.documents.files import Document
from kpedge.documents.passages import Passage
from kpedge.library import database, index
from kpedge.library.banks import Bank
from kpedge.library.packs import Packs
from kpedge.results import Hit, Source

_MAX_SOURCES = 3
# A passage that scores less than this share of the best one is not cited.
_MIN_SHARE = 0.5


@dataclass(frozen=True)
class Route:
    """Bank `number` of the `count` that the document has. If not `matched`, it is merely the first."""

    pack: str | None
    path: str
    number: int
    count: int
    bank: Bank
    matched: bool


class NoMatch:
    """None of several documents has a word of the question."""


def route(packs: Packs, names: Sequence[str], question: str) -> Route | NoMatch | None:
    """The bank of the best passage. With no matching word: the first bank, if there is just one document."""
    if not names:
        return None
    if matches := index.search(packs.connection, question, [packs.id(name) for name in names], 1):
        row = packs.bank_row(matches[0].bank)
    else:
        rows = [row for name in names for row in packs.banks(name)]
        if len({row.path for row in rows}) != 1:
            return NoMatch()
        row = rows[0]
    return Route(row.pack, row.path, row.number, len(packs.banks(row.pack, row.path)), packs.bank(row), bool(matches))


def search(packs: Packs, names: Sequence[str], query: str, limit: int) -> list[Hit]:
    hits = []
    for match in index.search(packs.connection, query, [packs.id(name) for name in names], limit):
        row = packs.bank_row(match.bank)
        source = _source(row.pack, row.path, packs.passage(match.passage))
        hits.append(Hit(**dataclasses.asdict(source), score=match.score))
    return hits


def cite(chosen: Route, question: str, answer: str) -> list[Source]:
    """The bank's passages that share most with the question and the answer, weighing words within this bank alone."""
    with contextlib.closing(database.in_memory()) as connection:
        scratch = Packs(connection)
        scratch.put("bank", chosen.bank.tokens, Document("", "", "text"), [chosen.bank])
        scores: dict[int, float] = {}
        # Each is scaled to its own best match, or a long answer would drown out the question.
        for text in (question, answer):
            matches = index.search(connection, text, [scratch.id("bank")], len(chosen.bank.passages))
            for match in matches:
                scores[match.passage] = scores.get(match.passage, 0) + match.score / matches[0].score
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:_MAX_SOURCES]
        best = [scratch.passage(passage) for passage in ranked if scores[passage] >= _MIN_SHARE * scores[ranked[0]]]
    return [_source(chosen.pack, chosen.path, passage) for passage in best or chosen.bank.passages[:1]]


def _source(pack: str | None, path: str, passage: Passage) -> Source:
    return Source(pack, path, passage.page, passage.location, passage.text)
