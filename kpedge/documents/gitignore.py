"""The .gitignore files that apply in a folder."""

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class Rules:
    """Each file's folder and patterns, the innermost first, since it overrules the others."""

    files: tuple[tuple[Path, "GitIgnoreSpec"], ...] = ()

    @staticmethod
    def above(folder: Path) -> "Rules":
        """The rules from the repository's root down to the folder's parent. Naming an ignored folder overrules them."""
        lineage = [folder, *folder.parents]
        root = next((index for index, each in enumerate(lineage) if os.path.lexists(each / ".git")), 0)
        rules = Rules()
        for index in range(root, 0, -1):
            rules = rules.within(lineage[index])
            if rules.ignore(lineage[index - 1], is_folder=True):
                return Rules()
        # `notes/*` spares the folder, and leaves nothing in it.
        return Rules() if rules.ignore(folder / "\N{REPLACEMENT CHARACTER}", is_folder=False) else rules

    def within(self, folder: Path) -> "Rules":
        """These rules, and those of the folder's own file."""
        path = folder / ".gitignore"
        try:
            if not path.is_file():
                return self
            with path.open("rb") as file:
                data = file.read(_MAX_BYTES)
        except OSError:
            return self
        # PowerShell writes UTF-16.
        text = data.decode("utf-16", "replace") if data.startswith(b"\xff\xfe") else os.fsdecode(data)
        return Rules(((folder, _compile(text.removeprefix("\ufeff").splitlines())), *self.files))

    def ignore(self, path: Path, is_folder: bool) -> bool:
        for folder, patterns in self.files:
            verdict = patterns.check_file(path.relative_to(folder).as_posix() + "/" * is_folder).include
            if verdict is not None:
                return verdict
        return False


def _compile(lines: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    valid = []
    for line in lines:
        with contextlib.suppress(ValueError, re.error):  # Git, too, passes over a pattern that makes no sense.
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    return GitIgnoreSpec.from_lines(valid)
