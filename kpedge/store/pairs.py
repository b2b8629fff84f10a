"""Reads the contrasting examples that a style is made from: JSON Lines, or CSV."""

import os
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from kpedge.documents import files, records
from kpedge.errors import DocumentError
from kpedge.events import Reporter

MAX_PAIRS = 10_000

_SIDES = ("positive", "negative")
_FORM = records.Form("pair", _SIDES)


@dataclass(frozen=True)
class Pair:
    """Two answers, with and without the style. `prompt` is what they answer, or is empty."""

    positive: str
    negative: str
    prompt: str = ""


def read(path: str | os.PathLike[str], reporter: Reporter) -> list[Pair]:
    return parse(*records.text_of(path, _FORM, reporter))


def parse(name: str, text: str) -> list[Pair]:
    pairs = []
    for line, fields in records.parse(name, text, _FORM):
        positive, negative, prompt = (_cell(name, line, fields, column) for column in (*_SIDES, "prompt"))
        if missing := [side for side, given in zip(_SIDES, (positive, negative), strict=True) if not given]:
            raise DocumentError(name, f"has no {missing[0]} example in line {line:,}. Add one, or delete the pair.")
        pairs.append(Pair(positive, negative, prompt))
        if len(pairs) > MAX_PAIRS:
            raise DocumentError(name, f"has over {MAX_PAIRS:,} pairs. A few dozen are enough.")
    if all(pair.positive == pair.negative for pair in pairs):
        raise DocumentError(name, "has the same text on both sides of each pair. Write the positive one in the style.")
    return pairs


def _cell(name: str, line: int, fields: Mapping[str, object], column: str) -> str:
    value = fields.get(column)
    if not isinstance(value, str | None):
        raise DocumentError(name, f"has a {column} that is not text in line {line:,}. Give one string there.")
    return textwrap.dedent(files.printable(value or "")).strip()
