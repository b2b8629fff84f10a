"""Bytes to text, however an editor saved them."""

import codecs
import contextlib
import re

# Offered every code page there is, the detector often takes a short text for a rare one.
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_WESTERN = ["cp1252"]
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp949", "cp932", "euc_jp", "gb18030", "big5"]


def decode(data: bytes) -> tuple[str | None, str | None]:
    """The text, or None if there is none; and, if it may be wrong, a clause that says why."""
    if b"\0" in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _detect(data, _WIDE)[0], None
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode(), None

    # In other encodings, few bytes happen to make UTF-8 characters.
    lenient = data.decode(errors="replace")
    broken = lenient.count("\ufffd")
    if len(re.findall("[^\0-\x7f\ufffd]", lenient)) >= 2 * broken:
        return lenient, f"is UTF-8 with {broken:,} broken character(s), which were replaced"

    # Accented letters stand among plain ones; the letters of other scripts come in runs.
    text, name = _detect(data, _WESTERN + _OTHER_SCRIPTS if re.search(rb"[\x80-\xff]{4}", data) else _WESTERN)
    return text, f"is not UTF-8, and was read as {name}"


def _detect(data: bytes, candidates: list[str]) -> tuple[str | None, str | None]:
    import charset_normalizer

    guess = charset_normalizer.from_bytes(data, cp_isolation=candidates).best()
    return (None, None) if guess is None else (str(guess), guess.encoding)
