"""Whether an answer is right, and the statistics of many answers."""

import bisect
import math
import re
from collections.abc import Sequence

from kpedge.claims.words import words

_ARTICLES = ("a", "an", "the")
# C++ is not C#, and a Korean word takes endings.
_LITERAL = re.compile(r"[a-zA-Z][+#]|[가-힣]")
_Z = 1.96


def contains(answer: str, expected: str) -> bool:
    """As whole words, whatever their case, accents, punctuation and articles. "Nine" is 9, and "beds" is "bed"."""
    inner, outer = ([word.stem.rstrip(",") for word in words(text)] for text in (expected, answer))
    if not inner or _LITERAL.search(expected):
        return "".join(expected.casefold().split()) in "".join(answer.casefold().split())
    if inner[-1] not in _ARTICLES:
        inner, outer = ([stem for stem in stems if stem not in _ARTICLES] for stems in (inner, outer))
    elif expected.endswith("A"):  # A grade, or a vitamin.
        outer = [word.stem for word in words(answer) if word.text != "a"]
    return any(outer[at : at + len(inner)] == inner for at in range(len(outer)))


def interval(hits: int, count: int) -> tuple[float, float]:
    """Wilson's 95% interval of a share."""
    middle = (hits + _Z**2 / 2) / (count + _Z**2)
    spread = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    return max(middle - spread, 0.0), min(middle + spread, 1.0)


def auroc(scores: Sequence[float], right: Sequence[bool]) -> float | None:
    """The chance that a right answer scores above a wrong one; a tie counts half. None unless there are both."""
    good, bad = (sorted(score for score, each in zip(scores, right, strict=True) if each == side) for side in (1, 0))
    wins = sum(bisect.bisect_left(bad, score) + bisect.bisect_right(bad, score) for score in good)
    return wins / (2 * len(good) * len(bad)) if good and bad else None
