"""Summarises documents that are longer than a bank: notes on every bank, merged until one prompt holds them."""

import dataclasses
from collections.abc import Sequence
from pathlib import PurePath

from kpedge.chat import plan
from kpedge.chat.clock import Clock
from kpedge.chat.job import Job
from kpedge.chat.plan import Plan
from kpedge.chat.question import Question
from kpedge.chat.reader import Reader
from kpedge.chat.turn import Stream, Turn, drain
from kpedge.library.banks import Bank
from kpedge.library.packs import BankRow
from kpedge.results import Answer, Usage
from kpedge.units import format_time

_NOTE_TOKENS = 80
_NOTE = Question("What are the main points of the text? Answer in two or three sentences.", max_tokens=_NOTE_TOKENS)
# One prompt merges at most this many notes.
_MERGED = 12


def summarise(job: Job, question: Question, banks: Sequence[tuple[BankRow, Bank]]) -> Stream:
    """Saves the states that the budget has room for, and evicts none: most of them will not be asked for again."""
    job.cache.evict = False
    rows = [row for row, _ in banks]
    quiet = job.reporter.silent()
    reader = Reader(job.reader.context, job.reader.states, quiet, job.runtime.unfinished)
    title = PurePath(rows[0].path).name if len({row.path for row in rows}) == 1 else "the documents"
    _announce(job, rows, title, cache=question.cache)
    spent: list[Answer] = []

    def note(on: Plan) -> str:
        spent.append(
            drain(
                Turn(job.runtime, reader, quiet, Clock()).answer(dataclasses.replace(_NOTE, cache=question.cache), on)
            )
        )
        return _whole_sentences(spent[-1])

    advance = job.reporter.task(f"Summarising {title}", len(rows), "steps")
    notes = []
    for row, bank in banks:
        notes.append(note(plan.for_bank(row, bank)))
        advance(1)
    sources = [answer.sources[0] for answer in spent]
    group = max(min(_MERGED, job.runtime.prompts.largest_bank // (2 * _NOTE_TOKENS)), 2)
    while len(notes) > group:
        advance = job.reporter.task("Merging the notes", len(notes), "steps")
        merged = []
        for start in range(0, len(notes), group):
            merged.append(note(Plan("\n\n".join(notes[start : start + group]), title="the notes")))
            advance(group)
        notes = merged
    turn = Turn(job.runtime, job.reader, job.reporter, job.clock, job.calibration)
    seen = [excerpt for row, bank in banks for excerpt in plan.for_bank(row, bank).seen]
    answer = yield from turn.answer(question, Plan("\n\n".join(notes), title="the notes", seen=seen, cited=sources))
    usage = Usage(*map(sum, zip(*(dataclasses.astuple(each.usage) for each in [*spent, answer]), strict=True)))
    return dataclasses.replace(answer, usage=usage, exact=all(each.exact for each in [*spent, answer]))


def _announce(job: Job, rows: Sequence[BankRow], title: str, *, cache: bool) -> None:
    speed, notes = job.speed, len(rows) * _NOTE_TOKENS * _MERGED / (_MERGED - 1)
    unread = sum(row.tokens for row in rows if not (cache and job.reader.states.exists(row.key)))
    seconds = (unread + notes) / speed.reading + notes / speed.writing
    job.reporter.notice(f"Summarising {title} visits all {len(rows):,} banks, and takes about {format_time(seconds)}.")


def _whole_sentences(answer: Answer) -> str:
    """A sentence that was cut off would be finished by guessing."""
    end = max(map(answer.text.rfind, ".!?。！？\n")) + 1
    return answer.text[:end].rstrip() if end and answer.finish_reason == "length" else answer.text
