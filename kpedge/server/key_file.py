"""The key that the server makes for callers whom it cannot know as its owner."""

import contextlib
import os
import re
import secrets
import sys
from pathlib import Path

from kpedge import storage

NAME = "server.key"

_KEY = re.compile(r"kpedge-1-[\w-]{43}", re.ASCII)


def obtain(home: Path) -> str:
    """The same from run to run, unless its file is gone, damaged, or open to another account."""
    path = home / NAME
    if key := _read(path):
        return key
    storage.make_private_folder(home)
    with storage.locked(home, NAME):
        if not (key := _read(path)):
            key = f"kpedge-1-{secrets.token_urlsafe(32)}"
            storage.write_file(path, f"{key}\n".encode())
    return key


def _read(path: Path) -> str | None:
    with contextlib.suppress(OSError, UnicodeError), path.open(encoding="ascii") as file:
        status, key = os.fstat(file.fileno()), file.read().strip()
        is_private = sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)
        return key if is_private and _KEY.fullmatch(key) else None
    return None
