"""A loaded GGUF file: its weights, its vocabulary, and the thread on which llama.cpp works with it."""

import ctypes
import re
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from kpedge.engine import backend, machine, offload
from kpedge.engine.bindings import llama_cpp
from kpedge.engine.header import Header
from kpedge.engine.template import ChatTemplate
from kpedge.engine.vocabulary import Vocabulary
from kpedge.errors import KpedgeError, Remedy

_FIRST_PART = re.compile(r"(.*)-00001-of-(\d{5})\.gguf")


def parts(file_name: str) -> list[str]:
    """The names of all files of a model. llama.cpp finds the rest of a split model by the name of its first part."""
    if match := _FIRST_PART.fullmatch(file_name):
        return [f"{match[1]}-{part:05}-of-{match[2]}.gguf" for part in range(1, int(match[2]) + 1)]
    return [file_name]


class Model:
    """`gpu_layers` of its `layers` are on the GPU. With None, those are as many as fit."""

    def __init__(self, path: Path, gpu_layers: int | None = None, *, vocabulary_only: bool = False) -> None:
        backend.start()
        self.path = path
        self._thread = ThreadPoolExecutor(1, "kpedge-engine")
        params = llama_cpp.llama_model_default_params()
        params.vocab_only = vocabulary_only
        params.use_extra_bufts = vocabulary_only or not backend.has_faulty_kernels()
        if params.use_extra_bufts and not vocabulary_only and backend.has_feature("AMX_INT8"):
            params.load_mode = llama_cpp.LLAMA_LOAD_MODE_NONE  # It copies all weights, and a mapping would stay too.
        self.layers = offload.layers(header := Header(path))
        for count in self._placements(header, gpu_layers):
            self.gpu_layers, params.n_gpu_layers = count, count if count < self.layers else -1
            backend.take_error()
            self.handle = self.run(lambda: llama_cpp.llama_model_load_from_file(bytes(path), params))
            if self.handle:
                break
        if not self.handle:
            self._thread.shutdown()
            raise KpedgeError(
                f"llama.cpp cannot load {path} ({backend.take_error()}). If the file is damaged, get it again.",
                Remedy.CHOOSE_MODEL,
            )
        self.is_split = backend.has_gpu() and self.gpu_layers < self.layers
        self.vocabulary = Vocabulary(llama_cpp.llama_model_get_vocab(self.handle))
        self._contexts: set[int] = set()
        # The vocabulary points into the model, and may outlive this object.
        self._free = weakref.finalize(self.vocabulary, _free, self.handle, self._contexts)
        # Metal aborts at exit if any of its buffers is left. Elsewhere, freeing could only crash a daemon thread.
        self._free.atexit = backend.name() == "Metal"
        self.context_length: int = llama_cpp.llama_model_n_ctx_train(self.handle)
        self.parameters: int = llama_cpp.llama_model_n_params(self.handle)
        self.architecture = self.metadata("general.architecture")
        self.window: int = llama_cpp.llama_model_n_swa(self.handle)
        self.is_recurrent: bool = llama_cpp.llama_model_is_recurrent(self.handle)
        self.is_recurrent |= llama_cpp.llama_model_is_hybrid(self.handle)
        # Whether a sequence can be cut back to any length.
        self.rewinds = not (self.is_recurrent or self.window)
        # On x86-64, llama.cpp leaves Q8_0 weights as they are, unless it has Intel's AMX.
        is_q8 = self.metadata("general.file_type") == str(llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0)
        self.may_be_repacked = not (is_q8 and backend.has_feature("AVX2") and not backend.has_feature("AMX_INT8"))
        self.value_heads: int = 0 if vocabulary_only else llama_cpp.llama_model_n_head_kv(self.handle)
        self.query_heads: int = 0 if vocabulary_only else llama_cpp.llama_model_n_head(self.handle)
        self._heads_of_all_layers = header.total("attention.head_count_kv")
        self.experts = self._number("expert_count")
        # Its layers, their width, and their width inside.
        self.feed_forward = [self._number(key) for key in ("block_count", "embedding_length", "feed_forward_length")]
        self.pre_tokenizer = self.metadata("tokenizer.ggml.pre")
        self.is_embedder = self._number("pooling_type") > 0

    def run(self, call: Callable[[], Any], stop: ctypes.c_bool | None = None) -> Any:
        """Makes a slow call into llama.cpp on the model's own thread.

        The caller's thread stays in Python, where it sees Ctrl-C at once and can set `stop`. On that thread, Ctrl-C
        would arrive inside the log callback, and be lost.
        """
        future = self._thread.submit(call)
        try:
            return future.result()
        except BaseException:
            if stop is not None:
                stop.value = True
            wait([future])
            raise

    def own(self, context: int) -> None:
        """Has a llama.cpp context freed with the model, unless `free` comes first."""
        self._contexts.add(context)

    def free(self, context: int) -> None:
        if context in self._contexts:
            self._contexts.remove(context)
            self.run(lambda: llama_cpp.llama_free(context))

    def lend(self, call: Callable[[], Any]) -> Any:
        """Like `run`, for another library's arithmetic.

        llama.cpp configures AMX's tiles once on each thread, and torch releases them. So those threads then end.
        """
        try:
            return self.run(call)
        finally:
            if backend.has_feature("AMX_INT8"):
                self.rest()

    def rest(self) -> None:
        """Ends the model's thread, and with it OpenMP's workers. The next call starts another.

        While a process has more workers than cores, even idle ones, GCC's OpenMP sleeps at every barrier. Another
        model then takes up to twice as long for a token.
        """
        ended, self._thread = self._thread, ThreadPoolExecutor(1, "kpedge-engine")
        ended.shutdown()

    def chat_template(self) -> ChatTemplate:
        source = llama_cpp.llama_model_chat_template(self.handle, None)
        if not source and self.is_embedder:
            raise KpedgeError(
                f"{self.path.name} is an embedding model, which is for search and cannot chat.", Remedy.CHOOSE_MODEL
            )
        if not source:
            raise KpedgeError(
                f"{self.path.name} has no chat template, so it is not a chat model. Get its instruct version.",
                Remedy.CHOOSE_MODEL,
            )
        return ChatTemplate(source.decode(errors="replace"), self.vocabulary)

    @property
    def is_plain(self) -> bool:
        """Whether every layer has a key and a value for every token."""
        return self.rewinds and not self._number("attention.kv_lora_rank")

    @property
    def head_size(self) -> int:
        heads = max(llama_cpp.llama_model_n_head(self.handle), 1)
        return self._number("attention.key_length") or int(llama_cpp.llama_model_n_embd(self.handle) // heads)

    @property
    def rotated_size(self) -> int:
        """How much of a head RoPE turns."""
        return self._number("rope.dimension_count") or self.head_size

    def state_bytes(self, tokens: int) -> int:
        """About how large a state is. Too high for models in which only some layers attend to every token."""
        heads = self._heads_of_all_layers or self.value_heads * llama_cpp.llama_model_n_layer(self.handle)
        return int(tokens * heads * self.head_size * 2 * 2)  # K and V, in F16.

    def metadata(self, key: str) -> str:
        """Empty for a key that the file lacks."""
        length = llama_cpp.llama_model_meta_val_str(self.handle, key.encode(), None, 0)
        buffer = ctypes.create_string_buffer(max(length, 0) + 1)
        llama_cpp.llama_model_meta_val_str(self.handle, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    def close(self) -> None:
        self._thread.shutdown()
        self.handle = None
        self._free()
        machine.return_freed_memory()

    def _placements(self, header: Header, wanted: int | None) -> Iterable[int]:
        if not backend.has_gpu():
            return [0]
        if wanted is not None:
            return [min(wanted, self.layers)]
        size = sum(file.stat().st_size for file in map(self.path.with_name, parts(self.path.name)) if file.exists())
        free = backend.free_gpu_bytes()
        return offload.attempts(self.layers if free is None else offload.fitting(header, size, free))

    def _number(self, key: str) -> int:
        value = self.metadata(f"{self.architecture}.{key}")
        return int(value) if value.isdecimal() else 0


def _free(model: int, contexts: set[int]) -> None:
    while contexts:
        llama_cpp.llama_free(contexts.pop())
    llama_cpp.llama_model_free(model)  # And its adapters.
