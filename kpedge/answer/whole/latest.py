"""The latest word: where later minutes, mails or editions revise what the evidence says, the newest is the answer."""

import re
from collections.abc import Sequence

from kpedge.answer.phrases import FollowUp
from kpedge.answer.retrieve import Evidence, Found
from kpedge.answer.understand import Lookup
from kpedge.answer.wanted import Wanted, wanted_by
from kpedge.answer.whole import findings, papers, revisions, series
from kpedge.answer.whole.figures import figures
from kpedge.answer.whole.findings import Finding
from kpedge.answer.whole.markup import escaped, listed
from kpedge.answer.whole.revisions import Matter, Statement
from kpedge.answer.whole.series import Instalment
from kpedge.answer.whole.worked import Asked, Worked
from kpedge.claims.marks import Mark
from kpedge.claims.units import Measure
from kpedge.results import Source
from kpedge.search.ranking import Query

_LONGEST_QUESTION = 400
# The evidence answers if this share of the question's words stands near a value, or if the reader reaches these
# log-odds.
_COVERED, _READ = 0.55, 0.0
_LEAD, _CLEARER = 1.0, 0.3
# So many of the earlier values are told.
_EARLIER = 4
# Set, and not fitted.
_SURE, _UNSURE = 0.95, 0.6
_AMOUNTS: tuple[Measure, ...] = tuple(measure for measure in Measure if measure not in (Measure.DATE, Measure.CLOCK))
_NOW = re.compile(r"\b(?:now|latest|newest|current(?:ly)?|today|since|this year)\b", re.IGNORECASE)
_WHY = re.compile(r"\b(?:why|warum|pourquoi)\b", re.IGNORECASE)
_MEASURES: tuple[tuple[str, tuple[Measure, ...]], ...] = (
    (r"\bwhat time\b|\bwie ?viel uhr\b", (Measure.CLOCK,)),
    (r"\bwh(?:at|ich) (?:date|day)\b", (Measure.DATE,)),
    (r"\b(?:how long|wie lange)\b", (Measure.DURATION, Measure.LENGTH)),
    (r"\bhow many\b", tuple(measure for measure in _AMOUNTS if measure is not Measure.MONEY)),
    (r"\bhow much\b(?! (?:is|are|was|were|do|does|did|will|would)\b)", _AMOUNTS),
    (r"\b(?:how much|costs?|kostet|price)\b", (Measure.MONEY, Measure.PERCENT)),
)


def work_out(asked: Asked, evidence: Evidence) -> Worked | None:
    """None unless dated texts give different answers."""
    intent, lookup = asked.intent, asked.intent.kind
    if not (isinstance(evidence, Found) and evidence.quotes and isinstance(lookup, Lookup)):
        return None
    is_shaped = asked.question.sampling.schema or not intent.wants_fact
    if is_shaped or evidence.quotes[0].is_list or len(intent.text) > _LONGEST_QUESTION:
        return None
    best = evidence.cue.quote if evidence.cue and evidence.cue.is_sure else evidence.quotes[0]
    anchor = next((each for each, _ in evidence.passages if each.excerpt == best.excerpt), None)
    query, asks_for_now = Query(f"{lookup.query} {best.text}"), bool(_NOW.search(lookup.query))
    if not anchor or not (instalments := series.around(anchor, query, asked.scope, with_runs=asks_for_now)):
        return None
    question = lookup.whole if lookup.follow_up is FollowUp.WHOLLY else lookup.query
    named = series.named(lookup.query, instalments, best.text)
    if named is None and lookup.follow_up is not FollowUp.NOT and not asks_for_now:
        named = series.named(lookup.whole, instalments, best.text)  # A follow-up stays with the edition before it.
    if named is not None and len(named) <= 1:
        places = {line.excerpt for each in named for line in each.lines}
        if not named or all(quote.excerpt in places for quote in evidence.quotes):
            return None
    matter = Matter.of(question, instalments)
    is_newest = any(line.excerpt == best.excerpt for line in instalments[-1].lines)
    if matter.is_about_another and (is_newest or len(instalments[-1].date) <= len("2025")):
        return None
    known = _known(matter, instalments, evidence, asked)
    found = revisions.trace(known, matter, instalments, asked.runtime) if known else []
    clearest = max(found, key=lambda each: each.finding.cover, default=None)
    if known and clearest and _is_beside_the_point(known.finding, clearest.finding):
        known, found = clearest, revisions.trace(clearest, matter, instalments, asked.runtime)
    elif not known or all(map(known.agrees_with, found)):
        is_open = not (intent.is_yes_or_no or _WHY.search(intent.text) or (known and known.finding.figure))
        lines = (line for each in instalments for line in each.lines if line.excerpt == best.excerpt)
        quoted = next((line for line in lines if line.text in " ".join(best.text.split())), None)
        if not (is_open and quoted and (found := revisions.later_words(quoted, matter, instalments))):
            return None
        known = found[0]
    if not asked.scope.are_current([each.instalment.paper.row for each in found]):
        return work_out(asked, evidence) if asked.scope.are_current([anchor.document]) else None
    return _answer(found, lookup, instalments, asked, is_vouched=known.is_sure and not matter.is_about_another)


def _is_beside_the_point(known: Finding, clearest: Finding) -> bool:
    """Whether the evidence only mentions the thing, beside the figure of something else."""
    return bool(known.figure) and known.cover < min(_COVERED, clearest.cover - _CLEARER)


def _known(matter: Matter, instalments: Sequence[Instalment], evidence: Found, asked: Asked) -> Statement | None:
    """The value that the evidence gives, if it gives one, and no other instalment repeats its sentence."""
    quoted = [(quote.excerpt, " ".join(quote.text.split())) for quote in evidence.quotes]
    owners: dict[Finding, Instalment] = {}
    for instalment in instalments:
        lines = [
            line for line in instalment.lines if any(line.excerpt == at and line.text in text for at, text in quoted)
        ]
        found = findings.candidates(lines, matter.wanted, instalment.date) if instalment.is_in_series else []
        owners |= dict.fromkeys(revisions.current(found), instalment)
    if all(any(line.text == each.line.text for line in other.lines) for each in owners for other in instalments):
        return None
    weighed = findings.weigh(_of_wanted_kind(list(owners), asked), matter.question, asked.runtime, by_meaning=False)
    if not weighed:
        return None
    best = weighed[0]
    if not best.figure:  # A sentence has at least the words of its figures, and stands for one that the reader chose.
        own = [each for each in weighed if each.figure and each.line is best.line]
        best = next((each for each in own if each.span or (not best.span and each.cover >= _COVERED)), best)
    is_read = best.margin is not None and best.margin >= _READ
    is_covered = best.cover >= _COVERED and len(matter.wanted) >= len(matter.strange)
    if not (is_read or is_covered):
        return None
    instalment = next(owner for each, owner in owners.items() if each.line is best.line)
    rivals = [each for each in weighed if each.figure and best.figure and not each.figure.equals(best.figure)]
    leads = all(each.score <= best.score - _LEAD for each in rivals if each.line.excerpt.path == best.line.excerpt.path)
    is_vouched = is_read or (bool(best.figure) and not matter.strange)
    return Statement(instalment, best, leads and is_vouched)


def _of_wanted_kind(found: Sequence[Finding], asked: Asked) -> list[Finding]:
    text = asked.intent.text
    measures = next((own for rule, own in _MEASURES if re.search(rule, text, re.IGNORECASE)), None)
    if asked.intent.is_yes_or_no:
        measures = tuple(figure.measure for figure in figures(text))
    elif not measures:
        match wanted_by(text):
            case Wanted.TIME:
                has_day = any(each.figure and each.figure.measure is Measure.DATE for each in found)
                measures = (Measure.DATE,) if has_day else (Measure.CLOCK, Measure.DURATION)
            case Wanted.AMOUNT:
                measures = _AMOUNTS
            case Wanted.PERSON | Wanted.PLACE:
                return [each for each in found if not each.figure]
            case Wanted.REASON if _WHY.search(text):
                return []
            case _:
                return list(found)
    return [each for each in found if each.figure and each.figure.measure in measures]


def _answer(
    found: Sequence[Statement], lookup: Lookup, instalments: Sequence[Instalment], asked: Asked, *, is_vouched: bool
) -> Worked | None:
    steps = [each for at, each in enumerate(found) if at + 1 == len(found) or not each.agrees_with(found[at + 1])]
    said = " ".join(each.finding.line.text for each in found)
    named = series.named(lookup.query, instalments, said)
    if named is not None:
        meant = [each for each in found if each.instalment in named]
        if not meant or len({each.date[:4] for each in named}) > 1:
            return None
        steps = [each for each in steps if each.instalment in named] if meant[-1] is found[-1] else meant[-1:]
    elif series.FIRST.search(lookup.query):
        steps = [found[0]]
    elif series.PREVIOUS.search(lookup.query):
        steps = steps[-2:-1] or steps
    newest, earlier = steps[-1], steps[-2::-1][:_EARLIER]

    quote = f"“{newest.finding.line.text}”"
    verdict = f"{_value(newest) or quote} ({_when(newest)})."
    claimed = [figure for figure in figures(asked.intent.text) if asked.intent.is_yes_or_no]
    if (
        claimed
        and (figure := newest.finding.figure)
        and not re.search(r"\bthan\b|\b(?:over|under|before|after|by)\b", lookup.query)
    ):
        verdict = f"{'Yes' if any(map(figure.equals, claimed)) else 'No'}. It is {verdict}"
    text = verdict = verdict[0].upper() + verdict[1:]
    if earlier:
        is_replaced = newest.revises or len(newest.instalment.date) <= len("2025")
        values = listed([f"{_value(each) or f'“{each.finding.line.text}”'} ({_when(each)})" for each in earlier])
        text += f" {'That replaces' if is_replaced else 'Before that it was'} {values}."
    text = escaped(text) + (f"\n\n{escaped(quote)}" if _value(newest) else "")

    sources: list[Source] = []
    is_sure = is_vouched and newest.is_sure and (newest.instalment.is_in_series or _is_from_one_sender(found))
    mark = Mark(
        verdict, "supported" if is_sure else "unverified", newest.finding.line.excerpt, newest.finding.line.text
    )
    claim = mark.as_claim(sources, _SURE if is_sure else _UNSURE)
    sources += [each.finding.line.excerpt.source for each in earlier]
    return Worked(text, list(dict.fromkeys(sources)), [claim])


def _value(statement: Statement) -> str:
    return statement.finding.value.strip(" .,")


def _when(statement: Statement) -> str:
    date, version = statement.instalment.order
    if version:
        return f"version {version}"
    return f"as of {papers.spelled(date)}" if len(date) > len("2025") else f"in {date}"


def _is_from_one_sender(found: Sequence[Statement]) -> bool:
    senders = {each.instalment.paper.sender for each in found}
    return len(senders) == 1 and "" not in senders
