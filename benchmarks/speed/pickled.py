"""llama-cpp-python's own way: `Llama.save_state`, pickled to a file, and `load_state`. It speaks as minimal.py does."""

import json
import pickle
import sys
import time
from pathlib import Path
from typing import Any

import llama_cpp


def answer(llama: Any, request: dict[str, Any]) -> dict[str, Any]:
    file, prompt = Path(request["state"]), request["prompt"]
    if not file.exists():
        llama.reset()
        llama.eval(prompt[: request["restored"]])
        file.write_bytes(pickle.dumps(llama.save_state()))
    start = time.perf_counter()
    llama.load_state(pickle.loads(file.read_bytes()))
    token = next(llama.generate(prompt, temp=0))
    ms = (time.perf_counter() - start) * 1000
    return {"first_ms": ms, "total_ms": ms, "tokens": 1, "text": llama.detokenize([token]).decode(errors="replace")}


if __name__ == "__main__":
    path, threads, flash, cells = sys.argv[1], *map(int, sys.argv[2:])
    settings = {"n_ctx": cells, "n_threads": threads, "n_threads_batch": threads, "flash_attn": bool(flash)}
    loaded = llama_cpp.Llama(path, n_gpu_layers=-1, verbose=False, **settings)
    for line in sys.stdin:
        print(json.dumps(answer(loaded, json.loads(line))), flush=True)
