"""Ranks passages for a question: keywords and embeddings, fused by rank."""

import bisect
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kpedge.search import keywords
from kpedge.store import index, vectors
from kpedge.store.packs import Packs
from kpedge.text import terms

_CANDIDATES = 20
# Of a longer question, the rarest terms are used.
_MAX_WORDS, _MAX_TERMS = 256, 64
# Reciprocal rank fusion. Its usual constant of 60 lets a middling place in both lists beat a clear win in one.
_RANK_OFFSET = 3
# The keywords' vote grows with the share of the question that they found, so across languages the embeddings decide.
_KEYWORD_VOTE = 3
# For this many of the best passages, the other parts of their paragraph are raised by a share of the difference.
_WITH_HALVES, _HALF_SHARE = 3, 0.4
# What each part of the context counts for, beside the part before it.
_FADING = 0.6
# Keyword scores within this factor share a place. Without embeddings, their difference still breaks the tie.
_CLOSE, _TIE_BREAK = 1.02, 1e-6
# In a few passages, every word that occurs at all would seem common.
_SMALLEST_LIBRARY = 100


@dataclass(frozen=True)
class Meaning:
    """An embedding by `model`, whose usual cosines are `unrelated` and `related`."""

    model: str
    vector: vectors.Vectors
    unrelated: float
    related: float


@dataclass(frozen=True)
class Query:
    """`context` is what was said before, the likeliest to matter first. It weighs `context_share` of the text."""

    text: str
    meaning: Meaning | None = None
    context: Sequence[str] = ()
    context_share: float = 0.0


@dataclass(frozen=True)
class Within:
    """The packs to search, and documents in them to leave out."""

    packs: Sequence[int]
    without: Collection[int] = ()

    @property
    def condition(self) -> str:
        packs, without = (", ".join(map(str, ids)) for ids in (self.packs, self.without))
        return f"pack IN ({packs}) AND NOT stale AND documents.id NOT IN ({without})"


@dataclass(frozen=True)
class Match:
    """`score` orders the matches of one search. The others can be compared across searches.

    `keywords` is the passage's keyword score, and `found` the weight of each of the question's terms that it has.
    `closeness` is about 0 for an unrelated passage and 1 for one that answers, or None without embeddings.
    """

    passage: int
    bank: int
    score: float
    keywords: float
    found: Mapping[str, float]
    closeness: float | None

    @property
    def coverage(self) -> float:
        return sum(self.found.values())


def rank(packs: Packs, within: Within, query: Query, limit: int) -> list[Match]:
    connection, wide = packs.connection, max(limit, _CANDIDATES)
    total = index.size(connection)
    own = _frequencies(
        packs, terms.content_words(query.text) or ([] if query.context else terms.words(query.text)), total
    )
    earlier = _frequencies(packs, terms.content_words(" ".join(query.context)), total)
    weights = _weights(own, total)
    for term, weight in _context_weights(query.context, earlier, total).items():
        weights[term] = weights.get(term, 0) + query.context_share * weight

    leading = index.candidates(connection, own | earlier, within.condition, wide)
    halves = [(id, other) for id in leading[:_WITH_HALVES] for other in packs.rest_of_paragraph(id)]
    wanted = {*leading, *(other for _, other in halves)}
    if earlier:
        wanted.update(index.candidates(connection, own, within.condition, wide))
    closeness = _closeness(packs, within, query.meaning, wanted) if query.meaning else {}
    nearest = list(_ranks(closeness))[: 2 * wide]
    banks = _banks(packs, within, wanted.union(nearest))
    wanted.update([id for id in nearest if id in banks][:wide])

    entries = index.entries(connection, wanted)
    overlaps = dict(zip(entries, keywords.overlaps(weights, list(entries.values())), strict=True))
    phrases = keywords.phrases(query.text, weights).items()
    by_words = _close_ranks(
        {id: overlaps[id].score + sum(gain for phrase, gain in phrases if phrase in entries[id][1]) for id in overlaps}
    )
    by_meaning = _ranks({id: closeness[id] for id in overlaps if id in closeness})
    shares = _weights(own, max(total, _SMALLEST_LIBRARY))
    fused = {}
    for id, overlap in overlaps.items():
        vote = _KEYWORD_VOTE * overlap.coverage / (sum(weights.values()) or 1) if closeness else 1
        # A passage that is not embedded yet keeps its place.
        fused[id] = vote / (_RANK_OFFSET + by_words[id]) + 1 / (_RANK_OFFSET + by_meaning.get(id, by_words[id]))
        fused[id] += _TIE_BREAK * overlap.score
    # A question can name its subject in one part of a paragraph, and have its answer in the next.
    scores = fused.copy()
    for id, other in halves:
        scores[other] = max(scores[other], fused[other] + _HALF_SHARE * (fused[id] - fused[other]))

    def match(id: int) -> Match:
        found = {term: share for term, share in shares.items() if term in overlaps[id].found}
        return Match(id, banks[id], scores[id], overlaps[id].score, found, closeness.get(id))

    return [match(id) for id in list(_ranks(scores))[:limit]]


def size(packs: Packs, within: Within, most: int) -> int:
    """How many passages the within has, counted no further than `most`."""
    query = f"""SELECT 1 FROM documents CROSS JOIN banks ON document = documents.id
        CROSS JOIN passages ON bank = banks.id WHERE {within.condition} LIMIT ?"""
    return int(packs.connection.execute(f"SELECT count(*) FROM ({query})", (most,)).fetchone()[0])


def _frequencies(packs: Packs, words: Sequence[str], total: int) -> dict[str, int]:
    ends = words if len(words) <= _MAX_WORDS else [*words[: _MAX_WORDS // 2], *words[-_MAX_WORDS // 2 :]]
    wanted = dict.fromkeys(term for word in ends for term in terms.forms(word))
    found = {term: index.frequency(packs.connection, term, total) for term in wanted}
    return {term: found[term] for term in sorted(found, key=lambda term: found[term] or total)[:_MAX_TERMS]}


def _weights(frequencies: Mapping[str, int], total: int) -> dict[str, float]:
    return keywords.normalized({term: keywords.rarity(count, total) for term, count in frequencies.items()})


def _context_weights(context: Sequence[str], frequencies: Mapping[str, int], total: int) -> dict[str, float]:
    weights: dict[str, float] = {}
    for place, text in enumerate(context):
        for term in (term for word in terms.content_words(text) for term in terms.forms(word) if frequencies.get(term)):
            weights.setdefault(term, keywords.rarity(frequencies[term], total) * _FADING**place)
    return keywords.normalized(weights)


def _closeness(packs: Packs, within: Within, meaning: Meaning, also: Collection[int]) -> dict[int, float]:
    embedded = [pack for pack in within.packs if packs.embedder(pack) == meaning.model]
    if len(embedded) < len(within.packs):
        also = _banks(packs, Within(embedded), also).keys()
    blobs = vectors.load(packs.connection, {*also, *vectors.near(packs.connection, embedded, meaning.vector)})
    if not blobs:
        return {}
    # Not a matrix product: BLAS would wake threads that then spin beside llama.cpp's.
    cosines = np.einsum("ij,j->i", vectors.decode(list(blobs.values())), meaning.vector)
    return dict(
        zip(blobs, ((cosines - meaning.unrelated) / (meaning.related - meaning.unrelated)).tolist(), strict=True)
    )


def _banks(packs: Packs, within: Within, passages: Collection[int]) -> dict[int, int]:
    """The bank of each of those passages that are in the within."""
    rows = packs.connection.execute(
        f"""SELECT passages.id, bank FROM json_each(?) AS wanted CROSS JOIN passages ON passages.id = value
            CROSS JOIN banks ON banks.id = bank CROSS JOIN documents ON documents.id = document
            WHERE {within.condition}""",
        (json.dumps(list(passages)),),
    )
    return dict(rows.fetchall())


def _close_ranks(scores: Mapping[int, float]) -> dict[int, int]:
    """Scores that are all but equal share a place, and leave the decision to the other ranking."""
    ordered = sorted(scores.values())
    return {id: 1 + len(ordered) - bisect.bisect_right(ordered, score * _CLOSE) for id, score in scores.items()}


def _ranks(scores: Mapping[int, float]) -> dict[int, int]:
    return {id: place for place, id in enumerate(sorted(scores, key=lambda id: (-scores[id], id)), 1)}
