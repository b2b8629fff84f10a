"""A table's rows and typed values, for computing over them."""

import datetime
import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from kpedge.documents import values
from kpedge.documents.rows import Row

_VERSION = 1
_MAX_WIDTH = 1 << 20


class Cell(NamedTuple):
    """A cell's text as shown, and its value unless it has none or is ambiguous. "12.5%" is 12.5 in the unit "%"."""

    text: str
    value: Decimal | datetime.date | None = None
    unit: str = ""


@dataclass(frozen=True)
class Table:
    """A table, kept as text and typed a column at a time when it is asked for.

    `columns` is empty if the header is in doubt, and a column without a name has "". `text` has a line for each row:
    its number and its cells, with tabs between them. For a spreadsheet, `exact` has the stored values in the same way.
    """

    heading: str
    page: int | None
    columns: tuple[str, ...]
    width: int
    text: str
    exact: str = ""

    @property
    def numbers(self) -> list[int]:
        """Each row's number: in its sheet or Markdown file, or else in its table."""
        return list(map(int, _field(self.text, 0)))

    def texts(self, index: int) -> list[str]:
        """A column's cells as they are shown, which is quicker than typing them."""
        return _field(self.text, index + 1)

    def column(self, index: int) -> list[Cell]:
        """A column's cells, one for each row."""
        texts = self.texts(index)
        stored = _field(self.exact, index + 1) if self.exact else [""] * len(texts)
        written = {text for text, exact in zip(texts, stored, strict=True) if not exact}
        read = values.read_column(written, self.columns[index] if self.columns else "", lambda: self._habits)
        cells = {
            (text, exact): Cell(text, *(values.from_exact(exact, text) if exact else read[text]))
            for text, exact in set(zip(texts, stored, strict=True))
        }
        return [cells[pair] for pair in zip(texts, stored, strict=True)]

    def rows(self) -> Iterator[tuple[int, tuple[Cell, ...]]]:
        """Each row's number and cells."""
        return zip(self.numbers, zip(*map(self.column, range(self.width)), strict=True), strict=True)

    def to_json(self) -> str:
        return json.dumps([_VERSION, *astuple(self)], ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Table":
        """Raises `ValueError` for anything but a table of this version."""
        match json.loads(text):
            case [version, *_] if version != _VERSION:
                raise ValueError(f"A table is stored in version {version}, and only version {_VERSION} can be read.")
            case [_, str(heading), int() | None as page, [*columns], int(width), str(cells), str(exact)]:
                if all(isinstance(name, str) for name in columns):
                    return cls(heading, page, tuple(columns), width, cells, exact)
        raise ValueError("A table has the wrong fields.")

    def is_sound(self) -> bool:
        """Whether every cell can be typed. For a table that comes from elsewhere."""
        if not (0 < self.width <= _MAX_WIDTH and len(self.columns) in (0, self.width)):
            return False
        try:
            (self.heading + self.text + self.exact + "".join(self.columns)).encode()
            stored = {value for line in self.exact.split("\n") for value in line.split("\t") if value}
            for value in stored:
                values.from_exact(value, "")
            return len(self.numbers) == self.exact.count("\n") + 1 or not self.exact
        except (ValueError, ArithmeticError):
            return False

    @cached_property
    def _habits(self) -> values.Habits:
        """What the other columns tell of a column that is ambiguous by itself."""
        rows = zip(self.text.split("\n"), self.exact.split("\n"), strict=False) if self.exact else None
        if rows is None:
            return values.habits(set(self.text.replace("\n", "\t").split("\t")))
        # A stored number is shown with a point, whatever its author's habit.
        pairs = (pair for line, exact in rows for pair in zip(line.split("\t"), exact.split("\t"), strict=False))
        return values.habits({text for text, exact in pairs if not exact})


def _field(text: str, index: int) -> list[str]:
    split = (line.split("\t", index + 1) for line in text.split("\n"))
    return [fields[index] if index < len(fields) else "" for fields in split]


class TableBuilder:
    """Collects rows into a `Table`. Columns that neither the names nor the first rows fill come last."""

    def __init__(self, names: dict[int, str], first_rows: Sequence[Row]) -> None:
        filled = {column for row in first_rows for column in row.cells if column not in row.merged}
        self._columns = dict.fromkeys(sorted(filled | names.keys()), "") | names
        self._has_names = bool(names)
        self._lines: list[str] = []
        self._exact: list[str] = []

    @property
    def is_table(self) -> bool:
        return len(self._lines) > (0 if self._has_names else 1)

    def add(self, row: Row) -> None:
        cells = {key: text for key, text in row.cells.items() if key not in row.merged} if row.merged else row.cells
        if not cells.keys() <= self._columns.keys():
            self._columns |= {column: "" for column in cells if column not in self._columns}
        texts = [cells.get(column, "") for column in self._columns]
        line = "\t".join(texts)
        if line.count("\t") >= len(texts) or "\n" in line or "\r" in line:
            line = "\t".join(" ".join(text.split()) for text in texts)
        self._lines.append(f"{row.number}\t{line}")
        if row.exact is not None:
            self._exact.append("\t" + "\t".join([row.exact.get(column, "") for column in self._columns]))

    def finish(self) -> Table:
        names = tuple(self._columns.values()) if self._has_names else ()
        return Table("", None, names, len(self._columns), "\n".join(self._lines), "\n".join(self._exact))
