"""Comparisons between documents: which are meant, what each says, and how those values stand to each other."""

import dataclasses

from kpedge.answer import phrases
from kpedge.answer.phrases import FollowUp
from kpedge.answer.whole import changes, entries, markup, papers, rivals, verdicts
from kpedge.answer.whole.criterion import Criterion, Form, criterion_of, measures_of, telling
from kpedge.answer.whole.rivals import Rivals
from kpedge.answer.whole.worked import Asked, Worked

# Two texts that are at least this alike are compared sentence by sentence, if the question does not say in what.
_ONE_FORM = 0.7


def work_out(asked: Asked) -> Worked | None:
    """None if the message compares no documents."""
    if asked.question.sampling.schema or asked.intent.is_task or not (criterion := _criterion(asked)):
        return None
    while found := _rivals(criterion, asked):
        if asked.scope.are_current([each.row for each in found.papers]):
            return _compare(found, criterion, asked)
    return None


def _criterion(asked: Asked) -> Criterion | None:
    """After a comparison, "What about the deposit?" is another."""
    text, history = asked.intent.text, asked.question.thread.history
    own = criterion_of(text)
    if own and (own.form is not Form.EACH or own.chooses or own.pairs):
        return own
    is_after_table = history and verdicts.HEADER in history[-1].answer
    if is_after_table and phrases.follow_up(text) is FollowUp.CHANGES and telling(text):
        return Criterion(Form.EACH, telling(text), measures=measures_of(text))
    return None


def _rivals(criterion: Criterion, asked: Asked) -> Rivals | None:
    """A follow-up is about the documents of the turn before, unless it says which others."""
    group = rivals.kind_for(criterion, asked)
    is_open = criterion.chooses or phrases.follow_up(asked.intent.text) is not FollowUp.NOT or not criterion.words
    earlier = _compared_before(asked) if asked.question.thread.history and is_open else []
    if len(earlier) > 1 and not rivals.points_elsewhere(criterion, group, earlier):
        return rivals.among(earlier, criterion, are_meant=not criterion.subject)
    return rivals.among(group, criterion) if len(group) > 1 else None


def _compared_before(asked: Asked) -> list[papers.Paper]:
    thread = asked.question.thread
    last = thread.history[-1]
    if verdicts.HEADER in last.answer:
        rows = asked.scope.documents()
        cells = [f"| {markup.escaped(row.record.place)}" for row in rows]
        shown = [
            row
            for row, cell in zip(rows, cells, strict=True)
            if f"{cell} |" in last.answer or f"{cell}, " in last.answer
        ]
        return papers.load(shown, asked.scope)
    said = telling(" ".join(dict.fromkeys((thread.subject, last.question))))
    return rivals.kind_for(
        dataclasses.replace(criterion_of(last.question) or Criterion(Form.EACH, ()), words=said), asked
    )


def _compare(found: Rivals, criterion: Criterion, asked: Asked) -> Worked | None:
    group = found.papers
    if len(group) > rivals.MOST:
        if not found.are_meant:
            return None
        text = f"That would compare {len(group):,} documents, and the limit is {rivals.MOST}. Name some, or a folder."
        return Worked(text, [each.opening[0].source for each in group[:3]])
    is_open = not (found.topic or criterion.sign or criterion.measures)
    if is_open and len(group) == 2 and group[0].likeness(group[1]) >= _ONE_FORM:
        return changes.work_out(group[0], group[1], asked)
    read, topic = entries.read(found, criterion, asked)
    stated = [each for each in read if each.finding]
    if not found.are_meant and (2 * len(stated) <= len(read) or not any(each.is_sure for each in stated)):
        return None
    # The price was only a guess at what is wanted, or one doubtful figure is all there is.
    if (is_open or len(stated) == 1) and not any(each.is_sure for each in stated):
        return None
    if not stated:
        if not (criterion.sign or criterion.form is Form.DIFFERENCE):
            return None
        names = markup.listed([each.name for each in read])
        text = f"I found no figure for “{topic}” in {names}, so I cannot compare them."
        return Worked(markup.escaped(text), [each.opening[0].source for each in group[:3]])
    return verdicts.worked(
        read, topic, criterion, found.focus, is_closed=asked.intent.is_yes_or_no and " or " not in asked.intent.text
    )
