"""A pack's documents and facts, to choose one for removal."""

import itertools
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from kpedge.display import one_line
from kpedge.tui.screens.search_list import SearchList

if TYPE_CHECKING:
    from kpedge import Workspace

_SHOWN = 300
# The document that collects the facts given as text.
_FACTS = "facts"


@dataclass(frozen=True)
class Entry:
    """`text` is a document's path, or a fact."""

    text: str
    is_fact: bool = False

    @property
    def title(self) -> str:
        return self.text[:200] if self.is_fact else PurePath(self.text).name


def entries(workspace: "Workspace", pack: str) -> list[Entry]:
    paths = [file.path for file in workspace.show(pack).files]
    found = [Entry(path) for path in paths if path != _FACTS]
    if _FACTS in paths:
        text = next(file.text for file in workspace.show(pack, text=True).files if file.path == _FACTS)
        found += (Entry(line, is_fact=True) for line in (text or "").split("\n") if line)
    return found


class Documents(SearchList):
    """Closes with the text of an entry, and has that entry as `choice`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", "Remove this one", priority=True)]

    def __init__(self, pack: str, listed: list[Entry]) -> None:
        super().__init__(f"Documents in {pack}", "Words from a file's name, or from a fact")
        self.choice: Entry | None = None
        self._all = listed
        self._shown: list[Entry] = []
        # What all the paths begin with tells none of them apart.
        above = [PurePath(each.text).parts[:-2] for each in listed if not each.is_fact]
        self._common = len(list(itertools.takewhile(lambda parts: len(set(parts)) == 1, zip(*above, strict=False))))

    def contents(self) -> ComposeResult:
        yield from (self.field, self.list, self.remark)

    async def fill(self, text: str) -> None:
        words = text.casefold().split()
        found = [each for each in self._all if all(word in each.text.casefold() for word in words)]
        self._shown = found[:_SHOWN]
        self.list.set_options(_row(each, self._common) for each in self._shown)
        self.list.highlighted = 0 if found else None
        more = f" The first {_SHOWN} are shown; search for the others." if found[_SHOWN:] else ""
        self.remark.update(f"{len(found):,} of {len(self._all):,}.{more}")

    async def chosen(self, row: int) -> None:
        self.choice = self._shown[row]
        self.finish(self.choice.text)


def _row(entry: Entry, common: int) -> Content:
    place = "a fact" if entry.is_fact else str(PurePath(*PurePath(entry.text).parts[common:-1]))
    return Content.assemble(f"{one_line(entry.title):<36}  ", (one_line(place), "$foreground-muted"))
