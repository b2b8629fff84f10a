"""The least that a program can do: load the model, restore a state unchecked, and call llama_decode token by token.

    python minimal.py MODEL THREADS FLASH CELLS

Each line of standard input is a request in JSON, and gets one line of timings.
"""

import ctypes
import json
import mmap
import sys
import time
from typing import Any

import llama_cpp

STATE_HEADER = 4096
BATCH = 512  # llama.cpp's default.


def decode(tokens: list[int]) -> None:
    for start in range(0, len(tokens), BATCH):
        part = tokens[start : start + BATCH]
        array = (llama_cpp.llama_token * len(part))(*part)
        assert llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(array, len(part))) == 0


def restore(path: str) -> None:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as mapped:  # noqa: PTH123
        size = len(mapped) - STATE_HEADER
        blob = (ctypes.c_uint8 * size).from_buffer(mapped, STATE_HEADER)
        assert llama_cpp.llama_state_seq_set_data(context, blob, size, 0) == size
        del blob


def answer(request: dict[str, Any]) -> dict[str, Any]:
    start = time.perf_counter()
    llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), False)
    if request["state"]:
        restore(request["state"])
    decode(request["prompt"][request["restored"] :])
    text, times, piece = b"", [], ctypes.create_string_buffer(256)
    while True:
        token = llama_cpp.llama_sampler_sample(sampler, context, -1)
        times.append((time.perf_counter() - start) * 1000)
        length = llama_cpp.llama_token_to_piece(vocabulary, token, piece, len(piece), 0, False)
        text += piece.raw[:length]
        if len(times) == request["limit"] or llama_cpp.llama_vocab_is_eog(vocabulary, token):
            break
        decode([token])
    return {"first_ms": times[0], "total_ms": times[-1], "tokens": len(times), "text": text.decode(errors="replace")}


if __name__ == "__main__":
    path, threads, flash, cells = sys.argv[1], *map(int, sys.argv[2:])
    llama_cpp.llama_backend_init()
    model = llama_cpp.llama_model_load_from_file(path.encode(), llama_cpp.llama_model_default_params())
    params = llama_cpp.llama_context_default_params()
    params.n_ctx, params.flash_attn_type, params.n_threads, params.n_threads_batch = cells, flash, threads, threads
    context = llama_cpp.llama_init_from_model(model, params)
    vocabulary, sampler = llama_cpp.llama_model_get_vocab(model), llama_cpp.llama_sampler_init_greedy()
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
