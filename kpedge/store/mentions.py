"""Where words stand in the documents: every place, and not only the best. And how each document begins."""

import json
import re
from collections.abc import Collection, Sequence

from kpedge.store import index
from kpedge.store.packs import Packs
from kpedge.text import terms

_OPENING_CHARACTERS = 300


def find(packs: Packs, text: str, documents: Collection[int], *, in_a_row: bool = True) -> dict[int, int]:
    """By document, the first passage that has the words of `text`, in any of their forms."""
    if not (words := terms.content_words(text) or terms.words(text)):
        return {}
    stems, total = [terms.forms(word)[0] for word in words], index.size(packs.connection)
    frequency, rarest = min((index.frequency(packs.connection, stem, total), stem) for stem in stems)
    candidates = index.candidates(packs.connection, {rarest: frequency}, "1", total)
    rows = packs.connection.execute(
        """SELECT document, passages.id, text FROM passages JOIN banks ON banks.id = bank
           WHERE passages.id IN (SELECT value FROM json_each(?)) ORDER BY banks.number, passages.number""",
        (json.dumps(candidates),),
    )
    entries = index.entries(packs.connection, candidates)
    found: dict[int, int] = {}
    for document, passage, written in rows:
        has_all = all(f" {stem} " in entries[passage][1] for stem in stems)
        if document in documents and document not in found and has_all and (not in_a_row or has_phrase(written, text)):
            found[document] = passage
    return found


def has_phrase(text: str, phrase: str) -> bool:
    """Line breaks, "&" for "and" and other small words between its words make no difference."""
    if terms.fold(phrase) in terms.fold(text):
        return True
    if " " not in phrase:  # A code is found however it is hyphenated.
        return set(_stems(phrase).split()) <= set(_stems(text).split())
    parts = [text] if "." in phrase else re.split(r"[.!?]\s", text)
    return any(f" {_stems(phrase)} " in f" {_stems(part)} " for part in parts)


def openings(packs: Packs, documents: Sequence[int]) -> dict[int, tuple[int, str]]:
    """By document, its first passage and the start of that."""
    rows = packs.connection.execute(
        """SELECT document, passages.id, substr(text, 1, ?) FROM json_each(?) AS wanted CROSS JOIN passages
           ON passages.id = (SELECT first.id FROM banks JOIN passages AS first ON first.bank = banks.id
               WHERE document = wanted.value ORDER BY banks.number, first.number LIMIT 1)
           JOIN banks ON banks.id = passages.bank""",
        (_OPENING_CHARACTERS, json.dumps(documents)),
    )
    return {document: (passage, text) for document, passage, text in rows}


def _stems(text: str) -> str:
    return " ".join(terms.forms(word)[0] for word in terms.words(text) if not terms.is_asking(word))
