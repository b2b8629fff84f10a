"""What this computer offers a model: cores and memory, within a container's limits."""

import ctypes
import math
import os
import platform
from pathlib import Path

import psutil

from kpedge.engine import backend


def usable_cores(*, logical: bool) -> int:
    cores = psutil.cpu_count(logical=logical) or os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    match _cgroup_numbers("cpu.max"):
        case [quota, period]:
            return min(cores, math.ceil(quota / period))
    return cores


def memory_bytes() -> int:
    return min([psutil.virtual_memory().total, *_cgroup_numbers("memory.max")])


def return_freed_memory() -> None:
    """glibc keeps what each thread has freed, so a program that opens and closes models would grow with each."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def identity() -> str:
    """Changes when a measurement of this machine would no longer hold."""
    devices = ", ".join(f"{device.backend} {device.description}" for device in backend.devices())
    return f"{platform.machine()}, {usable_cores(logical=True)} threads, {devices}, {backend.VERSION}"


def _cgroup_numbers(name: str) -> list[int]:
    try:
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    except (OSError, ValueError):  # No cgroup, or "max".
        return []


def helper_threads(setting: int | str) -> int:
    """For the small models, which are not timed: the number that is set, or else one for each core."""
    return setting if isinstance(setting, int) else usable_cores(logical=False)
