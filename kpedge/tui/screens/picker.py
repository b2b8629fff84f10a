"""Chooses a file or folder: by browsing, by typing part of its name, or by typing its path."""

import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.content import Content

from kpedge import storage
from kpedge.display import one_line
from kpedge.tui import dropping
from kpedge.tui.scheduler import in_thread
from kpedge.tui.screens.search_list import SearchList

_SHOWN = 300


@dataclass(frozen=True)
class _Row:
    label: str
    target: str
    opens: bool = False


class Picker(SearchList):
    """`folder` labels the row that chooses the folder itself. With `hub`, a name of that form is taken as typed."""

    # Where the last one was left.
    place: ClassVar[Path | None] = None

    def __init__(self, heading: str, *, suffix: str = "", folder: str = "", hub: str = "") -> None:
        super().__init__(heading, f"Part of a name, {f'a path, or {hub}' if hub else 'or a path'}")
        self._suffix, self._whole, self._hub = suffix, folder, hub
        self._folder = Picker.place or Path(os.path.abspath(os.curdir))  # noqa: PTH100
        self._rows: list[_Row] = []

    def contents(self) -> ComposeResult:
        yield from (self.field, self.list, self.remark)

    async def fill(self, text: str) -> None:
        self._rows, best, remark = await in_thread(lambda: self._look(text))
        self.list.set_options(
            Content.styled(one_line(row.label), "$text-primary" if row.opens else "") for row in self._rows
        )
        self.list.highlighted = best if self._rows else None
        self.remark.update(one_line(remark))

    async def chosen(self, row: int) -> None:
        if not (chosen := self._rows[row]).opens:
            self.finish(chosen.target)
            return
        Picker.place = self._folder = Path(chosen.target)
        self.field.value = ""
        self.search()

    def _look(self, text: str) -> tuple[list[_Row], int, str]:
        """The rows, the one to highlight, and a line about them."""
        if self._hub and text.startswith("hf:"):
            return [_Row(f"Get {text.strip()} from the hub", text.strip())], 0, f"The form is {self._hub}."
        if text.startswith(("'", '"', "file:")) or "\\ " in text:
            text = next(map(str, dropping.paths_in(text)), text)
        start, part = (text, "") if text in ("~", "..") else os.path.split(text)
        folder = Path(os.path.abspath(self._folder / storage.expand(start)))  # noqa: PTH100
        try:
            found = self._entries(folder, _fold(part))
        except OSError as error:
            return [_Row("../", str(folder.parent), True)], 0, f"{folder} cannot be opened: {error.strerror}."
        own = [] if part else [_Row("../", str(folder.parent), True)]
        if self._whole and not part:
            own.insert(0, _Row(f"✓ {self._whole}", str(folder)))
        remark = str(folder) if found else f"{'Nothing matches' if part else 'There is nothing to choose'} in {folder}"
        if found[_SHOWN:]:
            remark = f"{len(found) - _SHOWN:,} more in {folder}. Type to narrow them down."
        return [*own, *found[:_SHOWN]], len(own) if found and not (text and self._whole and own) else 0, remark

    def _entries(self, folder: Path, part: str) -> list[_Row]:
        with os.scandir(folder) as entries:
            rows = [
                _Row(entry.name + "/" * is_folder, entry.path, is_folder)
                for entry in entries
                if part in _fold(entry.name) and (part.startswith(".") or not entry.name.startswith("."))
                if (is_folder := os.path.isdir(entry.path)) or entry.name.lower().endswith(self._suffix)  # noqa: PTH112
            ]

        def order(row: _Row) -> tuple[bool, bool, bool, str]:
            name = _fold(row.label.rstrip("/"))
            return name != part, not name.startswith(part), not row.opens, name

        return sorted(rows, key=order)


def _fold(text: str) -> str:
    """macOS stores Korean and accented names decomposed."""
    return unicodedata.normalize("NFC", text).casefold()
