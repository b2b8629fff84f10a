"""CSV and TSV, with whichever separator the spreadsheet chose."""

import csv
import functools
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from kpedge.documents import limits, tables
from kpedge.documents.document import Document
from kpedge.documents.draft import Draft, squeezed
from kpedge.documents.source import Source

# On a tie the earlier wins, because a file with semicolons often has a decimal comma in every row.
_SEPARATORS = "\t;,|"
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_SAMPLE_CHARACTERS = 200_000
_SAMPLE_ROWS = 100
_ROWS_PER_REPORT = 2000


def read(source: Source) -> Document:
    text = source.text()
    # The limit belongs to the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_BYTES))
    # A spreadsheet hides the declaration, and does not count it as a row.
    if declared := _DECLARATION.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda each: _fit(text[:_SAMPLE_CHARACTERS], each))
    draft = Draft(source)
    if not text.strip(f'{_SEPARATORS}" \n'):
        return draft.finish("csv")
    draft.add_rows(tables.lines(_rows(text, separator, source)))
    return draft.finish("csv")


def _records(text: io.StringIO, separator: str) -> Iterator[list[str]]:
    """A quote that is not closed where a cell ends is text, and takes no later row with it."""
    reader = functools.partial(csv.reader, delimiter=separator, skipinitialspace=True)
    strict = reader(text, strict=True)
    while True:
        start = text.tell()
        try:
            yield next(strict)
        except StopIteration:
            return
        except csv.Error:
            text.seek(start)
            line = text.readline()
            yield line.split(separator) if line.count('"') % 2 else next(reader([line]))


def _fit(sample: str, separator: str) -> int:
    """How many rows the separator cuts into the same number of cells. csv.Sniffer gives up at a title."""
    records = itertools.islice(_records(io.StringIO(sample), separator), _SAMPLE_ROWS)
    widths = [len(record) for record in records if any(record)]
    width, count = max(Counter(each for each in widths if each > 1).items(), key=lambda pair: pair[1], default=(0, 0))
    if not width:
        return 0
    # Commas that the header lacks are inside the values of a single column.
    only_decimals = separator == "," and not re.search(r"(?<!\d),|,(?!\d)", sample) and widths[0] == 1 and width == 2
    return -1 if only_decimals or count * 5 < len(widths) else count


def _rows(text: str, separator: str, source: Source) -> Iterator[tables.Row]:
    advance, reported = source.progress(len(text), "bytes"), 0
    stream = io.StringIO(text)
    for number, record in enumerate(_records(stream, separator), 1):
        yield tables.Row(number, {column: cell for column, cell in enumerate(map(squeezed, record)) if cell})
        if number % _ROWS_PER_REPORT == 0:
            advance(stream.tell() - reported)
            reported = stream.tell()
    advance(len(text) - reported)
