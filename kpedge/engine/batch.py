"""Many short sequences side by side, for measuring a model. That takes a fraction of the time of one after another."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from kpedge.engine import backend
from kpedge.engine.context import Context, address
from kpedge.errors import StateError
from kpedge.kv.state import State

# The sequences share one cache, and attention visits all of it, so more at once would be slower.
_SEQUENCES = 32

Logits = NDArray[np.float32]


@dataclass(frozen=True)
class Start:
    """A state, and the tokens that follow it: at least one."""

    state: State
    tokens: Sequence[int]


def complete(context: Context, starts: Sequence[Start], limit: int) -> list[list[int]]:
    """The greedy answer from each start, of at most `limit` tokens. One that ends the turn is included."""
    ends_turn = context.model.vocabulary.ends_turn
    answers: list[list[int]] = [[] for _ in starts]
    for first in range(0, len(starts), _SEQUENCES):
        group = starts[first : first + _SEQUENCES]
        with contextlib.closing(_Batch(context, group, limit)) as batch:
            pending = {number: start.tokens for number, start in enumerate(group)}
            for _ in range(limit):
                chosen = {number: int(logits.argmax()) for number, logits in batch.read(pending)}
                for number, token in chosen.items():
                    answers[first + number].append(token)
                if not (pending := {number: [token] for number, token in chosen.items() if not ends_turn(token)}):
                    break
    return answers


def predict(
    context: Context, starts: Sequence[Start], answers: Sequence[Sequence[int]]
) -> Iterator[tuple[int, Logits]]:
    """For each token of each answer, in order: the answer's index, and the log-probabilities of what may come there."""
    for first in range(0, len(starts), _SEQUENCES):
        group, given = starts[first : first + _SEQUENCES], answers[first : first + _SEQUENCES]
        with contextlib.closing(_Batch(context, group, max(map(len, given)))) as batch:
            tokens = {number: [*start.tokens, *given[number][:-1]] for number, start in enumerate(group)}
            for number, logits in batch.read(tokens, [len(answer) for answer in given]):
                shifted = logits - logits.max()
                yield first + number, shifted - np.log(np.exp(shifted).sum())


class _Batch:
    """A llama.cpp context of its own, so that the one which answers questions is left as it was."""

    def __init__(self, context: Context, starts: Sequence[Start], room: int) -> None:
        self._context = context
        self._positions = [start.state.next_position for start in starts]
        owners = {start.state: number for number, start in reversed(list(enumerate(starts)))}
        cells = sum(state.cells for state in owners) + sum(len(start.tokens) + room for start in starts)
        self._handle = context.open_handle(cells, len(starts), context.batch_tokens)
        self._raw: Any = llama_cpp.llama_batch_init(context.batch_tokens, 0, 1)
        for number, start in enumerate(starts):
            blob = start.state.blob
            if owners[start.state] != number:
                memory = llama_cpp.llama_get_memory(self._handle)
                llama_cpp.llama_memory_seq_cp(memory, owners[start.state], number, -1, -1)
            elif llama_cpp.llama_state_seq_set_data(self._handle, address(blob), blob.size, number) != blob.size:
                self.close()
                raise StateError(f"llama.cpp refused it: {backend.take_error()}")

    def read(self, tokens: Mapping[int, Sequence[int]], wanted: Sequence[int] = ()) -> Iterator[tuple[int, Logits]]:
        """Appends to sequences. Yields the logits after the last token of each, or after its last `wanted` tokens."""
        rows = [
            (number, token, len(own) - index <= (wanted[number] if wanted else 1))
            for number, own in tokens.items()
            for index, token in enumerate(own)
        ]
        raw, size = self._raw, self._context.model.vocabulary.size
        for first in range(0, len(rows), self._context.batch_tokens):
            part = rows[first : first + self._context.batch_tokens]
            raw.n_tokens = len(part)
            for index, (number, token, output) in enumerate(part):
                raw.token[index], raw.pos[index], raw.logits[index] = token, self._positions[number], output
                raw.n_seq_id[index], raw.seq_id[index][0] = 1, number
                self._positions[number] += 1
            self._context.decode_in(self._handle, raw)
            for index, (number, _, output) in enumerate(part):
                if output:
                    yield number, np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(self._handle, index), (size,))

    def close(self) -> None:
        llama_cpp.llama_batch_free(self._raw)
        self._context.model.run(lambda: llama_cpp.llama_free(self._handle))
