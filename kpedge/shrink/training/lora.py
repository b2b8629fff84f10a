"""LoRA (Hu et al., 2021): a change of low rank to the feed-forward weights, in place of any state."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kpedge.shrink.training.network import Lesson, Network
from kpedge.store.adapters import ALPHA, RANK

_RATE = 5e-4


class Lora:
    """`lead` are the tokens before every lesson."""

    rate = _RATE

    def __init__(self, network: Network, lead: Sequence[int]) -> None:
        self._network, self._lead = network, lead
        self._pairs: dict[str, tuple[Tensor, Tensor]] = {}
        pick = torch.Generator().manual_seed(0)
        for name, weight in network.weights.items():
            if name.endswith(("ffn_gate.weight", "ffn_up.weight", "ffn_down.weight")):
                outputs, inputs = weight.shape
                a, b = torch.randn(RANK, inputs, generator=pick) / (3 * inputs) ** 0.5, torch.zeros(outputs, RANK)
                self._pairs[name] = a.to(network.device).requires_grad_(), b.to(network.device).requires_grad_()

    @property
    def parameters(self) -> Sequence[Tensor]:
        return [each for pair in self._pairs.values() for each in pair]

    def logits(self, bank: int, lessons: Sequence[Lesson], pick: random.Random) -> Tensor:
        return self._network.logits(self._network.blank(0), lessons, self._adapt, self._lead)

    def pairs(self) -> dict[str, list[np.ndarray]]:
        return {name: [each.detach().half().cpu().numpy() for each in pair] for name, pair in self._pairs.items()}

    def _adapt(self, name: str, given: Tensor, output: Tensor) -> Tensor:
        if not (pair := self._pairs.get(f"{name}.weight")):
            return output
        a, b = (each.to(given.dtype) for each in pair)
        return torch.addmm(output, functional.linear(given, a), b.T, alpha=ALPHA / RANK)
