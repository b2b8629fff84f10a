"""Messages as this app shows them: as plain text, and with its own keys in place of flags and commands."""

import contextlib
from collections.abc import Iterator
from typing import Any

from textual.app import App

from kpedge.display import one_line
from kpedge.errors import Cancelled, KpedgeError, Remedy, without_advice

# What to do here, where a remedy's own advice is for the command line.
ADVICE = {
    Remedy.ADD_FILE: "Ctrl+O adds a file.",
    Remedy.CHOOSE_MODEL: "Choose a model under Models (F2).",
    Remedy.CHOOSE_PACK: "Ctrl+O adds one.",
    Remedy.COMPACT: "Choose Compact.",
    Remedy.GIVE_PASSWORD: "Add it alone to be asked for that, or save a copy without one.",
    Remedy.LOCAL_MODEL: "Offline, choose a GGUF file.",
    Remedy.MORE_TOKENS: "Ask it to go on.",
    Remedy.NAME_DOCUMENT: "Give its name, or tick its pack alone.",
    Remedy.OTHER_NAME: "Rename or remove that pack first.",
    Remedy.OTHER_WORDS: "Try other words, or untick all packs to ask the model alone.",
    Remedy.QUANTIZE: "Choose 8 or 4 bits, after Undo if the pack is compacted.",
    Remedy.RAISE_BUDGET: "Raise the budget under Disk budget (Ctrl+P).",
    Remedy.READ_PACK: "To include them, let the pack be read to its end, and export again.",
    Remedy.SHRINK_AGAIN: "Shrinking the pack makes it again from the text that is left.",
    Remedy.SHRINK_LESS: "Shrink it less, or bring the full states back with Undo.",
    Remedy.SYNC: "Sync (Ctrl+P) catches up.",
    Remedy.UNDO: "Choose Undo first.",
    Remedy.USE_MODEL: "F2 chooses a model.",
    Remedy.WAIT: "",
}


def reword(message: str, remedy: Remedy | None = None) -> str:
    """A notice, or the reason for a skipped file, ends with its remedy's advice. The cause of an error has none."""
    return one_line(f"{without_advice(message, remedy)} {ADVICE[remedy]}".rstrip() if remedy else message)


def explain(error: Exception) -> str:
    if isinstance(error, KpedgeError):
        return reword(error.cause, error.remedy)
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
