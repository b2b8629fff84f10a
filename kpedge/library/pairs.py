"""Reads the contrasting examples that a style is made from: JSON Lines, or CSV."""

import csv
import io
import json
import os
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kpedge.documents import files, limits
from kpedge.documents.source import Source
from kpedge.errors import DocumentError
from kpedge.events import Reporter
from kpedge.storage import format_size

MAX_PAIRS = 10_000

_SIDES = ("positive", "negative")
_FORM = "Give JSON Lines or CSV with the columns positive and negative."
_DECLARATION = re.compile(r'\A"?sep=."?[,;\t]*(?=\n)', re.IGNORECASE)
# No decoded file holds this.
_END = "\ud800"

# A line number, and the fields by column.
_Record = tuple[int, Mapping[str, object]]


@dataclass(frozen=True)
class Pair:
    """Two answers, with and without the style. `prompt` is what they answer, or is empty."""

    positive: str
    negative: str
    prompt: str = ""


def read(path: str | os.PathLike[str], reporter: Reporter) -> list[Pair]:
    with files.opened(path, reporter) as source:
        if source.size > limits.TEXT_BYTES:
            raise source.refusal(f"is over {format_size(limits.TEXT_BYTES)}. A few dozen pairs are enough.")
        return parse(source.name, _text(source))


def parse(name: str, text: str) -> list[Pair]:
    pairs = []
    for line, record in _from_json(name, text) if re.match(r'\s*(\{|\[\s*[\[\]{"])', text) else _from_csv(name, text):
        fields = {column.strip().lower(): value for column, value in record.items()}
        if not fields.keys() & set(_SIDES):
            raise DocumentError(name, f"has the fields {', '.join(fields)[:80] or '(none)'} in line {line:,}. {_FORM}")
        positive, negative, prompt = (_cell(name, line, fields, column) for column in (*_SIDES, "prompt"))
        if missing := [side for side, given in zip(_SIDES, (positive, negative), strict=True) if not given]:
            raise DocumentError(name, f"has no {missing[0]} example in line {line:,}. Add one, or delete the pair.")
        pairs.append(Pair(positive, negative, prompt))
        if len(pairs) > MAX_PAIRS:
            raise DocumentError(name, f"has over {MAX_PAIRS:,} pairs. A few dozen are enough.")
    if not pairs:
        raise DocumentError(name, f"has no pairs. {_FORM}")
    if all(pair.positive == pair.negative for pair in pairs):
        raise DocumentError(name, "has the same text on both sides of each pair. Write the positive one in the style.")
    return pairs


def _text(source: Source) -> str:
    source.file.seek(0)
    if source.file.read(4) in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
        raise source.refusal("is a spreadsheet or an archive. Save the pairs as CSV.")
    return source.text()


def _cell(name: str, line: int, fields: Mapping[str, object], column: str) -> str:
    value = fields.get(column)
    if not isinstance(value, str | None):
        raise DocumentError(name, f"has a {column} that is not text in line {line:,}. Give one string there.")
    return textwrap.dedent(files.printable(value or "")).strip()


def _from_json(name: str, text: str) -> Iterator[_Record]:
    """Objects one after another, however they are laid out, so that a JSON array is read as well."""
    decoder, gaps, start, line = json.JSONDecoder(strict=False), re.compile(r"[\s,\[\]\ufeff]*"), 0, 1
    end = 0
    while (gap := gaps.match(text, end)) and gap.end() < len(text):
        start, line = gap.end(), line + text.count("\n", start, gap.end())
        try:
            record, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large")
            raise DocumentError(name, f"has broken JSON in the pair at line {line:,} ({cause}). Mend it.") from error
        if not isinstance(record, dict):
            raise DocumentError(name, f"has no JSON object in line {line:,}. {_FORM}")
        yield line, record


def _from_csv(name: str, text: str) -> Iterator[_Record]:
    if not text.strip():
        raise DocumentError(name, f"is empty. {_FORM}")
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_BYTES))
    for separator in ",;\t|":
        rows = _rows(_DECLARATION.sub("", text), separator)
        # A title may stand above the header.
        if header := next((row for _, row in rows if set(_SIDES) <= {cell.strip().lower() for cell in row}), None):
            break
    else:
        raise DocumentError(name, f"has no header that names both columns. {_FORM}")
    columns = [cell.strip().lower() for cell in header]
    if any(columns.count(side) > 1 for side in _SIDES):
        raise DocumentError(name, "has two columns of one name. Put all pairs below one another.")
    width = max(index for index, column in enumerate(columns, 1) if column)
    for line, row in rows:
        if row and row[-1].endswith(_END):
            raise DocumentError(name, f"has a double quote in line {line:,} that is never closed. Close it.")
        if any(cell.strip() for cell in row[width:]):
            advice = f"Put a text that holds {separator!r} in double quotes."
            raise DocumentError(name, f"has more cells in line {line:,} than in its header. {advice}")
        # Joined files repeat the header, and a Markdown table has a rule below it.
        cells = [cell.strip("\ufeff -:").lower() for cell in row]
        if any(map(str.strip, cells)) and not set(_SIDES) <= set(cells):
            yield line, dict(zip(header, row, strict=False))


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts in. A quote that is left open shows as `_END` in the last cell."""
    reader, line = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True), 1
    for row in reader:
        if row != [_END]:
            yield line, row
        line = reader.line_num + 1
