"""The text of one shape in a PPT file, and its styles: a StyleTextPropAtom of [MS-PPT]."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from kpedge.documents.draft import Block, superscript
from kpedge.documents.slides import deck

_TITLES, _BODIES = (0, 6), (1, 7, 8)
# A style's fields in their order: the bits of its mask that say that one is there, and its size.
_BULLET_FLAGS, _TAB_STOPS, _FONT_FLAGS, _POSITION = 0xF, 0x100000, 0xFFFF, 0x80000
_PARAGRAPH_FIELDS = {
    **dict.fromkeys((_BULLET_FLAGS, 0x80, 0x10, 0x40), 2),
    0x20: 4,
    **dict.fromkeys((0x800, 0x1000, 0x2000, 0x4000, 0x100, 0x400, 0x8000, _TAB_STOPS, 0x10000, 0xE0000, 0x200000), 2),
}
_RUN_FIELDS = {
    **dict.fromkeys((_FONT_FLAGS, 0x10000, 0x200000, 0x400000, 0x800000, 0x20000), 2),
    0x40000: 4,
    _POSITION: 2,
}
_HAS_BULLET = 0x1


@dataclass
class Text:
    """`units` is UTF-16, in which the styles count."""

    type: int
    units: bytes = b""
    styles: bytes = b""

    @property
    def is_title(self) -> bool:
        return self.type in _TITLES

    def paragraphs(self) -> Iterator[Block]:
        styles, length = io.BytesIO(self.styles), len(self.units) // 2
        lists: list[tuple[int, bool]] = []  # For each unit: its depth, and whether it has a bullet.
        while len(lists) <= length and (count := _number(styles, 4)):
            depth, mask = _number(styles, 2), _number(styles, 4)
            flags = _fields(styles, mask, _PARAGRAPH_FIELDS).get(_BULLET_FLAGS, 0)
            is_item = bool(flags & _HAS_BULLET) if mask & _HAS_BULLET else self.type in _BODIES
            lists += [(depth, is_item)] * min(count, length + 1)
        lists += [(0, self.type in _BODIES)] * (length + 1 - len(lists))
        start = 0
        for line in "".join(self._runs(styles, length)).split("\r"):
            depth, is_item = lists[min(start, length)]
            start += len(line.encode("utf-16-le")) // 2 + 1
            if line != "*":  # It stands in for a field, such as the slide's number.
                yield deck.paragraph(line.replace("\v", "\n"), "-" if is_item else "", depth)

    def _runs(self, styles: io.BytesIO, length: int) -> Iterator[str]:
        """The format has no way to strike text through."""
        start = 0
        while start < length:
            count, mask = _number(styles, 4) or length, _number(styles, 4)
            fields = _fields(styles, mask, _RUN_FIELDS)
            text = self.units[2 * start : 2 * (start + count)].decode("utf-16-le", "replace")
            yield superscript(text) if 0 < fields.get(_POSITION, 0) <= 100 else text
            start += count


def _number(styles: io.BytesIO, size: int) -> int:
    return int.from_bytes(styles.read(size), "little")


def _fields(styles: io.BytesIO, mask: int, sizes: dict[int, int]) -> dict[int, int]:
    found = {}
    for bits, size in sizes.items():
        if mask & bits:
            found[bits] = _number(styles, size)
            if bits == _TAB_STOPS:
                styles.read(4 * found[bits])
    return found
