"""Text and numbers as the front ends show them. Users' text never reaches a terminal as an escape code."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from pathlib import PurePath

from kpedge.results import Advice, Answer, Checked, Claim, Shrunk, Source, Verdict
from kpedge.units import format_size, format_time

# Control characters but tab and newline, the marks that reorder the text around them, and bytes that are no text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CERTAINTY = {0.85: "very likely right", 0.65: "probably right", 0.35: "unsure", 0.0: "probably wrong"}
# What Markdown would take for markup: anywhere in a line, and at its start. An underscore within a word is none.
_MARKUP = re.compile(r"[\\`*|~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(:\[])|<(?=[A-Za-z/!?])|&(?=#?\w+;)")
_BLOCK_MARKUP = re.compile(r"(?m)^(\d{1,9}(?=[.)](?!\S))|(?=[#>=]|[-+](?!\w)))")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_HEADINGS = re.compile(r"(?:#{1,6}[ \t]+\S.*\s*)+")
_GAP, _NARROWEST, _WIDEST = "  ", 6, 200

MARKS: dict[Verdict, str] = {"supported": "✓", "unverified": "⚠", "contradicted": "✗"}
# Of a shrunk pack's answers with the full one's. Below it, the user is warned.
_POOR_AGREEMENT = 0.75


class Markdown(str):
    """A whole answer that code has written, so that a terminal can lay it out. A model's comes in bits."""

    __slots__ = ()


class _PathWrapper(textwrap.TextWrapper):
    """Also breaks a line after the slashes and hyphens of a path."""

    wordsep_re = re.compile(r"(\s+|(?<=\w[/-])(?=\w))")


def plain(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text.replace("\r", ""))


def one_line(text: str) -> str:
    return plain(text).replace("\n", " ").replace("\t", " ")


def as_markdown(text: str, *, starts_line: bool = True) -> str:
    """Markdown that shows as this very text, less its indentation. It escapes no more than it must."""
    escaped = _MARKUP.sub(r"\\\g<0>", re.sub(r"(?m)^[ \t]+", "", plain(text)))
    return _BLOCK_MARKUP.sub(r"\1\\", escaped) if starts_line else escaped


def unescaped(markdown: str) -> str:
    return _ESCAPED.sub(r"\1", markdown)


def headings(source: Source) -> tuple[list[str], str]:
    """Those that the passage begins with, and the rest of it. Under no heading, "#" begins a comment."""
    found = _HEADINGS.match(source.text)
    if not found or re.match(r"lines? \d", source.location):
        return [], source.text
    return [line.strip("# \t") for line in found[0].split("\n") if line.strip()], source.text[found.end() :]


def excerpt(source: Source, length: int) -> str:
    """Its start, on one line. A heading that its location has already is left out."""
    titles, rest = headings(source)
    titles = [title for title in titles if title not in source.location or not rest]
    return shortened(": ".join(filter(None, [*titles, rest])), length)


def place(source: Source) -> str:
    return f"{PurePath(source.path).name}, {source.location}"


def _certainty(confidence: float, answer: Answer) -> str:
    words = next(words for least, words in _CERTAINTY.items() if confidence >= least)
    if answer.calibrated:
        return f"{words} ({min(max(confidence, 0.01), 0.99):.0%})"
    is_by_code = answer.calculation or isinstance(answer.text, Markdown)  # No calibration applies to it.
    return words if is_by_code else f"{words} (uncalibrated)"


def verdict_parts(answer: Answer) -> list[str]:
    """The one verdict of an answer and its confidence, as far as it has them."""
    parts = [f"{MARKS[answer.verdict]} {answer.verdict}"] if answer.verdict else []
    if answer.confidence is not None:
        parts.append(_certainty(answer.confidence, answer))
    return parts


def claim_parts(claim: Claim, sources: Sequence[Source], length: int) -> list[str]:
    """Its mark and words, and the place of its passage."""
    parts = [f"{MARKS[claim.verdict]} {shortened(claim.text, length)}"]
    if claim.source is not None:
        parts.append(one_line(place(sources[claim.source])))
    return parts


def tally(checked: Checked) -> list[str]:
    """The verdict of a text, and how many of its claims have each mark."""
    verdicts = [claim.verdict for claim in checked.claims]
    counts = ", ".join(f"{verdicts.count(each):,} {each}" for each in MARKS if each in verdicts)
    return [f"{MARKS[checked.verdict]} {checked.verdict}", f"{count(len(verdicts), 'claim')}: {counts}"]


def origin(answer: Answer) -> str:
    """How it came about without the chat model; or empty, if that has read anything."""
    if not answer.found or answer.usage.restored_tokens or answer.usage.prefilled_tokens:
        return ""
    return "computed" if answer.calculation else "quoted"


def calculation(answer: Answer) -> str:
    """What was computed, unless the answer says so itself."""
    description = answer.calculation.description.rstrip(".") if answer.calculation else ""
    return "" if description in unescaped(answer.text) else one_line(f"= {description}")


def claims_apart(answer: Answer) -> list[Claim]:
    """Those that get a line of their own. An only claim is the answer, and a computed one has its table."""
    claims = answer.claims or []
    if len(claims) < 2:
        return []
    return [each for each in claims if each.verdict != "supported"] if answer.calculation else claims


def shortened(text: str, length: int) -> str:
    """On one line."""
    line = one_line(" ".join(text.split()))
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def columns(rows: Sequence[Sequence[str]], is_right: Sequence[bool], width: int) -> list[str]:
    """A table's lines, with a rule under its first row. The widest columns wrap until it fits."""
    return [line for lines in row_lines(rows, is_right, width) for line in lines]


def row_lines(rows: Sequence[Sequence[str]], is_right: Sequence[bool], width: int) -> list[list[str]]:
    """The same, row by row. The rule is the second."""
    cells = [[one_line(cell) for cell in (*row, *[""] * len(is_right))[: len(is_right)]] for row in rows]
    widths = [min(max(1, *map(_width, column)), _WIDEST) for column in zip(*cells, strict=True)]
    while sum(widths) + len(_GAP) * (len(widths) - 1) > width and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] -= 1
    cells.insert(1, ["─" * each for each in widths])
    table = []
    for row in cells:
        wrapped, lines = [], []
        for cell, own, right in zip(row, widths, is_right, strict=True):
            room = own * len(cell) // max(_width(cell), 1)  # In characters, of which some may be wide.
            parts = _PathWrapper(max(room, 1)).wrap(cell)
            spaces = [" " * (own - _width(part)) for part in parts]
            wrapped.append([gap + part if right else part + gap for part, gap in zip(parts, spaces, strict=True)])
        for at in range(max(1, *map(len, wrapped))):
            line = (parts[at] if at < len(parts) else " " * own for parts, own in zip(wrapped, widths, strict=True))
            lines.append(_GAP.join(line).rstrip())
        table.append(lines)
    return table


def _width(text: str) -> int:
    """In a terminal's cells."""
    return sum(
        1 + (unicodedata.east_asian_width(each) in ("W", "F")) for each in text if not unicodedata.combining(each)
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(milliseconds: float) -> str:
    if milliseconds >= 999.5:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds:.1f} ms" if milliseconds < 100 else f"{milliseconds:.0f} ms"


def advised(advice: Advice) -> str:
    if not (best := advice.recommended):
        return f"Recommended: leave it as it is. {advice.reason}"
    cost = f"{format_size(int(best.bytes.value))} after {format_time(best.seconds.value)}"
    loss = f"{best.points.value:g} points of accuracy ({best.points.source})"
    return f"Recommended: {best.title}. About {cost} ({best.seconds.source}), for {loss}. {advice.reason}"


def has_lost_quality(done: Shrunk) -> bool:
    """Mere rounding changes an answer now and then, so one among others is no sign."""
    if done.agreement is None:
        return False
    changed = round((1 - done.agreement) * done.questions)
    return done.agreement < _POOR_AGREEMENT and changed >= min(2, done.questions)


def shrunk(done: Shrunk) -> str:
    before, after = done.bytes_before, done.bytes_after
    smaller = f", {before / after:.1f}× smaller" if before > after > 0 else ""
    sizes = f"{one_line(done.pack)}: from {format_size(before)} to {format_size(after)}{smaller} ({done.method})."
    if done.agreement is None:
        return sizes
    agreed = f"{round(done.agreement * done.questions)} of {done.questions} answers ({done.agreement:.0%})"
    return f"{sizes} {agreed} agree with the full pack's, on questions that it was not fitted to."
