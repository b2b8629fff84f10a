"""What the matches of a search say: whether the documents have an answer, and how clearly."""

import math
from collections.abc import Sequence

from kpedge.search.ranking import Match
from kpedge.store import index
from kpedge.store.packs import Packs
from kpedge.text import languages, terms

# How many of the best matches are asked whether there is an answer.
LEADING = 4
# What embeddings count for beside keywords, when two matches are compared.
_MEANING_WEIGHT = 1.2
# The least that counts as a match: of the keywords alone, without and with embeddings; of both together; and of the
# embeddings alone, where the question is in another language and no keyword could match.
_KEYWORDS_ONLY, _KEYWORDS, _TOGETHER, _ACROSS_LANGUAGES = 0.2, 0.5, 0.75, 0.4
# A passage that is this close is a match in any library, though it shares no word with the question.
_MEANING = 0.85
# The more passages there are, the better one matches by chance. From a small library to a large one, the bars for
# keywords with embeddings rise by this share.
_SMALL, LARGE, _BY_CHANCE = 12, 400, 0.44
# The bars are raised by this factor for a question about something that no document names.
_UNKNOWN_NAME, _MAX_NAMES = 1.5, 8
# The least for a task that could do without documents, and for a search to show a passage that has no keyword.
_PLAIN, _SHOWN = 1.0, 0.2
# Keywords that put one bank this far ahead of all others need no second opinion.
_DECISIVE = 0.3


def is_answerable(packs: Packs, question: str, matches: Sequence[Match], passages: int = 0) -> bool:
    """`passages` counts those that were searched, up to `LARGE`."""
    # A table of capitals is near to "What is the capital of Mongolia?", but no use if no document has that name.
    bar = _UNKNOWN_NAME if _has_unknown_name(packs, question, matches) else 1
    both = bar * (1 + _BY_CHANCE * math.log(max(passages / _SMALL, 1)) / math.log(LARGE / _SMALL))
    for match in matches[:LEADING]:
        if match.closeness is None:
            if match.coverage >= bar**2 * _KEYWORDS_ONLY:
                return True
        elif (
            match.coverage >= both * _KEYWORDS
            or match.coverage + match.closeness >= both * _TOGETHER
            or match.closeness >= bar * _MEANING
        ):
            return True
        elif match.closeness >= _ACROSS_LANGUAGES:
            excerpt = packs.excerpt(match.passage)
            if excerpt and languages.differ(question, excerpt.passage.text):
                return True
    return False


def is_decided(packs: Packs, question: str, matches: Sequence[Match]) -> bool:
    """Whether matches by keywords alone leave so little doubt that embedding the question would only cost time."""
    if not matches or matches[0].coverage < _KEYWORDS or _has_unknown_name(packs, question, matches):
        return False
    return all(lead(matches[0], other) >= _DECISIVE for other in matches if other.bank != matches[0].bank)


def worth_showing(packs: Packs, query: str, matches: Sequence[Match]) -> list[Match]:
    """Every passage has some nearest embedding, so a search would otherwise never come back empty."""
    by_meaning = is_answerable(packs, query, matches)
    return [match for match in matches if match.keywords or (by_meaning and (match.closeness or 0) >= _SHOWN)]


def is_plain(matches: Sequence[Match]) -> bool:
    """Whether a request that could do without any document is about one. Many of its words describe the task."""
    return any(
        len(match.found) > 2
        and match.coverage + (match.coverage if match.closeness is None else match.closeness) >= _PLAIN
        for match in matches[:LEADING]
    )


def _has_unknown_name(packs: Packs, question: str, matches: Sequence[Match]) -> bool:
    """Whether the question has names, and no passage has any. Where no word matched, it may be in another language."""
    wanted = [term for name in terms.names(question)[:_MAX_NAMES] for term in terms.forms(name)]
    found = {term for match in matches for term in match.found}
    return bool(wanted and found) and not any(
        term in found or index.frequency(packs.connection, term, 1) for term in wanted
    )


def lead(leader: Match, other: Match) -> float:
    if leader.closeness is None or other.closeness is None:
        return leader.keywords - other.keywords
    return leader.keywords - other.keywords + _MEANING_WEIGHT * (leader.closeness - other.closeness)
