"""What a plan is made of: the kinds of prefix that a prompt can have, and the passages behind it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from kpedge.answer.links import Joined
from kpedge.answer.thread import Thread
from kpedge.kv.state import State
from kpedge.results import Source
from kpedge.runtime.chat_model import ChatModel
from kpedge.store.banks import Bank
from kpedge.store.packs import BankRow, Excerpt


@dataclass(frozen=True)
class SavedText:
    """A bank, whose state is restored from `key`, or else read and saved there."""

    text: str
    title: str
    key: str


@dataclass(frozen=True)
class UnsavedText:
    """A text that is read for this question alone, perhaps `instead_of` the bank with that key."""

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
    """The passages that an answer is checked against: those `seen` by the model, of which `best` matched best.

    `beyond` are good matches that it does not see. `cited` are the sources, if they do not depend on the answer.
    """

    seen: Sequence[Excerpt] = ()
    best: Excerpt | None = None
    beyond: Sequence[Excerpt] = ()
    cited: Sequence[Source] = ()


@dataclass(frozen=True)
class Plan:
    """One prompt: the `prefix`, the `thread`'s earlier turns, the question, and then the text `further`.

    `joined` are whole banks in `further` that are to be relinked.
    """

    prefix: SavedText | UnsavedText | Adapted | None = None
    grounds: Grounds = Grounds()
    thread: Thread = Thread()  # noqa: RUF009 (frozen)
    further: str = ""
    joined: Sequence[Joined] = ()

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

    def focused(self, sentences: str, owners: Sequence[Excerpt]) -> Self:
        """With those sentences of those passages as all that follows the question."""
        inside = [excerpt for excerpt in self.grounds.seen if excerpt.passage.text in (self.text or "")]
        grounds = dataclasses.replace(self.grounds, seen=list(dict.fromkeys([*inside, *owners])))
        return dataclasses.replace(self, grounds=grounds, further=sentences, joined=())


@dataclass(frozen=True)
class SummaryPlan:
    """A note on each bank, and then one prompt that holds the notes."""

    banks: Sequence[tuple[BankRow, Bank]]


def excerpts(row: BankRow, bank: Bank) -> list[Excerpt]:
    return [Excerpt(row.pack, row.path, passage) for passage in bank.passages]


def labelled(passages: Sequence[Excerpt]) -> str:
    """Out of their documents, passages may not say what they are about."""
    parts, last = [], None
    for excerpt in passages:
        label = ", ".join(filter(None, (PurePath(excerpt.path).stem, excerpt.passage.heading)))
        parts.append(excerpt.passage.text if label == last else f"{label}:\n{excerpt.passage.text}")
        last = label
    return "\n\n".join(parts)
