"""The time to steer a 2,048-token state, as a share of one memcpy of it.

    python benchmarks/steering_speed.py --model smollm2-360m

"In memory" is native/ alone. "Mapped" is what a question pays: it includes copying the pages that are written to.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import kpedge
from kpedge.kv import state, values
from kpedge.kv.state import Layout, State
from kpedge.runtime.steering import Steering
from kpedge.store import state_file

TOKENS, ROUNDS = 2048, 15


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def measure(saved: State, path: Path, steering: Steering) -> str:
    source, target, rounds = saved.blob.copy(), saved.blob.copy(), []
    for _ in range(ROUNDS):
        memcpy = seconds(np.copyto, target, source)
        mapped = seconds(steering.apply, state_file.read(path)[1], TOKENS)
        rounds.append((memcpy, seconds(steering.apply, saved, TOKENS), mapped))
    memcpy, in_memory, mapped = map(statistics.median, zip(*rounds, strict=True))
    return f"in memory {in_memory / memcpy:.3f}, mapped {mapped / memcpy:.3f} of a memcpy of {memcpy * 1000:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="smollm2-360m")
    with tempfile.TemporaryDirectory() as scratch, kpedge.Workspace(scratch, parser.parse_args().model) as workspace:
        llm, path = workspace._loader.load(), Path(scratch, "state")
        llm.context.read(llm.prompts.encode(None, "What does the time depend on, if not on these numbers?"))
        long = state.stretch(llm.context.save(), TOKENS)
        layers = values.layers(long)
        vector = np.random.default_rng(0).normal(0, 0.1, sum(layer.width for layer in layers)).astype(np.float32)
        # No fit of a model with four or more value heads is larger than this.
        fit = (vector.reshape(len(layers), 2, -1) * [[1], [0]]).astype(np.float32).ravel()
        cases = {
            "the first cell, half the heads of 4 layers": Steering(first_cell=[values.Delta(fit, 1, range(4))]),
            "every cell, half the heads of 4 layers": Steering(prefix=[values.Delta(fit, 1, range(4))]),
            "every value": Steering(prefix=[values.Delta(vector, 1, range(len(layers)))]),
        }
        for layout in (Layout.TRANSPOSED, Layout.ROWS):
            saved = state.convert(long, layout)
            path.write_bytes(b"".join(state_file.encode(saved.blob, llm.origin, "", "")))
            for name, steering in cases.items():
                print(f"{layout.name.lower()}, {name}: {measure(saved, path, steering)}")


if __name__ == "__main__":
    main()
