"""Collects what a reader finds in a converted format into the text and the sections of a document."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from kpedge.documents import limits
from kpedge.documents.datatable import Table
from kpedge.documents.document import Document, Section, Trail, normalize
from kpedge.documents.source import SourceFile

# Soft hyphens and zero-width marks would split a word for search; control characters could drive a terminal.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff]")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")


@dataclass(frozen=True)
class Block:
    """A paragraph, an item of a list, a table, or a heading of the given level."""

    text: str
    level: int = 0
    item: bool = False
    tables: tuple[Table, ...] = ()


def squeezed(text: str) -> str:
    return " ".join(text.split())


def superscript(text: str) -> str:
    """Keeps 10³ from reading as 103."""
    return text.translate(_RAISED) if re.fullmatch(r"[-−+]?[0-9]+", text) else text


class Draft:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._pieces: list[str] = []
        self._length = 0
        self._sections: list[Section] = []
        self._tables: list[Table] = []
        self._trail = Trail()
        self._page: int | None = None
        self._ocr = False
        self._in_section = False
        self._in_list = False
        self._next_row = 0

    def add(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            if not (text := _clean(block.text)):
                continue
            if block.level:
                self.enter(block.level, text)
                start = self._write("\n\n", f"{'#' * min(block.level, 6)} {squeezed(text)}")
                self._open(start, self._length)
            else:
                start = self._write("\n" if block.item and self._in_list else "\n\n", text)
                if not self._in_section:
                    self._open(start, start)
            self._in_list = block.item
            self.add_tables(block.tables)

    def add_rows(self, rows: Iterable[tuple[int, str]]) -> None:
        """Lines that are cited by their row numbers."""
        self._next_row = 0
        for number, line in rows:
            if text := _clean(line):
                follows = number == self._next_row
                start = self._write("\n" if follows else "\n\n", text)
                if not follows:
                    self._open(start, start, number)
                self._next_row = number + 1

    def add_tables(self, tables: Iterable[Table]) -> None:
        """Keeps the cells of tables whose lines were just added, under the present heading and page."""
        for table in tables:
            columns, text = tuple(map(_clean, table.columns)), _clean(table.text)
            self._tables.append(replace(table, heading=str(self._trail), page=self._page, columns=columns, text=text))

    def enter(self, level: int, title: str) -> None:
        """Puts what follows under a heading that the text itself does not show."""
        self._trail.enter(level, _clean(title))
        self._in_section = False

    def leave_headings(self) -> None:
        self._trail = Trail()
        self._in_section = False

    def turn_to(self, page: int | None, *, ocr: bool = False) -> None:
        self._page, self._ocr = page, ocr
        self._in_section = False

    def finish(self, kind: str) -> Document:
        text = "".join(self._pieces)
        return Document(self._source.name, text, kind, tuple(self._sections), tables=tuple(self._tables))

    def _open(self, start: int, body: int, row: int | None = None) -> None:
        self._sections.append(Section(start, body, str(self._trail), self._page, row, ocr=self._ocr))
        self._in_section = True

    def _write(self, separator: str, text: str) -> int:
        """Returns where the text starts."""
        piece = separator + text if self._pieces else text
        self._pieces.append(piece)
        self._length += len(piece)
        require_room(self._source, self._length)
        return self._length - len(text)


def require_room(source: SourceFile, characters: int) -> None:
    if characters > limits.CHARACTERS:
        raise source.refusal(
            f"expands to more than {limits.CHARACTERS:,} characters, the limit for one file. Split it."
        )


def _clean(text: str) -> str:
    return normalize(_INVISIBLE.sub("", text)).rstrip().lstrip("\n")
