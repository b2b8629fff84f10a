"""The ways in which a claim can have the words of a sentence and still say something else."""

import re
from collections.abc import Sequence

from kpedge.claims.words import NEGATIONS, Kind, Word, words

# How many neighbours on each side say which place in a sentence a word has.
_AROUND = 4
# The least `_likeness` at which two words have the same place.
_SAME_PLACE = 1.0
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
# As tables are stored: "name: Ann; room: 12".
_CELL = re.compile(r"(?:^|; )([^:;\n]{1,60}): ([^;\n]*)")


def rival(claim: Sequence[Word], at: int, there: Sequence[Word], *, is_absent: bool, is_alike: bool) -> Word | None:
    """What the sentences have in the place of the claim's word, if that is another of its kind.

    `is_absent` says that they lack the word, and `is_alike` that they have all the rest of the claim.
    """
    word = claim[at]
    likeness = {other: _likeness(claim, at, there, place) for place, other in enumerate(there) if _is_like(word, other)}
    here = max((value for other, value in likeness.items() if other.stem == word.stem), default=0.0)
    own = {each.stem for each in claim}
    if not (others := [other for other in likeness if other.stem not in own]):
        return None
    best = max(others, key=likeness.__getitem__)
    is_the_only = is_absent and is_alike and word.kind is not Kind.NAME and len(others) == 1
    # To be contradicted takes more than to lose a ✓.
    return best if is_the_only or likeness[best] >= here + _SAME_PLACE + is_absent / 2 else None


def other_cell(claim: Sequence[Word], fact: Sequence[Word], passage: str, there: Sequence[Word]) -> Word | None:
    """In a table's row: the value of a column that the claim names, if it has another column's value in its place."""
    roots, stems, new = {w.root for w in claim}, {w.stem for w in claim}, {w.stem for w in fact if w.is_exact}
    missed, is_borrowed = None, False
    for cell in _CELL.finditer(passage[there[0].start : there[-1].end]):
        label, value = ([word for word in words(part) if word.kind] for part in cell.groups())
        is_named = bool(label) and {word.root for word in label} <= roots
        if is_named and value and not stems & {word.stem for word in value}:
            missed = next((word for word in there if word.start >= there[0].start + cell.start(2)), None)
        is_borrowed = is_borrowed or (not is_named and bool(value) and {word.stem for word in value} <= new)
    return missed if is_borrowed else None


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
            theirs = theirs or is_negated(there, max(places, key=lambda place: _likeness(claim, at, there, place)))
    return ours != theirs


def is_negated(part: Sequence[Word], at: int) -> bool:
    before = reversed(part[max(at - _AROUND, 0) : at])
    return next((not word.kind for word in before if word.kind or word.stem in NEGATIONS), False)


def _is_like(word: Word, other: Word) -> bool:
    """A month is not like a year, nor a time of day like a count."""
    is_same_form = (":" in word.text) == (":" in other.text)
    is_same_form &= word.kind is not Kind.DATE or word.text.isalpha() == other.text.isalpha()
    return word.stem == other.stem or (word.kind is other.kind and is_same_form)


def _likeness(claim: Sequence[Word], at: int, there: Sequence[Word], place: int) -> float:
    """How many of two words' neighbours agree, counting outwards until one does not. A filler counts half."""
    total = 0.0
    for side in (-1, 1):
        for step in range(side, side * (_AROUND + 1), side):
            inside = 0 <= at + step < len(claim) and 0 <= place + step < len(there)
            if not inside or claim[at + step].root != there[place + step].root:
                break
            total += 1 if claim[at + step].kind else 0.5
    return total
