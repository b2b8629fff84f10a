"""From ranked passages to what a question is answered from: a bank, and passages from outside it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kpedge.search.ranking import Match
from kpedge.store import index
from kpedge.store.banks import Bank
from kpedge.store.packs import BankRow, DocumentRow, Excerpt, Packs
from kpedge.text import languages, terms

# How many matches `route` looks at, and how many passages stand in for a bank that has no state.
MATCHES = 12
STAND_INS = 4

# What embeddings count for beside keywords, when two matches are compared.
_MEANING_WEIGHT = 1.2
# A passage this far behind the best is not worth reading after the bank, or in place of it.
_RIVAL_MARGIN, _STAND_IN_MARGIN = 0.45, 1.2
# A passage that has this share of the question, in words that the bank's matches lack, is needed in full.
_NEW_SHARE = 0.35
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


class Further(NamedTuple):
    """A passage outside the best bank; how much it is needed, from 0 to 1; and its own bank."""

    excerpt: Excerpt
    need: float
    row: BankRow
    bank: Bank


@dataclass(frozen=True)
class Route:
    """`best` are the top passages, of which the first `strong` are worth reading if the bank is not.

    `documents` are the owners of those and of the `further` ones.
    """

    row: BankRow
    bank: Bank
    best: Sequence[Excerpt] = ()
    strong: int = 0
    further: Sequence[Further] = ()
    documents: Sequence[DocumentRow] = ()


def is_answerable(packs: Packs, question: str, matches: Sequence[Match], passages: int = 0) -> bool:
    """`passages` counts those that were searched, up to `LARGE`."""
    # A table of capitals is near to "What is the capital of Mongolia?", but no use if no document has that name.
    bar = _UNKNOWN_NAME if _has_unknown_name(packs, question, matches) else 1
    both = bar * (1 + _BY_CHANCE * math.log(max(passages / _SMALL, 1)) / math.log(LARGE / _SMALL))
    for match in matches[:STAND_INS]:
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
    return all(_lead(matches[0], other) >= _DECISIVE for other in matches if other.bank != matches[0].bank)


def worth_showing(packs: Packs, query: str, matches: Sequence[Match]) -> list[Match]:
    """Every passage has some nearest embedding, so a search would otherwise never come back empty."""
    by_meaning = is_answerable(packs, query, matches)
    return [match for match in matches if match.keywords or (by_meaning and (match.closeness or 0) >= _SHOWN)]


def is_plain(matches: Sequence[Match]) -> bool:
    """Whether a request that could do without any document is about one. Many of its words describe the task."""
    return any(
        len(match.found) > 2
        and match.coverage + (match.coverage if match.closeness is None else match.closeness) >= _PLAIN
        for match in matches[:STAND_INS]
    )


def route(packs: Packs, matches: Sequence[Match]) -> Route:
    """The bank of the best passage."""
    excerpts = {match.passage: excerpt for match in matches if (excerpt := packs.excerpt(match.passage))}
    # A file can be in two packs, and a paragraph in two files.
    matches = list({excerpts[match.passage].passage.text: match for match in reversed(matches)}.values())
    matches.sort(key=lambda match: (-match.score, match.passage))
    leader, row = matches[0], packs.bank_row(matches[0].bank)
    bank = packs.bank(row)
    inside = {passage.text for passage in bank.passages}
    covered = {term for match in matches if match.bank == leader.bank for term in match.found}

    further = []
    for match in matches:
        if excerpts[match.passage].passage.text not in inside:
            new = sum(share for term, share in match.found.items() if term not in covered)
            need = min(max(1 - _lead(leader, match) / _RIVAL_MARGIN, 2 * new / _NEW_SHARE - 1), 1)
            if need > 0 and (own := packs.sound_bank(other := packs.bank_row(match.bank))):
                further.append(Further(excerpts[match.passage], need, other, own))
                covered.update(match.found)

    top = sorted(matches[:STAND_INS], key=lambda match: _lead(leader, match) >= _STAND_IN_MARGIN)
    strong = sum(_lead(leader, match) < _STAND_IN_MARGIN for match in top)
    best = [excerpts[match.passage] for match in top]
    owners = dict.fromkeys((each.pack, each.path) for each in (*best[:strong], *(each.excerpt for each in further)))
    documents = [document for pack, path in owners if (document := packs.document(pack, path))]
    return Route(row, bank, best, strong, sorted(further, key=lambda each: -each.need), documents)


def opening(packs: Packs, document: DocumentRow) -> tuple[Route, int]:
    """The first bank, for a question that points at no part of the document; and how many banks there are."""
    rows = packs.banks(document.pack, document.record.path)
    return Route(rows[0], packs.bank(rows[0]), documents=[document]), len(rows)


def _has_unknown_name(packs: Packs, question: str, matches: Sequence[Match]) -> bool:
    """Whether the question has names, and no passage has any. Where no word matched, it may be in another language."""
    wanted = [term for name in terms.names(question)[:_MAX_NAMES] for term in terms.forms(name)]
    found = {term for match in matches for term in match.found}
    return bool(wanted and found) and not any(
        term in found or index.frequency(packs.connection, term, 1) for term in wanted
    )


def _lead(leader: Match, other: Match) -> float:
    if leader.closeness is None or other.closeness is None:
        return leader.keywords - other.keywords
    return leader.keywords - other.keywords + _MEANING_WEIGHT * (leader.closeness - other.closeness)
