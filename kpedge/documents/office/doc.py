"""A Word 97-2003 file, prepared for anydoc. The names and offsets are those of [MS-DOC]."""

import io
import itertools
import struct
from collections.abc import Iterator

import olefile

from kpedge.documents import formats
from kpedge.documents.source import SourceFile

# sprmCFRMarkDel, sprmCFVanish and sprmCFDStrike. They and the next three have one byte of operand.
_UNSEEN = (0x0800, 0x083C, 0x2A53)
_STRIKE, _ITALIC, _RAISED = 0x0837, 0x0836, 0x2A48
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)
_PAGE = 512
_ENCRYPTED, _SECOND_TABLE = 0x0100, 0x0200
_WORD_97 = 0x00C0
# From here the header gives the lengths of the body, footnotes, page headers, macros, comments, endnotes, text boxes
# and the page headers' text boxes, which follow each other.
_LENGTHS = 0x4C


class Doc:
    def __init__(self, source: SourceFile) -> None:
        source.file.seek(0)
        self._copy = io.BytesIO(source.file.read(source.size))
        self._container = olefile.OleFileIO(self._copy, write_mode=True)
        self._stream = bytearray(self._container.openstream("WordDocument").read())
        version, flags = struct.unpack_from("<2xH6xH", self._stream)
        if flags & _ENCRYPTED:
            raise source.refusal(formats.LOCKED)
        if version < _WORD_97:
            raise source.refusal("is from Word 95 or older, a format that kpedge does not read. Save it as DOCX.")
        self._mark(self._container.openstream("1Table" if flags & _SECOND_TABLE else "0Table").read())
        ends = list(itertools.accumulate(struct.unpack_from("<8I", self._stream, _LENGTHS)))
        self.body_end: int = ends[0]
        # The spans of the text boxes, and of the page headers and footers.
        self.asides = [span for span in ((ends[5], ends[7]), (ends[1], ends[2])) if span[0] < span[1]]

    def up_to(self, end: int) -> bytes:
        """The file, with a body that is said to end at this character."""
        struct.pack_into("<I", self._stream, _LENGTHS, end)
        self._container.write_stream("WordDocument", bytes(self._stream))
        return self._copy.getvalue()

    def _mark(self, table: bytes) -> None:
        for offset in _character_properties(self._stream, table):
            code, operand = struct.unpack_from("<HB", self._stream, offset)
            if code in _UNSEEN and operand in (0x01, 0x81):
                struct.pack_into("<HB", self._stream, offset, _STRIKE, 1)
            elif code == _RAISED and operand == 1:
                struct.pack_into("<HB", self._stream, offset, _ITALIC, 1)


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
