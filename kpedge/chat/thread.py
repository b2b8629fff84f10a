"""What a chat carries from one turn to the next."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from kpedge.chat import intent
from kpedge.chat.prompt import Exchange
from kpedge.chat.question import as_text
from kpedge.chat.steering import Steering
from kpedge.errors import KpedgeError
from kpedge.kv.state import State
from kpedge.library import terms
from kpedge.library.packs import DocumentRow
from kpedge.library.state_file import Origin
from kpedge.results import Answer, Source

NOT_FOUND = "I could not find that in your documents."

_PASSAGE_CHARACTERS = 300


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The context as a turn left it. `steering` has been applied to it, with `steered` tokens as the prefix.

    `key` is that of the state which it has grown from.
    """

    origin: Origin
    tokens: Sequence[int]
    state: State
    steering: Steering
    steered: int
    key: str | None = None
    is_relinked: bool = False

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
    "thanks" costs the first nothing. A thread that `is_told` by the caller with each question has none.
    """

    history: list[Exchange] = field(default_factory=list)
    subject: str = ""
    cited: Source | None = None
    bank: str | None = None
    documents: list[DocumentRow] = field(default_factory=list)
    snapshots: dict[bool, Snapshot] = field(default_factory=dict)
    is_told: bool = False

    @classmethod
    def told(cls, history: Iterable[tuple[str, str]]) -> Self:
        """From the words alone, so that the same history gives the same prompt."""
        try:
            pairs = list(map(_pair, history))
        except (TypeError, ValueError) as error:
            raise KpedgeError('history is a list of pairs of texts, such as [("Who?", "Ann.")].') from error
        turns = [
            Exchange(question, answer, plain=intent.need(question)[0] is not intent.Need.ALWAYS)
            for question, answer in pairs
            if answer != NOT_FOUND
        ]
        alone = (turn for turn in reversed(turns) if not turn.plain and intent.lean(turn.question) is intent.Lean.NOT)
        return cls(turns, next((turn.question for turn in alone), ""), is_told=True)

    @classmethod
    def after(cls, questions: Sequence[str], answers: Sequence[Answer]) -> Self:
        """From what a saved chat keeps."""
        turns = [pair for pair in zip(questions, answers, strict=True) if pair[1].text != NOT_FOUND]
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


def _pair(turn: Iterable[str]) -> tuple[str, str]:
    if isinstance(turn, str | Mapping):  # {"role": ..., "content": ...} would unpack into its two keys.
        raise TypeError
    question, answer = turn
    return as_text(question), as_text(answer)
