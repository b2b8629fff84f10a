"""A file's bytes with its hidden and its tracked-deleted text marked as struck through.

anydoc reports only plain strike-through, and would give the rest as valid text: "900950".
"""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from kpedge.documents import formats
from kpedge.documents.archive import Archive
from kpedge.documents.source import Source

# An escaped backslash is matched too, so that the text `C:\\v` is not taken for a control word.
_RTF_WORD = re.compile(rb"\\\\|\\(deleted|v)(?![a-z])")

# [MS-DOC]: sprmCFRMarkDel, sprmCFVanish and sprmCFDStrike, and then sprmCFStrike. Each has one byte of operand.
_UNSEEN, _STRIKE = (0x0800, 0x083C, 0x2A53), 0x0837
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)
_PAGE = 512
_ENCRYPTED, _SECOND_TABLE = 0x0100, 0x0200
_WORD_97 = 0x00C0

_STYLE, _TEXT = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("style", "text"))


def struck_through(source: Source, kind: str) -> bytes:
    if kind == "odt":
        return _odt(source)
    source.file.seek(0)
    data = source.file.read(source.size)
    if kind == "doc":
        return _doc(data, source)
    return _RTF_WORD.sub(lambda word: rb"\strike" if word[1] else word[0], data[data.index(b"{") :])


def _odt(source: Source) -> bytes:
    """Without the pictures, which anydoc would hold in memory. Tracked deletions stand outside the text already."""
    archive, copy = Archive(source), io.BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for name in archive.zip.namelist():
            if name.rpartition("/")[2] in ("content.xml", "styles.xml"):
                markup = archive.read(name)
                target.writestr(name, _without_hidden(markup) if b':display="none"' in markup else markup)
    return copy.getvalue()


def _without_hidden(markup: bytes) -> bytes:
    root = ElementTree.fromstring(markup)
    for element in root.findall(f".//*[@{_TEXT}display='none']"):
        if element.tag == f"{_STYLE}text-properties":
            element.set(f"{_STYLE}text-line-through-style", "solid")
        elif element.tag == f"{_TEXT}section":
            del element[:]
    return bytes(ElementTree.tostring(root))


def _doc(data: bytes, source: Source) -> bytes:
    import olefile

    copy = io.BytesIO(data)
    container = olefile.OleFileIO(copy, write_mode=True)
    stream = bytearray(container.openstream("WordDocument").read())
    version, flags = struct.unpack_from("<2xH6xH", stream)
    if flags & _ENCRYPTED:
        raise source.refusal(formats.LOCKED)
    if version < _WORD_97:
        raise source.refusal("is from Word 95 or older, a format that kpedge does not read. Save it as DOCX or PDF.")
    table = container.openstream("1Table" if flags & _SECOND_TABLE else "0Table").read()
    for offset in _character_properties(stream, table):
        code, operand = struct.unpack_from("<HB", stream, offset)
        if code in _UNSEEN and operand in (0x01, 0x81):
            struct.pack_into("<HB", stream, offset, _STRIKE, 1)
    container.write_stream("WordDocument", bytes(stream))
    return copy.getvalue()


def _character_properties(stream: bytearray, table: bytes) -> Iterator[int]:
    """Where each property of each run starts. PlcBteChpx lists the pages that hold them."""
    start, size = struct.unpack_from("<II", stream, 0xFA)
    count = max(size - 4, 0) // 8
    for number in set(struct.unpack_from(f"<{count}I", table, start + 4 * (count + 1))):
        page = (number & 0x3FFFFF) * _PAGE
        runs = stream[page + _PAGE - 1]
        places = page + 4 * (runs + 1)
        for place in set(stream[places : places + runs]) - {0}:
            offset = page + 2 * place + 1
            end = offset + stream[offset - 1]
            while offset + 3 <= end:
                yield offset
                offset += 2 + (_OPERAND_BYTES[stream[offset + 1] >> 5] or 1 + stream[offset + 2])
