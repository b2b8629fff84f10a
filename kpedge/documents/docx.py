"""Word documents. The body is parsed as a stream, so a long one shows progress and takes little memory."""

import contextlib
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, XMLPullParser

from kpedge.documents import tables, word_symbols
from kpedge.documents.archive import Archive
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, Draft, squeezed, superscript
from kpedge.documents.source import Source
from kpedge.documents.word_styles import Numbering, Styles, is_on, localize, setting

_CHUNK = 1 << 18
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Properties, tracked deletions, the second copy of a drawing, and pronunciation guides.
_UNREAD = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback", "rt"}
_MAX_COLUMNS = 64


def read(source: Source) -> Document:
    archive, draft = Archive(source), Draft(source)
    main = archive.related().get("officeDocument", "word/document.xml")
    reader = _Reader(source, archive, main)
    for element in _body(source, archive, main):
        draft.add(reader.blocks([element]))
        draft.add(reader.take_notes())
    return draft.finish("docx")


def _body(source: Source, archive: Archive, main: str) -> Iterator[Element]:
    """Each paragraph or table, which is dropped once it has been read."""
    member = archive.member(main)
    advance = source.progress(member.file_size, "bytes")
    parser: XMLPullParser[Element] = XMLPullParser(["start", "end"])
    ancestors: list[Element] = []
    with archive.zip.open(member) as file:
        while chunk := file.read(_CHUNK):
            parser.feed(chunk)
            for event, element in parser.read_events():  # type: ignore[misc]
                assert isinstance(element, Element)
                if event == "start":
                    ancestors.append(element)
                    continue
                ancestors.pop()
                if len(ancestors) == 2:
                    yield localize(element)
                    ancestors[-1].remove(element)
            advance(len(chunk))
    parser.close()


class _Reader:
    def __init__(self, source: Source, archive: Archive, main: str) -> None:
        related = archive.related(main)

        def part(name: str) -> Element:
            return localize(archive.xml(related.get(name, f"word/{name}.xml")))

        self._source = source
        self._styles = Styles(part("styles"))
        self._numbering = Numbering(part("numbering"))
        self._notes = {
            (f"{note.tag}Reference", note.get("id")): note for note in (*part("footnotes"), *part("endnotes"))
        }
        self._note_count = 0
        self._cited: list[Element] = []

    def blocks(self, elements: Iterable[Element]) -> Iterator[Block]:
        for element in elements:
            if element.tag == "p":
                yield from self._paragraph(element)
            elif element.tag == "tbl":
                yield from self._table(element)
            elif element.tag not in _UNREAD:
                yield from self.blocks(element)

    def take_notes(self) -> Iterator[Block]:
        """Footnotes and endnotes follow the paragraph that cites them, so that they are found with it."""
        while self._cited:
            note = self._cited.pop(0)
            self._note_count += 1
            yield Block(f"[{self._note_count}] {self._flat(note)}")

    def _flat(self, element: Element) -> str:
        return squeezed(" ".join(block.text for block in self.blocks(element)))

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        boxes: list[Element] = []
        text = "\n".join(filter(None, map(squeezed, "".join(self._inline(paragraph, boxes)).split("\n"))))
        style = self._styles.of(paragraph)
        label = self._numbering.next(style.list_id, style.list_level)
        if text and style.heading:
            yield Block(text if label in (None, "-") else f"{label} {text}", level=style.heading)
        elif text and not style.contents:
            yield Block(text) if label is None else Block(f"{'  ' * style.list_level}{label} {text}", item=True)
        yield from self.blocks(boxes)

    def _inline(self, parent: Element, boxes: list[Element]) -> Iterator[str]:
        for element in parent:
            if element.tag == "t":
                text = (element.text or "").replace("\n", " ")
                yield superscript(text) if setting(parent, "rPr/vertAlign") == "superscript" else text
            elif element.tag in _CHARACTERS:
                yield _CHARACTERS[element.tag]
            elif element.tag == "sym":
                yield word_symbols.character(element)
            elif element.tag == "txbxContent":
                boxes.append(element)
            elif (note := self._notes.pop((element.tag, element.get("id")), None)) is not None:
                self._cited.append(note)
                yield f"[{self._note_count + len(self._cited)}]"
            elif element.tag not in _UNREAD and not is_on(element, "rPr/vanish"):
                # The parts of an equation would otherwise run together: 1/2 as 12.
                yield {"den": "/", "sup": "^"}.get(element.tag, "") if len(element) else ""
                yield from self._inline(element, boxes)

    def _table(self, table: Element) -> Iterator[Block]:
        rows = [(row, list(_children(row, "tc"))) for row in _children(table, "tr") if row.find("trPr/del") is None]
        if len(rows) == 1 or all(len(cells) == 1 for _, cells in rows):  # It only frames some paragraphs.
            yield from self.blocks(cell for _, cells in rows for cell in cells)
        else:
            yield tables.block(tables.with_forms(self._rows(rows)), self._source)

    def _rows(self, rows: list[tuple[Element, list[Element]]]) -> Iterator[tables.Row]:
        above: dict[int, str] = {}
        # A form has labels down its left side, and no header.
        bold = [list(map(_is_bold, cells)) for _, cells in rows[:2]]
        is_form = bold == [[True, False]] * 2
        for number, (row, cells) in enumerate(rows, 1):
            self._source.reporter.check()
            column = _count(row, "trPr/gridBefore", 0)
            texts: dict[int, str] = {}
            merged: set[int] = set()
            for cell in cells:
                continued = cell.find("tcPr/vMerge") is not None and setting(cell, "tcPr/vMerge") != "restart"
                covered = range(column, column + max(_count(cell, "tcPr/gridSpan", 1), 1))
                if text := self._flat(cell) or (above.get(column, "") if continued else ""):
                    texts |= dict.fromkeys(covered, text)
                    merged.update(covered[1:])
                column = covered.stop
            above = texts
            is_header = is_on(row, "trPr/tblHeader") or (number == 1 and bold == [[True, True], [False, False]])
            yield tables.Row(number, texts, frozenset(merged), is_header or (False if is_form else None))


def _children(parent: Element, tag: str) -> Iterator[Element]:
    """Looks through the content controls that may wrap rows and cells."""
    for child in parent:
        if child.tag == tag:
            yield child
        elif child.tag in ("sdt", "sdtContent", "customXml"):
            yield from _children(child, tag)


def _is_bold(cell: Element) -> bool:
    return any(is_on(run, "rPr/b") for run in cell.iter("r"))


def _count(element: Element, path: str, default: int) -> int:
    with contextlib.suppress(ValueError):
        return min(int(setting(element, path) or default), _MAX_COLUMNS)
    return default
