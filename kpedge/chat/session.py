"""A chat: questions that follow one another, saved as they are answered."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager

from kpedge.chat import answering, intent
from kpedge.chat.job import Job
from kpedge.chat.prompt import Exchange
from kpedge.chat.question import Question
from kpedge.chat.thread import Thread
from kpedge.chat.turn import Stream, drain
from kpedge.errors import KpedgeError
from kpedge.library import chats
from kpedge.library.chats import SavedChat
from kpedge.results import Answer


class Chat:
    """Made by `Workspace.chat`. `questions` and `answers` hold every finished turn; a stopped one leaves no trace.

    `styles` maps names to strengths, and may be changed between two turns.
    """

    def __init__(
        self,
        saved: SavedChat,
        working: Callable[[], AbstractContextManager[Job]],
        styled: Callable[[Job, Question, Mapping[str, float]], Question],
    ) -> None:
        self.id = saved.id
        self.questions = saved.questions
        self.answers = saved.answers
        self.styles = dict(saved.styles)
        self._saved = saved
        self._styled = styled
        self._working = working
        turns = [
            (question, answer) for question, answer in zip(self.questions, self.answers, strict=True) if answer.found
        ]
        subjects = [
            question for question, answer in turns if answer.sources and intent.lean(question) is intent.Lean.NOT
        ]
        cited = next((answer.sources[0] for _, answer in reversed(turns) if answer.sources), None)
        history = [Exchange(question, answer.text, plain=not answer.sources) for question, answer in turns]
        self._thread = Thread(history, "".join(subjects[-1:]), cited)

    def ask(
        self, question: str, *, max_tokens: int | None = None, temperature: float = 0.0, seed: int | None = None
    ) -> Answer:
        return drain(self._turn(Question.of(question, self._saved.system, True, max_tokens, temperature, seed)))

    def stream(
        self, question: str, *, max_tokens: int | None = None, temperature: float = 0.0, seed: int | None = None
    ) -> Iterator[str]:
        """Yields the answer in pieces, and then has it in `answers`. Leaving the loop stops it, and frees the model."""
        return self._turn(Question.of(question, self._saved.system, True, max_tokens, temperature, seed))

    def _turn(self, question: Question) -> Stream:
        with self._working() as job:
            styled, styles = self._styled(job, question, self.styles), dict(self.styles or {})
            answer = yield from answering.from_packs(job, styled, self._saved.packs, self._thread)
            self.questions.append(question.text)
            self.answers.append(answer)
            try:
                chats.append(job.home, dataclasses.replace(self._saved, styles=styles))
            except KpedgeError as error:
                job.reporter.notice(f"This turn of the chat was not saved. {error}")
            return answer
