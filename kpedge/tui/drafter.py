"""Has the model read a question while it is being typed."""

import asyncio
from collections.abc import Callable

from kpedge.tui import dropping
from kpedge.tui.scheduler import Scheduler, in_thread

# After this long without a key, the last word is taken to be whole.
_PAUSE_SECONDS = 0.45
# A build stands back for this long after a key.
_HOLD_SECONDS = 8


class Drafter:
    """`prepare` is `Chat.prepare`, which sees to it that a newer draft or a question goes first."""

    def __init__(self, scheduler: Scheduler, prepare: Callable[[str, bool], None]) -> None:
        self._scheduler = scheduler
        self._prepare = prepare
        self._draft = ""
        self._is_owed = False
        self._pause: asyncio.TimerHandle | None = None
        scheduler.watchers.append(self._follow_model)

    def typed(self, text: str) -> None:
        self._draft = "" if dropping.might_be_paths(text) else text.lstrip()
        self._scheduler.hold(_HOLD_SECONDS if self._draft else 0)
        self._send(typing=True)

    def again(self) -> None:
        """After a change of the chat, its packs or its styles."""
        self._send(typing=False)

    def _follow_model(self) -> None:
        if self._scheduler.running:
            self._is_owed = True
        elif self._is_owed:
            self.again()

    def _send(self, *, typing: bool) -> None:
        if self._pause:
            self._pause.cancel()
        self._is_owed = self._scheduler.running is not None
        if (draft := self._draft) and not self._is_owed:
            # Whatever goes wrong here will go wrong again for the question, which reports it.
            in_thread(lambda: self._prepare(draft, typing)).add_done_callback(lambda done: done.exception())
            if typing:
                self._pause = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self.again)
