import contextlib
import functools
import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

from kpedge import Notice, Progress
from kpedge.engine import machine
from tests.command import Command

ROOT = Path(__file__).parents[1]
HANDBOOK = ROOT / "examples" / "handbook.md"
COMMAND = [sys.executable, "-m", "kpedge"]
# The back end that tests/backend.sh has built, if it runs the tests.
BACKEND = os.environ.get("KPEDGE_TEST_BACKEND")
# Before a test has changed it.
_ENVIRONMENT = dict(os.environ)

NOTE = "The lighthouse keeper's cat is called Biscuit. The lamp was replaced in 1987, after a storm."
PAIRS = "positive,negative\nYES!,yes.\nNO WAY!,no way.\n"
TOPICS = ["walrus", "glacier", "saffron", "violin", "comet", "orchard", "harbour", "quartz"]


def threads():
    """Two, unless this worker has only one core, on which they would wait for each other."""
    return min(2, machine.usable_cores(logical=True))


def long_text(topics=TOPICS):
    return "\n\n".join(
        f"This part is about the {topic}. " * 7 + f"Its number is {n}." for n, topic in enumerate(topics)
    )


def kpedge(*arguments, input="", before=None, **options):
    """Runs the command in a new process. With options for `subprocess.run`, Python starts anew, which is slower."""
    if not options:
        return Command(*arguments, input=input, before=before).finish()
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=input, preexec_fn=before, capture_output=True, encoding="utf-8", **options)


@functools.cache
def find_llama_source():
    """For its headers, chat templates and vocabularies. uv keeps it from building llama-cpp-python."""
    if given := os.environ.get("KPEDGE_LLAMA_SOURCE"):
        return Path(given)
    inside = f"llama-cpp-python/{importlib.metadata.version('llama-cpp-python')}/*/src/vendor/llama.cpp"
    for uv in ("uv", ROOT / ".tools/bin/uv"):
        with contextlib.suppress(OSError):
            done = subprocess.run([uv, "cache", "dir"], capture_output=True, text=True, env=_ENVIRONMENT)
            for index in ("pypi", "index/*"):
                for found in Path(done.stdout.strip()).glob(f"sdists-*/{index}/{inside}"):
                    return found
    return None


def state_files(home):
    return sorted([*home.glob("cache/*.state"), *home.glob("trained/*.state")])


def traces(home, word):
    """The files with that word in their bytes, in any letter case."""
    return [path for path in home.rglob("*") if path.is_file() and word.encode() in path.read_bytes().lower()]


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


class Events(list):
    __call__ = list.append

    def __bool__(self):
        return True

    def total(self, task):
        """The size of the last task whose name starts that way."""
        return [event.total for event in self if isinstance(event, Progress) and event.task.startswith(task)][-1]

    @property
    def notices(self):
        return "\n".join(event.text for event in self if isinstance(event, Notice))
