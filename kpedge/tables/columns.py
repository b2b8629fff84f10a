"""A column of one table, or of several with the same names."""

import enum
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

from kpedge.tables import cells, words
from kpedge.tables.cells import Cells
from kpedge.tables.periods import Day
from kpedge.text import terms

_SAMPLE, _STEP = 60, 97
_CURRENCY = re.compile(r"[$€£¥₩₹₽₺]|\b(?:GBP|EUR|USD|CHF|JPY|CAD|AUD|NZD|INR|SEK|NOK|DKK|PLN|kr|zł)\b", re.IGNORECASE)
_SYMBOLS = {"GBP": "£", "EUR": "€", "USD": "$"}
_BLANK = re.compile(r"\W*(?:n/?a|tb[acd]|none|null|)\W*", re.IGNORECASE)
_REMEMBERED_WORDS = 2000

_Item = TypeVar("_Item")


class Kind(enum.Enum):
    TEXT = enum.auto()
    NUMBER = enum.auto()
    DATE = enum.auto()


class Column:
    """One that `is_added` is not in the file: it tells which sheet or section a row is from."""

    def __init__(self, name: str, pieces: Sequence[Cells], *, is_added: bool = False) -> None:
        self.name = name
        self.pieces = pieces
        self.is_added = is_added
        self.key = " ".join(words.of(name)) or name
        self.stems = words.stems(name)
        self.main_stems = set(words.stems(name.partition("(")[0])) - {"of", "the"}
        self._holders: dict[str, frozenset[str]] = {}

    @cached_property
    def texts(self) -> Sequence[str]:
        return _chained(piece.texts for piece in self.pieces)

    @cached_property
    def labels(self) -> Counter[str]:
        """How often each text occurs."""
        counts = Counter(self.texts)
        del counts[""]
        return counts

    @cached_property
    def sample(self) -> list[str]:
        # A step that is a prime number hardly falls in with a pattern of the rows.
        filled = list(filter(None, self.texts[::_STEP])) if len(self.texts) > _STEP * _SAMPLE else []
        filled = filled if len(filled) >= _SAMPLE else list(filter(None, self.texts))
        return [text for text in filled[:: len(filled) // _SAMPLE + 1] if not _BLANK.fullmatch(text)]

    @cached_property
    def kind(self) -> Kind:
        sample = self.sample
        if not sample:
            return Kind.TEXT
        if words.YEAR_COLUMN.fullmatch(self.key) and all(re.fullmatch(r"(?:19|20)\d\d", text) for text in sample):
            return Kind.DATE
        if sum(map(cells.is_day, sample)) >= 0.7 * len(sample):
            return Kind.DATE
        is_code = words.NO_MEASURE.search(self.key) and self.key != "number"
        return Kind.NUMBER if not is_code and sum(map(cells.is_number, sample)) >= 0.6 * len(sample) else Kind.TEXT

    @cached_property
    def numbers(self) -> Sequence[Decimal | None]:
        return _chained(piece.amounts[0] for piece in self.pieces)

    @cached_property
    def units(self) -> Sequence[str]:
        return _chained(piece.amounts[1] for piece in self.pieces)

    @cached_property
    def days(self) -> Sequence[Day | None]:
        return _chained(piece.days for piece in self.pieces)

    @property
    def values(self) -> Sequence[object]:
        if self.kind is Kind.TEXT:
            return self.texts
        return self.numbers if self.kind is Kind.NUMBER else self.days

    @cached_property
    def named_unit(self) -> str:
        """The unit in its name, as in "Distance (km)" or "price_gbp"."""
        if currency := _CURRENCY.search(self.name.replace("_", " ")):
            scale = re.search(r"000|\b(?:k|m|bn|thousands?|millions?)\b", self.name, re.IGNORECASE)
            return "" if scale else _SYMBOLS.get(currency[0].upper(), currency[0].upper())
        bracket = re.search(r"[(\[]([^\d()\[\]]{1,8})[)\]]\s*$", self.name)
        return bracket[1] if bracket else ""

    @cached_property
    def has_currency(self) -> bool:
        return bool(_CURRENCY.search(" ".join([self.name.replace("_", " "), *self.sample])))

    @cached_property
    def has_negatives(self) -> bool:
        return min(filter(None, self.numbers), default=0) < 0

    @cached_property
    def is_yes_or_no(self) -> bool:
        return bool(self.sample) and {terms.fold(text) for text in self.sample} <= words.YES | words.NO

    def assumed(self, what: str) -> list[str]:
        """What had to be guessed about each "number" or "date"."""
        return [piece.assumed[what] for piece in self.pieces if what in piece.assumed][:1]

    def rank_as(self, what: str) -> int | None:
        """How well its name fits a key of `words.NAMES`: 0 is best."""
        fitting = (rank for rank, name in enumerate(words.NAMES[what].split()) if words.stem(name) in self.stems)
        return next(fitting, None)

    def holders(self, stem: str) -> frozenset[str]:
        """The texts that have a word with this stem."""
        if stem not in self._holders:
            if len(self._holders) > _REMEMBERED_WORDS:
                self._holders.clear()
            self._holders[stem] = self._find(stem)
        return self._holders[stem]

    def _find(self, stem: str) -> frozenset[str]:
        starts = "|".join(re.escape(start) for start in words.beginnings(stem) if start in self._folded)
        if not starts:
            return frozenset()
        seen = set(re.findall(rf"(?:{starts})[^\W_]*", self._folded))
        if not (forms := [re.escape(word) for word in seen if words.stem(word) == stem]):
            return frozenset()
        has_word = re.compile(rf"(?<![^\W_])(?:{'|'.join(forms)})(?![^\W_])").search
        pairs = zip(self.labels, self._folded.split("\n"), strict=True)
        return frozenset(label for label, folded in pairs if has_word(folded))

    @cached_property
    def _folded(self) -> str:
        return terms.fold("\n".join(self.labels))


def _chained(lists: Iterable[Sequence[_Item]]) -> Sequence[_Item]:
    first, *rest = lists
    return list(itertools.chain(first, *rest)) if rest else first
