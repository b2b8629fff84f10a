"""Runs a model on the low-level API of llama.cpp. No other package imports llama_cpp."""

import importlib
import os

# GCC's OpenMP lets a waiting thread spin for milliseconds. When two programs share the cores, each then spins while the
# thread that it waits for cannot run, and an answer can take a minute instead of a second. The variable is read once,
# as the library loads.
if not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys():
    os.environ["GOMP_SPINCOUNT"] = "3000"
    try:
        importlib.import_module("llama_cpp")
    finally:
        del os.environ["GOMP_SPINCOUNT"]
