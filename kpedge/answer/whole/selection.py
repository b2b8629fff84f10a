"""The files that a question about files means: by their sort, folder or date, and by the words in them."""

import calendar
import dataclasses
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath, PurePosixPath

from kpedge.answer.whole.file_questions import FileQuestion
from kpedge.answer.whole.markup import listed
from kpedge.answer.whole.shelf import (
    NAMED,
    Shelf,
    describing,
    is_any_document,
    is_format,
    is_paper,
)
from kpedge.store.packs import DocumentRow
from kpedge.store.record import LeftOut
from kpedge.text import terms

# Up to this many names stand in a sentence.
IN_SENTENCE = 5
_EVERYWHERE = re.compile(r"(?i)(?:(?:my|the|this|your) )?(?:library|collection|packs|files|documents|total|here|all)")
_FOLDER = re.compile(r"(?i)^(?:the|my|our|this|that)\b ?|\b(?:sub)?(?:folder|directory|pack)(?: called| named)?\b")
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_name) if name}
_UNREAD = (LeftOut.UNREADABLE, LeftOut.SCAN, LeftOut.SECRET, LeftOut.EMPTY, LeftOut.PICTURE, LeftOut.LINK)


@dataclass(frozen=True)
class Selection:
    """`which` says how they were chosen, as in " in quotes". `passages` has where each mentions what was asked.

    `unread` are files of that description whose text is not stored.
    """

    documents: Sequence[DocumentRow]
    which: str
    unread: Sequence[DocumentRow]
    passages: Mapping[int, int] = field(default_factory=dict)
    words: str = ""
    remark: str = ""


def select(question: FileQuestion, shelf: Shelf) -> Selection | None:
    """None if the words describe no files, so that the question is about what the documents say."""
    scope = shelf.asked.scope
    files = [each for each in shelf.documents if each.record.kind != "facts" or question.words]
    every = shelf.store.read(lambda packs: [each for name in scope.names for each in packs.files(name)])
    unread = [each for each in every if each.record.left_out in _UNREAD or each.record.stale]
    found, which = [*files, *unread], ""
    if len(found) == 1 and not re.search(r"(?i)\bfiles?\b|\b(?:my|i|you)\b", shelf.asked.question.text):
        return None  # Asked of one report, "list the documents" means those that it speaks of.

    if words := describing(question.what):
        found = _described(question, words, found, shelf)
        is_format_only = all(map(is_format, words)) and not is_paper(words[-1])
        # Mails, pictures and messages are also things that documents speak of.
        if not found and not (is_format_only and re.search(r"(?i)\b(?:files|pdfs|spreadsheets)$", question.what)):
            return None
        which = f" matching “{question.what}”"
    if question.where and not _EVERYWHERE.fullmatch(question.where):
        if not (there := _located(question.where, found, shelf) or _concerning(question, found, shelf)):
            return None
        found, which = there[0], which + there[1]
    ids = {each.id for each in unread}
    return Selection([each for each in found if each.id not in ids], which, [each for each in found if each.id in ids])


def _described(
    question: FileQuestion, words: Sequence[str], files: Sequence[DocumentRow], shelf: Shelf
) -> list[DocumentRow]:
    what = question.what.lower()
    head, written = words[-1], terms.words(what)[-1]
    if not (is_format(head) or is_paper(head) or is_any_document(terms.stems_in_order(what)[-1])):
        is_request = re.search(r"(?i)\b(?:list|show)\b.* (?:my|our) ", shelf.asked.question.text)
        inside = [each for each in files if terms.fold(what) in _folders(each)[2:]]
        return inside if is_request and len(inside) > 1 else []

    def is_one(document: DocumentRow, stem: str) -> bool:
        first_lines = " ".join(re.findall(r"\S.{0,80}", shelf.opening(document))[:3]) if is_paper(stem) else ""
        is_table = shelf.fit(document, "spreadsheet") > 0
        is_headed = not is_table and stem in first_lines.lower() and stem in terms.stems(first_lines)
        is_another = any(
            map(is_paper, terms.stems(PurePath(document.record.path).stem))
        )  # Minutes may speak of quotes.
        return bool(shelf.fit(document, stem)) or (is_headed and not is_another and not shelf.fit(document, "mail"))

    found = [each for each in files if is_one(each, head)]
    for stem in words[:-1]:
        named = {each.id for each in found if is_one(each, stem)}
        # Of three quotes for shelving, one may say so in its title and the others further down.
        word = next((each for each in terms.words(what) if terms.stems_in_order(each) == [stem]), stem)
        having = shelf.mentioning(word, found) if is_paper(head) and not stem.isdigit() else {}
        is_subject = bool(named) or len(having) == len(found)
        found = [each for each in found if each.id in named or (is_subject and each.id in having)]
    # "invoices.csv" is not an invoice, but has many. So the question is about its rows.
    is_plural = is_paper(head) and written.endswith("s") and written not in ("minutes", "notes", "terms")
    if is_plural and any(written in terms.words(PurePath(each.record.path).stem) for each in found):
        return []
    # Another word for it will do beside the word itself, or for what the user owns. "The latest estimate" is a figure.
    is_owned = re.search(r"(?i)^(?!what are).*\b(?:my|our|i|we|minutes)\b", shelf.asked.question.text)
    is_named = is_any_document(terms.stems_in_order(what)[-1]) or any(shelf.fit(each, head) == NAMED for each in found)
    return found if is_owned or is_named else []


def _located(where: str, files: Sequence[DocumentRow], shelf: Shelf) -> tuple[list[DocumentRow], str] | None:
    """Those in that folder or pack, of that date, or with that name at their top; and the words for that."""
    name = terms.fold(_FOLDER.sub("", where)).strip(" \"'“”/")
    if not name or name == "same":
        if not (cited := shelf.cited):
            return (list(files), "") if shelf.asked.scope.chosen or not shelf.asked.question.thread.history else None
        folder = PurePath(cited.record.path).parent
        return [each for each in files if PurePath(each.record.path).is_relative_to(folder)], f" in {folder.name}"
    wanted = terms.stems_in_order(name)
    inside = {each.id for each in shelf.documents if _is_inside(each, wanted)}
    is_folder = bool(re.search(r"(?i)folder|directory|pack", where))
    is_date = re.fullmatch(rf"(?:({'|'.join(_MONTHS)}) ?)?(\d{{4}})?", name)
    if is_date and not is_folder:
        date = re.compile(f"{is_date[2] or '....'}-{f'{_MONTHS[is_date[1]]:02}' if is_date[1] else '..'}")
        dated = [each for each in files if _is_dated(each, date, name)]
        return dated, f" from {where}"
    if inside:
        return [each for each in files if _is_inside(each, wanted)], f" in {name}"
    if is_folder:  # "The welcome pack" and "the bin directory" may be what a document speaks of.
        if re.search(r"(?i)\bpack\b", where) or shelf.mentioning(name, shelf.documents):
            return None
        return [], f" in a folder “{name}”"
    # "The documents for a visa" are not files, but "the letters from the school" are.
    if not re.search(rf"(?i)\bfrom {re.escape(where)}", shelf.asked.question.text):
        return None
    wanted = terms.stems_in_order(" ".join(terms.content_words(name)))
    sent = [each for each in files if all(shelf.fit(each, s) or s in terms.stems(shelf.opening(each)) for s in wanted)]
    return (sent, f" from {where}") if sent and wanted else None


def _concerning(
    question: FileQuestion, files: Sequence[DocumentRow], shelf: Shelf
) -> tuple[list[DocumentRow], str] | None:
    """As in "quotes for the roof"."""
    is_for = re.search(rf"(?i)\bfor {re.escape(question.where)}", shelf.asked.question.text)
    if not (is_for and is_paper("".join(terms.stems_in_order(question.what)[-1:]))):
        return None
    found = shelf.mentioning(question.where, files, in_a_row=False)
    return ([each for each in files if each.id in found], f" and “{question.where}”") if found else None


def _is_dated(document: DocumentRow, date: re.Pattern[str], written: str) -> bool:
    record = document.record
    return bool(record.has_own_date and date.match(record.date)) or written in terms.words(record.place)


def _is_inside(document: DocumentRow, wanted: Sequence[str]) -> bool:
    folders = _folders(document)
    return any(terms.stems_in_order(each) == wanted for each in (*folders, *map(" ".join, itertools.pairwise(folders))))


def _folders(document: DocumentRow) -> list[str]:
    """Its pack, the folder that was added, and those within that."""
    record = document.record
    added = PurePath(record.folder).name if record.folder else PurePath(record.path).parent.name
    return [terms.fold(each) for each in (document.pack, added, *PurePosixPath(record.place).parent.parts)]


def mentioning(question: FileQuestion, chosen: Selection, shelf: Shelf) -> Selection:
    text = re.sub(r"(?i)^(?:both|either) ", "", question.words)
    is_quoted = bool(re.fullmatch(r"[\"“'‘][^\"“”]*[\"”'’]", text))
    joint = "or" if " or " in text else "and"
    parts = [text] if is_quoted else re.split(rf",? {joint} |, ", text)
    phrases = [re.sub(r"(?i)^(?:the|an?|my|our) ", "", each).strip("\"“”'‘’ ") for each in parts]
    words, remark = f" {joint} ".join(f"“{each}”" for each in phrases), ""
    hits = [shelf.mentioning(each, chosen.documents) for each in phrases]
    if len(phrases) == 1 and not is_quoted and len(terms.content_words(phrases[0])) > 1:
        if not hits[0]:
            hits = [shelf.mentioning(phrases[0], chosen.documents, in_a_row=False)]
            remark = " That is by these words in one passage, and not in a row." if hits[0] else ""
        remark += _in_part(phrases[0], [each for each in chosen.documents if each.id not in hits[0]], shelf)
    combine = any if joint == "or" else all
    found = [each for each in chosen.documents if combine(each.id in own for own in hits)]
    passages = {each.id: next(own[each.id] for own in hits if each.id in own) for each in found}
    return dataclasses.replace(chosen, documents=found, passages=passages, words=words, remark=remark)


def _in_part(name: str, others: Sequence[DocumentRow], shelf: Shelf) -> str:
    """A firm is often called by its first word alone."""
    first = name.split()[0]
    if not name.istitle() or len(first) < 5 or not (found := shelf.mentioning(first, others)):
        return ""
    names = [shelf.name(each) for each in others if each.id in found]
    return f" “{first}” alone is also in {listed(names)}." if len(names) <= IN_SENTENCE else ""
