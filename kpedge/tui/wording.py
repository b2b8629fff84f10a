"""Messages as this app shows them: as plain text, and with its own keys in place of flags and commands."""

import contextlib
from collections.abc import Iterator
from typing import Any

from textual.app import App

from kpedge.display import one_line
from kpedge.errors import Cancelled, KpedgeError

LOCKED = "Give it with --password"
# The workspace words its advice for the command line.
ADVICE = {
    LOCKED: "Add it alone to be asked for that",
    "Name a file, or `kpedge add` one.": "Ctrl+O adds a file.",
    "name a file, or use --no-packs": "or untick all packs to ask the model alone",
    "by its name, with --pack, or as a PATH": "by its name, or by ticking its pack alone",
    "--max-tokens raises it.": "Ask it to go on.",
    "Give another name with --pack, or remove that pack.": "Rename or remove that pack first.",
    "Choose with `kpedge model use NAME`.": "F2 chooses a model.",
    "give --model the path of a GGUF file": "choose a GGUF file",
    "from `kpedge model list`": "under Models (F2)",
    "`kpedge list` shows them, and `kpedge add PATH` makes one.": "Ctrl+O adds one.",
    "`kpedge add` their files without --lazy": "let the pack be read to its end",
    "with `kpedge config disk_budget SIZE`": "under Disk budget (Ctrl+P)",
    "see `kpedge model list`": "see Models (F2)",
    "Try a smaller --ratio": "Shrink it less",
    "back with --undo": "back with Undo",
    "Use --method quantize, after --undo": "Choose 8 or 4 bits, after Undo",
    "Run --undo first": "Choose Undo first",
    "Use --method compact": "Choose Compact",
    "`kpedge sync`": "Sync (Ctrl+P)",
}
# The activity line shows these.
OBVIOUS = ("The text can be searched now.", "Cannot read ", "Rebuilding the saved state")


def reword(text: str) -> str:
    for advice, here in ADVICE.items():
        text = text.replace(advice, here)
    return one_line(text)


def explain(error: Exception) -> str:
    if isinstance(error, KpedgeError):
        return reword(str(error))
    return one_line(f"{type(error).__name__}: {error}. The same step on the command line, with --debug, shows where.")


def say(app: App[Any], text: str) -> None:
    app.notify(one_line(text), markup=False, timeout=4 + len(text) / 20)


@contextlib.contextmanager
def reporting(app: App[Any]) -> Iterator[None]:
    """A failure becomes a message, and the app goes on."""
    try:
        yield
    except Cancelled:
        pass
    except Exception as error:
        if app.is_running:  # While it closes, work may come back to widgets that have gone.
            app.notify(explain(error), severity="error", markup=False, timeout=12)
