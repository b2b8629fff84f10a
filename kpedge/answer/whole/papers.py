"""A document as one of several of a kind: what it is called, when it is from, and how like another it is."""

import calendar
import functools
import itertools
import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from kpedge.answer.scope import Scope
from kpedge.answer.whole.findings import roots
from kpedge.documents import dates
from kpedge.search import ranking
from kpedge.search.ranking import Query, Within
from kpedge.store.packs import DocumentRow, Excerpt, Packs, Record
from kpedge.text import terms

YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# The share of words that two openings have in common: for two offers for one job, and for two editions of one text.
ALIKE, EDITIONS = 0.33, 0.8
# The kinds of document whose dates and sums are data, and say nothing of the document itself.
DATA = ("csv", "xlsx", "xls", "xlsb", "ods", "code", "facts")

# A document of up to so many passages is read whole. Of a longer one, its opening and the best matches are.
_SHORT, _OPENING, _MATCHES = 14, 6, 5
_SENDER = re.compile(r'^From: "?([^<"\n]+)', re.MULTILINE)
_VERSION = re.compile(r"\b(?:v|ver|version|rev|revision|edition|draft) ?(\d{1,3})\b")
_STAGE = re.compile(r"\b(?:re|fwd?|aw|wg|revised|updated?|final|draft|new|old|q[1-4])\b")


@dataclass(frozen=True)
class _Only(Within):
    """`packs` is the pack of that one document."""

    document: int = 0

    @property
    def condition(self) -> str:
        return f"documents.id = {self.document:d}"


@dataclass(frozen=True, eq=False)
class Paper:
    """A document with its first passages, which `is_whole` if it has no others."""

    row: DocumentRow
    opening: Sequence[Excerpt]
    is_whole: bool

    @functools.cached_property
    def place(self) -> PurePosixPath:
        return PurePosixPath(self.row.record.place)

    @functools.cached_property
    def date(self) -> str:
        return date_of(self.row.record)

    @functools.cached_property
    def sender(self) -> str:
        passage = self.opening[0].passage
        match = _SENDER.search(passage.text) if passage.date else None
        return match[1].strip() if match else ""

    @functools.cached_property
    def head(self) -> list[str]:
        """What it may be known by, besides its path: its sender, its title and its first line."""
        title, first = self.row.record.title, self.opening[0].passage.text.partition("\n")[0].lstrip("# ")
        return [text for text in (self.sender, title, first[:100]) if text and text != self.place.stem]

    @functools.cached_property
    def label(self) -> set[str]:
        return terms.stems(" ".join([str(self.place.with_suffix("")), *self.head]))

    @functools.cached_property
    def vocabulary(self) -> set[str]:
        return roots(" ".join(each.passage.text for each in self.opening[:_OPENING]))

    def likeness(self, other: "Paper") -> float:
        """From 0 to 1."""
        return len(self.vocabulary & other.vocabulary) / (math.sqrt(len(self.vocabulary) * len(other.vocabulary)) or 1)

    def excerpts(self, query: Query, scope: Scope) -> list[Excerpt]:
        """The passages that may bear on the query."""

        def best(packs: Packs) -> list[Excerpt]:
            matches = ranking.rank(packs, _Only([packs.id(self.row.pack)], (), self.row.id), query, _MATCHES)
            return [excerpt for match in matches if (excerpt := packs.excerpt(match.passage))]

        return list(self.opening if self.is_whole else dict.fromkeys([*scope.store.search(best), self.opening[0]]))


def load(rows: Sequence[DocumentRow], scope: Scope) -> list[Paper]:
    """Less those whose text is damaged, and copies of one before."""

    def read(packs: Packs) -> list[Paper]:
        found: dict[str, Paper] = {}
        for row in rows:
            if row.record.digest in found:
                continue
            banks = packs.banks(row.pack, row.record.path)
            passages = (passage for each in banks if (bank := packs.sound_bank(each)) for passage in bank.passages)
            first = [Excerpt(banks[0].pack, row.record.path, each) for each in itertools.islice(passages, _SHORT + 1)]
            if first:
                found[row.record.digest] = Paper(row, first[:_SHORT], len(first) <= _SHORT)
        return list(found.values())

    return scope.store.read(read)


def matching(query: Query, scope: Scope, passages: int) -> dict[DocumentRow, str]:
    """The documents of so many of the best passages, in their order, each with the text of its best."""

    def search(packs: Packs) -> dict[DocumentRow, str]:
        within = Within([packs.id(name) for name in scope.names], scope.left_out)
        texts: dict[tuple[str, str], str] = {}
        for match in ranking.rank(packs, within, query, passages):
            if excerpt := packs.excerpt(match.passage):
                texts.setdefault((excerpt.pack, excerpt.path), excerpt.passage.text)
        return {row: text for owner, text in texts.items() if (row := packs.document(*owner))}

    return scope.store.search(search)


def date_of(record: Record) -> str:
    """YYYY-MM-DD or YYYY, or empty. A year in its path overrules a date in its text, which may be any."""
    years = YEAR.findall(record.place)
    if record.has_own_date and (not years or record.date[:4] in years):
        return record.date
    return str((years or YEAR.findall(record.title) or [""])[-1])


def version_of(record: Record) -> int:
    return version_in(PurePosixPath(record.place).stem)


def version_in(text: str) -> int:
    """0 if it names none."""
    match = _VERSION.search(_spaced(text))
    return int(match[1]) if match else 0


def are_one_series(one: Record, other: Record) -> bool:
    """Whether their paths, or their dated titles, differ only in a date or a version."""
    first, second = (undated(str(PurePosixPath(each.place).with_suffix(""))) for each in (one, other))
    if first == second:
        return one.place != other.place and (bool(first) or undated(one.title) == undated(other.title))
    is_dated = YEAR.search(one.title) and YEAR.search(other.title) and one.title != other.title
    return bool(is_dated) and undated(one.title) == undated(other.title) and len(undated(one.title)) > 1


def are_one_run(one: Record, other: Record) -> bool:
    """Whether their paths differ only in a date or a number, as those of one firm's invoices do."""
    first, second = (undated(re.sub(r"\d+", " ", each.place)) for each in (one, other))
    return first == second and one.place != other.place


@functools.lru_cache(maxsize=1 << 14)
def undated(name: str) -> tuple[str, ...]:
    """A name's words, less its dates and versions, and less "Re:"."""
    name = re.sub(r"(?<!\d)(?:19|20)\d\d(?:[-_. /]?\d\d){0,2}(?!\d)|(?<!\d)\d\d?[-_.]\d\d?[-_.]\d{2,4}", " ", name)
    parts = _STAGE.sub(" ", _VERSION.sub(" ", _spaced(name))).split()
    months = [at for at, part in enumerate(parts) if dates.month_of(part) or part.title() in calendar.month_abbr]
    days = [at for month in months for at in (month - 1, month + 1) if "".join(parts[at : at + 1])[:1].isdigit()]
    return tuple(part for at, part in enumerate(parts) if at not in (*months, *days))


def names(papers: Sequence[Paper]) -> list[str]:
    """What to call each beside the others: by its date in a series, and else by who it is from."""
    if is_series(papers):
        for options in ([each.date[:4] for each in papers], [spelled(each.date) for each in papers]):
            if all(options) and len(set(options)) == len(papers):
                return options
    shared = set.intersection(*(terms.stems(each.place.stem) for each in papers))
    found = [_name(each, shared) for each in papers]
    return [name if found.count(name) == 1 else str(each.place) for name, each in zip(found, papers, strict=True)]


def is_series(papers: Sequence[Paper]) -> bool:
    return all(are_one_series(papers[0].row.record, each.row.record) for each in papers[1:])


def spelled(date: str) -> str:
    """Such as "4 March 2025"."""
    if len(date) <= len("2025"):
        return date
    year, month, day = map(int, date.split("-"))
    return f"{day} {dates.MONTH_NAMES[month - 1]} {year}"


def _name(paper: Paper, shared: Collection[str]) -> str:
    own = [word for word in re.findall(r"[^\W_]+", paper.place.stem) if not terms.stems(word) <= set(shared)]
    parts = [part.strip() for text in paper.head for part in re.split(r"[:,|(]| [-–—] ", text)]
    parts = [part.title() if part.isupper() else part for part in parts if 0 < len(part.split()) <= 6]
    telling = terms.stems(" ".join(word for word in own if word.isalpha() and len(word) > 3))
    if named := [part for part in parts if terms.stems(part) & telling]:
        return max(named, key=lambda part: len(terms.stems(part) & telling))
    if parts and (paper.sender or not roots(" ".join(own)) & paper.vocabulary):
        return parts[0]
    return " ".join(word if word[0].isupper() else word.title() for word in own) or paper.place.name


def _spaced(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.lower()))
