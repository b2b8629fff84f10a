"""An answer as the model has written it, before it is checked."""

from dataclasses import dataclass

from kpedge.answer.plans import Grounds
from kpedge.answer.thread import Thread
from kpedge.claims.judging import Written
from kpedge.results import Usage


@dataclass(frozen=True)
class Draft:
    """`thread` has this turn in it. One that `is_prose` has claims, and one that is `exact` had an unedited state."""

    written: Written
    grounds: Grounds
    thread: Thread
    usage: Usage
    exact: bool
    is_prose: bool
    thinking: str


@dataclass(frozen=True)
class Declined:
    """The model was not asked."""

    thread: Thread
