"""Answers about the files themselves: which there are, how many, the newest, and which of them mention something."""

import calendar
import collections
import re
from collections.abc import Sequence
from pathlib import PurePath, PurePosixPath

from kpedge.answer.whole import file_questions, markup
from kpedge.answer.whole.file_questions import FileQuestion, Wish
from kpedge.answer.whole.selection import IN_SENTENCE, Selection, mentioning, select
from kpedge.answer.whole.shelf import (
    Shelf,
    describing,
    is_any_document,
    is_format,
    is_paper,
    statement,
    with_current,
)
from kpedge.answer.whole.worked import Asked, Worked
from kpedge.display import as_markdown, count
from kpedge.results import Calculation
from kpedge.store import mentions
from kpedge.store.packs import DocumentRow
from kpedge.text import terms
from kpedge.text.sentences import sentences

# Up to this many names stand in a list, and in one below a count.
_LISTED, _COUNTED = 50, 12


def work_out(asked: Asked) -> Worked | None:
    earlier = [turn.question for turn in asked.question.thread.history]
    readings = [each for each in file_questions.asked_in(asked.question.text, earlier) if _may_be_files(each)]
    if not readings:
        return None
    return with_current(asked, lambda shelf: next(filter(None, (_answer(each, shelf) for each in readings)), None))


def _may_be_files(question: FileQuestion) -> bool:
    """Any other word may still be a folder's name, but only a plain list is worth a look at those."""
    head = "".join(terms.stems_in_order(question.what.lower())[-1:])
    if question.wish is Wish.LIST and not question.words and not question.what.lower().endswith(("s", "paperwork")):
        return False  # "Show me the invoice" wants what it says.
    if is_any_document(head) or is_format(head):
        return True
    if not describing(question.what):  # "Show me this".
        return False
    if question.wish in (Wish.LONGEST, Wish.SHORTEST, Wish.FORMATS):  # "The biggest quote" is about its price.
        return False
    return is_paper(head) or (question.wish is Wish.LIST and not question.words and not question.where)


def _answer(question: FileQuestion, shelf: Shelf) -> Worked | None:
    chosen = select(question, shelf)
    if chosen and question.words:
        searched, chosen = chosen, mentioning(question, chosen, shelf)
        if not chosen.documents:
            said = f"I could not find {chosen.words} in {_all_of(searched)}.{_unread(searched, shelf)}"
            return Worked(as_markdown(said)) if question.is_literal else None
    if not chosen:
        return None
    if not chosen.documents:
        return Worked(as_markdown(f"I could not find any document{chosen.which}.{_unread(chosen, shelf)}"))
    match question.wish:
        case Wish.LIST | Wish.COUNT:
            return _listed(question, chosen, shelf)
        case Wish.FORMATS | Wish.FOLDERS:
            return _grouped(question.wish, chosen, shelf)
        case Wish.NEWEST | Wish.OLDEST:
            return _by_date(question.wish, chosen, shelf)
        case Wish.LONGEST | Wish.SHORTEST:
            return _by_length(question.wish, chosen, shelf)


def _listed(question: FileQuestion, chosen: Selection, shelf: Shelf) -> Worked:
    documents, total = chosen.documents, len(chosen.documents)
    names, is_one = [shelf.name(each) for each in documents], total == 1
    if re.search(r"(?i)\b(?:dates|dated|when)\b", shelf.asked.question.text):
        names = [
            f"{name} ({_day(each)})" if each.record.has_own_date else name
            for each, name in zip(documents, names, strict=True)
        ]
    counted = f"{count(total, 'document')}{chosen.which}"
    if chosen.words:
        said = counted = f"{counted} {'mentions' if is_one else 'mention'} {chosen.words}"
    else:
        said = f"There {'is' if is_one else 'are'} {counted}"
    is_listed = total > IN_SENTENCE and (question.wish is Wish.LIST or total <= _COUNTED)
    said += f": {markup.listed(names)}." if total <= IN_SENTENCE else "."
    text = as_markdown(said + chosen.remark + _unread(chosen, shelf))
    if is_listed:
        places = [name if "/" in name else each.record.place for each, name in zip(documents, names, strict=True)]
        text += "\n\n" + "\n".join(f"- {_on_a_line(place)}" for place in places[:_LISTED])
    if is_listed and total > _LISTED:
        text += f"\n\nAnd {total - _LISTED:,} more. Ask for a folder, a format or a year."
    value = total if question.wish is Wish.COUNT else [each.record.path for each in documents]
    calculation = Calculation(counted, value, total)
    shown = documents[: _LISTED if is_listed else IN_SENTENCE]
    return _worked(text, said, shown, calculation, chosen, shelf)


def _grouped(wish: Wish, chosen: Selection, shelf: Shelf) -> Worked:
    groups, noun = collections.defaultdict(list), "format" if wish is Wish.FORMATS else "folder"
    for each in chosen.documents:
        path = PurePath(each.record.path)
        folder = PurePosixPath(each.record.place).parent.as_posix().removeprefix(".") or path.parent.name or each.pack
        groups[(path.suffix[1:] or each.record.kind).upper() if wish is Wish.FORMATS else folder].append(each)
    ranked = sorted(groups, key=lambda name: (-len(groups[name]), name))
    entries = [f"{name} ({len(groups[name]):,})" for name in ranked]
    total = len(chosen.documents)
    are = "is" if total == 1 else "are"
    counted = f"The {count(total, 'document')}{chosen.which} {are} in {count(len(groups), noun)}"
    more = [f"{len(entries) - _LISTED:,} more"] if entries[_LISTED:] else []
    said = f"{counted}: {markup.listed([*entries[:_LISTED], *more])}."
    calculation = Calculation(counted, entries, total)
    examples = [groups[name][0] for name in ranked[:IN_SENTENCE]]
    return _worked(as_markdown(said + _unread(chosen, shelf)), said, examples, calculation, chosen, shelf)


def _by_date(wish: Wish, chosen: Selection, shelf: Shelf) -> Worked | None:
    """A date in a document and the day on which a file was saved cannot be compared, so each has its own winner."""
    pick, word = (max, "newest") if wish is Wish.NEWEST else (min, "oldest")
    parts, winners = [], list[DocumentRow]()
    for is_own in (True, False):
        group = [each for each in chosen.documents if each.record.date and bool(each.record.has_own_date) == is_own]
        if not group:
            continue
        # Files that were copied together have one day, but may have a year in their paths.
        keys = [(each.record.date, re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", each.record.place)) for each in group]
        top = pick(keys)
        best = [each for each, key in zip(group, keys, strict=True) if key[0] == top[0]]
        if not is_own and len(best) > 1 and all(years for _, years in keys):
            best = [each for each, key in zip(group, keys, strict=True) if key == top]
        date, names = _day(best[0]), [shelf.name(each) for each in best]
        named = markup.listed(names if len(names) <= IN_SENTENCE else [*names[:2], f"{len(names) - 2:,} more"])
        if is_own:
            parts.append(f"The {word} document{chosen.which} is {named}, dated {date}.")
        elif not winners:
            parts.append(f"The {word} file{chosen.which} is {named}, saved on {date}.")
        elif len(best) == 1:
            parts.append(f"Of those with no date in them, it is {named}, saved on {date}.")
        else:
            parts.append(f"{len(group):,} more have no date in them.")
            continue
        winners += best[:IN_SENTENCE]
    if not winners:
        return None
    said = " ".join(parts)
    description = f"The {word} of {count(len(chosen.documents), 'document')}{chosen.which}"
    calculation = Calculation(description, winners[0].record.path, len(chosen.documents))
    return _worked(as_markdown(said), said, winners, calculation, chosen, shelf)


def _by_length(wish: Wish, chosen: Selection, shelf: Shelf) -> Worked:
    tokens = collections.Counter[tuple[str, str]]()
    for row in shelf.store.read(lambda packs: [one for name in shelf.asked.scope.names for one in packs.banks(name)]):
        tokens[row.pack, row.path] += row.tokens
    pick, word = (max, "most") if wish is Wish.LONGEST else (min, "least")
    best, total = pick(chosen.documents, key=lambda each: tokens[each.pack, each.record.path]), len(chosen.documents)
    said = f"Of {count(total, 'document')}{chosen.which}, {shelf.name(best)} has the {word} text."
    calculation = Calculation(f"The document with the {word} text{chosen.which}", best.record.path, total)
    return _worked(as_markdown(said), said, [best], calculation, chosen, shelf)


def _worked(
    text: str, said: str, shown: Sequence[DocumentRow], calculation: Calculation, chosen: Selection, shelf: Shelf
) -> Worked:
    shelf.quoted += shown
    excerpts = shelf.excerpts([chosen.passages.get(each.id) or shelf.first_passage(each) for each in shown])
    quote = ""
    if excerpts and (phrases := re.findall("“(.+?)”", chosen.words)):
        passage = excerpts[0].passage.text
        parts = (passage[start:end] for start, end in sentences(passage))
        quote = next((part for part in parts if any(mentions.has_phrase(part, each) for each in phrases)), "")
    claim = statement(said, 0 if quote else None, quote)
    return Worked(text, [each.source for each in excerpts], [claim], calculation)


def _day(document: DocumentRow) -> str:
    year, month, day = map(int, document.record.date.split("-"))
    return f"{day} {calendar.month_name[month]} {year}"


def _all_of(chosen: Selection) -> str:
    if len(chosen.documents) == 1:
        return PurePath(chosen.documents[0].record.path).name
    return f"any of the {len(chosen.documents):,} documents{chosen.which}"


def _unread(chosen: Selection, shelf: Shelf) -> str:
    if not chosen.unread:
        return ""
    names = [shelf.name(each) for each in chosen.unread]
    named = f": {markup.listed(names)}" if len(names) <= IN_SENTENCE else ""
    return f" {count(len(names), 'more file')} {'has' if len(names) == 1 else 'have'} no text that I have read{named}."


def _on_a_line(name: str) -> str:
    return as_markdown(" ".join(name.split()))
