"""Context distillation: a cartridge or adapter learns what the model expects with the whole text in its prompt."""

import math
import random
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from kpedge.kv.state import State
from kpedge.shrink.training.network import Lesson, Network

BATCH_TOKENS = 256

_TOP = 20
_WARMING_STEPS = 10
_LARGEST_GRADIENT = 1.0


class Learner(Protocol):
    """What is trained. `logits` are for lessons about the bank with that number. `pick` depends only on the step."""

    rate: float

    @property
    def parameters(self) -> Sequence[Tensor]: ...

    def logits(self, bank: int, lessons: Sequence[Lesson], pick: random.Random) -> Tensor: ...


class Expected(NamedTuple):
    """For each output, the likeliest tokens and their log-probabilities."""

    tokens: np.ndarray
    logs: np.ndarray


class Batch(NamedTuple):
    bank: int
    lessons: Sequence[Lesson]
    expected: Expected


def grouped(lessons: Sequence[Lesson]) -> list[list[int]]:
    """The numbers of the lessons in each batch: shuffled, and always alike."""
    groups, size = list[list[int]](), BATCH_TOKENS
    for number in random.Random(0).sample(range(len(lessons)), len(lessons)):
        if size + len(lessons[number].tokens) // 2 >= BATCH_TOKENS:
            groups.append([])
            size = 0
        groups[-1].append(number)
        size += len(lessons[number].tokens)
    return groups


class Teacher:
    def __init__(self, network: Network, full: State) -> None:
        self._network, self._prefix = network, network.prefix(full)

    def logs(self, lessons: Sequence[Lesson]) -> Tensor:
        return self._network.logits(self._prefix, lessons).log_softmax(1)

    def expected(self, lessons: Sequence[Lesson]) -> Expected:
        logs, tokens = self.logs(lessons).topk(_TOP)
        return Expected(tokens.int().cpu().numpy(), logs.cpu().numpy())


def seconds_a_token(network: Network) -> float:
    """Of a step behind a short state. The first try only warms up."""
    prefix, size = network.blank(BATCH_TOKENS), BATCH_TOKENS // 4
    prefix.values.requires_grad_()
    for lessons in (1, 4):
        start = time.perf_counter()
        torch.autograd.backward(network.logits(prefix, [Lesson([0] * size, size // 2)] * lessons).logsumexp(1).mean())
        prefix.values.sum().item()  # Waits for a GPU.
    return (time.perf_counter() - start) / BATCH_TOKENS


def divergence(logits: Tensor, expected: Expected) -> Tensor:
    """KL for each output, with all the less likely tokens as one."""
    tokens, theirs = (torch.tensor(each, device=logits.device) for each in expected)
    own = logits.log_softmax(1).gather(1, tokens.long())
    own_rest, their_rest = ((1 - each.exp().sum(1)).clamp_min(1e-6) for each in (own, theirs))
    return (theirs.exp() * (theirs - own)).sum(1) + their_rest * (their_rest / own_rest).log()


class TrainingRun:
    """Adam, at a rate that falls to nothing. A run that is continued from `arrays` takes the very same steps."""

    def __init__(self, learner: Learner, batches: Sequence[Batch], epochs: int) -> None:
        self._learner, pick = learner, random.Random(0)
        self._order = [batch for _ in range(epochs) for batch in pick.sample(list(batches), len(batches))]
        self._adam = torch.optim.Adam(learner.parameters, betas=(0.9, 0.99), fused=True)
        self.done, self.steps = 0, len(self._order)

    def step(self) -> float:
        """Returns the loss."""
        bank, lessons, expected = self._order[self.done]
        share = min((self.done + 1) / _WARMING_STEPS, 1) * (1 - self.done / self.steps)
        self._adam.param_groups[0]["lr"] = share * self._learner.rate
        self._adam.zero_grad()
        loss = divergence(self._learner.logits(bank, lessons, random.Random(self.done)), expected).mean()
        torch.autograd.backward(loss)
        if not math.isfinite(torch.nn.utils.clip_grad_norm_(self._learner.parameters, _LARGEST_GRADIENT)):
            raise FloatingPointError
        self._adam.step()
        self.done += 1
        return float(loss.item())

    def arrays(self) -> dict[str, np.ndarray]:
        found = {"done": np.array(self.done)}
        for number, parameter in enumerate(self._learner.parameters):
            for name, tensor in {"value": parameter, **self._adam.state.get(parameter, {})}.items():
                found[f"{number}.{name}"] = tensor.detach().cpu().numpy()
        return found

    def resume(self, arrays: Mapping[str, np.ndarray]) -> None:
        for number, parameter in enumerate(self._learner.parameters):
            own = {
                name.partition(".")[2]: torch.tensor(array, device=parameter.device)
                for name, array in arrays.items()
                if name.startswith(f"{number}.")
            }
            parameter.detach().copy_(own.pop("value"))
            self._adam.state[parameter] = own
        self.done = int(arrays["done"])
