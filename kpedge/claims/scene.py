"""The passages that the model saw, word by word, with how much of the question each sentence has."""

import collections
import functools
import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from kpedge.claims.asking import Asked
from kpedge.claims.words import Span, Word, sentences, words
from kpedge.search import keywords
from kpedge.store.packs import Excerpt

_REMEMBERED_PASSAGES = 256
_CONTEXT_CHARACTERS, _CONTEXT_SHARE = 600, 0.5


@dataclass(frozen=True)
class Sentence:
    """`roots` leaves out fillers. `pairs` are the roots of neighbouring words, with the fillers."""

    span: Span
    words: list[Word]
    roots: frozenset[str]
    pairs: frozenset[tuple[str, str]]


def pairs(of: Sequence[Word]) -> frozenset[tuple[str, str]]:
    return frozenset(itertools.pairwise(word.root for word in of))


class Scene:
    """`owners` has each sentence's place in `seen`. `weights` has the question's roots, and sums to 1 or is empty.

    `context` is what a follow-up question leans on.
    """

    def __init__(
        self, question: str, seen: Sequence[Excerpt], routed: Excerpt | None = None, context: str = ""
    ) -> None:
        self.asked, self.seen = Asked.of(question), seen
        self.routed = seen.index(routed) if routed in seen else None
        parts = [_parse(excerpt.passage.text) for excerpt in seen]
        self.sentences = [sentence for part in parts for sentence in part]
        self.owners = [number for number, part in enumerate(parts) for _ in part]
        self.counts = collections.Counter(root for sentence in self.sentences for root in sentence.roots)
        shares = ((words(context[:_CONTEXT_CHARACTERS]), _CONTEXT_SHARE), (self.asked.words, 1.0))
        self.weights = keywords.normalized(
            {word.root: share * self.rarity(word.root) for own, share in shares for word in own if word.kind}
        )
        self.titles = [words(f"{PurePath(excerpt.path).stem} {excerpt.passage.heading}") for excerpt in seen]
        self.passage_roots = [frozenset().union(*(sentence.roots for sentence in part)) for part in parts]

    def rarity(self, root: str) -> float:
        return math.log(1 + (len(self.sentences) + 4) / (self.counts[root] or 1))

    def cover(self, roots: Collection[str]) -> float:
        """The share of the question that these roots have."""
        return sum(weight for root, weight in self.weights.items() if root in roots)

    def before(self, number: int) -> Sentence | None:
        """The sentence before that one, in its passage."""
        return self.sentences[number - 1] if number and self.owners[number - 1] == self.owners[number] else None

    def words_of(self, passage: int) -> list[Word]:
        return [word for sentence in _parse(self.seen[passage].passage.text) for word in sentence.words]

    def text(self, number: int) -> str:
        return self.seen[self.owners[number]].passage.text[slice(*self.sentences[number].span)]


@functools.lru_cache(_REMEMBERED_PASSAGES)
def _parse(text: str) -> list[Sentence]:
    parsed = ((span, words(text, span)) for span in sentences(text))
    return [
        Sentence(span, found, frozenset(word.root for word in found if word.kind), pairs(found))
        for span, found in parsed
        if found
    ]
