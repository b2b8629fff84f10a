"""Turns texts into vectors that lie close together when the texts mean much the same."""

import contextlib
import ctypes
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from kpedge.engine import aborting, backend, unigram
from kpedge.engine.model import Model
from kpedge.errors import KpedgeError

_SEQUENCES = 32
# Every token of a batch attends to every other, masked or not. On a CPU, that soon costs more than packing saves.
_PACKED_ON_CPU = 128
# For fewer tokens, as in a question, starting more threads takes longer than they save.
_WORTH_THREADS = 32
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class _Window:
    row: int
    tokens: list[int]


class Embedder:
    """For one thread at a time."""

    def __init__(self, path: Path, threads: int, cancelled: ctypes.c_bool | None = None) -> None:
        self._cancelled = ctypes.c_bool(False) if cancelled is None else cancelled
        self._handle: Any = None
        self._threads = threads
        self._model = Model(path)
        try:
            self._allocate()
            self._bos, self._eos, self._tokenize = self._tokenizer()
        except BaseException:
            self.close()
            raise
        self.dimensions: int = llama_cpp.llama_model_n_embd_out(self._model.handle)
        window = self._model.context_length
        self._packed_tokens = window if backend.has_gpu() else min(window, _PACKED_ON_CPU)

    def embed(self, texts: Sequence[str], check: Callable[[], None] = lambda: None) -> NDArray[np.float32]:
        """A row of length 1 for each text. That of a long text is the mean of its windows, weighted by their tokens."""
        if not self._handle:
            raise KpedgeError(f"The embedder {self._model.path.name} is closed. Open it again.")
        sums = np.zeros((len(texts), self.dimensions), np.float32)
        windows = (_Window(row, tokens) for row, text in enumerate(texts) for tokens in self._windows(text))
        try:
            for batch in _pack(windows, self._packed_tokens):
                check()
                for window, vector in zip(batch, _unit(self._encode(batch)), strict=True):
                    sums[window.row] += len(window.tokens) * vector
        finally:
            self._model.rest()
        return _unit(sums)

    def close(self) -> None:
        handle, self._handle = self._handle, None
        if handle:
            self._model.run(lambda: llama_cpp.llama_free(handle))
        self._model.close()

    def _windows(self, text: str) -> Iterator[list[int]]:
        """Of equal length, so that none is a scrap without context."""
        with self._reading_vocabulary():
            tokens = self._tokenize(_SURROGATE.sub(" ", text))
        count = max(-(-len(tokens) // (self._model.context_length - 2)), 1)
        for start, stop in itertools.pairwise(len(tokens) * cut // count for cut in range(count + 1)):
            yield [self._bos, *tokens[start:stop], self._eos]

    def _encode(self, windows: list[_Window]) -> NDArray[np.float32]:
        batch = llama_cpp.llama_batch_init(sum(len(window.tokens) for window in windows), 0, 1)
        try:
            _fill(batch, windows)
            threads = self._threads if batch.n_tokens >= _WORTH_THREADS else 1
            llama_cpp.llama_set_n_threads(self._handle, threads, threads)
            aborting.run(self._model, lambda: llama_cpp.llama_encode(self._handle, batch), self._cancelled)
        finally:
            llama_cpp.llama_batch_free(batch)
        rows = (llama_cpp.llama_get_embeddings_seq(self._handle, sequence) for sequence in range(len(windows)))
        vectors = np.array([np.ctypeslib.as_array(row, (self.dimensions,)) for row in rows], np.float32)
        if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise KpedgeError(
                f"{self._model.path} gives unusable vectors, so it is damaged. Delete it, and get it again."
            )
        return vectors

    def _tokenizer(self) -> tuple[int, int, Callable[[str], list[int]]]:
        if unigram.is_in(self._model.metadata):
            with self._reading_vocabulary():
                own = unigram.Unigram(self._model.metadata)
            return own.bos, own.eos, own.encode
        # Another program converted the model. Without a vocabulary, llama.cpp would abort the process.
        if self._model.metadata("tokenizer.ggml.model") in ("none", "no_vocab"):
            raise KpedgeError(f"{self._model.path} has no vocabulary. Delete it, and get it again.")
        vocabulary = self._model.vocabulary
        return vocabulary.bos, vocabulary.eos, functools.partial(vocabulary.encode, controls=False)

    @contextlib.contextmanager
    def _reading_vocabulary(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError) as error:
            raise KpedgeError(
                f"The vocabulary in {self._model.path} is damaged. Delete it, and get it again."
            ) from error

    def _allocate(self) -> None:
        model = self._model
        if not model.is_embedder:
            raise KpedgeError(
                f"{model.path} is not an embedding model. Delete it, and get one from `kpedge model list`."
            )
        params = llama_cpp.llama_context_default_params()
        # llama.cpp aborts if a batch has room for fewer tokens than sequences.
        params.n_ctx = params.n_batch = params.n_ubatch = max(model.context_length, _SEQUENCES)
        params.n_seq_max = _SEQUENCES
        params.kv_unified = params.embeddings = params.no_perf = True
        params.n_threads = params.n_threads_batch = self._threads
        params.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED  # Faster here at every length.
        aborting.watch(params, self._cancelled)
        backend.take_error()
        self._handle = model.run(lambda: llama_cpp.llama_init_from_model(model.handle, params))
        if not self._handle:
            raise KpedgeError(
                f"llama.cpp cannot make a context for {model.path.name} ({backend.take_error()}). Close other programs."
            )


def _pack(windows: Iterable[_Window], limit: int) -> Iterator[list[_Window]]:
    """A window of more than `limit` tokens is a batch of its own."""
    batch: list[_Window] = []
    tokens = 0
    for window in windows:
        if batch and (tokens + len(window.tokens) > limit or len(batch) == _SEQUENCES):
            yield batch
            batch, tokens = [], 0
        batch.append(window)
        tokens += len(window.tokens)
    if batch:
        yield batch


def _fill(batch: Any, windows: list[_Window]) -> None:
    tokens, positions, counts, sequences, wanted = batch.token, batch.pos, batch.n_seq_id, batch.seq_id, batch.logits
    index = 0
    for sequence, window in enumerate(windows):
        for position, token in enumerate(window.tokens):
            tokens[index], positions[index], counts[index], wanted[index] = token, position, 1, True
            sequences[index][0] = sequence
            index += 1
    batch.n_tokens = index


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)
