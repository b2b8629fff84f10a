"""Text and numbers as the front ends show them. Users' text never reaches a terminal as an escape code."""

import re

# Control characters but tab and newline, the marks that reorder the text around them, and bytes that are no text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text.replace("\r", ""))


def one_line(text: str) -> str:
    return plain(text).replace("\n", " ").replace("\t", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(milliseconds: float) -> str:
    if milliseconds >= 999.5:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds:.1f} ms" if milliseconds < 100 else f"{milliseconds:.0f} ms"
