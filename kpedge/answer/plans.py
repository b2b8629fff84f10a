"""What a plan is made of: the kinds of prefix that a prompt can have, and the passages behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from kpedge.answer.links import Joined
from kpedge.answer.replies import Composed, Reply
from kpedge.answer.thread import Thread
from kpedge.claims.cue import Cue
from kpedge.kv.state import State
from kpedge.results import Source
from kpedge.runtime.chat_model import ChatModel
from kpedge.search.quotes import Quote
from kpedge.store.banks import Bank
from kpedge.store.packs import BankRow, Excerpt

# Log-odds that there is an answer. Below the first the evidence is weak, and from the second the reader is sure.
_WEAK, _SURE = -0.25, 1.5


@dataclass(frozen=True)
class SavedText:
    """A bank, whose state is restored from `key`, or else read and saved there."""

    text: str
    title: str
    key: str


@dataclass(frozen=True)
class UnsavedText:
    """A text that is read for this question alone, perhaps `instead_of` the bank with that key.

    If it is empty, the model has only the evidence beside the question.
    """

    text: str
    title: str
    instead_of: str | None = None


@dataclass(frozen=True)
class Cartridges(SavedText):
    """Several trained banks, whose `states` stand side by side in place of the one under `key`."""

    states: Sequence[State]


@dataclass(frozen=True)
class Adapted:
    """A model that has learned the text, and is given none."""

    llm: ChatModel


@dataclass(frozen=True)
class Grounds:
    """What an answer is checked against: the passages `seen` by the model, and the `quotes` from them.

    `relevance` is the reranker's score of the best quote, `cue` the reader's answer, and `presence` the log-odds that
    there is one. `cited` are the sources, if they do not depend on the answer. A question that `is_unmatched` is
    asked of a text only because there is no other.
    """

    seen: Sequence[Excerpt] = ()
    best: Excerpt | None = None
    cited: Sequence[Source] = ()
    quotes: Sequence[Quote] = ()
    relevance: float | None = None
    cue: Cue | None = None
    presence: float | None = None
    is_unmatched: bool = False

    @property
    def is_sure(self) -> bool:
        """Whether the reader's answer is to be believed before the chat model's."""
        return self.presence is not None and self.presence >= _SURE

    @property
    def is_weak(self) -> bool:
        """Whether the documents probably have no answer."""
        return self.presence is not None and self.presence < _WEAK


@dataclass(frozen=True)
class Plan:
    """One prompt: the `prefix`, the `thread`'s earlier turns, and the question with the evidence `further` beside it.

    `joined` are whole banks in `further` that are to be relinked. `reply` is the form of the answer. The model
    is `asked` another question than the user's if that needs the turn before it.
    """

    prefix: SavedText | UnsavedText | Adapted | None = None
    grounds: Grounds = Grounds()
    thread: Thread = Thread()  # noqa: RUF009 (frozen)
    further: str = ""
    joined: Sequence[Joined] = ()
    reply: Reply = Composed()  # noqa: RUF009 (frozen)
    asked: str = ""

    @classmethod
    def for_bank(cls, row: BankRow, bank: Bank, best: Excerpt | None = None) -> Self:
        return cls(SavedText(bank.text, PurePath(row.path).name, row.key), Grounds(excerpts(row, bank), best))

    @property
    def text(self) -> str | None:
        return self.prefix.text if isinstance(self.prefix, SavedText | UnsavedText) else None

    @property
    def title(self) -> str:
        return self.prefix.title if isinstance(self.prefix, SavedText | UnsavedText) else ""

    @property
    def key(self) -> str | None:
        return self.prefix.key if isinstance(self.prefix, SavedText) else None


@dataclass(frozen=True)
class SummaryPlan:
    """A note on each bank, and then one prompt that holds the notes."""

    banks: Sequence[tuple[BankRow, Bank]]


def excerpts(row: BankRow, bank: Bank) -> list[Excerpt]:
    return [Excerpt(row.pack, row.path, passage) for passage in bank.passages]
