"""How well a passage matches the words of a question: BM25, plus the share that one of its sentences covers."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kpedge.text import terms

_K1, _B = 1.2, 0.75
# What two words gain by standing together as they do in the question, as a share of the lighter one.
_TOGETHER = 0.5
_PHRASE_WORDS = 64


@dataclass(frozen=True)
class Overlap:
    """`coverage` is the share of the question's weight that the passage has at all, in the terms `found`."""

    score: float
    coverage: float
    found: frozenset[str]


def rarity(frequency: int, total: int) -> float:
    return math.log(1 + (total - frequency + 0.5) / (frequency + 0.5))


def normalized(weights: Mapping[str, float]) -> dict[str, float]:
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}


def overlaps(weights: Mapping[str, float], entries: Sequence[tuple[str, str]]) -> list[Overlap]:
    """An entry is a title and a text, both made `terms.searchable`."""
    usual = sum(body.count(" ") for _, body in entries) / max(len(entries), 1)
    needles = {term: f" {term} " for term in weights}
    return [_overlap(weights, needles, title, body, usual) for title, body in entries]


def phrases(question: str, weights: Mapping[str, float]) -> dict[str, float]:
    """What each pair of the question's neighbouring words adds to the score of a text that has it."""
    found = {}
    for pair in itertools.pairwise(map(terms.forms, terms.words(question)[:_PHRASE_WORDS])):
        if lighter := min(sum(weights.get(term, 0) for term in forms) for forms in pair):
            found[f" {' '.join(pair[0])} {pair[1][0]} "] = _TOGETHER * lighter
    return found


def entries(texts: Sequence[str]) -> list[tuple[str, str]]:
    return [("", terms.searchable(text)) for text in texts]


def scores(words: Sequence[str], among: Sequence[tuple[str, str]]) -> list[float]:
    """A score for each entry, weighing the words within these entries alone."""
    wanted = dict.fromkeys(term for word in words for term in terms.forms(word))
    weights = {term: rarity(sum(f" {term} " in body for _, body in among), len(among)) for term in wanted}
    return [overlap.score for overlap in overlaps(normalized(weights), among)]


def _overlap(weights: Mapping[str, float], needles: Mapping[str, str], title: str, body: str, usual: float) -> Overlap:
    whole = title + body
    counts = {term: count for term, needle in needles.items() if (count := whole.count(needle))}
    if not counts:
        return Overlap(0.0, 0.0, frozenset())
    damping = _K1 * (1 - _B + _B * body.count(" ") / usual)
    bm25 = sum(weights[term] * count * (_K1 + 1) / (count + damping) for term, count in counts.items())
    present = [(needles[term], weights[term]) for term in counts]
    sentences = (title + sentence for sentence in body.split(terms.BREAK))
    closest = max(sum([weight for needle, weight in present if needle in sentence]) for sentence in sentences)
    return Overlap(bm25 + closest, sum(weight for _, weight in present), frozenset(counts))
