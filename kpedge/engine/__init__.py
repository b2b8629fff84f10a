"""Runs a model on the low-level API of llama.cpp. No other package imports llama_cpp."""

import importlib
import os
from pathlib import Path


def _is_crowded() -> bool:
    """Whether other programs want half of the processors at this moment. Only Linux tells."""
    try:
        own = sum(task.read_text().rpartition(") ")[2][0] == "R" for task in Path("/proc/self/task").glob("*/stat"))
        running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0])
    except (OSError, ValueError, IndexError):
        return False
    return 2 * (running - own) >= (os.cpu_count() or 1)


# GCC's OpenMP lets a waiting thread spin for milliseconds. When two programs share the cores, each then spins while the
# thread that it waits for cannot run, and an answer can take a minute. It is enough that the later one yields.
# Alone, a thread that sleeps is slow to wake, above all in a virtual machine. The variable is read once, as it loads.
if not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys() and _is_crowded():
    os.environ["GOMP_SPINCOUNT"] = "3000"
    try:
        importlib.import_module("llama_cpp")
    finally:
        del os.environ["GOMP_SPINCOUNT"]
