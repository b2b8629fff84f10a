"""Edits the keys of a state with plain attention, which RoPE has turned by their positions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kpedge.kv import native, state
from kpedge.kv.state import State


@dataclass(frozen=True)
class Rope:
    """`angles` has the turn of one position for each pair of each layer. Pairs are neighbours, or lie in `halves`."""

    angles: NDArray[np.float64]
    head_size: int
    halves: bool

    def pairs(self, keys: NDArray[np.floating]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """Views of the two numbers of each pair, by cell and head."""
        heads, count = keys.reshape(len(keys), -1, self.head_size), self.angles.shape[1]
        if self.halves:
            return heads[..., :count], heads[..., count : 2 * count]
        return heads[..., : 2 * count : 2], heads[..., 1 : 2 * count : 2]

    def unturned(self, keys: NDArray[np.floating], layer: int, positions: NDArray[np.integer]) -> NDArray[np.float32]:
        """Those rows, as they would be at position 0."""
        result, angles = keys.astype(np.float32), np.outer(positions, self.angles[layer])[:, None]
        (x, y), cosine, sine = self.pairs(result), np.cos(angles), np.sin(angles)
        x[:], y[:] = x * cosine + y * sine, y * cosine - x * sine
        return result

    def moved(self, saved: State, shift: int) -> State:
        """A copy, as if its tokens had been read that many positions later."""
        blob = saved.blob.copy()
        native.require(native.library().kpedge_internal_move(blob.ctypes.data, blob.size, shift, *self._raw()))
        return state.parse(blob)

    def add(self, saved: State, vector: NDArray[np.float32], positions: range) -> None:
        """To the keys at those positions, in place. The vector has each layer's row as it would be at position 0."""
        span, blob = native.RawRange(positions.start, positions.stop), saved.blob
        arguments = blob.ctypes.data, blob.size, span, vector.ctypes.data, vector.size, *self._raw()
        native.require(native.library().kpedge_internal_add_to_keys(*arguments))

    def _raw(self) -> tuple[int, ...]:
        return self.angles.ctypes.data, *self.angles.shape, self.head_size, self.halves
