"""What a chat carries from one turn to the next."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from kpedge.chat import intent
from kpedge.chat.prompt import Exchange
from kpedge.chat.steering import Steering
from kpedge.kv.state import State
from kpedge.library import terms
from kpedge.library.packs import DocumentRow
from kpedge.library.state_file import Origin
from kpedge.results import Answer, Source

_PASSAGE_CHARACTERS = 300


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The context as a turn left it. `steering` has been applied to it, with `steered` tokens as the prefix."""

    origin: Origin
    tokens: Sequence[int]
    state: State
    steering: Steering
    steered: int

    def restyled(self, steering: Steering, prefix: int) -> "Snapshot":
        """Edits the state in place, which leaves this snapshot wrong about it.

        The earlier turns join the prefix, or the style would fade as they draw attention away from it.
        """
        steered = max(self.steered, prefix)
        (steering - self.steering).apply(self.state, self.steered)
        steering.extend(self.state, self.steered, steered)
        return dataclasses.replace(self, steering=steering, steered=steered)


@dataclass
class Thread:
    """`history` has the turns that the model still sees, and `subject` the last question that could stand alone.

    `cited` is the last source. `bank` is the key of the last turn's bank, and `documents` own it and the passages in
    the history. `snapshots` has one for the last turn with a bank (True) and one for the last without, so that a
    "thanks" costs the first nothing.
    """

    history: list[Exchange] = field(default_factory=list)
    subject: str = ""
    cited: Source | None = None
    bank: str | None = None
    documents: list[DocumentRow] = field(default_factory=list)
    snapshots: dict[bool, Snapshot] = field(default_factory=dict)

    @classmethod
    def after(cls, questions: Sequence[str], answers: Sequence[Answer]) -> Self:
        """From what a saved chat keeps."""
        turns = [(question, answer) for question, answer in zip(questions, answers, strict=True) if answer.found]
        subjects = [
            question for question, answer in turns if answer.sources and intent.lean(question) is intent.Lean.NOT
        ]
        cited = next((answer.sources[0] for _, answer in reversed(turns) if answer.sources), None)
        history = [Exchange(question, answer.text, plain=not answer.sources) for question, answer in turns]
        return cls(history, "".join(subjects[-1:]), cited)

    def context(self, question: str) -> list[str]:
        """What a follow-up may refer to, the likeliest first."""
        last = next((turn for turn in reversed(self.history) if not turn.plain), None)
        if not last:
            return []
        if self.cited and not terms.telling(question):  # "Why?" can only be about what was just used.
            return [self.cited.text[:_PASSAGE_CHARACTERS], self.subject]
        return [last.question, self.subject, last.answer[:_PASSAGE_CHARACTERS]]

    def drop_passages(self) -> None:
        self.history = [dataclasses.replace(turn, further="") for turn in self.history]
        self.documents = []
