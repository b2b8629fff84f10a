"""Continues what a context has read, token by token."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from kpedge.engine.context import Context
from kpedge.engine.copy_bias import CopyBias
from kpedge.engine.lookup import Lookup

# Tokens whose logits are this far below the best add next to nothing to the entropy, and most are.
_NEGLIGIBLE = 14.0


@dataclass(frozen=True)
class Sampling:
    """`schema` is a JSON schema, as text."""

    temperature: float = 0.0
    seed: int | None = None
    schema: str | None = None


class Token(NamedTuple):
    """`entropy` is that of the model's choice, and `surprise` minus this token's log-probability, both in nats."""

    id: int
    entropy: float
    surprise: float


def generate(
    context: Context,
    sampling: Sampling,
    limit: int,
    guesser: Callable[[], Lookup] | None = None,
    bias: CopyBias | None = None,
) -> Generator[Token, None, None]:
    """Yields at most `limit` tokens. One that ends the turn comes last. A token is read only if another is wanted.

    `guesser` is called after the first token. Its guesses are read in one batch with the token before them. Every token
    is still sampled from the model's logits, one after another: a guess is kept only if it is the one that was sampled.
    With a `bias`, the choice is greedy.
    """
    constraint = None
    if sampling.schema:
        from kpedge.engine.schemas import Constraint

        constraint = Constraint(context.model.vocabulary, sampling.schema)
    sampler, ends_turn = _sampler(sampling), context.model.vocabulary.ends_turn
    guesses: list[int] = []
    lookup: Lookup | None = None
    last = None
    try:
        while True:
            tokens, first = [], -len(guesses) - 1
            for index, guess in enumerate([*guesses, None], first):
                if constraint:
                    constraint.mask(context.logits_view(index))
                if bias:
                    tokens.append(last := bias.choose(context.logits_view(index), last))
                else:
                    tokens.append(llama_cpp.llama_sampler_sample(sampler, context.handle, index))
                if constraint:
                    constraint.accept(tokens[-1])
                if tokens[-1] != guess or ends_turn(tokens[-1]):
                    break
            context.retract(len(guesses) + 1 - len(tokens))
            yield from [weigh(context.logits_view(index), token) for index, token in enumerate(tokens, first)]
            if not (limit := limit - len(tokens)) or ends_turn(tokens[-1]):
                return
            lookup = lookup or (guesser() if guesser else None)
            guesses = lookup.after(tokens, limit - 1) if lookup else []
            context.read([tokens[-1], *guesses], outputs=len(guesses) + 1)
    finally:
        llama_cpp.llama_sampler_free(sampler)


def weigh(logits: NDArray[np.float32], token: int) -> Token:
    top = float(logits.max())
    near = logits[logits > top - _NEGLIGIBLE] - top
    odds = np.exp(near)
    total = float(odds.sum())
    if not total > 0:  # A NaN.
        return Token(token, _NEGLIGIBLE, _NEGLIGIBLE)
    surprise = math.log(total) + top - float(logits[token])
    return Token(token, math.log(total) - float((odds * near).sum()) / total, surprise)


def _sampler(sampling: Sampling) -> Any:
    # A chain keeps its buffer for the whole vocabulary from one token to the next.
    chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
    if sampling.temperature == 0:
        llama_cpp.llama_sampler_chain_add(chain, llama_cpp.llama_sampler_init_greedy())
        return chain
    # llama.cpp reads its largest seed as "choose one".
    random = llama_cpp.LLAMA_DEFAULT_SEED
    for step in (
        llama_cpp.llama_sampler_init_top_k(40),
        llama_cpp.llama_sampler_init_top_p(0.95, 1),
        llama_cpp.llama_sampler_init_min_p(0.05, 1),
        llama_cpp.llama_sampler_init_temp(sampling.temperature),
        llama_cpp.llama_sampler_init_dist(random if sampling.seed is None else sampling.seed % random),
    ):
        llama_cpp.llama_sampler_chain_add(chain, step)
    return chain
