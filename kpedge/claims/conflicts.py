"""The ways in which a claim can have the words of a sentence and still say something else."""

import re
from collections.abc import Sequence

from kpedge.claims.words import NEGATIONS, NEIGHBOURS, Word, likeness

# A claim that has one of a row does not agree with a sentence that has only another.
_OPPOSITES = [
    [re.compile(rf"\b(?:{side})\b", re.IGNORECASE) for side in row]
    for row in (
        ("before|prior to|until", "after"),
        ("over|above|more than|at least", "under|below|less than|fewer than|at most"),
        ("must", "may"),
        ("with", "without"),
    )
] + [[re.compile(re.escape(sign)) for sign in "$€£¥"]]


def is_opposite(claim: str, sentences: str) -> bool:
    sides = ([{side for side in row if side.search(text)} for text in (claim, sentences)] for row in _OPPOSITES)
    return any(ours and theirs and not ours & theirs for ours, theirs in sides)


def denies(claim: Sequence[Word], there: Sequence[Word]) -> bool:
    """Whether only one of the two negates a word that they share."""
    if not any(word.stem in NEGATIONS for word in (*claim, *there)):
        return False
    ours = theirs = False
    for at, word in enumerate(claim):
        if word.kind and (places := [place for place, other in enumerate(there) if other.root == word.root]):
            ours = ours or is_negated(claim, at)
            theirs = theirs or is_negated(there, max(places, key=lambda place: likeness(claim, at, there, place)))
    return ours != theirs


def is_negated(part: Sequence[Word], at: int) -> bool:
    before = reversed(part[max(at - NEIGHBOURS, 0) : at])
    return next((not word.kind for word in before if word.kind or word.stem in NEGATIONS), False)
