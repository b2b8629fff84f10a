"""Whether llama.cpp's kernels for Intel's AMX work.

GCC can compile them so that they die with "Illegal instruction" (see native/llama-flags.sh). Only running them tells,
so this file is also a script that multiplies two small matrices in a process of its own, with nothing but ctypes.
"""

import ctypes
import functools
import os
import signal
import struct
import subprocess
import sys
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

_F32, _Q8_0, _SIZE = 0, 8, 32
_SECONDS = 60


class _InitParams(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


@functools.cache
def works(libraries: Path) -> bool:
    """`libraries` is the folder of libggml. Without a Python to try them in, the kernels are not trusted."""
    if getattr(sys, "frozen", False) or not sys.executable:
        return False
    try:
        command = [sys.executable, "-I", "-S", __file__, str(libraries)]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _multiplies(libraries: str) -> bool:
    library = ctypes.CDLL(f"{libraries}/libggml-cpu.so")

    def call(name: str, *arguments: Any, result: Any = c_void_p) -> Any:
        value = ctypes.CFUNCTYPE(result, *map(type, arguments))((name, library))(*arguments)
        return c_void_p(value) if result is c_void_p else value

    registry = call("ggml_backend_cpu_reg")
    lister = call("ggml_backend_reg_get_proc_address", registry, c_char_p(b"ggml_backend_dev_get_extra_bufts"))
    device = call("ggml_backend_reg_dev_get", registry, c_size_t(0))
    first_kind = c_void_p(ctypes.CFUNCTYPE(ctypes.POINTER(c_void_p), c_void_p)(lister.value)(device)[0])
    if call("ggml_backend_buft_name", first_kind, result=c_char_p) != b"AMX":
        return True  # The system does not allow AMX, so llama.cpp will not use it.

    described, held = (call("ggml_init", _InitParams(1 << 22, None, no_alloc)) for no_alloc in (True, False))
    weights = call("ggml_new_tensor_2d", described, c_int(_Q8_0), c_int64(_SIZE), c_int64(_SIZE))
    call("ggml_backend_alloc_ctx_tensors_from_buft", described, first_kind)
    ones = (struct.pack("<e", 1) + b"\1" * _SIZE) * _SIZE
    call("ggml_backend_tensor_set", weights, c_char_p(ones), c_size_t(0), c_size_t(len(ones)), result=None)
    inputs = call("ggml_new_tensor_2d", held, c_int(_F32), c_int64(_SIZE), c_int64(_SIZE))
    call("ggml_set_f32", inputs, ctypes.c_float(1))
    product, graph = call("ggml_mul_mat", held, weights, inputs), call("ggml_new_graph", held)
    call("ggml_build_forward_expand", graph, product, result=None)
    call("ggml_graph_compute_with_ctx", held, graph, c_int(1), result=c_int)
    sums = (ctypes.c_float * _SIZE**2).from_address(call("ggml_get_data", product).value)
    return all(abs(each - _SIZE) < 0.5 for each in sums)


if __name__ == "__main__":
    # A fault ends the process quietly, with no core dump.
    system = ctypes.CDLL(None)
    for fault in (signal.SIGILL, signal.SIGSEGV):
        system.signal(fault, system._exit)
    os._exit(0 if _multiplies(sys.argv[1]) else 1)
