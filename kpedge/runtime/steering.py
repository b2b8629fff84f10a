"""What the chosen styles add to a state."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from kpedge.kv import values
from kpedge.kv.state import State
from kpedge.kv.values import Delta


@dataclass(frozen=True)
class Steering:
    """The deltas for the first cell alone, and those for every cell of the prefix. False if there are none."""

    first_cell: Sequence[Delta] = ()
    prefix: Sequence[Delta] = ()

    @classmethod
    def of(cls, delta: Delta, *, first_cell: bool) -> Self:
        return cls([delta], ()) if first_cell else cls((), [delta])

    def __bool__(self) -> bool:
        return bool(self.first_cell or self.prefix)

    def __add__(self, other: "Steering") -> "Steering":
        return Steering([*self.first_cell, *other.first_cell], [*self.prefix, *other.prefix])

    def __sub__(self, other: "Steering") -> "Steering":
        return self + Steering(_negated(other.first_cell), _negated(other.prefix))

    def extend(self, state: State, prefix: int, longer: int) -> None:
        """Makes a state that was steered with `prefix` tokens as its prefix one that was with `longer`."""
        values.steer(state, self.prefix, range(prefix, longer))

    def apply(self, state: State, prefix: int) -> None:
        """In place. The prefix is the state's first so many tokens."""
        values.steer(state, self.first_cell, range(1))
        values.steer(state, self.prefix, range(prefix))


def _negated(deltas: Sequence[Delta]) -> list[Delta]:
    return [dataclasses.replace(delta, weight=-delta.weight) for delta in deltas]
