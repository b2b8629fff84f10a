"""A chat: questions that follow one another, saved as they are answered."""

import contextlib
import dataclasses
from collections.abc import Callable, Generator, Mapping
from contextlib import AbstractContextManager

from kpedge.chat import answering
from kpedge.chat.access import Request
from kpedge.chat.job import Job
from kpedge.chat.question import Question
from kpedge.chat.thread import Thread
from kpedge.chat.turn import Stream, drain
from kpedge.errors import KpedgeError
from kpedge.library import chats
from kpedge.library.chats import SavedChat
from kpedge.results import Answer


class Chat:
    """Made by `Workspace.chat`. `questions` and `answers` hold every finished turn; a stopped one leaves no trace.

    `packs` (None for all), `styles` (names with their strengths) and `careful` may be changed between two turns.
    """

    def __init__(
        self,
        saved: SavedChat,
        working: Callable[[Request], AbstractContextManager[Job]],
        styled: Callable[[Job, Question, Mapping[str, float]], Question],
        lend: Callable[[Stream], Stream],
    ) -> None:
        self.id = saved.id
        self.questions = saved.questions
        self.answers = saved.answers
        self.packs = saved.packs
        self.styles = dict(saved.styles)
        self.careful = saved.careful
        self._saved = saved
        self._stored = len(self.questions)
        self._lend = lend
        self._styled = styled
        self._working = working
        self._thread = Thread.after(self.questions, self.answers)

    def ask(
        self, question: str, *, max_tokens: int | None = None, temperature: float = 0.0, seed: int | None = None
    ) -> Answer:
        return drain(self._turn(Question.of(question, self._saved.system, True, max_tokens, temperature, seed)))

    def stream(
        self, question: str, *, max_tokens: int | None = None, temperature: float = 0.0, seed: int | None = None
    ) -> Generator[str, None, object]:
        """Yields the answer in pieces, and then has it in `answers`. Leaving the loop stops it, and frees the model."""
        return self._lend(self._turn(Question.of(question, self._saved.system, True, max_tokens, temperature, seed)))

    def retry(
        self, *, max_tokens: int | None = None, temperature: float = 0.7, seed: int | None = None
    ) -> Generator[str, None, object]:
        """Streams another answer to the last question. It takes the place of the last answer once it is whole."""
        if not self.questions:
            raise KpedgeError("This chat has no answer to try again. Ask a question first.")
        question = Question.of(self.questions[-1], self._saved.system, True, max_tokens, temperature, seed)
        return self._lend(self._turn(question, again=True))

    def prepare(self, draft: str, *, typing: bool = False) -> None:
        """Does ahead what asking `draft` would do before its first token, and returns when that is done.

        With `typing`, more keys are expected, so it reads only what they will leave alone. A newer draft or any other
        use of the model, from another thread, ends it early. It never fails: the question will say what is wrong.
        """
        with contextlib.suppress(KpedgeError):
            question = Question.of(draft, self._saved.system, True, None, 0.0, None)
            with self._working(Request(question.text, "typing" if typing else "whole")) as job:
                styled = self._styled(job, job.with_thinking(question), self.styles)
                answering.prepare(job, styled, self.packs, dataclasses.replace(self._thread), typing=typing)

    def _turn(self, question: Question, *, again: bool = False) -> Stream:
        with self._working(Request(question.text)) as job:
            styles = dict(self.styles) if isinstance(self.styles, Mapping) else {}
            careful = bool(self.careful)
            styled = self._styled(job, job.with_thinking(dataclasses.replace(question, careful=careful)), self.styles)
            packs = None if self.packs is None else job.library.read(lambda stored: stored.select(self.packs))
            thread, earlier = self._thread, len(self.questions) - again
            if again:
                before = Thread.after(self.questions[:earlier], self.answers[:earlier])
                thread = dataclasses.replace(before, bank=thread.bank, snapshots=thread.snapshots)
            answer = yield from answering.from_packs(job, styled, packs, thread)
            self._thread = thread
            self.questions[earlier:] = [question.text]
            self.answers[earlier:] = [answer]
            saved = dataclasses.replace(self._saved, packs=packs, styles=styles, careful=careful)
            try:
                count = max(len(self.questions) - self._stored, 1)
                chats.append(job.home, saved, count=count, replacing=len(self.questions) == self._stored)
                self._stored = len(self.questions)
            except KpedgeError as error:
                job.reporter.notice(f"This turn of the chat was not saved. {error}")
            return answer
