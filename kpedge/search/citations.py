"""Chooses the sources of an answer, among the passages that the model saw."""

from collections.abc import Sequence

from kpedge.results import Source
from kpedge.search import keywords
from kpedge.store.packs import Excerpt
from kpedge.text import terms

_MAX_SOURCES = 3
# A passage that scores less than this share of the best one is not cited.
_MIN_SHARE = 0.5
# For the passage that routing chose, which knows meanings and the chat as well as words.
_ROUTED_BONUS = 0.5


def cite(seen: Sequence[Excerpt], routed: Excerpt | None, question: str, answer: str) -> list[Source]:
    """Those that share most with the question, and with what the answer adds to it."""
    asked = terms.content_words(question)
    added = [word for word in terms.content_words(answer) if word not in asked]
    entries = keywords.entries([excerpt.passage.text for excerpt in seen])
    scores = [_ROUTED_BONUS * (excerpt == routed) for excerpt in seen]
    # Each is scaled to its own best match, or a long answer would drown out the question.
    for words in (asked, added):
        found = keywords.scores(words, entries)
        top = max(found, default=0) or 1
        scores = [score + more / top for score, more in zip(scores, found, strict=True)]
    ranked = sorted(range(len(seen)), key=lambda number: -scores[number])[:_MAX_SOURCES]
    cited = [number for number in ranked if scores[number] >= _MIN_SHARE * scores[ranked[0]] > 0] or ranked[:1]
    return [seen[number].source for number in cited]
