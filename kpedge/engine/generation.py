"""Continues what a context has read: tokens first, and text over them."""

import codecs
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import llama_cpp

from kpedge.engine.context import Context
from kpedge.engine.vocabulary import Vocabulary


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    seed: int | None = None


def generate(context: Context, sampling: Sampling, limit: int) -> Generator[int, None, None]:
    """Yields at most `limit` tokens. One that ends the turn comes last. A token is read only if another is wanted."""
    sampler = _sampler(sampling)
    try:
        for count in range(1, limit + 1):
            token = llama_cpp.llama_sampler_sample(sampler, context.handle, -1)
            yield token
            if count == limit or context.model.vocabulary.ends_turn(token):
                return
            context.read([token])
    finally:
        llama_cpp.llama_sampler_free(sampler)


class TextDecoder:
    """Holds back the bytes of a character until the token that completes it, and space until text follows it."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._space = ""
        self._started = False

    def push(self, token: int) -> str:
        text = self._space + self._utf8.decode(self._vocabulary.piece(token))
        if not self._started:
            text = text.lstrip()
        ready = text.rstrip()
        self._space = text[len(ready) :]
        self._started = self._started or bool(ready)
        return ready


def _sampler(sampling: Sampling) -> Any:
    if sampling.temperature == 0:
        return llama_cpp.llama_sampler_init_greedy()
    # llama.cpp reads its largest seed as "choose one".
    random = llama_cpp.LLAMA_DEFAULT_SEED
    chain = llama_cpp.llama_sampler_chain_init(llama_cpp.llama_sampler_chain_default_params())
    for step in (
        llama_cpp.llama_sampler_init_top_k(40),
        llama_cpp.llama_sampler_init_top_p(0.95, 1),
        llama_cpp.llama_sampler_init_min_p(0.05, 1),
        llama_cpp.llama_sampler_init_temp(sampling.temperature),
        llama_cpp.llama_sampler_init_dist(random if sampling.seed is None else sampling.seed % random),
    ):
        llama_cpp.llama_sampler_chain_add(chain, step)
    return chain
