"""The tables of a .kpack that let kpedge.h answer from it alone. docs/kpack.md gives their format."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from kpedge.engine.tail import common_length
from kpedge.engine.vocabulary import Vocabulary
from kpedge.kpack.container import Part
from kpedge.kpack.layout import PackedDocument
from kpedge.runtime.prompt import Prompts
from kpedge.store.styles import Fit
from kpedge.text import terms

_PROBES = ("What is it?", "name 12 of them", "¿Dónde está?")


class _Strings:
    def __init__(self) -> None:
        self.data = bytearray()
        self._offsets: dict[str, int] = {}

    def add(self, text: str) -> int:
        if text not in self._offsets:
            self._offsets[text] = len(self.data)
            self.data += text.replace("\0", " ").encode() + b"\0"
        return self._offsets[text]


def tables(
    documents: Sequence[PackedDocument], prompts: Prompts, vocabulary: Vocabulary, styles: Mapping[str, Fit]
) -> dict[str, Part]:
    """Empty if the model's template does more to a question than put text around it."""
    if not (frame := _frame(prompts, vocabulary)):
        return {}
    strings, term_of = _Strings(), _terms(vocabulary)
    banks = [(document.path, bank) for document in documents for bank in document.banks]
    passages: list[tuple[int, ...]] = []
    keywords: list[tuple[int, ...]] = []
    for number, (path, bank) in enumerate(banks):
        for passage in bank:
            tokens = vocabulary.encode(f" {passage.heading} {passage.text}", controls=False)
            counts = Counter(term_of[token] for token in tokens if token in term_of)
            keywords += ((term, len(passages), count) for term, count in counts.items())
            texts = map(strings.add, (path, passage.location, passage.text))
            passages.append((number, counts.total(), passage.page or 0, *texts))
    used = {term for term, _, _ in keywords}
    before, after, closing = frame
    rows = {
        "question": [(strings.add(before), strings.add(after), *closing)],
        "passages": passages,
        "terms": [pair for pair in term_of.items() if pair[1] in used],
        "keywords": sorted(keywords),
        "styles": [
            (strings.add(name), min(fit.layers), max(fit.layers) + 1, fit.first_cell) for name, fit in styles.items()
        ],
    }
    found: dict[str, Part] = {name: np.array(table, np.int32).ravel() for name, table in rows.items() if table}
    for number, fit in enumerate(styles.values()):
        found[f"style.{number}"] = np.array([fit.alpha, fit.negative_alpha, *fit.vector], np.float64)
    return found | {"strings": np.frombuffer(strings.data, np.int8)}


def _frame(prompts: Prompts, vocabulary: Vocabulary) -> tuple[str, str, list[int]] | None:
    """The text before a question, the text after it, and the tokens that follow from the first control token on."""
    tails = [prompts.encode("Text.", probe)[len(prompts.prefix("Text.")) :] for probe in _PROBES]
    shared = min(common_length(tails[0][::-1], tail[::-1]) for tail in tails)
    ending = tails[0][len(tails[0]) - shared :]
    marked = (at for at, token in enumerate(ending) if vocabulary.is_control(token) or vocabulary.is_added(token))
    cut = next(marked, len(ending))
    after, closing = b"".join(map(vocabulary.piece, ending[:cut])).decode(errors="replace"), ending[cut:]
    for before in (" ", ""):
        if tails == [[*vocabulary.encode(before + probe + after, controls=False), *closing] for probe in _PROBES]:
            return before, after, closing
    return None


def _terms(vocabulary: Vocabulary) -> dict[int, int]:
    """For each token that says something, the first token of the same stem. A part of a character stands alone."""
    first: dict[str | bytes, int] = {}
    found = {}
    for token in range(vocabulary.size):
        piece = vocabulary.piece(token).strip()
        try:
            word = terms.fold(piece.decode())
        except UnicodeDecodeError:
            found[token] = first.setdefault(piece, token)
            continue
        if any(map(str.isalnum, word)) and not terms.is_asking(word):
            found[token] = first.setdefault(terms.forms(word)[0], token)
    return found
