"""What a chat carries from one turn to the next."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from kpedge.chat.prompt import Exchange
from kpedge.kv.state import State
from kpedge.library.packs import DocumentRow
from kpedge.library.state_file import Origin

_ANSWER_CHARACTERS = 300


@dataclass(frozen=True)
class Snapshot:
    """The context as a turn left it."""

    origin: Origin
    tokens: Sequence[int]
    state: State


@dataclass
class Thread:
    """`history` has the turns that the model still sees, and `subject` the last question that could stand alone.

    `bank` is the key of the last turn's bank, and `documents` own it and the passages in the history. `snapshots` has
    one for the last turn with a bank (True) and one for the last without, so that a "thanks" costs the first nothing.
    """

    history: list[Exchange] = field(default_factory=list)
    subject: str = ""
    bank: str | None = None
    documents: list[DocumentRow] = field(default_factory=list)
    snapshots: dict[bool, Snapshot] = field(default_factory=dict)

    @property
    def context(self) -> str:
        """What a follow-up may refer to."""
        last = next((turn for turn in reversed(self.history) if not turn.plain), None)
        return " ".join(dict.fromkeys([self.subject, last.question, last.answer[:_ANSWER_CHARACTERS]])) if last else ""

    def drop_passages(self) -> None:
        self.history = [dataclasses.replace(turn, further="") for turn in self.history]
        self.documents = []
