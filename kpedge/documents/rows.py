"""A row of a table, as a reader finds it."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Row:
    """A row's number, and the text of its filled cells by column. A merged cell fills every cell that it covers.

    `merged` has the columns that only continue the cell on their left. `header` is None if the format does not say.
    `prominent` rows are set off as a header often is, by bold type or filter buttons. The cells of an `askew` row may
    not stand above the columns that they belong to. `hidden_above` counts the rows that were left out just before it.
    `exact` has the values that a spreadsheet stores behind the text, as `values.exact` writes them.
    """

    number: int
    cells: dict[int, str]
    merged: frozenset[int] = frozenset()
    header: bool | None = None
    prominent: bool = False
    askew: bool = False
    hidden_above: int = 0
    exact: Mapping[int, str] | None = None

    @property
    def values(self) -> list[str]:
        return [text for column, text in self.cells.items() if column not in self.merged]

    @property
    def is_banner(self) -> bool:
        """One cell across several columns, which titles the rows below it."""
        return bool(self.merged) and len(self.values) == 1

    def follows(self, above: "Row") -> bool:
        """Whether no empty row stands between the two."""
        return self.number - self.hidden_above <= above.number + 1
