"""What a chat carries from one turn to the next."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from kpedge.answer import phrases
from kpedge.documents import files
from kpedge.errors import KpedgeError
from kpedge.results import Answer, Source
from kpedge.runtime.prompt import Exchange
from kpedge.store.packs import DocumentRow
from kpedge.text import terms

NOT_FOUND = "I could not find that in your documents."

_PASSAGE_CHARACTERS = 300


def as_text(text: str) -> str:
    return files.normalize(files.printable(text)).strip()


@dataclass(frozen=True)
class Thread:
    """A conversation. `history` has the turns that the model still sees, and `subject` the last question that could
    stand alone.

    `cited` is the last source. `bank` is the key of the last turn's bank, and `documents` own it and the passages in
    the history. `chat` names its turns in the prefix cache. One that `is_told` anew with each question has none.
    """

    history: Sequence[Exchange] = ()
    subject: str = ""
    cited: Source | None = None
    bank: str | None = None
    documents: Sequence[DocumentRow] = ()
    chat: object = None
    is_told: bool = False

    @classmethod
    def told(cls, history: Iterable[tuple[str, str]]) -> Self:
        """From the words alone, so that the same history gives the same prompt."""
        try:
            pairs = list(map(_pair, history))
        except (TypeError, ValueError) as error:
            raise KpedgeError('history is a list of pairs of texts, such as [("Who?", "Ann.")].') from error
        turns = [
            Exchange(question, answer, plain=phrases.need(question)[0] is not phrases.Need.ALWAYS)
            for question, answer in pairs
            if answer != NOT_FOUND
        ]
        alone = (turn for turn in reversed(turns) if not turn.plain and phrases.lean(turn.question) is phrases.Lean.NOT)
        return cls(turns, next((turn.question for turn in alone), ""), is_told=True)

    @classmethod
    def resumed(cls, questions: Sequence[str], answers: Sequence[Answer]) -> Self:
        """From what a saved chat keeps."""
        turns = [pair for pair in zip(questions, answers, strict=True) if pair[1].text != NOT_FOUND]
        subjects = [
            question for question, answer in turns if answer.sources and phrases.lean(question) is phrases.Lean.NOT
        ]
        cited = next((answer.sources[0] for _, answer in reversed(turns) if answer.sources), None)
        history = [Exchange(question, answer.text, plain=not answer.sources) for question, answer in turns]
        return cls(history, "".join(subjects[-1:]), cited, chat=object())

    def context(self, question: str) -> list[str]:
        """What a follow-up may refer to, the likeliest first."""
        last = next((turn for turn in reversed(self.history) if not turn.plain), None)
        if not last:
            return []
        if self.cited and not terms.telling(question):  # "Why?" can only be about what was just used.
            return [self.cited.text[:_PASSAGE_CHARACTERS], self.subject]
        return [last.question, self.subject, last.answer[:_PASSAGE_CHARACTERS]]

    @property
    def has_passages(self) -> bool:
        return any(turn.further for turn in self.history)

    def without_passages(self) -> Self:
        history = [dataclasses.replace(turn, further="") for turn in self.history]
        return dataclasses.replace(self, history=history, documents=())

    def about(self, bank: str | None, documents: Sequence[DocumentRow]) -> Self:
        owners = {each.id: each for each in (*documents, *self.documents)}
        return dataclasses.replace(self, bank=bank, documents=list(owners.values()))

    def after(self, subject: str, answer: Answer) -> Self:
        return dataclasses.replace(self, subject=subject, cited=answer.sources[0]) if answer.sources else self


def _pair(turn: Iterable[str]) -> tuple[str, str]:
    if isinstance(turn, str | Mapping):  # {"role": ..., "content": ...} would unpack into its two keys.
        raise TypeError
    question, answer = turn
    return as_text(question), as_text(answer)
