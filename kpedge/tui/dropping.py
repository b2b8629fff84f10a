"""Files that are dropped on a terminal arrive as pasted text, which each terminal quotes in its own way."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from kpedge import storage

_MAX_CHARACTERS = 1_000_000
_STARTS = ("/", "~", "./", "../", "file:", "'", '"', "\\\\")


def might_be_paths(text: str) -> bool:
    """Touches no disk."""
    text = text.strip()
    return 1 < len(text) <= _MAX_CHARACTERS and (text.startswith(_STARTS) or text[1:3] in (":\\", ":/"))


def paths_in(text: str) -> list[Path]:
    """Empty, unless the text is nothing but paths that exist."""
    for words in _readings(text.strip()) if might_be_paths(text) else ():
        paths = [path for word in words if (path := _existing(word))]
        if len(paths) == len(words):
            return list(dict.fromkeys(paths))
    return []


def _readings(text: str) -> Iterator[list[str]]:
    yield [text]
    yield [line.strip() for line in text.split("\n") if line.strip()]
    for posix in (True, False):  # On Windows, a backslash is part of a path.
        try:
            yield [word if posix else word.strip('"') for word in shlex.split(text, posix=posix)]
        except ValueError:
            continue


def _existing(word: str) -> Path | None:
    if word.startswith("file:"):
        from urllib.request import url2pathname  # It would slow the first screen.

        try:
            word = url2pathname(urlsplit(word).path)
        except (ValueError, OSError):
            return None
    if "\0" in word or not might_be_paths(word) or not os.path.exists(path := storage.expand(word)):  # noqa: PTH110
        return None
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
