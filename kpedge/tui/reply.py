"""One answer on its way from the model to the screen."""

import asyncio
from collections.abc import Callable, Iterator

from kpedge.display import one_line
from kpedge.events import Notice, Piece, Thought
from kpedge.tui import wording
from kpedge.tui.exchange import Exchange
from kpedge.tui.scheduler import Scheduler
from kpedge.tui.tasks import Task
from kpedge.tui.transcript import Transcript

# Drawing the question would hold up an answer that was prepared, so it waits this long for the first piece.
_HEAD_START_SECONDS = 0.15
_THOUGHT_CHARACTERS = 60


class Reply:
    """Starts at once. `show` draws it, and raises what the turn raised."""

    def __init__(self, scheduler: Scheduler, question: str, stream: Callable[[], Iterator[str]]) -> None:
        self.exchange = Exchange(question)
        self._scheduler = scheduler
        self._pieces: asyncio.Queue[str | None] = asyncio.Queue()
        self._begun = asyncio.Event()
        self._thought = ""
        self._task = Task(
            "Answering", lambda _: list(stream()), listen=self._hear, show=self._show_wait, question=question.strip()
        )
        self._result = scheduler.run(self._task)
        self._result.add_done_callback(lambda _: self._end())

    def stop(self) -> None:
        self._scheduler.stop(self._task)

    async def show(self, transcript: Transcript) -> None:
        await asyncio.wait([asyncio.create_task(self._begun.wait())], timeout=_HEAD_START_SECONDS)
        await transcript.add(self.exchange)
        await self.exchange.text.follow(self._pieces)
        await self._result

    def _hear(self, event: Notice | Piece | Thought) -> None:
        if isinstance(event, Notice):
            self.exchange.add_notice(wording.reword(event.text, event.remedy))
        elif isinstance(event, Thought):
            self._thought = (self._thought + event.text)[-_THOUGHT_CHARACTERS:]
            self._show_wait()
        else:
            self.exchange.is_streamed = self._begun.is_set()
            self._pieces.put_nowait(event.text)
            self._begun.set()
            self._show_wait()

    def _end(self) -> None:
        self._pieces.put_nowait(None)
        self._begun.set()

    def _show_wait(self) -> None:
        running = self._scheduler.running
        if self._begun.is_set():
            status = ""
        elif self._thought:
            status = f"Thinking… {self._thought}"
        elif running and running is not self._task:
            status = f"Waiting for: {running.step}…"
        else:
            status = f"{self._task.step}… {self._task.meter.amount()}"
        self.exchange.show_status(one_line(status))
