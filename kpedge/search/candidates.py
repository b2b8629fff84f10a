"""The passages that search has found, with what their documents know about themselves."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from kpedge.documents import dates
from kpedge.search.quotes import Quote, named_cells, words_at
from kpedge.search.ranking import Match
from kpedge.store.banks import Bank
from kpedge.store.packs import BankRow, DocumentRow, Excerpt, Packs
from kpedge.text import terms
from kpedge.text.sentences import Span

# Two passages with this share of their words in common, numbers aside, are editions of one text.
_SAME_TEXT = 0.85
_NAME_IN_PROSE = re.compile(r"\b[a-z]+ ([A-Z]\w+(?: [A-Z]\w+)*)")
_WORD_AND_NOUN = re.compile(r"(?:^|\b(?:the|my|our|on|for|of) )(?=(\w+)(?:'s)? (\w+(?: \w+)?))")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


@dataclass(frozen=True)
class Candidate:
    """`bank` is None if its text is damaged."""

    match: Match
    excerpt: Excerpt
    document: DocumentRow
    row: BankRow
    bank: Bank | None

    @functools.cached_property
    def label(self) -> str:
        """Its folder, file, title and headings, each word once. Out of its document, a passage may not say these."""
        record, passage = self.document.record, self.excerpt.passage
        place = re.sub(r"[_-]", " ", str(PurePosixPath(record.place).with_suffix(""))).replace("/", " / ")
        parts, known = [place], set(terms.words(place))
        for part in (record.title, passage.part, *passage.heading.split(" › ")):
            if not known.issuperset(words := terms.words(part)):
                parts.append(part)
                known.update(words)
        return ", ".join(parts)

    @property
    def date(self) -> str:
        """The one that its document states, if any."""
        record = self.document.record
        return self.excerpt.passage.date or (record.date if record.has_own_date else "")

    def quote(self, span: Span, score: float, question: str) -> Quote:
        cells = named_cells(words_at(self.excerpt.passage.text, span), question)
        return Quote(self.excerpt, span, ", ".join(filter(None, (self.label, self.date))), score, cells)


def load(packs: Packs, matches: Sequence[Match]) -> list[Candidate]:
    found, banks = [], {}
    for match in matches:
        if (excerpt := packs.excerpt(match.passage)) and (document := packs.document(excerpt.pack, excerpt.path)):
            if match.bank not in banks:
                banks[match.bank] = (row := packs.bank_row(match.bank)), packs.sound_bank(row)
            found.append(Candidate(match, excerpt, document, *banks[match.bank]))
    return found


def without_twins(found: Sequence[Candidate], question: str, whole: str = "") -> Iterator[Candidate]:
    """Of two files of one name, or two editions of a passage, keeps the one that was asked for, or else the later one.

    A model cannot be trusted to choose between them. If the question names both, both stay. If it names neither,
    the `whole` question of a follow-up may.
    """
    asked = [terms.stems(text) for text in (question, whole)]
    labels = [terms.stems(each.label) for each in found]
    texts = [terms.stems(each.excerpt.passage.text) for each in found]
    letters = [{term for term in text if term.isalpha()} for text in texts]

    def gives_way(one: int, other: int) -> bool:
        first, second = found[one].document.record, found[other].document.record
        is_copy = found[one].excerpt.passage.text == found[other].excerpt.passage.text
        if first.path == second.path:  # A file can be in two packs, and a paragraph twice in a file.
            return is_copy and other < one
        if _is_named_instead(found[other], found[one], asked[0]) or _is_dated_instead(
            found[other], found[one], question
        ):
            return True
        is_edition = is_copy or len(letters[one] & letters[other]) > _SAME_TEXT * len(letters[one] | letters[other])
        if not is_edition and PurePosixPath(first.place).name != PurePosixPath(second.place).name:
            return False
        for wanted in asked:
            mine, theirs = (wanted & (labels[at] | texts[at] if is_edition else labels[at]) for at in (one, other))
            if not is_edition:  # Only their folders tell them apart.
                mine, theirs = wanted & terms.stems(first.place), wanted & terms.stems(second.place)
            if mine != theirs:
                return mine < theirs
        if is_copy:
            return (_age(found[one]), first.path) < (_age(found[other]), second.path)
        # Two leases or invoices from one form are alike too, but neither replaces the other.
        is_same_paper = _YEAR.sub("", first.place) == _YEAR.sub("", second.place)
        return is_edition and is_same_paper and _age(found[one]) < _age(found[other])

    places = range(len(found))
    return (found[one] for one in places if not any(gives_way(one, other) for other in places if other != one))


def _is_named_instead(other: Candidate, one: Candidate, asked: set[str]) -> bool:
    """Whether the two are papers of one kind, such as two firms' quotes, and the question names only the other."""
    ours, theirs = (terms.stems(PurePosixPath(each.document.record.place).stem) for each in (one, other))
    if not (asked & (theirs - ours) and any(map(str.isalpha, ours & theirs))):
        return False
    own_text, text = one.excerpt.passage.text, other.excerpt.passage.text
    named = asked - terms.stems(" ".join(filter(str.islower, f"{own_text} {text}".split())))
    names = theirs & terms.stems(" ".join(_NAME_IN_PROSE.findall(text)))
    return not named & (ours - theirs) and bool(named & names - terms.stems(f"{one.label} {own_text}"))


def _is_dated_instead(other: Candidate, one: Candidate, question: str) -> bool:
    """Whether the two are of one numbered run, and the question calls the other by its month: "the May invoice"."""
    ours, theirs = (re.sub(r"\d+", "", each.document.record.place) for each in (one, other))
    if ours != theirs or not (one.date and other.date):
        return False
    own = terms.stems(" ".join(terms.content_words(f"{other.label} {other.excerpt.passage.text}")))
    pairs = _WORD_AND_NOUN.findall(question.lower())
    months = {dates.month_of(word) for word, noun in pairs if own & terms.stems(noun)}
    return int(other.date[5:7]) in months and int(one.date[5:7]) not in months


def _age(candidate: Candidate) -> tuple[list[str], str]:
    """Sorts the newer last: by a year in its path, and then by its own date."""
    return _YEAR.findall(candidate.document.record.place), candidate.date
