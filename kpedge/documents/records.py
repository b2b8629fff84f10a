"""Reads rows with named columns that a user has written: JSON Lines, or CSV."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kpedge.documents import csv_records, files, limits
from kpedge.errors import DocumentError
from kpedge.events import Reporter
from kpedge.units import format_size

# A line number, and the fields by column.
Record = tuple[int, dict[str, object]]


@dataclass(frozen=True)
class Form:
    """What one row is called, the two columns that it needs, and other names for them."""

    noun: str
    columns: tuple[str, str]
    synonyms: Mapping[str, str] = field(default_factory=dict)

    @property
    def advice(self) -> str:
        return f"Give JSON Lines or CSV with the columns {' and '.join(self.columns)}."

    def column(self, name: str) -> str:
        plain = name.strip("\ufeff -:\t\n").lower()
        return self.synonyms.get(plain, plain)


def text_of(path: str | os.PathLike[str], form: Form, reporter: Reporter) -> tuple[str, str]:
    """The file's name and its text."""
    with files.opened(path, reporter) as source:
        if source.size > limits.TEXT_BYTES:
            raise source.refusal(f"is over {format_size(limits.TEXT_BYTES)}. Far fewer {form.noun}s are enough.")
        source.file.seek(0)
        if source.file.read(4) in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
            raise source.refusal(f"is a spreadsheet or an archive. Save the {form.noun}s as CSV.")
        return source.name, source.text()


def parse(name: str, text: str, form: Form) -> Iterator[Record]:
    """At least one, with the columns' names in small letters."""
    line = 0
    for line, record in (_from_json if re.match(r'\s*(\{|\[\s*[\[\]{"])', text) else _from_csv)(name, text, form):
        fields = {form.column(column): value for column, value in record.items()}
        if not fields.keys() & set(form.columns):
            found = ", ".join(fields)[:80] or "(none)"
            raise DocumentError(name, f"has the fields {found} in line {line:,}. {form.advice}")
        yield line, fields
    if not line:
        raise DocumentError(name, f"has no {form.noun}s. {form.advice}")


def _from_json(name: str, text: str, form: Form) -> Iterator[Record]:
    """Objects one after another, however they are laid out, so that a JSON array is read as well."""
    decoder, gaps, start, line = json.JSONDecoder(strict=False), re.compile(r"[\s,\[\]\ufeff]*"), 0, 1
    end = 0
    while (gap := gaps.match(text, end)) and gap.end() < len(text):
        start, line = gap.end(), line + text.count("\n", start, gap.end())
        try:
            record, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large")
            reason = f"has broken JSON in the {form.noun} at line {line:,} ({cause}). Mend it."
            raise DocumentError(name, reason) from error
        if not isinstance(record, dict):
            raise DocumentError(name, f"has no JSON object in line {line:,}. {form.advice}")
        yield line, record


def _from_csv(name: str, text: str, form: Form) -> Iterator[Record]:
    def is_header(row: list[str]) -> bool:
        return set(form.columns) <= set(map(form.column, row))

    if not text.strip():
        raise DocumentError(name, f"is empty. {form.advice}")
    for separator in csv_records.SEPARATORS:
        rows = csv_records.split(text, separator)
        # A title may stand above the header.
        if header := next((row.cells for row in rows if is_header(row.cells)), None):
            break
    else:
        raise DocumentError(name, f"has no header that names both columns. {form.advice}")
    columns = list(map(form.column, header))
    if any(columns.count(column) > 1 for column in form.columns):
        raise DocumentError(name, f"has two columns of one name. Put all {form.noun}s below one another.")
    width = max(index for index, column in enumerate(columns, 1) if column)
    for row, line, _, unclosed in rows:
        if unclosed:
            raise DocumentError(name, f"has a double quote in line {line:,} that is never closed. Close it.")
        if any(cell.strip() for cell in row[width:]):
            advice = f"Put a text that holds {separator!r} in double quotes."
            raise DocumentError(name, f"has more cells in line {line:,} than in its header. {advice}")
        # Joined files repeat the header, and a Markdown table has a rule below it.
        if any(map(form.column, row)) and not is_header(row):
            yield line, dict(zip(header, row, strict=False))
