"""Where training runs, and in which precision."""

import contextlib
import time

import torch

_TRIAL_SIZE = 512


def best() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def prepare(device: torch.device, threads: int) -> torch.dtype:
    """Returns the type for the weights. bfloat16 takes half the memory, but some processors only emulate it."""
    torch.set_num_threads(threads)
    with contextlib.suppress(RuntimeError, TypeError):
        if _seconds(device, torch.bfloat16) < 1.5 * _seconds(device, torch.float32):
            return torch.bfloat16
    return torch.float32


def _seconds(device: torch.device, dtype: torch.dtype) -> float:
    matrix, times = torch.ones(_TRIAL_SIZE, _TRIAL_SIZE, device=device, dtype=dtype), []
    for _ in range(4):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return min(times)
