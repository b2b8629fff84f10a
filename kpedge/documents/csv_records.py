"""Cuts the text of a CSV or TSV file into records."""

import csv
import functools
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from kpedge.documents import limits

# On a tie the earlier wins, because a file with semicolons often has a decimal comma in every row.
SEPARATORS = "\t;,|"
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)


class Record(NamedTuple):
    """A row's cells, the line that it starts in, and the offset at which it ends. `unclosed` if a quote stays open."""

    cells: list[str]
    line: int
    end: int
    unclosed: bool = False


def declared(text: str) -> str | None:
    """The separator that a first line such as `sep=;` names."""
    return match[1] if (match := _DECLARATION.match(text)) else None


def split(text: str, separator: str) -> Iterator[Record]:
    """A quote that is not closed where a cell ends is text, and takes no later row with it."""
    # The limit belongs to the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_BYTES))
    stream = io.StringIO(text, newline="")
    reader = functools.partial(csv.reader, delimiter=separator, skipinitialspace=True)
    strict = reader(stream, strict=True)
    # A spreadsheet hides the declaration, and does not count it as a row.
    start, line = (len(stream.readline()), 2) if declared(text) else (0, 1)
    while start < len(text):
        try:
            cells, unclosed = next(strict), False
        except csv.Error:
            stream.seek(start)
            cells, unclosed = next(reader(stream)), False
            if not _is_padded(text[start : stream.tell()], separator):
                stream.seek(start)
                first = stream.readline().rstrip("\r\n")
                unclosed = first.count('"') % 2 == 1
                cells = first.split(separator) if unclosed else next(reader([first]))
        end = stream.tell()
        yield Record(cells, line, end, unclosed)
        start, line = end, line + text.count("\n", start, end)


def _is_padded(record: str, separator: str) -> bool:
    """Whether all that is wrong with it is space after a closing quote."""
    trimmed = re.sub(f'" +(?={re.escape(separator)}|$)', '"', record)
    try:
        next(csv.reader([trimmed], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
