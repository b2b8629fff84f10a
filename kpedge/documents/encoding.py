"""Bytes to text, however an editor saved them."""

import codecs
import contextlib
import re

# Offered every code page there is, the detector often takes a short text for a rare one.
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Windows-1250 read as 1252 has signs such as ³ inside words, or š and ž in one text with è, æ, ì or ø.
_POLISH = re.compile(rb"[A-Za-z][\x9d\x9f\xb3\xb9\xbe\xbf][a-z]")
_CARONS = re.compile(rb"[\x9a\x9e]"), re.compile(rb"[\xe6\xe8\xec\xf8]")
# What a crash leaves in a log. No wide encoding has so many in a row.
_HOLE = re.compile(rb"\0{8,}")
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp949", "cp932", "euc_jp", "gb18030", "big5"]
# What browsers take these labels to mean: each was extended, and files use the extension under the old name.
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
}
_CONTROL = re.compile("[\x01-\x07\x0e-\x1a\x1c-\x1f]")
_SAMPLE = 8192


def decode(data: bytes, declared: str | None = None) -> tuple[str | None, str | None]:
    """The text, or None if there is none; and, if it may be wrong, a clause that says why."""
    text, doubt = _decode(data, declared)
    if text is None or "\0" in text or len(_CONTROL.findall(text, 0, _SAMPLE)) > 3 + min(len(text), _SAMPLE) / 15:
        return None, None
    return text, doubt


def _decode(data: bytes, declared: str | None) -> tuple[str | None, str | None]:
    if b"\0" in data and b"\0" not in (mended := _HOLE.sub(b"", data)) and b"\n" in mended:
        with contextlib.suppress(UnicodeDecodeError):
            return mended.decode(), "has stretches of zero bytes, which were left out"
    if b"\0" in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _detect(data, _WIDE)[0], None
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode(), None
    # A label often outlives a conversion to UTF-8, so it counts only now.
    if declared:
        with contextlib.suppress(LookupError, UnicodeError):
            name = codecs.lookup(declared).name
            if not name.startswith("utf"):
                return data.decode(_SUPERSETS.get(name, name)), None

    # In other encodings, few bytes happen to make UTF-8 characters.
    lenient = data.decode(errors="replace")
    broken = lenient.count("\ufffd")
    if len(re.findall("[^\0-\x7f\ufffd]", lenient)) >= 2 * broken:
        return lenient, f"is UTF-8 with {broken:,} broken character(s), which were replaced"

    # Accented letters stand among plain ones; the letters of other scripts come in runs.
    latin = "cp1250" if _POLISH.search(data) or all(each.search(data) for each in _CARONS) else "cp1252"
    text, guess = _detect(data, [latin, *_OTHER_SCRIPTS] if re.search(rb"[\x80-\xff]{4}", data) else [latin])
    return text, f"is not UTF-8, and was read as {guess}"


def _detect(data: bytes, candidates: list[str]) -> tuple[str | None, str | None]:
    import charset_normalizer

    guess = charset_normalizer.from_bytes(data, cp_isolation=candidates).best()
    return (None, None) if guess is None else (str(guess), guess.encoding)
