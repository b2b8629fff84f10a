"""Mends a slip of one letter in an English question, where the documents have the word that was meant."""

import re
import string
from collections.abc import Callable, Iterator

from kpedge.search.ranking import Within
from kpedge.store import index
from kpedge.store.packs import Packs
from kpedge.text import terms

# A shorter word is one letter away from too many others, and one with a capital may be a name.
_WORD = re.compile(r"(?<![\w'’./@-])[a-z]{5,20}(?![\w'’/@-])")
_MOST_WORDS = 30


def unknown_words(packs: Packs, question: str) -> list[str]:
    """Those that no passage has."""
    found = list(dict.fromkeys(_WORD.findall(question)))[:_MOST_WORDS]
    return [word for word in found if not terms.is_asking(word) and not _is_stored(packs, word)]


def meant(packs: Packs, within: Within, word: str, is_common: Callable[[str], bool]) -> str | None:
    """None for a word that `is_common`, and unless just one common word of the documents is a slip away from it."""
    if is_common(word):
        return None
    near = [each for each in dict.fromkeys(_slips(word)) if is_common(each) and _is_within(packs, within, each)]
    return near[0] if len({terms.stem(each) for each in near}) == 1 else None


def _is_stored(packs: Packs, word: str) -> bool:
    return index.frequency(packs.connection, terms.stem(word), 1) > 0


def _is_within(packs: Packs, within: Within, word: str) -> bool:
    return _is_stored(packs, word) and bool(
        index.candidates(packs.connection, {terms.stem(word): 1}, within.condition, 1)
    )


def _slips(word: str) -> Iterator[str]:
    """With a letter left out, swapped with the next, replaced or added. People seldom miss the first."""
    for at in range(1, len(word) + 1):
        start, rest = word[:at], word[at:]
        yield start + rest[1:]
        yield start + rest[1:2] + rest[:1] + rest[2:]
        for letter in string.ascii_lowercase:
            yield start + letter + rest[1:]
            yield start + letter + rest
