"""Many short sequences side by side, for measuring a model. That takes a fraction of the time of one after another."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kpedge.engine.context import Context
from kpedge.engine.sequences import Row, Sequences
from kpedge.engine.tail import Logits
from kpedge.kv.state import State

# The sequences share one cache, and attention visits all of it, so more at once would be slower.
_SEQUENCES = 32


@dataclass(frozen=True)
class Start:
    """A state, and the tokens that follow it: at least one."""

    state: State
    tokens: Sequence[int]


def complete(
    context: Context, starts: Sequence[Start], limit: int, ends: Callable[[int], bool] | None = None
) -> list[list[int]]:
    """The greedy answer from each start, of at most `limit` tokens. One that `ends` it, or the turn, is included."""

    def is_last(token: int) -> bool:
        return context.model.vocabulary.ends_turn(token) or bool(ends and ends(token))

    answers: list[list[int]] = [[] for _ in starts]
    for first in range(0, len(starts), _SEQUENCES):
        group = starts[first : first + _SEQUENCES]
        with _opened(context, group, limit) as batch:
            pending = {number: start.tokens for number, start in enumerate(group)}
            for _ in range(limit):
                chosen = {number: int(logits.argmax()) for number, logits in batch.read(pending)}
                for number, token in chosen.items():
                    answers[first + number].append(token)
                if not (pending := {number: [token] for number, token in chosen.items() if not is_last(token)}):
                    break
    return answers


def predict(
    context: Context, starts: Sequence[Start], answers: Sequence[Sequence[int]]
) -> Iterator[tuple[int, Logits]]:
    """For each token of each answer, in order: the answer's index, and the log-probabilities of what may come there."""
    for first in range(0, len(starts), _SEQUENCES):
        group, given = starts[first : first + _SEQUENCES], answers[first : first + _SEQUENCES]
        with _opened(context, group, max(map(len, given))) as batch:
            tokens = {number: [*start.tokens, *given[number][:-1]] for number, start in enumerate(group)}
            for number, logits in batch.read(tokens, [len(answer) for answer in given]):
                shifted = logits - logits.max()
                yield first + number, shifted - np.log(np.exp(shifted).sum())


@contextlib.contextmanager
def _opened(context: Context, starts: Sequence[Start], room: int) -> Iterator["_Batch"]:
    owners = {start.state: number for number, start in reversed(list(enumerate(starts)))}
    cells = sum(state.cells for state in owners) + sum(len(start.tokens) + room for start in starts)
    with Sequences(context, cells, len(starts), context.batch_tokens) as sequences:
        for number, start in enumerate(starts):
            if owners[start.state] == number:
                sequences.restore(number, start.state)
            else:
                sequences.share(owners[start.state], number)
        yield _Batch(sequences, [start.state.next_position for start in starts], context.batch_tokens)


@dataclass
class _Batch:
    sequences: Sequences
    positions: list[int]
    batch_tokens: int

    def read(self, tokens: Mapping[int, Sequence[int]], wanted: Sequence[int] = ()) -> Iterator[tuple[int, Logits]]:
        """Appends to sequences. Yields the logits after the last token of each, or after its last `wanted` tokens."""
        rows = []
        for number, own in tokens.items():
            first, outputs = self.positions[number], wanted[number] if wanted else 1
            rows += [Row(number, first + at, token, len(own) - at <= outputs) for at, token in enumerate(own)]
            self.positions[number] += len(own)
        for first in range(0, len(rows), self.batch_tokens):
            self.sequences.decode(part := rows[first : first + self.batch_tokens])
            yield from ((row.sequence, self.sequences.logits(at)) for at, row in enumerate(part) if row.output)
