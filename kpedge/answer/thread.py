"""What a chat carries from one turn to the next."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from kpedge.answer import message, phrases
from kpedge.answer.wanted import Wanted, wanted_by
from kpedge.documents import files
from kpedge.errors import KpedgeError
from kpedge.results import Answer, Source
from kpedge.runtime.prompt import Exchange
from kpedge.store.store import Store
from kpedge.text import terms

NOT_FOUND = "I could not find that in your documents."

_PASSAGE_CHARACTERS = 300
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")

_PERSON = re.compile(r"\b(?:she|he|him|(his|her(?= (?!(?:to|for|in|on|at|and|a|the)\b)\w))|her)\b", re.IGNORECASE)
# An answer that opens with a name, and nothing else in that sentence.
_NAME = re.compile(r"((?:(?:Mrs?|Ms|Dr)\.? )?[^\W\d_][\w'’-]+(?: [^\W\d_][\w'’-]+){0,3})(?:\.(?:\s|$)|$| \()")


def as_text(text: str) -> str:
    return files.normalize(files.printable(text)).removeprefix("\ufeff").strip()


@dataclass(frozen=True)
class Thread:
    """A conversation. `history` has the turns that the model still sees, and `subject` the last question that could
    stand alone.

    `cited` is the last source. `bank` is the key of the last turn's bank. `chat` names its turns in the prefix cache.
    One that `is_told` anew with each question has none.

    `messages` has all that the user has sent, answered or not. While a question is asked of their texts, and not of
    packs, those are in `texts`; with `reads_all`, they are not searched, but read.
    """

    history: Sequence[Exchange] = ()
    subject: str = ""
    cited: Source | None = None
    bank: str | None = None
    chat: object = None
    is_told: bool = False
    messages: Sequence[str] = ()
    texts: Store | None = None
    reads_all: bool = False

    @classmethod
    def told(cls, history: Iterable[tuple[str, str]]) -> Self:
        """From the words alone, so that the same history gives the same prompt."""
        try:
            pairs = list(map(_pair, history))
        except (TypeError, ValueError) as error:
            raise KpedgeError('history is a list of pairs of texts, such as [("Who?", "Ann.")].') from error
        turns = [
            Exchange(question, answer, plain=_is_plain(question)) for question, answer in pairs if answer != NOT_FOUND
        ]
        subject = _subject([turn.question for turn in turns if not turn.plain])
        return cls(turns, subject, is_told=True, messages=[question for question, _ in pairs])

    @classmethod
    def resumed(cls, questions: Sequence[str], answers: Sequence[Answer]) -> Self:
        """From what a saved chat keeps."""
        turns = [pair for pair in zip(questions, answers, strict=True) if pair[1].text != NOT_FOUND]
        cited = next((answer.sources[0] for _, answer in reversed(turns) if answer.sources), None)
        history = [
            Exchange(question, answer.text, plain=not answer.sources or message.read(question).is_task)
            for question, answer in turns
        ]
        subject = _subject([turn.question for turn in history if not turn.plain])
        return cls(history, subject, cited, chat=object(), messages=list(questions))

    def of_questions(self) -> Self:
        """Without the texts and the instructions about format that came with its questions."""
        history = [dataclasses.replace(turn, question=message.read(turn.question).searched) for turn in self.history]
        return dataclasses.replace(self, history=history)

    def context(self, question: str) -> list[str]:
        """What a follow-up may refer to, the likeliest first."""
        last = next((turn for turn in reversed(self.history) if not turn.plain), None)
        if not last:
            return []
        if self.cited and not terms.content_words(question):  # "Why?" can only be about what was just used.
            return [self.cited.text[:_PASSAGE_CHARACTERS], self.subject]
        return [last.question, self.subject, last.answer[:_PASSAGE_CHARACTERS]]

    def whole_question(self, question: str) -> str:
        """A follow-up with what it leaves unsaid: the subject and the last question. A new year replaces theirs."""
        last = next((turn.question for turn in reversed(self.history) if not turn.plain), "")
        earlier = [text[-_PASSAGE_CHARACTERS:] for text in dict.fromkeys((self.subject, last)) if text]
        if len(years := _YEAR.findall(question) or _YEAR.findall(last)) == 1:
            earlier = [_YEAR.sub(years[0], text) for text in earlier]
        return " ".join([*earlier, question])

    def changes_only_the_year(self, question: str) -> bool:
        """As "And in 2025?" does, after a question about another."""
        words = terms.content_words(question)
        return len(words) == 1 and bool(_YEAR.fullmatch(words[0]) and _YEAR.search(self.whole_question("")))

    def with_name(self, question: str) -> str:
        """After "Who is the vet?" and "Ann Lee.", "What is her number?" is about Ann Lee. Empty if it is not so."""
        last = next((turn for turn in reversed(self.history) if not turn.plain), None)
        if not (last and wanted_by(last.question) is Wanted.PERSON):
            return ""
        if not ((name := _NAME.match(last.answer)) and name[1].istitle() and _PERSON.search(question)):
            return ""
        return _PERSON.sub(lambda pronoun: name[1] + "'s" * bool(pronoun[1]), question, count=1)

    def after(self, subject: str, answer: Answer) -> Self:
        """Its last turn is that answer's, which the check may have added to."""
        history = [*self.history[:-1], dataclasses.replace(self.history[-1], answer=answer.text)]
        if not answer.sources:
            return dataclasses.replace(self, history=history)
        return dataclasses.replace(self, history=history, subject=subject, cited=answer.sources[0])


def _is_plain(question: str) -> bool:
    parts = message.read(question)
    return parts.is_task or phrases.need(parts.searched)[0] is not phrases.Need.ALWAYS


def _subject(questions: Sequence[str]) -> str:
    searched = (message.read(question).searched for question in reversed(questions))
    return next((text for text in searched if phrases.follow_up(text) is phrases.FollowUp.NOT), "")


def _pair(turn: Iterable[str]) -> tuple[str, str]:
    if isinstance(turn, str | Mapping):  # {"role": ..., "content": ...} would unpack into its two keys.
        raise TypeError
    question, answer = turn
    return as_text(question), as_text(answer)
