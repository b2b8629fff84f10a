"""CSV and TSV, with whichever separator the spreadsheet chose."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from kpedge.documents import csv_records, tables
from kpedge.documents.datatable import Table
from kpedge.documents.document import Document
from kpedge.documents.draft import Draft, squeezed
from kpedge.documents.source import SourceFile

_SAMPLE_CHARACTERS = 200_000
_SAMPLE_ROWS = 100
_ROWS_PER_REPORT = 2000


def read(source: SourceFile) -> Document:
    text, draft = source.text(), Draft(source)
    sample = text[:_SAMPLE_CHARACTERS]
    separator = csv_records.declared(text) or max(csv_records.SEPARATORS, key=lambda each: _fit(sample, each))
    if text.strip(f'{csv_records.SEPARATORS}" \n'):
        found: list[Table] = []
        draft.add_rows(tables.lines(_rows(text, separator, source), found))
        draft.add_tables(found)
    return draft.finish("csv")


def _fit(sample: str, separator: str) -> int:
    """How many rows the separator cuts into the same number of cells. csv.Sniffer gives up at a title."""
    records = itertools.islice(csv_records.split(sample, separator), _SAMPLE_ROWS)
    widths = [len(record.cells) for record in records if any(record.cells)]
    width, count = max(Counter(each for each in widths if each > 1).items(), key=lambda pair: pair[1], default=(0, 0))
    if not width:
        return 0
    # Commas that the header lacks are inside the values of a single column.
    only_decimals = separator == "," and not re.search(r"(?<!\d),|,(?!\d)", sample) and widths[0] == 1 and width == 2
    return -1 if only_decimals or count * 5 < len(widths) else count


def _rows(text: str, separator: str, source: SourceFile) -> Iterator[tables.Row]:
    advance, reported = source.progress(len(text), "bytes"), 0
    records = csv_records.split(text, separator)
    head = list(itertools.islice(records, _SAMPLE_ROWS))
    short = _one_cell_short(head)
    for number, record in enumerate(itertools.chain(head, records), 1):
        cells = {column: cell for column, cell in enumerate(map(squeezed, record.cells)) if cell}
        yield tables.Row(number, cells, askew=record is short)
        if number % _ROWS_PER_REPORT == 0:
            advance(record.end - reported)
            reported = record.end
    advance(len(text) - reported)


def _one_cell_short(head: list[csv_records.Record]) -> csv_records.Record | None:
    """The record just above those of full width, if it lacks one cell: R leaves out the first name, others the last."""
    filled = [record for record in head if any(record.cells)]
    width = len(filled[-1].cells) if filled else 0
    full = list(itertools.takewhile(lambda record: len(record.cells) == width, reversed(filled)))
    if len(full) == len(filled) or not all(record.cells[-1].strip() for record in full):
        return None
    above = filled[-len(full) - 1]
    return above if len(above.cells) == width - 1 else None
