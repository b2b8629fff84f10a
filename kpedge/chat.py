"""A chat: questions that follow one another, saved as they are answered."""

import contextlib
import dataclasses
import weakref
from collections.abc import Callable, Generator, Mapping

from kpedge.answer import completion, conversation, pipeline
from kpedge.answer.question import Question
from kpedge.answer.thread import Thread
from kpedge.errors import KpedgeError
from kpedge.results import Answer
from kpedge.runtime.queue import ModelQueue, Request
from kpedge.runtime.runtime import Runtime
from kpedge.store import chats, erasures
from kpedge.store.chats import SavedChat
from kpedge.store.home import Home
from kpedge.styles import fits


class Chat:
    """Made by `Workspace.chat`. `questions` and `answers` hold every finished turn; a stopped one leaves no trace.

    `packs` (None for all), `styles` (names with their strengths) and `careful` may be changed between two turns.
    A source that is removed from its pack loses its text in `answers` too.
    """

    def __init__(
        self,
        saved: SavedChat,
        queue: ModelQueue,
        open_call: Callable[[], tuple[Home, Runtime]],
        after_removal: list[weakref.WeakMethod[Callable[[], None]]],
    ) -> None:
        self.id = saved.id
        self.questions = saved.questions
        self.answers = saved.answers
        self.packs = saved.packs
        self.styles = dict(saved.styles)
        self.careful = saved.careful
        self._saved = saved
        self._stored = len(self.questions)
        self._queue = queue
        self._open_call = open_call
        self._thread = Thread.resumed(self.questions, self.answers)
        self._erasures = -1
        self._prepared = ""
        after_removal.append(weakref.WeakMethod(self._forget_removed))

    def ask(
        self, question: str, *, max_tokens: int | None = None, temperature: float = 0.0, seed: int | None = None
    ) -> Answer:
        return pipeline.drain(
            self._turn(Question.of(question, self._saved.system, True, max_tokens, temperature, seed))
        )

    def stream(
        self, question: str, *, max_tokens: int | None = None, temperature: float = 0.0, seed: int | None = None
    ) -> Generator[str, None, object]:
        """Yields the answer in pieces, and then has it in `answers`. Leaving the loop stops it, and frees the model."""
        return self._queue.lend(
            self._turn(Question.of(question, self._saved.system, True, max_tokens, temperature, seed))
        )

    def retry(
        self, *, max_tokens: int | None = None, temperature: float = 0.7, seed: int | None = None
    ) -> Generator[str, None, object]:
        """Streams another answer to the last question. It takes the place of the last answer once it is whole."""
        if not self.questions:
            raise KpedgeError("This chat has no answer to try again. Ask a question first.")
        question = Question.of(self.questions[-1], self._saved.system, True, max_tokens, temperature, seed)
        return self._queue.lend(self._turn(question, again=True))

    def prepare(self, draft: str, *, typing: bool = False) -> None:
        """Does ahead what asking `draft` would do before its first token, and returns when that is done.

        With `typing`, more keys are expected, so it guesses the end of the last word. A draft that goes another way, or
        any other use of the model from another thread, ends it early. It never fails: the question says what is wrong.
        """
        with contextlib.suppress(KpedgeError):
            question = Question.of(draft, self._saved.system, True, None, 0.0, None)
            home, runtime = self._open_call()
            runtime = runtime.reporting_to(runtime.reporter.silent())
            with self._queue.held(Request(question.text, "typing" if typing else "whole")):
                if typing and self._prepared.startswith(question.text):
                    return
                self._prepared, steering = "", fits.steering(home, runtime, self.styles, may_fit=False)
                question = dataclasses.replace(
                    question, careful=bool(self.careful), steering=steering, packs=self.packs, thread=self._thread
                )
                if typing and not draft[-1].isspace():
                    question = dataclasses.replace(question, text=completion.likeliest(question, home, runtime))
                self._queue.expect(question.text)
                if conversation.prepare(question.thinking(home.settings), home, runtime, typing=typing):
                    self._prepared = question.text

    def _turn(self, question: Question, *, again: bool = False) -> Generator[str, None, Answer]:
        home, runtime = self._open_call()
        with self._queue.held(Request(question.text)):
            self._prepared = ""
            self._forget_removed()
            strengths = dict(self.styles) if isinstance(self.styles, Mapping) else {}
            careful, steering = bool(self.careful), fits.steering(home, runtime, self.styles)
            packs = None if self.packs is None else home.library.read(lambda stored: stored.select(self.packs))
            thread, earlier = self._thread, len(self.questions) - again
            if again:
                before = Thread.resumed(self.questions[:earlier], self.answers[:earlier])
                thread = dataclasses.replace(before, bank=thread.bank, chat=thread.chat)
            question = dataclasses.replace(question, careful=careful, steering=steering, packs=packs, thread=thread)
            turn = yield from conversation.answer(question.thinking(home.settings), home, runtime)
            self._thread, answer = turn.thread, turn.answer
            self.questions[earlier:] = [question.text]
            self.answers[earlier:] = [answer]
            self._forget_removed()  # The question may have found a file deleted.
            saved = dataclasses.replace(self._saved, packs=packs, styles=strengths, careful=careful)
            try:
                count = max(len(self.questions) - self._stored, 1)
                chats.append(home.path, saved, home.missing, count=count, replacing=len(self.questions) == self._stored)
                self._stored = len(self.questions)
            except KpedgeError as error:
                runtime.reporter.notice(f"This turn of the chat was not saved. {error}")
            return answer

    def _forget_removed(self) -> None:
        home, _ = self._open_call()
        if (count := home.library.read(erasures.count)) == self._erasures:
            return
        self._erasures, before = count, list(self.answers)
        for at, answer in enumerate(chats.redacted(before, home.missing)):
            if self.answers[at] is before[at]:  # A turn on another thread may have replaced it.
                self.answers[at] = answer
        if (cited := self._thread.cited) and cited.pack and home.missing({(cited.path, cited.text)}):
            self._thread = dataclasses.replace(self._thread, cited=None)
