"""The timings of one answer."""

import contextlib
import time
from collections.abc import Iterator
from typing import Literal

from kpedge.results import Timings


class Clock:
    """Runs from a question's arrival, and stands still while the model is loaded."""

    def __init__(self) -> None:
        self._start = time.perf_counter()
        self._ms = dict.fromkeys(("load", "route", "restore", "first_token"), 0.0)

    @contextlib.contextmanager
    def measuring(self, step: Literal["load", "restore"]) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._ms[step] += (time.perf_counter() - start) * 1000

    def mark(self, moment: Literal["route", "first_token"]) -> None:
        """Only the first time counts."""
        self._ms[moment] = self._ms[moment] or self._now()

    def timings(self) -> Timings:
        return Timings(**{f"{name}_ms": round(ms, 2) for name, ms in (self._ms | {"total": self._now()}).items()})

    def _now(self) -> float:
        return (time.perf_counter() - self._start) * 1000 - self._ms["load"]
