"""The forward pass of Llama, Qwen3 and Granite, over the weights of a GGUF file and behind a state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import gguf
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kpedge.engine.model import Model, parts
from kpedge.engine.scales import Scales
from kpedge.kv import cells
from kpedge.kv.cells import Layer
from kpedge.kv.rope import Rope
from kpedge.kv.state import Layout, State

# Given a weight's name, its input and its output: the output to go on with.
Adapter = Callable[[str, Tensor, Tensor], Tensor]


class Lesson(NamedTuple):
    """The tokens that follow a state. What the model expects after each of the last `outputs` is what counts."""

    tokens: Sequence[int]
    outputs: int


@dataclass(frozen=True)
class Prefix:
    """A state, by layer, head and cell. The next token goes to `position`."""

    keys: Tensor
    values: Tensor
    position: int

    def state(self, layout: Layout) -> State:
        keys, values = (each.detach().transpose(1, 2).flatten(2).half().cpu().numpy() for each in self.tensors)
        return cells.build(list(map(Layer, keys, values)), self.position, layout)

    @property
    def tensors(self) -> tuple[Tensor, Tensor]:
        return self.keys, self.values


@dataclass(frozen=True)
class Network:
    """Only the products with the weights are in `dtype`. All else is in float32."""

    weights: dict[str, Tensor]
    rope: Rope
    epsilon: float
    scales: Scales
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def load(cls, model: Model, rope: Rope, device: torch.device, dtype: torch.dtype) -> Self:
        weights = {}
        for name in parts(model.path.name):
            for tensor in gguf.GGUFReader(model.path.with_name(name)).tensors:
                numbers = torch.from_numpy(np.array(gguf.dequantize(tensor.data, tensor.tensor_type), np.float32))
                weights[tensor.name] = numbers.to(device, dtype if numbers.ndim == 2 else torch.float32)
        epsilon = model.metadata(f"{model.architecture}.attention.layer_norm_rms_epsilon")
        return cls(weights, rope, float(epsilon), Scales.read(model.path, model.head_size), device, dtype)

    def prefix(self, saved: State) -> Prefix:
        def stacked(rows: list[cells.Halves]) -> Tensor:
            heads = torch.from_numpy(np.stack(rows)).unflatten(2, (-1, self.rope.head_size))
            return heads.transpose(1, 2).contiguous().to(self.device, torch.float32)

        layers = cells.layers(saved)
        keys, values = stacked([each.keys for each in layers]), stacked([each.values for each in layers])
        return Prefix(keys, values, saved.next_position)

    def blank(self, count: int) -> Prefix:
        heads = len(self.weights["blk.0.attn_k.weight"]) // self.rope.head_size
        shape = len(self.rope.angles), heads, count, self.rope.head_size
        return Prefix(torch.zeros(shape, device=self.device), torch.zeros(shape, device=self.device), count)

    def moved(self, prefix: Prefix, position: int) -> Prefix:
        """So that the next token goes to that position."""
        cosine, sine = self._turns(np.array([position - prefix.position]))
        return Prefix(self._turned(prefix.keys, cosine[:, None], sine[:, None]), prefix.values, position)

    def logits(
        self, prefix: Prefix, lessons: Sequence[Lesson], adapter: Adapter | None = None, lead: Sequence[int] = ()
    ) -> Tensor:
        """Of the lessons' outputs. They are read side by side, and each sees only the prefix, the lead and itself."""

        def product(name: str, given: Tensor) -> Tensor:
            output = functional.linear(given, self.weights[f"{name}.weight"].to(self.dtype))
            return adapter(name, given, output) if adapter else output

        lessons = [Lesson(lead, 0), *lessons]
        places = np.concatenate([np.arange(len(each.tokens)) for each in lessons])
        cosines, sines = self._turns(prefix.position + places + len(lead) * (np.arange(len(places)) >= len(lead)))
        tokens = torch.tensor([token for each in lessons for token in each.tokens], device=self.device)
        stream, mask = self.weights["token_embd.weight"][tokens].float() * self.scales.embedding, None
        for layer, (old_keys, old_values) in enumerate(zip(prefix.keys, prefix.values, strict=True)):
            block, normed = f"blk.{layer}", self._norm(f"blk.{layer}.attn_norm", stream).to(self.dtype)
            queries, keys, values = (self._heads(product(f"{block}.attn_{kind}", normed)) for kind in "qkv")
            if f"{block}.attn_q_norm.weight" in self.weights:
                queries, keys = self._norm(f"{block}.attn_q_norm", queries), self._norm(f"{block}.attn_k_norm", keys)
            queries, keys = (self._turned(each, cosines[layer], sines[layer]) for each in (queries, keys))
            if mask is None:
                mask = self._mask(places, old_keys.shape[1], len(lead)).repeat(len(queries) // len(keys), 1)
            keys, values = torch.cat([old_keys, keys], 1), torch.cat([old_values, values], 1)
            seen = _attend(queries, keys, values, mask, self.scales.attention)
            stream = stream.add(product(f"{block}.attn_output", seen.to(self.dtype)), alpha=self.scales.residual)
            normed = self._norm(f"{block}.ffn_norm", stream).to(self.dtype)
            hidden = functional.silu(product(f"{block}.ffn_gate", normed)) * product(f"{block}.ffn_up", normed)
            stream = stream.add(product(f"{block}.ffn_down", hidden), alpha=self.scales.residual)
        counts = np.concatenate([np.arange(len(each.tokens)) >= len(each.tokens) - each.outputs for each in lessons])
        outputs = stream[torch.from_numpy(np.flatnonzero(counts))]
        normed = (self._norm("output_norm", outputs) * self.scales.logits).to(self.dtype)
        return product("output" if "output.weight" in self.weights else "token_embd", normed).float()

    def _norm(self, name: str, rows: Tensor) -> Tensor:
        return functional.rms_norm(rows, rows.shape[-1:], self.weights[f"{name}.weight"], self.epsilon)

    def _heads(self, rows: Tensor) -> Tensor:
        return rows.float().unflatten(1, (-1, self.rope.head_size)).transpose(0, 1)

    def _turns(self, positions: np.ndarray) -> tuple[Tensor, Tensor]:
        """By layer and position: the factor of each number of a head, and that of its partner."""
        angles = self.rope.angles[:, None] * positions[:, None]
        signed = np.stack([-angles, angles], 2 if self.rope.halves else 3).reshape(*angles.shape[:2], -1)
        # MPS has no float64, and float32 is too coarse for many whole turns.
        within = torch.from_numpy((signed - 2 * np.pi * np.rint(signed / (2 * np.pi))).astype(np.float32))
        return within.cos().to(self.device), within.sin().to(self.device)

    def _turned(self, heads: Tensor, cosine: Tensor, sine: Tensor) -> Tensor:
        shape, axis = ((2, -1), -2) if self.rope.halves else ((-1, 2), -1)
        return torch.addcmul(heads * cosine, heads.unflatten(-1, shape).flip(axis).flatten(-2), sine)

    def _mask(self, places: np.ndarray, old: int, lead: int) -> Tensor:
        back = np.arange(len(places))[:, None] - np.arange(len(places))
        seen = (back >= 0) & ((back <= places[:, None]) | (np.arange(len(places)) < lead))
        hidden = np.where(seen, 0, -np.inf).astype(np.float32)
        return functional.pad(torch.from_numpy(hidden), (old, 0)).to(self.device)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float) -> Tensor:
    """The heads that share keys are laid end to end, which every back end's quick kernel accepts."""
    grouped = queries.reshape(len(keys), -1, queries.shape[2])
    seen = functional.scaled_dot_product_attention(grouped[None], keys[None], values[None], mask, scale=scale)
    return seen.reshape(queries.shape).transpose(0, 1).flatten(1)
