"""What git leaves out of a folder: by .gitignore files, a repository's exclude file, and the user's global one."""

import codecs
import contextlib
import os
from pathlib import Path
from typing import Any

from kpedge.documents import encoding
from kpedge.documents.names import printable

# rignore cannot return such a path, and only says that it has met one.
_NOT_UTF8 = ""


def spared_from_above(folder: Path) -> set[str] | None:
    """The paths in a folder of a repository that are not ignored. None if no rule from above counts.

    Naming a folder overrules what ignores all of it.
    """
    lineage = [folder, *folder.parents]
    root = next((index for index, each in enumerate(lineage) if os.path.lexists(each / ".git")), 0)
    if not root:
        return None
    for index in range(root, 0, -1):
        outer, inner = lineage[index], lineage[index - 1]
        if not has(_walk(outer, max_depth=1, ignore_hidden=False), str(inner)) or _empties(outer, folder):
            return None
    paths = _walk(folder)
    for outer in lineage[1 : root + 1]:
        paths = narrowed(paths, folder, outer)
    return paths


def spared(folder: str, *, is_repository: bool) -> set[str]:
    """The paths in a folder that its own rules do not ignore."""
    return _walk(Path(folder), read_parents_ignores=False, require_git=False, read_global_git_ignore=is_repository)


def narrowed(paths: set[str], folder: Path, outer: Path) -> set[str]:
    """Those of a folder's paths that `outer`'s .gitignore spares too, if it is one that rignore cannot read."""
    data = _rules(outer)
    if b"\0" not in data and data.decode(errors="ignore").encode() == data:
        return paths  # It is UTF-8.
    # Overrides are rules in reverse: they name what to keep.
    rules = [line for line in _lines(data) if line.strip("! ") and not line.startswith("#")]
    overrides = filter(_is_valid, (rule[1:] if rule.startswith("!") else f"!{rule}" for rule in rules))
    kept = _walk(outer, overrides=["*", *overrides, "!.*"])
    return paths & kept if has(kept, str(folder)) else paths


def has(paths: set[str], path: str) -> bool:
    return path in paths or (_NOT_UTF8 in paths and printable(path) != path)


def _empties(outer: Path, folder: Path) -> bool:
    """Whether there is a rule such as `notes/*`, which spares the folder and leaves nothing in it."""
    inner = folder.relative_to(outer).as_posix()
    return any(line.strip().lstrip("/") in (f"{inner}/*", f"{inner}/**") for line in _lines(_rules(outer)))


def _rules(folder: Path) -> bytes:
    with contextlib.suppress(OSError):
        if (file := folder / ".gitignore").is_file():
            return file.read_bytes()
    return b""


def _lines(data: bytes) -> list[str]:
    """PowerShell's `>>` appends UTF-16 to a file in any encoding."""
    appended = ""
    if b"\0" in data and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"\0")):
        start = data.rfind(b"\n", 0, data.index(0)) + 1
        data, appended = data[:start], data[start:].decode("utf-16-le", "replace")
    return f"{encoding.decode(data)[0] or ''}\n{appended}".replace("\ufeff", "").splitlines()


def _is_valid(override: str) -> bool:
    import rignore

    try:
        rignore.walk(Path(), overrides=[override])
    except ValueError:
        return False
    return True


def _walk(folder: Path, **options: Any) -> set[str]:
    import rignore

    found, walk = set[str](), rignore.walk(folder, read_ignore_files=False, **options)
    while True:  # The walk goes on after an error.
        try:
            found.update(map(str, walk))
            return found
        except ValueError:
            found.add(_NOT_UTF8)
        except OSError:  # The listing names a folder that cannot be read.
            continue
