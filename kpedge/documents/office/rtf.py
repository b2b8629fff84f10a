"""An RTF file, prepared for anydoc."""

import contextlib
import re
import struct

from kpedge.documents import formats
from kpedge.documents.source import SourceFile

_MARKS = {b"deleted": rb"\strike", b"v": rb"\strike", b"super": rb"\i", b"nosupersub": rb"\i0"}
# An escaped sign is matched too, so that the text `C:\\v` is not taken for a control word.
_WORD = re.compile(rb"\\\\|\\(%s)(?![a-z])" % b"|".join(_MARKS))
_GROUP = re.compile(rb"\\[\\{}]|(?P<margin>\{\s*\\(?:header|footer)[lrf]?(?![a-z]))|[{}]")


def prepared(source: SourceFile) -> bytes:
    source.file.seek(0)
    data = source.file.read(source.size)
    data = _WORD.sub(lambda word: _MARKS.get(word[1], word[0]), data[data.index(b"{") :])
    with contextlib.suppress(UnicodeDecodeError):
        # RTF has no UTF-8, but programs fill templates with it. In a code page, such bytes hardly ever occur.
        data = re.sub("[^\0-\x7f]+", _escaped, data.decode()).encode()
    if not data.rstrip(b"\0\x1a \t\r\n").endswith(b"}"):
        source.notice(formats.CUT_SHORT)
        return data
    end = data.rindex(b"}")
    return data[:end] + b"".join(rb"\par\pard\plain{%s}" % margin for margin in _margins(data)) + b"}"


def _escaped(letters: re.Match[str]) -> str:
    units = struct.iter_unpack("<h", letters[0].encode("utf-16-le"))
    return r"{\uc0" + "".join(rf"\u{unit}" for (unit,) in units) + "}"


def _margins(data: bytes) -> dict[bytes, None]:
    """What the page headers and footers hold, each once."""
    found: dict[bytes, None] = {}
    start = depth = 0
    for token in _GROUP.finditer(data):
        if token["margin"] and not depth:
            start, depth = token.end(), 1
        elif depth and not token[0].startswith(b"\\"):
            depth += -1 if token[0] == b"}" else 1
            if not depth:
                found[data[start : token.start()]] = None
    return found
