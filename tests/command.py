"""The `kpedge` command in a process of its own, which does not wait for its imports."""

import ctypes
import functools
import multiprocessing
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from kpedge import cli
from kpedge.answer import whole

# On Linux, each process is a fork of one that has done the imports. macOS's libraries do not survive a fork.
_PROCESSES = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
# Not huggingface_hub, which reads the environment as it is imported.
_PRELOADED = ["kpedge.workspace", "kpedge.shrink.advice", "kpedge.evaluation.accuracy", "filelock", "gguf", "httpx2"]
_PRELOADED += [each.name for each in pkgutil.iter_modules(whole.__path__, f"{whole.__name__}.")]
_PROCESSES.set_forkserver_preload([__name__, *_PRELOADED])
_STREAMS = {"stdin": "r", "stdout": "w", "stderr": "w"}


class Command:
    """A running command. Its process first calls `before`, which has to survive pickling."""

    def __init__(self, *arguments, input="", before=None):
        self._arguments = [str(each) for each in arguments]
        self._folder = tempfile.TemporaryDirectory()
        for name in _STREAMS:
            Path(self._folder.name, name).write_bytes(input.encode() if name == "stdin" else b"")
        self.process = _PROCESSES.Process(
            target=_run, args=(self._arguments, dict(os.environ), self._folder.name, before), daemon=True
        )
        self.process.start()

    def finish(self):
        self.process.join()
        with self._folder as folder:
            stdout, stderr = (Path(folder, name).read_text(encoding="utf-8") for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(self._arguments, self.process.exitcode, stdout, stderr)


def file_size_limit(size):
    """For `before`: the disk seems full to a file of that size."""
    import resource

    return functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))


def obey_permissions():
    """For `before`, on Linux: even root does, once it has given up its capabilities."""
    version_and_process, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(version_and_process, none) == 0


def _run(arguments, environment, folder, before):
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, (name, mode) in enumerate(_STREAMS.items()):
        with Path(folder, name).open(mode) as file:
            os.dup2(file.fileno(), descriptor)
        setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8", closefd=False))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs inherit an ignored one.
    sys.argv[1:] = arguments
    if before:
        before()
    cli.main()
