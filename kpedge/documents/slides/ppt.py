"""PowerPoint 97-2003, whose one stream is a tree of records. The names are those of [MS-PPT] and [MS-ODRAW]."""

import itertools
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import olefile

from kpedge.documents import formats, tables
from kpedge.documents.document import Document
from kpedge.documents.draft import squeezed
from kpedge.documents.slides import deck
from kpedge.documents.slides.deck import Box, Shape, Slide
from kpedge.documents.slides.ppt_text import Text
from kpedge.documents.source import SourceFile

_SLIDE_ATOM, _SLIDE_PERSIST, _SHOW_INFO, _DRAWING, _SLIDE_LIST = 0x03EF, 0x03F3, 0x03F9, 0x040C, 0x0FF0
_OUTLINE_REFERENCE, _TEXT_HEADER, _TEXT_CHARS, _TEXT_BYTES, _PLACEHOLDER = 0x0F9E, 0x0F9F, 0x0FA0, 0x0FA8, 0x0BC3
_CANVAS, _GROUP, _SHAPE, _TEXT_BOX = 0xF002, 0xF003, 0xF004, 0xF00D
_CHILD_ANCHOR, _ANCHOR, _CLIENT_DATA = 0xF00F, 0xF010, 0xF011
_TEXT_STYLES, _OBJECT_LIST, _EMBEDDED_OBJECT = 0x0FA1, 0x0409, 0x0FCC
_TERTIARY_OPTIONS, _TABLE_PROPERTIES = 0xF122, 0x039F
_SLIDES, _NOTES = 0, 2
_ENCRYPTED, _HIDDEN = 0xF3D1C4DF, 0x04
_FURNITURE = (7, 8, 9, 10)  # The placeholders of the date, the slide's number, the footer and the header.


@dataclass(frozen=True)
class _Record:
    type: int
    instance: int
    body: memoryview

    @staticmethod
    def at(data: memoryview, offset: int) -> "_Record":
        flags, record_type, size = struct.unpack_from("<HHI", data, offset)
        return _Record(record_type, flags >> 4, data[offset + 8 : offset + 8 + size])

    def children(self, *path: int) -> Iterator["_Record"]:
        """All of them, or those that a path of types leads to."""
        offset = 0
        while offset + 8 <= len(self.body):
            child = _Record.at(self.body, offset)
            offset += 8 + len(child.body)
            if not path or child.type == path[0]:
                yield from child.children(*path[1:]) if path[1:] else [child]

    def number(self, offset: int) -> int:
        return int(struct.unpack_from("<I", self.body, offset)[0])


def read(source: SourceFile) -> Document:
    container = olefile.OleFileIO(source.file)
    token, last_edit = struct.unpack_from("<II", container.openstream("Current User").read(), 12)
    if token == _ENCRYPTED:
        raise source.refusal(formats.LOCKED)
    data = memoryview(container.openstream("PowerPoint Document").read())
    offsets = _directory(data, last_edit)
    root = _Record.at(data, offsets[_Record.at(data, last_edit).number(16)])
    notes = {entry.number(12): (entry, texts) for entry, texts in _listed(root, _NOTES)}

    def shapes(entry: _Record, outline: list[Text]) -> list[Shape]:
        groups = _Record.at(data, offsets[entry.number(0)]).children(_DRAWING, _CANVAS, _GROUP)
        return [shape for group in groups for shape in _shapes(group, outline, source)]

    def slide(entry: _Record, outline: list[Text]) -> Slide | None:
        page = _Record.at(data, offsets[entry.number(0)])
        if any(info.body[10] & _HIDDEN for info in page.children(_SHOW_INFO)):
            return None
        own = [notes[atom.number(16)] for atom in page.children(_SLIDE_ATOM) if atom.number(16) in notes]
        return Slide(shapes(entry, outline), deck.in_reading_order(shapes(*own[0])) if own else [])

    if embedded := len(list(root.children(_OBJECT_LIST, _EMBEDDED_OBJECT))):
        source.notice(f"has {embedded:,} chart(s) or embedded object(s), which were left out. Save it as PPTX.")
    entries = _listed(root, _SLIDES)
    return deck.document(source, "ppt", itertools.starmap(slide, entries), len(entries))


def _directory(data: memoryview, edit_offset: int) -> dict[int, int]:
    """Where the newest version of each object starts. Older ones stay in the file, and must not be read."""
    offsets: dict[int, int] = {}
    seen = set()
    while edit_offset and edit_offset not in seen:
        seen.add(edit_offset)
        edit = _Record.at(data, edit_offset)
        numbers = (number for (number,) in struct.iter_unpack("<I", _Record.at(data, edit.number(12)).body))
        for entry in numbers:
            for identifier, offset in enumerate(itertools.islice(numbers, entry >> 20), entry & 0xFFFFF):
                offsets.setdefault(identifier, offset)
        edit_offset = edit.number(8)
    return offsets


def _listed(root: _Record, instance: int) -> list[tuple[_Record, list[Text]]]:
    """Each slide or page of notes, with the texts of its placeholders if the list holds them."""
    entries: list[tuple[_Record, list[Text]]] = []
    for listing in root.children(_SLIDE_LIST):
        for record in listing.children() if listing.instance == instance else ():
            if record.type == _SLIDE_PERSIST:
                entries.append((record, []))
            elif entries:
                _collect(record, entries[-1][1])
    return entries


def _collect(record: _Record, texts: list[Text]) -> None:
    if record.type == _TEXT_HEADER:
        texts.append(Text(record.number(0)))
    elif record.type == _TEXT_CHARS:
        texts[-1].units = bytes(record.body)
    elif record.type == _TEXT_BYTES:
        texts[-1].units = str(record.body, "latin-1").encode("utf-16-le")
    elif record.type == _TEXT_STYLES:
        texts[-1].styles = bytes(record.body)


def _shapes(group: _Record, outline: list[Text], source: SourceFile) -> Iterator[Shape]:
    for record in group.children():
        if record.type == _GROUP:
            own, members = next(record.children(_SHAPE)), list(_shapes(record, outline, source))
            blocks = [deck.table(_rows(members), source)] if _is_table(own) else deck.in_reading_order(members)
            yield Shape(_box(own), blocks)
        elif not any(each.body[4] in _FURNITURE for each in record.children(_CLIENT_DATA, _PLACEHOLDER)):
            texts = [outline[each.number(0)] for each in record.children(_TEXT_BOX, _OUTLINE_REFERENCE)]
            for text_box in record.children(_TEXT_BOX):
                for atom in text_box.children():
                    _collect(atom, texts)
            for text in texts:
                yield Shape(_box(record), list(text.paragraphs()), text.is_title)


def _box(shape: _Record) -> Box:
    for anchor in shape.children():
        if anchor.type == _CHILD_ANCHOR:
            left, top, right, bottom = struct.unpack("<4i", anchor.body)
        elif anchor.type == _ANCHOR:
            top, left, right, bottom = struct.unpack("<4h" if len(anchor.body) == 8 else "<4i", anchor.body)
        else:
            continue
        return Box(left, top, right - left, bottom - top)
    return Box()


def _is_table(shape: _Record) -> bool:
    return any(
        key & 0x3FFF == _TABLE_PROPERTIES and value & 1
        for options in shape.children(_TERTIARY_OPTIONS)
        for key, value in struct.iter_unpack("<HI", options.body[: 6 * options.instance])
    )


def _rows(cells: list[Shape]) -> list[tables.Row]:
    """A table is saved as one rectangle for each cell, so its rows and columns come from their edges."""
    lefts, tops = sorted({cell.box.left for cell in cells}), sorted({cell.box.top for cell in cells})
    rows = []
    for number, top in enumerate(tops, 1):
        texts: dict[int, str] = {}
        merged = set()
        for cell in sorted(cells, key=lambda cell: cell.box.left):
            box = cell.box
            if box.top <= top < box.top + box.height - 1 and (text := squeezed(" ".join(b.text for b in cell.blocks))):
                covered = [column for column, left in enumerate(lefts) if box.left <= left < box.left + box.width - 1]
                texts |= dict.fromkeys(covered, text)
                merged.update(covered[1:])
        rows.append(tables.Row(number, texts, frozenset(merged)))
    return rows
