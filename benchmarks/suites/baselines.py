"""Ways of training that kpedge does not offer. Each ends as a GGUF file, so that llama.cpp gives the answers."""

import dataclasses
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import gguf
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kpedge.shrink.training.distillation import Learner
from kpedge.shrink.training.lora import Lora
from kpedge.shrink.training.network import Lesson, Network

_WIDTH = 512


class Changed(Learner, Protocol):
    def weights(self) -> dict[str, Tensor]: ...


def merged(learners: Sequence[Lora]) -> dict[str, list[np.ndarray]]:
    """The mean of their changes. llama.cpp divides by the rank, and that is the sum of theirs."""
    pairs = [each.pairs() for each in learners]
    return {
        name: [np.vstack([each[name][0] for each in pairs]), np.hstack([each[name][1] for each in pairs])]
        for name in pairs[0]
    }


class Mlp:
    """A small feed-forward network beside each layer's own. That is the same as a wider one."""

    rate = 4e-3  # At LoRA's rate, its loss ends four times as high as LoRA's.

    def __init__(self, network: Network, lead: Sequence[int]) -> None:
        self._network, self._lead, self._added = network, lead, dict[str, Tensor]()
        pick = torch.Generator().manual_seed(0)
        for name, weight in network.weights.items():
            if name.endswith(("ffn_gate.weight", "ffn_up.weight")):
                self._added[name] = torch.randn(_WIDTH, weight.shape[1], generator=pick) / (3 * weight.shape[1]) ** 0.5
            elif name.endswith("ffn_down.weight"):
                self._added[name] = torch.zeros(len(weight), _WIDTH)
        self._added = {name: each.to(network.device).requires_grad_() for name, each in self._added.items()}

    @property
    def parameters(self) -> Sequence[Tensor]:
        return list(self._added.values())

    def logits(self, bank: int, lessons: Sequence[Lesson], pick: random.Random) -> Tensor:
        hidden = list[Tensor]()

        def adapt(name: str, given: Tensor, output: Tensor) -> Tensor:
            if (added := self._added.get(f"{name}.weight")) is None:
                return output
            if name.endswith("down"):
                gate, up = hidden[-2:]
                return output + functional.linear(functional.silu(gate) * up, added.to(given.dtype))
            hidden.append(functional.linear(given, added.to(given.dtype)))
            return output

        return self._network.logits(self._network.blank(0), lessons, adapt, self._lead)

    def weights(self) -> dict[str, Tensor]:
        own = self._network.weights
        return own | {
            name: torch.cat([own[name].float(), added], int("down" in name)) for name, added in self._added.items()
        }


class FineTuning:
    rate = 5e-5

    def __init__(self, network: Network, lead: Sequence[int]) -> None:
        weights = {name: each.float().clone().requires_grad_() for name, each in network.weights.items()}
        self._network, self._lead = dataclasses.replace(network, weights=weights), lead

    @property
    def parameters(self) -> Sequence[Tensor]:
        return list(self.weights().values())

    def logits(self, bank: int, lessons: Sequence[Lesson], pick: random.Random) -> Tensor:
        return self._network.logits(self._network.blank(0), lessons, None, self._lead)

    def weights(self) -> dict[str, Tensor]:
        return self._network.weights


def write_model(path: Path, original: Path, weights: Mapping[str, Tensor]) -> None:
    """The original's metadata, with those weights in F16."""
    fields = gguf.GGUFReader(original).fields
    writer = gguf.GGUFWriter(path, architecture := fields["general.architecture"].contents())
    changed = {
        f"{architecture}.feed_forward_length": len(weights["blk.0.ffn_up.weight"]),
        "general.file_type": gguf.LlamaFileType.MOSTLY_F16,
    }
    for name, field in fields.items():
        if not name.startswith(("GGUF.", "general.architecture")):
            writer.add_key_value(name, changed.get(name, field.contents()), field.types[0], field.types[-1])
    for name, weight in weights.items():
        writer.add_tensor(name, (weight.half() if weight.ndim == 2 else weight).detach().cpu().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
