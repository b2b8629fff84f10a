"""The clipboard, and the programs that open files. These calls can take a while."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pyperclip

from kpedge.errors import KpedgeError

# To open a script is to run it on some systems, and an imported pack can name any path.
_SAFE = {".pdf", ".docx", ".xlsx", ".epub", ".html", ".htm", ".xhtml", ".md", ".markdown", ".txt", ".csv", ".tsv"}
_SAFE |= {".pptx", ".odt", ".ods", ".odp", ".eml", ".jpg", ".jpeg", ".png", ".tif", ".tiff", ".heic", ".heif", ".webp"}
# An opener that is still running after this long has become the viewer.
_FAILS_WITHIN_SECONDS = 2


def copy(text: str) -> None:
    with contextlib.suppress(pyperclip.PyperclipException, OSError):
        pyperclip.copy(text)


def open_file(name: str) -> Path:
    """Returns what it opened: the file, or else the folder of one that might be run."""
    if not (os.path.isabs(name) and os.path.isfile(name)):  # noqa: PTH113, PTH117 (they never raise)
        raise KpedgeError(f"{name} is not a file on this machine. The pack keeps its text, which is shown here.")
    file = Path(name).resolve()
    target = file if file.suffix.lower() in _SAFE else file.parent
    try:
        if _launch(target):
            return target
    except OSError:
        pass
    raise KpedgeError(f"No program here opens {file.name}. It is in {file.parent}.")


def _launch(target: Path) -> bool:
    if sys.platform == "win32":
        os.startfile(target)
        return True
    # On macOS, a folder can be an app, so it is only shown.
    opener = ["open", *["-R"] * target.is_dir()] if sys.platform == "darwin" else ["xdg-open"]
    nothing = subprocess.DEVNULL
    process = subprocess.Popen([*opener, target], stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_FAILS_WITHIN_SECONDS)
    return not process.returncode
