"""The documents of a scope, as people call them: by file name, folder, title, format or sort of paper."""

import calendar
import collections
import functools
import re
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePath, PurePosixPath

from kpedge.answer.whole.worked import Asked, Worked
from kpedge.claims.marks import agreeing
from kpedge.documents import formats
from kpedge.results import Claim
from kpedge.store import mentions
from kpedge.store.packs import DocumentRow, Excerpt
from kpedge.text import terms

_FORMATS = {
    "pdf pdfs": {"pdf"},
    "csv csvs": {"csv"},
    "word": {"docx", "doc"},
    "excel": {"xlsx", "xls", "xlsb"},
    "spreadsheet workbook sheet": {"xlsx", "xls", "xlsb", "ods", "csv"},
    "presentation deck slide slideshow powerpoint pitch": formats.SLIDES,
    "mail email message": formats.MAIL,
    "photo photograph picture image scan": {"image"},
    "book ebook": {"epub"},
    "markdown": {"markdown"},
    "text": {"text"},
    "webpage": {"html"},
    "code": {"code"},
}
# Sorts of paper. The words of a group stand for one another, which the embedder is too unsure of.
_PAPERS = (
    "lease tenancy rental",
    "contract agreement lease terms licence license",
    "manual guide handbook instructions",
    "quote quotation estimate",
    "invoice bill",
    "minutes meeting",
    "cv resume",
    "receipt letter policy report statement newsletter certificate payslip recipe proposal note essay transcript",
)
# These name a document's format or sort, but more often something in a document.
_AMBIGUOUS = "word sheet slide pitch message book text code instructions terms rental tenancy"
_EMPTY = "user owner operator instruction copy set"
_ANY_DOCUMENT = "document doc file paperwork dokument dokumente datei dateien documento archivo fichier"
# What a word counts for: in a document's name, as another word for one there, in its first lines, and further on.
NAMED, _MEANT, _OPENING, _INSIDE = 1.0, 0.7, 0.5, 0.2
# The least closeness in meaning of a name to a document, and how many documents are compared that way.
_CLOSE, _COMPARED = 0.45, 40
# What the words that do fit add to that.
_WORDS_SHARE = 0.3
_OPENING_WORDS = 30
_SURE, _UNSURE = 0.97, 0.6


_KINDS = {stem: kinds for words, kinds in _FORMATS.items() for stem in terms.stems(words)}
_GROUPS = [terms.stems(group) for group in _PAPERS[:-1]]
_AMBIGUOUS_STEMS, _EMPTY_STEMS = terms.stems(_AMBIGUOUS), terms.stems(_EMPTY)
_PAPER_STEMS = terms.stems(" ".join(_PAPERS)) - _AMBIGUOUS_STEMS
_DOCUMENT_STEMS = terms.stems(_ANY_DOCUMENT)


def is_any_document(stem: str) -> bool:
    return stem in _DOCUMENT_STEMS


def is_format(stem: str) -> bool:
    return stem not in _AMBIGUOUS_STEMS and (stem in _KINDS or formats.by_name(f"a.{stem}") not in (None, "code"))


def describing(name: str) -> list[str]:
    """The stems of the words that tell one document from another."""
    stems = terms.stems_in_order(" ".join(terms.content_words(name.lower())))
    found = [stem for stem in stems if not is_any_document(stem)]
    return [stem for stem in found[:-1] if stem not in _EMPTY_STEMS] + found[-1:]


def is_paper(stem: str) -> bool:
    return stem in _PAPER_STEMS


def statement(text: str, source: int | None, quote: str = "", *, is_sure: bool = True) -> Claim:
    """The claim of an answer that code has read off the documents."""
    if is_sure:
        return Claim(text, "supported", source, quote, agreeing(_SURE, "supported"))
    return Claim(text, "unverified", source, quote, agreeing(_UNSURE, "unverified"))


@dataclass(frozen=True)
class Meant:
    """The documents that fit a name equally well. It `is_guess` if only its meaning led to them."""

    documents: Sequence[DocumentRow]
    is_guess: bool = False


class Shelf:
    """The documents as they are stored now. A file that is in two packs counts once."""

    def __init__(self, asked: Asked) -> None:
        self.asked = asked
        self.store = asked.scope.store
        self.documents = list({each.record.path: each for each in reversed(asked.scope.documents())}.values())[::-1]
        self.quoted: list[DocumentRow] = []

    @functools.cached_property
    def cited(self) -> DocumentRow | None:
        """That of the chat's last source. A history that was told has none, but its last answer may name the file."""
        thread = self.asked.question.thread
        if thread.cited:
            return next((each for each in self.documents if each.record.path == thread.cited.path), None)
        said = thread.history[-1].answer if thread.history else ""
        named = [each for each in self.documents if self.name(each) in said]
        return named[0] if len(named) == 1 else None

    def name(self, document: DocumentRow) -> str:
        """Its file's name, with as much of its path as tells it from the others."""
        path = PurePath(document.record.path)
        for name in (path.name, document.record.place):
            if self._names.get(name, 1) == 1:
                return name
        return document.record.path

    def called(self, name: str) -> Meant:
        """Those that have every word of it. Without a telling word, as for "this file", there are none."""
        folded = terms.fold(name)
        exact = [each for each in self.documents if _has_file_name(folded, each)]
        if exact or not (words := describing(name)):
            fits = [len(terms.stems(folded) & _label_stems(each.record.place)) for each in exact]
            return Meant([each for each, own in zip(exact, fits, strict=True) if own == max(fits)])
        scores = {each.id: [self.fit(each, word) for word in words] for each in self.documents}
        if not any(min(each) == NAMED for each in scores.values()):
            self._add_text(scores, name, words)
        totals = {id: sum(each) for id, each in scores.items() if min(each) and max(each) > _INSIDE}
        if best := max(totals.values(), default=0):
            return Meant([each for each in self.documents if totals.get(each.id) == best])
        return self._by_meaning(name, scores)

    def fit(self, document: DocumentRow, stem: str) -> float:
        """How well the word describes it, by its path, title and format; 0 if not at all."""
        record = document.record
        label = _label_stems(f"{record.place} {record.title} {PurePath(record.folder or '').name} {document.pack}")
        if stem in label or record.kind in _KINDS.get(stem, ()):
            return NAMED
        is_meant = any(stem in group and group & label for group in _GROUPS)
        return _MEANT if is_meant or (record.has_own_date and stem in _date_stems(record.date)) else 0.0

    def opening(self, document: DocumentRow) -> str:
        return self._openings.get(document.id, (0, ""))[1]

    def first_passage(self, document: DocumentRow) -> int:
        return self._openings.get(document.id, (0, ""))[0]

    def mentioning(self, text: str, among: Sequence[DocumentRow], *, in_a_row: bool = True) -> dict[int, int]:
        """By a document's id, its first passage with these words."""
        ids = {each.id for each in among}
        return self.store.search(lambda packs: mentions.find(packs, text, ids, in_a_row=in_a_row))

    def excerpts(self, passages: Collection[int]) -> list[Excerpt]:
        return self.store.read(lambda packs: [found for each in passages if (found := packs.excerpt(each))])

    @functools.cached_property
    def _openings(self) -> dict[int, tuple[int, str]]:
        return self.store.read(lambda packs: mentions.openings(packs, [each.id for each in self.documents]))

    @functools.cached_property
    def _names(self) -> dict[str, int]:
        records = (each.record for each in self.documents)
        return collections.Counter(name for each in records for name in {PurePath(each.path).name, each.place})

    def _add_text(self, scores: dict[int, list[float]], name: str, words: Sequence[str]) -> None:
        written = {terms.stem(word): word for word in terms.content_words(name)}
        for at, stem in enumerate(words):
            inside = self.mentioning(written.get(stem, stem), self.documents)
            for each in self.documents:
                if each.id in inside and not scores[each.id][at]:
                    scores[each.id][at] = _OPENING if stem in terms.stems(self.opening(each)) else _INSIDE

    def _by_meaning(self, name: str, scores: dict[int, list[float]]) -> Meant:
        """Not for a proper name, or for what the documents speak of: "the Housing Act" is no lease."""
        runtime = self.asked.runtime
        if terms.names(f"a {name}") or not self.documents or self.mentioning(name, self.documents):
            return Meant([])
        if not runtime.embedder():
            return Meant([])
        likeliest = sorted(self.documents, key=lambda each: -sum(scores[each.id]))[:_COMPARED]
        labels = []
        for each in likeliest:
            place = re.sub(r"[-_/]", " ", str(PurePosixPath(each.record.place).with_suffix("")))
            labels.append(f"{place}. {' '.join(self.opening(each).split()[:_OPENING_WORDS])}")
        meanings = zip(likeliest, runtime.embeddings.closeness(name, labels), strict=True)
        closeness = [own + _WORDS_SHARE * statistics.mean(scores[each.id]) for each, own in meanings]
        if max(closeness) < _CLOSE:
            return Meant([])
        return Meant([likeliest[closeness.index(max(closeness))]], is_guess=True)


def with_current(asked: Asked, work: Callable[[Shelf], Worked | None]) -> Worked | None:
    """Does the work again while a file that it has `quoted` turns out to have changed."""
    while True:
        worked = work(shelf := Shelf(asked))
        if asked.scope.are_current(shelf.quoted):
            return worked


def _date_stems(date: str) -> list[str]:
    return terms.stems_in_order(f"{date[:4]} {calendar.month_name[int(date[5:7])]}") if date else []


def _has_file_name(folded: str, document: DocumentRow) -> bool:
    name = terms.fold(PurePath(document.record.path).name)
    return "." in name and name in folded and bool(re.search(rf"(?<![\w-]){re.escape(name)}(?!\w)", folded))


@functools.lru_cache(maxsize=1 << 14)
def _label_stems(label: str) -> frozenset[str]:
    return frozenset(terms.stems_in_order(label))
