"""Relinking: which tokens of further banks come from their states, and which are read again."""

import contextlib
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kpedge.engine.relinking import Link
from kpedge.engine.tail import common_length
from kpedge.errors import StateError
from kpedge.kv.state import State
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.reader import Reader

# A bank's first tokens depend most on what stands before it, so they get half of the share. The very first are unlike
# the rest of the bank.
_UNLIKE = 8
# The others are read again in blocks of this many.
_BLOCK = 16
# The tokens at the ends of a text can merge with what stands beside it.
_EDGE = 2


@dataclass(frozen=True)
class Joined:
    """A further bank, of whose tokens that `share` is read again."""

    key: str
    text: str
    share: float


def links(reader: Reader, banks: Sequence[Joined], prompt: Sequence[int], start: int, question: str) -> list[Link]:
    """For those that stand in the prompt after `start`, in order. One without a sound state is simply read."""
    found = []
    for bank in banks:
        with contextlib.suppress(StateError):
            saved = reader.recall(bank.key, reader.llm.prompts.prefix(bank.text))
            if saved and (made := link(reader.llm, bank, saved, prompt, start, question)):
                found.append(made)
                start = max(made.spans[-1].stop, *made.sample[-1:], 0)
    return found


def link(llm: ChatModel, bank: Joined, saved: State, prompt: Sequence[int], start: int, question: str) -> Link | None:
    encode = llm.model.vocabulary.encode
    inner = encode(llm.prompts.as_shown(bank.text), controls=False)[_EDGE:-_EDGE]
    there, here = _find(llm.prompts.prefix(bank.text), inner, 0), _find(prompt, inner, start)
    if there is None or here is None or saved.cells < saved.next_position:
        return None
    asked = {
        token for form in (question, question.lower(), question.title()) for token in encode(f" {form}", controls=False)
    }
    spans, at, chosen = [], here, to_read(inner, asked, bank.share)
    for is_read, run in itertools.groupby(chosen):
        at += (length := len(list(run)))
        spans += [] if is_read else [range(at - length, at)]
    opening = _opening(inner, bank.share)
    sample = (here + opening + np.flatnonzero(chosen[opening:])).tolist()
    return Link(saved, here - there, spans, range(here + _UNLIKE, here + opening), sample) if spans else None


def to_read(tokens: Sequence[int], asked: set[int], share: float) -> NDArray[np.bool_]:
    """The opening, then the blocks near the question's rarest tokens: those are what the answer will attend to."""
    _, places, counts = np.unique(tokens, return_inverse=True, return_counts=True)
    matches = np.isin(tokens, list(asked)) / counts[places]
    near = np.convolve(matches, np.bartlett(6 * _BLOCK + 1))[3 * _BLOCK :][: len(tokens)]
    starts = np.arange(0, len(tokens), _BLOCK)
    scores = np.repeat(np.maximum.reduceat(near, starts), _BLOCK)[: len(tokens)]
    scores[: _opening(tokens, share)] = np.inf
    chosen = np.zeros(len(tokens), bool)
    chosen[np.argsort(-scores, kind="stable")[: math.ceil(share * len(tokens))]] = True
    return chosen


def _opening(tokens: Sequence[int], share: float) -> int:
    return math.ceil(share * len(tokens) / 2)


def _find(tokens: Sequence[int], part: Sequence[int], start: int) -> int | None:
    places = (at for at in range(start, len(tokens)) if part and tokens[at : at + 2] == part[:2])
    return next((at for at in places if common_length(tokens[at:], part) == len(part)), None)
