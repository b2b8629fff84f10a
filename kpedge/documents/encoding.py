"""Bytes to text, however an editor saved them."""

import codecs
import contextlib
import re

# Offered every code page there is, chardet often takes a short text for a rare one.
_IN_USE = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"),
    *("iso8859-1", "iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "mac-roman", "cp850", "cp866"),
    *("cp932", "euc-jp", "iso-2022-jp", "cp949", "gb18030", "big5"),
)
# Signs tell no language, so with only these to go by, chardet reads "£5" as Cyrillic and "20°C" as Chinese.
_ONLY_SIGNS = re.compile(rb"(?:[\t-~]++|[%s](?![\x80-\xff]))*+" % "€£§©®°²µ¼½".encode("cp1252"))
# What browsers take these labels to mean: each was extended, and files use the extension under the old name.
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
}
# ISO-2022 is all ASCII, and so passes for UTF-8.
_SHIFT_TO_KANJI = b"\x1b$"
# What a crash leaves in a log. No wide encoding has so many in a row.
_HOLE = re.compile(rb"\0{8,}")
_CONTROL = re.compile("[\0-\x07\x0e-\x1a\x1c-\x1f]")
_SAMPLE = 8192


def decode(data: bytes, declared: str | None = None) -> tuple[str | None, str | None]:
    """The text, or None if there is none; and, if it may be wrong, a clause that says why."""
    if b"\0" in data:
        data = _HOLE.sub(b"\0", data)
    text, doubt = _as_utf8(data) or _as_declared(data, declared) or _as_detected(data)
    if text is None or len(_CONTROL.findall(text, 0, _SAMPLE)) > 3 + min(len(text), _SAMPLE) / 15:
        return None, None
    if "\0" in text:
        text = re.sub(r"(?<=\d)\0+(?=\d)", " ", text).replace("\0", "")
        doubt = doubt or "has zero bytes, which were left out"
    return text, doubt


def _as_utf8(data: bytes) -> tuple[str, str | None] | None:
    """Also with a few broken characters or zero bytes, for which chardet would garble or refuse all the rest."""
    if _SHIFT_TO_KANJI in data or data.count(0) > 1 + len(data) // 30:
        return None
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode(), None
    text = data.decode(errors="replace")
    broken = text.count("\ufffd")
    # In other encodings, few bytes happen to make UTF-8 characters.
    if len(text) - len(text.encode("ascii", "ignore")) - broken >= 2 * broken:
        return text, f"is UTF-8 with {broken:,} broken character(s), which were replaced"
    return None


def _as_declared(data: bytes, declared: str | None) -> tuple[str, None] | None:
    """A label often outlives a conversion, so it counts only for what is not Unicode."""
    if declared and b"\0" not in data and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with contextlib.suppress(LookupError, ValueError):
            name = codecs.lookup(declared).name
            if not name.startswith("utf"):
                return data.decode(_SUPERSETS.get(name, name)), None
    return None


def _as_detected(data: bytes) -> tuple[str | None, str | None]:
    import chardet

    # One zero byte is a stray, and no sign of a wide encoding.
    sample = data.replace(b"\0", b"") if data.count(0) == 1 else data
    # All of it, since a long export may have its first accent near the end.
    name = chardet.detect(
        sample,
        max_bytes=len(data),
        include_encodings=["cp1252"] if _ONLY_SIGNS.fullmatch(data) and not data.isascii() else _IN_USE,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if name is None:
        return None, None
    return data.decode(name, "replace"), None if name.startswith("utf") else f"is not UTF-8, and was read as {name}"
