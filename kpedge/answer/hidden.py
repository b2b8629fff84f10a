"""An answer that the user may never see: another may take its place, or it may be put into another shape."""

import dataclasses
from collections.abc import Generator

from kpedge.answer import pipeline
from kpedge.answer.pipeline import Turn
from kpedge.answer.question import Question
from kpedge.errors import without_advice
from kpedge.events import Event, Notice, Progress, Thought
from kpedge.runtime.runtime import Runtime
from kpedge.store.home import Home


class HiddenAnswer:
    """`pieces` writes it, and then `turn` has the result. Only its progress and its thoughts are reported at once."""

    turn: Turn

    def __init__(self, question: Question, home: Home, runtime: Runtime) -> None:
        self._question, self._home, self._runtime = question, home, runtime
        self._notices: list[Notice] = []

    def pieces(self) -> Generator[str, None, None]:
        quiet = dataclasses.replace(self._runtime, reporter=self._runtime.reporter.only(self._is_reported))
        self.turn = yield from pipeline.answer(self._question, self._home, quiet)

    def release_notices(self) -> None:
        while self._notices:
            held = self._notices.pop(0)
            self._runtime.reporter.notice(without_advice(held.text, held.remedy), held.remedy)

    def _is_reported(self, event: Event) -> bool:
        if isinstance(event, Notice):
            self._notices.append(event)
        return isinstance(event, Progress | Thought)
