"""Notes on documents that are longer than a bank: one for every bank, merged until one prompt holds them."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from kpedge.answer.draft import Draft
from kpedge.answer.plans import Grounds, Plan, UnsavedText, excerpts
from kpedge.answer.question import Question
from kpedge.answer.thread import Thread
from kpedge.answer.writer import write_whole
from kpedge.results import Usage
from kpedge.runtime.prompt import Exchange
from kpedge.runtime.runtime import Runtime
from kpedge.search import citations
from kpedge.store.banks import Bank
from kpedge.store.cache import Cache
from kpedge.store.packs import BankRow
from kpedge.units import format_time

_NOTE_TOKENS = 80
_NOTE = Question("What are the main points of the text? Answer in two or three sentences.", max_tokens=_NOTE_TOKENS)
# One prompt merges at most this many notes.
_MERGED = 12


@dataclass(frozen=True)
class Notes:
    """The prompt that holds the notes, and the `drafts` that led to them."""

    plan: Plan
    drafts: Sequence[Draft]

    def added_to(self, summary: Draft, question: Question, thread: Thread) -> Draft:
        """The summary, with what the notes have cost, as a turn of that thread."""
        drafts = [*self.drafts, summary]
        usage = Usage(*map(sum, zip(*(dataclasses.astuple(each.usage) for each in drafts), strict=True)))
        history = [*thread.history, Exchange(question.text, summary.text)]
        exact = all(each.exact for each in drafts)
        return dataclasses.replace(
            summary, usage=usage, exact=exact, thread=dataclasses.replace(thread, history=history)
        )


def take_notes(question: Question, banks: Sequence[tuple[BankRow, Bank]], cache: Cache, runtime: Runtime) -> Notes:
    """Saves the states that the budget has room for, and evicts none: most of them will not be asked for again."""
    cache.evict = False
    rows = [row for row, _ in banks]
    title = PurePath(rows[0].path).name if len({row.path for row in rows}) == 1 else "the documents"
    ready = runtime.state_sizes(cache) if question.cache else {}
    _announce(title, len(rows), sum(row.tokens for row in rows if row.key not in ready), runtime)
    quiet, asked = runtime.reporting_to(runtime.reporter.silent()), dataclasses.replace(_NOTE, cache=question.cache)
    drafts, seen, sources = [], [], []
    advance = runtime.reporter.task(f"Summarising {title}", len(rows), "steps")
    for row, bank in banks:
        drafts.append(write_whole(asked, Plan.for_bank(row, bank), cache, quiet))
        seen += excerpts(row, bank)
        sources.append(citations.cite(excerpts(row, bank), None, asked.text, drafts[-1].text)[0])
        advance(1)

    notes = [_whole_sentences(each) for each in drafts]
    group = max(min(_MERGED, runtime.llm.prompts.largest_bank // (2 * _NOTE_TOKENS)), 2)
    while len(notes) > group:
        advance = runtime.reporter.task("Merging the notes", len(notes), "steps")
        merged = []
        for start in range(0, len(notes), group):
            drafts.append(write_whole(asked, Plan(_text_of(notes[start : start + group])), cache, quiet))
            merged.append(_whole_sentences(drafts[-1]))
            advance(group)
        notes = merged
    return Notes(Plan(_text_of(notes), Grounds(seen, cited=sources)), drafts)


def _text_of(notes: Sequence[str]) -> UnsavedText:
    return UnsavedText("\n\n".join(notes), "the notes")


def _announce(title: str, banks: int, unread_tokens: int, runtime: Runtime) -> None:
    speed, notes = runtime.speed(), banks * _NOTE_TOKENS * _MERGED / (_MERGED - 1)
    seconds = (unread_tokens + notes) / speed.reading + notes / speed.writing
    runtime.reporter.notice(f"Summarising {title} visits all {banks:,} banks, and takes about {format_time(seconds)}.")


def _whole_sentences(draft: Draft) -> str:
    """A sentence that was cut off would be finished by guessing."""
    text = draft.text
    end = max(map(text.rfind, ".!?。！？\n")) + 1
    return text[:end].rstrip() if end and draft.is_cut else text
