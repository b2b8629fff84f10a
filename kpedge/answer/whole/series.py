"""The texts that may revise one another: minutes of one body, editions of one paper, mails about one matter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.answer.scope import Scope
from kpedge.answer.whole import findings, papers
from kpedge.answer.whole.findings import Line
from kpedge.answer.whole.papers import Paper
from kpedge.documents import dates
from kpedge.documents.document import TRAIL_SEPARATOR
from kpedge.search.candidates import Candidate
from kpedge.search.ranking import Query
from kpedge.store.packs import DocumentRow, Excerpt

_WITHDRAWN = r"""
    cancell?ed|called\ off|postponed|scrapped|dropped|abandoned|withdr[ae]wn?|no\ longer|(?:will\ not
    |won['’]t)\ (?:now|go)
    |abgesagt|entfällt|annulée?|cancelad[oa]
"""
_REVISED = rf"""
    now|mov(?:ed|es)|chang(?:ed|es)|rais(?:ed|es)|r[io]ses?|(?:in|de)creas(?:ed|es)|reduc(?:ed|es)|lowered|cut|revised
    |updated
    |correct(?:ed|ion)|(?:go|goes|gone|went)\ (?:up|down)|grown|fallen|slipped|(?:put|pushed)\ back|brought\ forward
    |delayed
    |re(?:scheduled|arranged|booked)|instead|rather\ than|replac(?:es|ed)|(?:takes?|taken|took)\ over|extended|new
    |after\ all
    |(?:from|as\ of)\ (?:next|(?:\d+\ )?(?:{"|".join(dates.MONTH_NAMES)}))
    |verschoben|verlegt|erhöht|gesenkt|geändert|jetzt|nun|statt|künftig
    |reportée?|déplacée?|désormais|maintenant|aplazad[oa]|ahora
"""
WITHDRAWAL = re.compile(rf"\b(?:{_WITHDRAWN})(?!\w)", re.VERBOSE | re.IGNORECASE)
REVISION = re.compile(rf"\b(?:{_WITHDRAWN}|{_REVISED})(?!\w)", re.VERBOSE | re.IGNORECASE)
FIRST = re.compile(
    r"\b(?:original(?:ly)?|initial(?:ly)?|at first|first (?:set|planned|agreed)|ursprünglich\w*)\b", re.I
)
PREVIOUS = re.compile(
    r"\b(?:previous(?:ly)?|used to|last year|before (?:it|that|the (?:change|rise)))\b|\bbefore\W*$", re.I
)

# The documents of so many passages are looked at, and so many of the newest in a series.
_PASSAGES, _NEWEST = 20, 12
# The least likeness for texts of no one series that are about one matter.
_RELATED = 0.25


@dataclass(frozen=True, eq=False)
class Instalment:
    """What one document, or one dated part of it, says. Unless it `is_in_series`, it is only about the same matter."""

    paper: Paper
    date: str
    lines: Sequence[Line]
    is_in_series: bool

    @property
    def order(self) -> tuple[str, int]:
        return self.date, papers.version_of(self.paper.row.record)


def date_of(excerpt: Excerpt, row: DocumentRow) -> str:
    """That of its mail, of its entry in a log, or else of its document."""
    headings = excerpt.passage.heading.split(TRAIL_SEPARATOR)
    entries = [date for heading in headings if (date := dates.in_name(heading)) and len(papers.undated(heading)) <= 2]
    return excerpt.passage.date or "".join(entries[-1:]) or papers.date_of(row.record)


def around(anchor: Candidate, query: Query, scope: Scope, *, with_runs: bool = False) -> list[Instalment]:
    """The anchor's own and the others, oldest first. Empty if it has no others, which for most takes no search.

    One invoice does not replace another, so numbered papers are a series only `with_runs`.
    """

    def is_in_series(row: DocumentRow) -> bool:
        is_in_run = with_runs and papers.are_one_run(own.record, row.record)
        return is_in_run or papers.are_one_series(own.record, row.record)

    own = anchor.document
    if own.record.kind in papers.DATA or not (date_of(anchor.excerpt, own) or papers.version_of(own.record)):
        return []
    matched = papers.matching(query, scope, _PASSAGES)
    rows = [row for row in matched if row.id != own.id and _is_dated(row)]
    series = [row for row in rows if is_in_series(row)]
    # Any other text counts only if it says that it revises something, or if the anchor says so.
    revises = REVISION.search(anchor.excerpt.passage.text)
    others = [row for row in rows if row not in series and (revises or REVISION.search(matched[row]))]
    has_parts = own.record.kind == "mbox" or date_of(anchor.excerpt, own) != papers.date_of(own.record)
    if not (series or others or has_parts or dates.in_name(anchor.excerpt.passage.heading)):
        return []
    if len(series) > 1:  # The newest of many need not be among the best matches.
        every = [row for row in scope.documents() if _is_dated(row) and is_in_series(row)]
        every.sort(key=lambda row: (papers.date_of(row.record), papers.version_of(row.record)))
        series = list(dict.fromkeys([*series[:_NEWEST], *every[:1], *every[-_NEWEST:]]))

    first, *rest = papers.load([own, *series, *others], scope)
    found = _instalments(first, [anchor.excerpt, *first.excerpts(query, scope)], is_in_series=True)
    for paper in rest:
        belongs = paper.row in series or _is_one_thread(first, paper)
        if belongs or (first.sender and first.sender == paper.sender) or first.likeness(paper) >= _RELATED:
            found += _instalments(paper, paper.excerpts(query, scope), is_in_series=belongs)
    return sorted(found, key=lambda each: each.order) if len({each.order for each in found}) > 1 else []


def named(text: str, instalments: Sequence[Instalment], said: str) -> list[Instalment] | None:
    """Those of the year, month or version that the text names, or None. A year that they have `said` is no name."""
    days = {each.date[5:] for each in instalments}
    for day in reversed(dates.mentions(text)):
        if f"{day.month:02}-{day.day:02}" not in days:
            text = text[: day.start] + text[day.end :]
    years = [year for year in papers.YEAR.findall(text) if year not in said]
    months = set()
    for lead, word in re.findall(r"(?=\b(\w+)\.? (\w+))", text.lower()):
        is_verb = word == "may" and lead not in ("in", "the", "of", "at") and not lead.isdigit()
        if not is_verb and lead not in ("from", "until", "since", "after", "for", "ab"):
            months.add(dates.month_of(word))
    months &= {int(each.date[5:7] or -1) for each in instalments}
    version = papers.version_in(text)
    if not (years or months or version):
        return None
    found = [each for each in instalments if not years or each.date[:4] in years]
    found = [each for each in found if not months or int(each.date[5:7] or 0) in months]
    return [each for each in found if not version or each.order[1] == version]


def _instalments(paper: Paper, excerpts: Sequence[Excerpt], *, is_in_series: bool) -> list[Instalment]:
    """In a mailbox, only the messages with the first one's subject are its series."""
    parts: dict[tuple[str, bool], list[Excerpt]] = {}
    for excerpt in dict.fromkeys(excerpts):
        is_own = paper.row.record.kind != "mbox" or _subject(excerpt) == _subject(excerpts[0])
        parts.setdefault((date_of(excerpt, paper.row), is_in_series and is_own), []).append(excerpt)
    return [Instalment(paper, date, findings.lines_of(own), is_own) for (date, is_own), own in parts.items()]


def _subject(excerpt: Excerpt) -> tuple[str, ...]:
    return papers.undated(excerpt.passage.heading.partition(TRAIL_SEPARATOR)[0])


def _is_one_thread(one: Paper, other: Paper) -> bool:
    """Several firms may answer one request under one subject."""
    return bool(one.sender) and one.sender == other.sender and _subject(one.opening[0]) == _subject(other.opening[0])


def _is_dated(row: DocumentRow) -> bool:
    record = row.record
    return record.kind not in papers.DATA and bool(
        papers.date_of(record) or papers.version_of(record) or record.kind == "mbox"
    )
