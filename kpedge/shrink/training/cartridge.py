"""Cartridges (Eyuboglu et al., 2025): short states that are trained while the weights stay as they are."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor

from kpedge.kv.state import Layout, State
from kpedge.shrink.training.network import Lesson, Network, Prefix

# In that share of the steps, up to this many others stand beside the cartridge (Hardalov et al., 2026).
MIXED, _COMPANY = 0.5, 2
_RATE, _KEY_STEP = 0.02, 1.0


class Cartridges:
    """One for each of the `starts`, trained together. The `finished` ones only keep them company."""

    rate = _RATE

    def __init__(
        self, network: Network, starts: Sequence[State], finished: Sequence[State] = (), mixed: float = MIXED
    ) -> None:
        self._network, self._mixed = network, mixed
        self._starts = [network.prefix(each) for each in (*starts, *finished)]
        self._scales = [_scales(each) for each in self._starts[: len(starts)]]
        self._changes = [
            torch.zeros(2, *start.keys.shape, device=network.device, requires_grad=True)
            for start in self._starts[: len(starts)]
        ]

    @property
    def parameters(self) -> Sequence[Tensor]:
        return self._changes

    def logits(self, bank: int, lessons: Sequence[Lesson], pick: random.Random) -> Tensor:
        others = [number for number in range(len(self._starts)) if number != bank]
        company = pick.sample(others, min(len(others), _COMPANY)) if pick.random() < self._mixed else []
        numbers = pick.sample([bank, *company], 1 + len(company))
        return self._network.logits(self._side_by_side([self.prefix(number) for number in numbers]), lessons)

    def state(self, number: int, layout: Layout) -> State:
        return self.prefix(number).state(layout)

    def prefix(self, number: int) -> Prefix:
        start = self._starts[number]
        if number >= len(self._changes):
            return start
        keys, values = self._changes[number] * self._scales[number]
        return Prefix(start.keys + keys, start.values + values, start.position)

    def _side_by_side(self, prefixes: Sequence[Prefix]) -> Prefix:
        """As `relinking.side_by_side` does it."""
        first, *others = prefixes
        moved = [self._network.moved(each, first.position) for each in others]
        keys = torch.cat([first.keys, *(each.keys[:, :, 1:] for each in moved)], 2)
        return Prefix(keys, torch.cat([first.values, *(each.values[:, :, 1:] for each in moved)], 2), first.position)


def _scales(start: Prefix) -> Tensor:
    """How far a step moves each cell: by the spread of its head.

    The first cell stays, since it takes the attention that nothing wants. So does the filler, to be stored once.
    """
    repeats = (start.keys[:, :, 1:] == start.keys[:, :, :-1]).all(3, keepdim=True)
    edge = torch.zeros_like(repeats[:, :, :1])
    moves = (~(torch.cat([~edge, repeats], 2) | torch.cat([repeats, edge], 2))).float()

    def spread(numbers: Tensor) -> Tensor:
        count = moves.sum(2, keepdim=True).clamp_min(1)
        apart = numbers - (numbers * moves).sum(2, keepdim=True) / count
        return ((apart.square() * moves).mean(3, keepdim=True).sum(2, keepdim=True) / count).sqrt()

    return torch.stack([_KEY_STEP * spread(start.keys), spread(start.values)]) * moves
