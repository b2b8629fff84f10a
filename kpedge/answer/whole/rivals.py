"""The documents that a comparison is about: those that it names, or all of one kind."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.answer import retrieve
from kpedge.answer.phrases import Need
from kpedge.answer.understand import Lookup
from kpedge.answer.whole import papers
from kpedge.answer.whole.criterion import Criterion, Form, is_any_firm, is_any_paper
from kpedge.answer.whole.findings import kin, roots
from kpedge.answer.whole.papers import ALIKE, Paper
from kpedge.answer.whole.worked import Asked
from kpedge.documents import dates
from kpedge.search.ranking import Query
from kpedge.text import terms

MOST = 40

# The documents of so many passages are looked at. The first few may stand for the kind, and bring their neighbours.
_PASSAGES, _FIRST, _NEIGHBOURS = 30, 6, 80
# The least likeness for a document that the question names, or whose kind it names; and for one in another folder.
_NAMED, _ELSEWHERE = 0.17, 0.45
_OFFERS = "quote quotation estimate offer bid proposal angebot devis presupuesto"
_TABLES = ("csv", "xlsx", "xls", "xlsb", "ods", "code")


@dataclass(frozen=True)
class Rivals:
    """The `papers`, and the `topic`: the question's words that say what to look up in each.

    If they `are_meant`, the question leaves no doubt that it compares documents. One of them may be its `focus`.
    """

    papers: Sequence[Paper]
    topic: tuple[str, ...]
    are_meant: bool
    focus: Paper | None = None


def kind_for(criterion: Criterion, asked: Asked) -> list[Paper]:
    """The document that fits the question best, and the others of its kind."""
    words, scope = criterion.words, asked.scope
    if not (words or scope.chosen or len(scope.documents()) <= _FIRST):
        return []
    wants_firms = any(map(is_any_firm, words))
    matched = papers.matching(Query(" ".join(words)), scope, _PASSAGES)
    if wants_firms:
        matched = papers.matching(Query(_OFFERS), scope, _PASSAGES) | matched
    if not matched and words and not scope.chosen:
        meaning = retrieve.query_for(Lookup(asked.intent.text, Need.ALWAYS), scope, asked.runtime)
        matched = papers.matching(meaning, scope, _PASSAGES)
    rows = list(matched) or scope.documents()[:_FIRST]
    rows = rows if wants_firms else rows[: 2 * _FIRST]
    found = papers.load([row for row in rows if row.record.kind not in _TABLES], scope)
    known = {each: each.vocabulary | roots(matched.get(each.row, "")) for each in found}

    def fit(group: Sequence[Paper]) -> float:
        """A word that says what a document is counts for more than one that it only uses."""
        labelled = [word for word in words if any(_labels(each, word) for each in group)]
        rest = [set[str]().union(*map(kin, roots(word))) for word in words if word not in labelled]
        used = max(sum(bool(own & known.get(each, each.vocabulary)) for own in rest) for each in group)
        are_offers = wants_firms and len(group) > 1 and any(each.label & terms.stems(_OFFERS) for each in group)
        return 2 * len(labelled) + used + 1.5 * are_offers + 0.1 * (len(group) > 1)

    groups: list[list[Paper]] = []
    found.sort(key=lambda each: -fit([each]) - wants_firms * bool(each.label & terms.stems(_OFFERS)))
    for first in found[:_FIRST]:
        asked.runtime.reporter.check()
        if not any(first in group for group in groups) and fit([first]) >= fit(found[:1]) - 2:
            is_alone = len(_kind_of(first, found, criterion)) == 1
            found += _neighbours(first, found, asked, is_alone=is_alone)
            groups.append(_kind_of(first, found, criterion))
    return max(groups, key=fit, default=[])


def points_elsewhere(criterion: Criterion, group: Sequence[Paper], earlier: Sequence[Paper]) -> bool:
    """Whether the question has a word for some of the `group` that fits none of those compared `earlier`."""
    words = [word for word in criterion.words if not any(_has(each, word) for each in earlier)]
    return any(_labels(each, word) for word in words for each in group if not is_any_paper(word))


def among(group: Sequence[Paper], criterion: Criterion, *, are_meant: bool = False) -> Rivals | None:
    """Those of one kind that the question is about. None if that is one alone, or something within them."""
    is_series = papers.is_series(group)
    group = sorted(group, key=lambda each: (each.date, papers.version_of(each.row.record)) if is_series else each.place)
    naming = {word: [each for each in group if _labels(each, word)] for word in criterion.words}
    shared = [word for word, own in naming.items() if len(own) == len(group)]
    telling = [word for word, own in naming.items() if own and _tells_apart(word, own, group, is_series=is_series)]
    named = list(dict.fromkeys(each for word in telling for each in naming[word]))
    topic = tuple(word for word in criterion.words if word not in telling and not _is_kind(word, group, criterion))

    subject = criterion.subject
    is_plural = any(word.endswith("s") for word in shared) or any(map(is_any_paper, criterion.words))
    is_chosen = bool(subject) and subject not in topic
    if len(named) > 1 and criterion.pairs:
        chosen = [each for each in group if each in named] if is_series else named
        return Rivals(chosen, topic, True, named[0])
    if is_series and criterion.form is Form.CHANGE:
        is_yearly = len({each.date[:4] for each in group}) == len(group)
        if topic and not (named or is_yearly or criterion.sign):  # The latest word tells each step.
            return None
        since = group.index(named[0]) if named else len(group) - 2 if is_yearly or not topic else 0
        return Rivals([group[min(since, len(group) - 2)], group[-1]], topic, bool(named) or not topic)
    if criterion.form is Form.CHANGE or (subject and not is_chosen and not are_meant):
        return None
    if len(named) == 1:
        is_against_all = criterion.form is not Form.EACH and (is_plural or criterion.scale.low == "cheapest")
        return Rivals(group, topic, is_plural, named[0]) if is_against_all else None
    are_meant = are_meant or is_chosen or (is_plural and (criterion.chooses or criterion.pairs or bool(criterion.sign)))
    if not are_meant and (is_series or not (criterion.chooses or criterion.form is Form.BEST)):
        return None
    return Rivals(named or group, topic, are_meant)


def _neighbours(first: Paper, known: Sequence[Paper], asked: Asked, *, is_alone: bool) -> list[Paper]:
    """The other documents of its folder and of its series, which need have none of the question's words.

    A large folder is not read for one that `is_alone` among the search's results. Else its like-named files are.
    """
    record, digests = first.row.record, {each.row.record.digest for each in known}
    folder = record.path.removesuffix(first.place.name)
    near, series = [], []
    for row in asked.scope.documents():
        other = row.record
        if other.digest in digests or other.kind in _TABLES:
            continue
        if other.path.startswith(folder) and not {"/", "\\"} & set(other.path.removeprefix(folder)):
            near.append(row)
        elif papers.YEAR.sub("", other.path) == papers.YEAR.sub("", record.path) or asked.scope.direct:
            series.append(row)
    if len(near) > MOST and is_alone:
        near = []
    elif len(near) > _NEIGHBOURS:
        own = terms.stems(first.place.stem)
        near = [row for row in near if own & terms.stems(row.record.path.removeprefix(folder).rpartition(".")[0])]
    return papers.load([*series, *near][:_NEIGHBOURS], asked.scope)


def _kind_of(first: Paper, others: Sequence[Paper], criterion: Criterion) -> list[Paper]:
    words = criterion.words
    kinds = [word for word in words if _labels(first, word) and not papers.YEAR.fullmatch(word)]
    names = [word for word in words if not _has(first, word) and sum(_labels(each, word) for each in others) == 1]

    def is_name(word: str) -> bool:
        return word.endswith("s") or (criterion.pairs and _labels(first, word) and bool(names))

    # As "roof" does in "the roof quotes".
    narrowing = [
        word
        for word, noun in itertools.pairwise(words)
        if is_any_firm(noun) and f"{word} {noun}" in criterion.text and _has(first, word) and not is_name(word)
    ]
    names_folder = any(terms.stems(word) <= terms.stems(first.place.parent.name) for word in kinds)
    group = [first]
    for other in others:
        is_near = other.place.parent == first.place.parent
        is_named = criterion.pairs and bool(kinds) and any(_labels(other, word) for word in names)
        if other is first:
            continue
        if names_folder and not (is_near or is_named):
            least = math.inf
        elif is_named or any(_labels(other, word) for word in kinds):
            least = _NAMED
        else:
            least = ALIKE if is_near else _ELSEWHERE
        is_alike = first.likeness(other) >= least or papers.are_one_series(first.row.record, other.row.record)
        if is_alike and (is_named or all(_has(other, word) for word in narrowing)):
            group.append(other)
    return group


def _labels(paper: Paper, word: str) -> bool:
    if (month := dates.month_of(word)) and paper.date[5:7] == f"{month:02}":
        return True
    return terms.stems(word) <= paper.label or word == paper.date[:4]


def _has(paper: Paper, word: str) -> bool:
    return _labels(paper, word) or bool(roots(word) & paper.vocabulary)


def _tells_apart(word: str, own: Sequence[Paper], group: Sequence[Paper], *, is_series: bool) -> bool:
    """Whether it is the name or the date of some of them, and no word that only some have in their titles."""
    if len(own) == len(group) or is_any_paper(word):
        return False
    if papers.YEAR.fullmatch(word) or dates.month_of(word):
        return True
    is_in_name = all(
        terms.stems(word) <= terms.stems(name)
        for each, name in zip(group, papers.names(group), strict=True)
        if each in own
    )
    return not is_series and is_in_name and sum(_has(each, word) for each in group) == len(own)


def _is_kind(word: str, group: Sequence[Paper], criterion: Criterion) -> bool:
    """Whether it says what the documents are, or what they are all about."""
    if is_any_paper(word):
        return True
    labelled = sum(_labels(each, word) for each in group)
    are_offers = criterion.scale.low == "cheapest" or any(each.label & terms.stems(_OFFERS) for each in group)
    is_in_all = all(roots(word) & each.vocabulary for each in group)
    if word == criterion.subject and labelled < len(group) and is_in_all and not are_offers:
        return False  # "Which industry" is one of those that they all speak of.
    if labelled:  # A folder named "insurance" does not say what is "insured".
        return not (papers.is_series(group) and word.endswith("ed"))
    after = criterion.words[criterion.words.index(word) + 1 :][:1]
    if after and is_any_firm(after[0]) and word == criterion.subject:
        return True
    # As "job" in "Which job pays more?", which no letter of offer need say.
    return word == criterion.subject and not papers.is_series(group) and (are_offers or not is_in_all)
