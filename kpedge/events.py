"""How long work talks to its caller: events go out, and a request to cancel comes in."""

import ctypes
import enum
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from kpedge.errors import Cancelled, Remedy, with_advice


@dataclass(frozen=True)
class Progress:
    """`done` of `total` units of a task. The task is over when the two are equal. A `note` is such as the loss."""

    task: str
    done: int
    total: int
    unit: Literal["tokens", "bytes", "steps"]
    note: str = ""


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, in one line. With a `remedy`, it ends with the advice for that."""

    text: str
    remedy: Remedy | None = None


@dataclass(frozen=True)
class Piece:
    """The next part of an answer."""

    text: str


@dataclass(frozen=True)
class Thought:
    """The next part of the model's thinking, which comes before its answer."""

    text: str


Event = Progress | Notice | Piece | Thought


class Rank(enum.IntEnum):
    NOW = 0  # Runs to its end, in the order of arrival.
    BACKGROUND = 1  # Makes way and is then run again, so it has to go on where it was stopped. The newest goes first.
    IDLE = 2  # The same, for what nobody asked for.


@dataclass(frozen=True, eq=False)
class Request:
    """What the model is wanted for. `text` is the question, or its `draft`, which makes way for all other work."""

    text: str | None = None
    draft: Literal["typing", "whole"] | None = None
    rank: Rank = Rank.NOW
    share: float = math.inf  # After reading for so many seconds, it lets those who wait go first, and is run again.


class Reporter:
    """Passed down to whatever takes time. Progress and pieces are also the points at which work is cancelled."""

    def __init__(self, on_event: Callable[[Event], None] | None = None) -> None:
        self._on_event = on_event or (lambda event: None)
        # A C bool, so that llama.cpp can watch it in the middle of a batch.
        self.cancelled = ctypes.c_bool(False)
        # It goes with all progress, until it is changed.
        self.note = ""

    def only(self, is_wanted: Callable[[Event], bool]) -> "Reporter":
        """One that passes on some of its events, and is cancelled together with this one."""
        quiet = Reporter(lambda event: self._on_event(event) if is_wanted(event) else None)
        quiet.cancelled = self.cancelled
        return quiet

    def progress_only(self) -> "Reporter":
        return self.only(lambda event: isinstance(event, Progress))

    def without_progress(self) -> "Reporter":
        return self.only(lambda event: not isinstance(event, Progress))

    def silent(self) -> "Reporter":
        return self.only(lambda event: False)

    def check(self) -> None:
        if self.cancelled.value:
            raise Cancelled("Cancelled.")

    def notice(self, text: str, remedy: Remedy | None = None) -> None:
        self._on_event(Notice(with_advice(text, remedy), remedy))

    def piece(self, text: str) -> None:
        self._on_event(Piece(text))
        self.check()

    def thought(self, text: str) -> None:
        self._on_event(Thought(text))
        self.check()

    def task(self, name: str, total: int, unit: Literal["tokens", "bytes", "steps"]) -> Callable[[int], None]:
        """Announces a task, and returns a function that adds to its count."""
        done = 0

        def advance(amount: int) -> None:
            nonlocal done
            done = min(done + amount, total)
            self._on_event(Progress(name, done, total, unit, self.note))
            self.check()

        advance(0)
        return advance
