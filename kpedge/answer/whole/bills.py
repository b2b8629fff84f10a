"""The totals of several invoices or receipts, added up: "How much has the mill billed us altogether?"."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from kpedge.answer.whole import choice, findings, markup, papers, prices
from kpedge.answer.whole.figures import Figure, spelled
from kpedge.answer.whole.findings import Finding
from kpedge.answer.whole.papers import Paper
from kpedge.answer.whole.shelf import statement
from kpedge.answer.whole.worked import Asked, Worked
from kpedge.results import Calculation
from kpedge.search.ranking import Query
from kpedge.store.packs import DocumentRow
from kpedge.tables import request, words
from kpedge.tables.periods import Day, Period
from kpedge.tables.request import Request, Role
from kpedge.text import terms

_BILLS = terms.stems("invoice receipt bill rechnung quittung facture factura")
_IDLE = words.SMALL | words.MONEY_OUT | {"billed", "invoiced", "charged", "amount", "money"}
_ADDING = {Role.SUM, Role.HOW_MUCH, Role.WHICH, Role.PERIOD, Role.MONEY_OUT, Role.IDLE}
# A bill says what it is within so many characters.
_HEAD = 300
_MOST, _CITED = 500, 20


@dataclass(frozen=True)
class _Bill:
    paper: Paper
    total: Finding | None
    is_sure: bool

    @property
    def figure(self) -> Figure | None:
        return self.total.figure if self.total else None


def work_out(asked: Asked) -> Worked | None:
    """None unless each word of the question names the same two or more bills."""
    if not request.has_cue(asked.question.text):
        return None
    parsed = request.parse(asked.question.text, datetime.date.today())
    names = terms.stems(" ".join(word for word in parsed.unmarked_words if word not in _IDLE))
    if not (names and _adds_up(parsed)):
        return None
    rows = [row for row in asked.scope.documents() if names <= _label(row) | _BILLS and names & _label(row)]
    found = [each for each in papers.load(rows, asked.scope) if _is_bill(each)]
    periods = [mark.period for mark in parsed.marks if mark.period]
    found = [each for each in found if not periods or _may_lie_in(each.date, periods)]
    if len(found) < 2:
        return None
    if len(found) > _MOST:
        return Worked(f"That would add up {len(found):,} documents, and the limit is {_MOST}. Name a firm or a time.")
    if not asked.scope.are_current([each.row for each in found]):
        return work_out(asked)
    bills = [_read(each, asked) for each in sorted(found, key=lambda each: each.date)]
    return _added(bills, asks_what_was_paid=not {"pay", "paid"}.isdisjoint(parsed.words))


def _adds_up(parsed: Request) -> bool:
    """Not so "the total of the mill's invoice", which is that of one."""
    roles = {mark.role for mark in parsed.marks}
    is_one = any(terms.stems(word) <= _BILLS and not word.endswith(("s", "ed", "en")) for word in parsed.words)
    is_tally = not {"spend", "spent", "paid", "billed", "invoiced"}.isdisjoint(parsed.words)
    return roles <= _ADDING and not is_one and (Role.SUM in roles or (is_tally and Role.HOW_MUCH in roles))


def _label(row: DocumentRow) -> set[str]:
    return terms.stems(f"{row.record.place} {row.record.title}")


def _is_bill(paper: Paper) -> bool:
    """A sheet called "invoices" lists many, and a contract only speaks of them."""
    lines = paper.opening[0].passage.text[:_HEAD].splitlines()
    openers = terms.stems(" ".join(word for line in lines for word in line.lstrip("# ").split()[:1]))
    return paper.row.record.kind not in papers.DATA and not _BILLS.isdisjoint(_label(paper.row) | openers)


def _may_lie_in(date: str, periods: Sequence[Period]) -> bool:
    """One with no day is kept, so that the answer shows it."""
    return len(date) <= len("2025") or any(each.holds(Day(*map(int, date.split("-")))) for each in periods)


def _read(paper: Paper, asked: Asked) -> _Bill:
    asked.runtime.reporter.check()
    lines = findings.lines_of(paper.excerpts(Query("total due"), asked.scope))
    [(total, is_sure)] = choice.prices([prices.totals(findings.candidates(lines, (), paper.date))])
    return _Bill(paper, total, is_sure and len(paper.date) > len("2025"))


def _added(bills: Sequence[_Bill], *, asks_what_was_paid: bool) -> Worked | None:
    amounts = [each.figure for each in bills if each.figure]
    if len(amounts) < 2 or any(each.per for each in amounts):
        return None
    rows = [("Document", "Date", "Total")]
    for each in bills:
        place = markup.cited(each.paper.place, each.total.line.excerpt if each.total else None)
        rows.append((place, papers.spelled(each.paper.date), each.figure.text if each.figure else "none found"))
    sources = [each.total.line.excerpt.source for each in bills if each.total][:_CITED]
    if len({each.unit for each in amounts}) > 1:
        return Worked(f"I cannot add these up, since their currencies differ.\n\n{markup.table(rows)}", sources)
    total = sum((each.amount for each in amounts), Fraction())
    description = f"Sum of the totals of {len(amounts)} documents"
    said = f"{spelled(total, amounts[0])}. {description}."
    # Papers of another form may be a reminder, a credit note or a receipt for the same thing.
    is_one_run = all(papers.are_one_run(bills[0].paper.row.record, each.paper.row.record) for each in bills[1:])
    if asks_what_was_paid:
        said += " They may not all have been paid."
    claim = statement(said, 0, is_sure=is_one_run and not asks_what_was_paid and all(each.is_sure for each in bills))
    text = f"{markup.escaped(said)}\n\n{markup.table(rows)}"
    return Worked(text, sources, [claim], Calculation(description, float(total), len(amounts)))
