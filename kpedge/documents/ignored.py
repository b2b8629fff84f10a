"""What git leaves out of a folder: by .gitignore files, a repository's exclude file, and the user's global one."""

import contextlib
import os
from pathlib import Path
from typing import Any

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
    return _walk(folder)


def spared(folder: str, *, is_repository: bool) -> set[str]:
    """The paths in a folder that its own rules do not ignore."""
    return _walk(Path(folder), read_parents_ignores=False, require_git=False, read_global_git_ignore=is_repository)


def has(paths: set[str], path: str) -> bool:
    return path in paths or (_NOT_UTF8 in paths and printable(path) != path)


def _empties(outer: Path, folder: Path) -> bool:
    """Whether there is a rule such as `notes/*`, which spares the folder and leaves nothing in it."""
    inner, rules = folder.relative_to(outer).as_posix(), outer / ".gitignore"
    with contextlib.suppress(OSError):
        lines = rules.read_bytes().split() if rules.is_file() else []
        return any(os.fsdecode(line).lstrip("/") in (f"{inner}/*", f"{inner}/**") for line in lines)
    return False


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
