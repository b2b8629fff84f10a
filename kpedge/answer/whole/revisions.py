"""One fact through time: what each instalment of a series says of the thing that one sentence states."""

import dataclasses
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.answer.whole import findings, papers
from kpedge.answer.whole.figures import figures
from kpedge.answer.whole.findings import Finding, Line, kin, roots
from kpedge.answer.whole.series import REVISION, WITHDRAWAL, Instalment
from kpedge.claims import premise
from kpedge.claims.units import Measure
from kpedge.claims.words import Kind, words
from kpedge.runtime.runtime import Runtime

# Another sentence is about the same thing if its cover is within the first of the known one's, and reaches the second.
_COVER_MARGIN, _COVERED = 0.21, 0.5
# Or if the reader takes it with these log-odds, and the reranker's are within this of the known one's.
_READ, _RELEVANCE_MARGIN = 0.0, 5.0
_LEAD = 1.0
# Before a figure that is given up, and before one that is only the step to the new one.
_FORMER = re.compile(
    r"\b(?:from|rather than|instead of|not|was|previously|statt|von|vom|au lieu de)(?: \w+day)? $", re.I
)
_STEP = re.compile(r"\b(?:by|um|further|extra|additional|another) $", re.IGNORECASE)


@dataclass(frozen=True)
class Statement:
    """What one instalment says. It `is_sure` if that is clearly about the same thing, and clearly its value."""

    instalment: Instalment
    finding: Finding
    is_sure: bool

    @property
    def revises(self) -> bool:
        """Whether it says so itself."""
        return REVISION.search(self.finding.line.text) is not None

    def agrees_with(self, other: "Statement") -> bool:
        ours, theirs = self.finding, other.finding
        if ours.figure and theirs.figure:
            return ours.figure.equals(theirs.figure)
        if ours.span and theirs.span and not (ours.figure or theirs.figure):
            first, second = premise.roots(ours.span), premise.roots(theirs.span)  # With numbers, for "room 12".
            return first <= second or second <= first
        return ours.line.text == theirs.line.text


@dataclass(frozen=True)
class Matter:
    """The thing in question: a `question` for the models, and the roots that are `wanted` near its value.

    The series never uses the question's `strange` roots. One `is_about_another` if such a word narrows the series'
    name, as "car" does with "insurance".
    """

    question: str
    wanted: set[str]
    strange: set[str]
    is_about_another: bool

    @classmethod
    def of(cls, question: str, instalments: Sequence[Instalment]) -> "Matter":
        """Words that only name the series, or that it never uses, tell none of its sentences from another."""
        used = set[str]().union(*(roots(f"{line.topic} {line.text}") for each in instalments for line in each.lines))
        naming = set.intersection(
            *(roots(" ".join([str(each.paper.place), *each.paper.head])) for each in instalments if each.is_in_series)
        )
        asked = roots(question) - roots(
            "now latest current currently newest still original originally first date last previous whats going next"
        )
        strange = {root for root in asked - naming if not kin(root) & (used | _opening(instalments))}
        pairs = itertools.pairwise(word for word in words(question) if not word.text.endswith("ed"))
        is_about_another = any(first.root in strange and second.root in naming for first, second in pairs)
        asked = {root for root in asked if kin(root) & used}
        return cls(question, asked - naming or asked, strange, is_about_another)


def _opening(instalments: Sequence[Instalment]) -> set[str]:
    return set[str]().union(*(each.paper.vocabulary for each in instalments))


def current(found: Sequence[Finding]) -> list[Finding]:
    """Less the £10 of "£12 rather than £10", and of "up by £10"."""
    kept = []
    for each in found:
        if figure := each.figure:
            before = each.line.text[: figure.start]
            has_rival = any(other.line is each.line and other is not each and _is_like(other, each) for other in found)
            is_step = figure.measure not in (Measure.DATE, Measure.CLOCK) and _STEP.search(before)
            if is_step or (has_rival and _FORMER.search(before) and REVISION.search(each.line.text)):
                continue
        kept.append(each)
    return kept


def trace(known: Statement, matter: Matter, instalments: Sequence[Instalment], runtime: Runtime) -> list[Statement]:
    """Oldest first, with the `known` one among them."""
    found: list[Statement] = []
    for instalment in instalments:
        runtime.reporter.check()
        if instalment is known.instalment:
            found.append(known)
        elif instalment.order == known.instalment.order:
            continue
        elif statement := _statement(instalment, known, found, matter, runtime):
            found.append(statement)
    return found


def later_words(quoted: Line, matter: Matter, instalments: Sequence[Instalment]) -> list[Statement]:
    """Where no value is known: that sentence, and the newest that has its words and revises something. Else empty."""
    own = next(each for each in instalments if quoted in each.lines)
    given = next(each for each in findings.candidates(own.lines, matter.wanted) if each.line == quoted)
    for instalment in reversed([each for each in instalments if each.order > own.order and each.is_in_series]):
        if matter.strange or any(line.text == quoted.text for line in instalment.lines):
            break
        found = findings.candidates(instalment.lines, matter.wanted)
        revising = [each for each in found if not each.figure and REVISION.search(each.line.text)]
        best = max(revising, key=lambda each: each.cover, default=None)
        if best and best.cover >= max(given.cover - _COVER_MARGIN, _COVERED + _COVER_MARGIN):
            return [Statement(own, given, False), Statement(instalment, best, False)]
    return []


def _statement(
    instalment: Instalment, known: Statement, earlier: Sequence[Statement], matter: Matter, runtime: Runtime
) -> Statement | None:
    given, is_later = known.finding, instalment.order > known.instalment.order
    if same := next((line for line in instalment.lines if line.text == given.line.text), None):
        repeated = Statement(instalment, dataclasses.replace(given, line=same), known.is_sure)
        return repeated if instalment.is_in_series else None
    found = current(findings.candidates(instalment.lines, matter.wanted, instalment.date))
    if instalment.is_in_series and not _lacks_name(instalment, known, matter) and (twin := _twin(given, found)):
        return Statement(instalment, twin, known.is_sure)

    nouns = {_noun(each.finding) for each in (known, *earlier)} - {""}
    renamed = [each for each in found if _noun(each) in nouns and _is_same_topic(each, given)]
    found = [each for each in found if (each.cover or each in renamed) and _may_revise(each, instalment, known, matter)]
    alike = [each for each in found if _is_like(each, given) and not _is_something_else(each, given, matter)]
    alike = _without_repeats(alike, [*earlier, known] if is_later else earlier)
    least = max(given.cover - _COVER_MARGIN, _COVERED)
    if any(each.cover >= least / 2 or _is_same_topic(each, given) for each in alike):
        weighed = findings.weigh(alike, matter.question, runtime, by_meaning=False)
        for best in weighed[:2]:
            is_covered = best.cover >= least or any(each.figure is best.figure for each in renamed)
            says_so = bool(REVISION.search(best.line.text if is_later else given.line.text))
            if _is_same_thing(best, given, is_covered=is_covered, says_so=says_so):
                return _judged(instalment, best, weighed, is_covered=is_covered)
    # "The fair is called off" has no value, and still is the latest word.
    ends = [each for each in found if not each.figure and each.cover >= least and _ends(each, given)]
    return Statement(instalment, max(ends, key=lambda each: each.cover), False) if ends and is_later else None


def _is_same_thing(finding: Finding, given: Finding, *, is_covered: bool, says_so: bool) -> bool:
    """No sign is enough alone. With `says_so`, the later of the two has a word of revision."""
    is_read, is_on_topic = _is_read(finding), _is_same_topic(finding, given)
    is_relevant = (finding.relevance or 0) >= (given.relevance or 0) - _RELEVANCE_MARGIN
    if not finding.figure:
        return says_so and is_relevant and (is_read or is_covered)
    if is_covered:
        return is_read or is_relevant or is_on_topic
    if finding.figure.measure is Measure.DATE and is_on_topic and says_so:  # A topic seldom has two dates.
        return is_read or finding.cover >= _COVERED / 1.5
    return is_read and (is_on_topic or says_so)


def _judged(instalment: Instalment, best: Finding, weighed: Sequence[Finding], *, is_covered: bool) -> Statement:
    is_read = _is_read(best)
    if not best.figure:
        return Statement(instalment, best if is_read else dataclasses.replace(best, span=""), is_read and is_covered)
    rivals = [each for each in weighed if each.figure and not each.figure.equals(best.figure)]
    leads = all(each.score <= best.score - _LEAD for each in rivals)
    return Statement(instalment, best, leads and (is_covered or is_read))


def _is_read(finding: Finding) -> bool:
    return finding.margin is not None and finding.margin >= _READ


def _twin(given: Finding, found: Sequence[Finding]) -> Finding | None:
    """The same place in another edition of the same sentence."""

    def frame(finding: Finding) -> list[str]:
        return [word.root if word.kind not in (Kind.NUMBER, Kind.DATE) else "" for word in words(finding.line.text)]

    def place(finding: Finding) -> int:
        return sum(each.start < finding.figure.start for each in figures(finding.line.text)) if finding.figure else 0

    own = frame(given)
    twins = [each for each in found if _is_like(each, given) and frame(each) == own and place(each) == place(given)]
    twins = [each for each in twins if len(twins) == 1 or each.line.topic == given.line.topic]
    if not given.figure or len(twins) != 1:
        return None
    is_elsewhere = twins[0].cover < given.cover - _COVER_MARGIN  # "The budget is £500" may stand under any heading.
    return None if is_elsewhere else twins[0]


def _may_revise(finding: Finding, instalment: Instalment, known: Statement, matter: Matter) -> bool:
    """Outside a series, the later of the two has to say that it does, and to have all that the question names."""
    says_so = known.revises if instalment.order < known.instalment.order else REVISION.search(finding.line.text)
    if instalment.is_in_series:
        return bool(says_so) or not _lacks_name(instalment, known, matter)
    return bool(says_so) and roots(matter.question) & _vocabulary(known.instalment) <= _vocabulary(instalment)


def _lacks_name(instalment: Instalment, known: Statement, matter: Matter) -> bool:
    """As an invoice to another client does."""
    names = {word.root for line in known.instalment.lines for word in words(line.text) if word.kind is Kind.NAME}
    plain = {word.root for line in known.instalment.lines for word in words(line.text)[:1]}
    return not (names - plain) & roots(matter.question) <= _vocabulary(instalment)


def _vocabulary(instalment: Instalment) -> set[str]:
    label = " ".join([str(instalment.paper.place), *instalment.paper.head])
    return roots(" ".join([label, *(f"{line.topic} {line.text}" for line in instalment.lines)]))


def _without_repeats(found: Sequence[Finding], earlier: Sequence[Statement]) -> list[Finding]:
    """In "moved to 13 June because 16 May clashes", the old value is only repeated."""
    old = [each.finding.figure for each in earlier if each.finding.figure]
    fresh = [each for each in found if not (each.figure and any(map(each.figure.equals, old)))]
    revising = [each.line for each in fresh if REVISION.search(each.line.text)]
    return [each for each in found if each in fresh or each.line not in revising]


def _is_something_else(finding: Finding, given: Finding, matter: Matter) -> bool:
    """As "a budget of £900" is to a question about "a grant of £500", and "Tickets will be £9" to one about tea."""
    theirs, ours = (_noun(each) or _subject(each) for each in (finding, given))
    is_mentioned = kin(ours) & roots(finding.clause)
    is_other = bool(theirs) and not kin(theirs) & (matter.wanted | roots("date time price total figure amount"))
    return ours in matter.wanted and is_other and not is_mentioned


def _subject(finding: Finding) -> str:
    """Of a sum of money: the word before its clause's verb."""
    if not (finding.figure and finding.figure.measure is Measure.MONEY):
        return ""
    match = re.search(r"(\w+) (?:will|is|are|costs?)\b", finding.clause.partition(finding.figure.text)[0])
    return "".join(roots(match[1])) if match else ""


def _noun(finding: Finding) -> str:
    """As "balance" in "a balance of £90", and in "The balance is £90"."""
    before = finding.line.text[: finding.figure.start] if finding.figure else ""
    match = re.search(r"(\w+)(?::| (?:of|is|was|stands at|will be))(?: now)? $", before)
    return "".join(roots(match[1])) if match else ""


def _is_like(one: Finding, other: Finding) -> bool:
    if not (one.figure and other.figure):
        return not (one.figure or other.figure)
    if one.figure.shape == other.figure.shape:
        return True
    # "£45 a term" may become "£52", but a house's value does not become its rent.
    amounts = sorted((one.figure.amount, other.figure.amount))
    is_open = one.figure.measure is other.figure.measure and not (one.figure.per and other.figure.per)
    return is_open and amounts[1] <= 2 * amounts[0]


def _is_same_topic(one: Finding, other: Finding) -> bool:
    """The title of the whole is no topic."""
    ours, theirs = (each.line.topic.rpartition(", ")[2] for each in (one, other))
    return bool(ours) and papers.undated(ours) == papers.undated(theirs) and not papers.YEAR.search(ours)


def _ends(finding: Finding, given: Finding) -> bool:
    text = finding.line.text
    is_stepped = given.figure and any(
        each.measure is given.figure.measure is Measure.MONEY and _STEP.search(text[: each.start])
        for each in figures(text)
    )
    return bool(WITHDRAWAL.search(text) or (is_stepped and REVISION.search(text)))
