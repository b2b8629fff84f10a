"""What a file is called in packs and in messages."""

import os
from pathlib import Path

from kpedge.errors import DocumentError
from kpedge.storage import expand

STANDARD_INPUT = "-"


def name_of(path: str | os.PathLike[str]) -> str:
    """The `Document.path` of a file. A piped text is named after its content, so for `-` this is only "stdin"."""
    if path == STANDARD_INPUT:
        return "stdin"
    place = expand(path)
    return printable(Path(os.path.realpath(place.parent), place.name))


def printable(text: str | os.PathLike[str]) -> str:
    """Names and arguments can hold bytes that are not UTF-8."""
    return os.fspath(text).encode(errors="backslashreplace").decode()


def unreadable(name: str, error: OSError) -> DocumentError:
    if isinstance(error, FileNotFoundError):
        return DocumentError(name, "does not exist. Check the path.")
    return DocumentError(name, f"cannot be read ({error.strerror or error}). Check the path and its permissions.")


def is_relative(name: str) -> bool:
    """Whether the name of a document that follows no file could not be taken for a place outside its pack."""
    steps = name.replace("\\", "/").split("/")
    return not any(step in ("", ".", "..") for step in steps) and name[1:2] != ":" and len(name) <= 4096
