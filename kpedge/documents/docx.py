"""Word documents. The body is parsed as a stream, so a long one shows progress and takes little memory."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element, XMLPullParser

from kpedge.documents import formats, tables, word_chunks, word_runs, word_tables
from kpedge.documents.archive import Archive
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, Draft, require_room, squeezed
from kpedge.documents.source import SourceFile
from kpedge.documents.word_lists import BULLET, Lists
from kpedge.documents.word_styles import Styles, is_on, localize

_CHUNK = 1 << 18
_MAX_NESTING = 5
_PAGE_NUMBER = re.compile(
    r"(?:[\W\d第页頁共]|\b(?:page|p|seite|p[aá]gina|стр|of|von|de|sur|di|van|из)\b)*", re.IGNORECASE
)


def read(source: SourceFile) -> Document:
    reader, draft = _Reader(source, Archive(source)), Draft(source)
    body = reader.body()
    draft.add([*reader.margin("header"), *body])
    draft.leave_headings()
    draft.add(reader.margin("footer"))
    return replace(draft.finish("docx"), title=reader.title())


def _body(source: SourceFile, archive: Archive, main: str) -> Iterator[Element]:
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
    def __init__(self, source: SourceFile, archive: Archive, nesting: int = 0) -> None:
        self._source, self._archive, self._nesting = source, archive, nesting
        self._main = archive.related().get("officeDocument", "word/document.xml")
        self._related, self._targets = archive.related(self._main), archive.targets(self._main)
        self._styles = Styles(self._part("styles"))
        self._lists = Lists(self._part("numbering"), self._styles.language)
        self._notes = word_runs.Notes([*self._part("footnotes"), *self._part("endnotes")])
        self._sections: list[Element] = []
        self._title = ""
        self._objects = 0

    def body(self) -> list[Block]:
        """Footnotes and endnotes follow the paragraph that cites them, so that they are found with it."""
        blocks: list[Block] = []
        size = 0
        for element in _accepted(_body(self._source, self._archive, self._main)):
            self._sections += element.iter("sectPr")
            found = list(self._blocks([element]))
            found += [Block(f"{mark} {self._flat(note)}") for mark, note in self._notes.take_cited()]
            require_room(self._source, size := size + sum(len(block.text) for block in found))
            blocks += found
        if self._objects:
            self._source.notice(
                f"has {self._objects:,} chart(s) or embedded object(s), which were left out. "
                "To add their text, save the document as a PDF."
            )
        return blocks

    def margin(self, side: str) -> list[Block]:
        """The page headers or footers of the body that was read, each line once, without page numbers."""
        has_even_pages = is_on(self._part("settings"), "evenAndOddHeaders")
        shown = {"default": True, "even": has_even_pages, "first": False}
        names: dict[str, None] = {}
        inherited: dict[str, str] = {}
        for section in self._sections:
            inherited |= {
                each.get("type", "default"): each.get("id", "") for each in section.findall(f"{side}Reference")
            }
            shown["first"] = is_on(section, "titlePg")
            names |= {self._targets.get(link, ""): None for pages, link in inherited.items() if shown.get(pages)}
        lines: dict[str, None] = {}
        for name in names:
            part = localize(self._archive.xml(name))
            fields = [
                f"{each.text} {each.get('instr')}" for each in part.iter() if each.tag in ("instrText", "fldSimple")
            ]
            is_numbered = any("PAGE" in field.upper() for field in fields)
            for block in self._blocks(part):
                if not (is_numbered and _is_page_number(block.text)):
                    lines[block.text] = None
        return [Block(line) for line in lines]

    def title(self) -> str:
        """The one on the page comes first, since that in the properties is often left over from a template."""
        properties = self._archive.xml(self._archive.related().get("core-properties", "docProps/core.xml"))
        return squeezed(self._title or properties.findtext("{*}title", ""))

    def _part(self, name: str) -> Element:
        return localize(self._archive.xml(self._related.get(name, f"word/{name}.xml")))

    def _blocks(self, elements: Iterable[Element]) -> Iterator[Block]:
        for element in _accepted(elements):
            if element.tag == "p":
                yield from self._paragraph(element)
            elif element.tag == "tbl":
                yield from self._table(element)
            elif element.tag == "altChunk":
                yield from self._embedded(self._targets.get(element.get("id", ""), ""))
            elif element.tag == "relIds":  # SmartArt, whose words are in a part of their own.
                diagram = localize(self._archive.xml(self._targets.get(element.get("dm", ""), "")))
                yield from self._blocks(diagram.iter("p"))
            elif element.tag in word_runs.OBJECTS:
                self._objects += 1
            elif element.tag not in word_runs.UNREAD:
                yield from self._blocks(element)

    def _flat(self, element: Element) -> str:
        self._source.reporter.check()
        return squeezed(" ".join(block.text for block in self._blocks(element)))

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        text, anchored = word_runs.read(paragraph, self._styles, self._notes)
        style = self._styles.of(paragraph)
        properties = paragraph.find("pPr")
        # Word gives no number to a paragraph that is hidden together with its mark.
        if text or properties is None or not self._styles.look(properties, paragraph).hidden:
            label, level = self._lists.next(style)
            if style.name == "title":
                self._title = self._title or text
            if text and style.heading:
                yield Block(text if label in ("", BULLET) else f"{label} {text}", level=style.heading)
            elif text and not style.is_contents:
                yield Block(f"{'  ' * level}{label} {text}", item=True) if label else Block(text)
        yield from self._blocks(anchored)

    def _table(self, table: Element) -> Iterator[Block]:
        grid = word_tables.grid(table)
        if len(grid) == 1 or all(len(cells) == 1 for _, cells in grid):  # It only frames some paragraphs.
            yield from self._blocks(cell for _, cells in grid for cell in cells)
        else:
            yield tables.block(tables.with_forms(word_tables.rows(grid, self._styles, self._flat)), self._source)

    def _embedded(self, name: str) -> list[Block]:
        """A file that Word shows as a part of the body."""
        if name not in self._archive or self._nesting >= _MAX_NESTING:
            self._objects += 1
            return []
        data = self._archive.read(name)
        inner = replace(self._source, file=io.BytesIO(data), size=len(data))
        if formats.is_archive(data):
            return _Reader(inner, Archive(inner, self._archive), self._nesting + 1).body()
        return word_chunks.blocks(inner, name)


def _accepted(elements: Iterable[Element]) -> Iterator[Element]:
    """A paragraph whose mark is a tracked deletion runs on into the next one, and has no number of its own."""
    carried: list[Element] = []
    for element in elements:
        if element.tag == "p":
            if is_on(element, "pPr/rPr/del") or is_on(element, "pPr/rPr/moveFrom"):
                carried += [child for child in element if child.tag != "pPr"]
                continue
            element[:0], carried = carried, []
        elif carried and element.tag in ("tbl", "sdt", "altChunk"):
            yield _paragraph_of(carried)
            carried = []
        yield element
    if carried:
        yield _paragraph_of(carried)


def _paragraph_of(runs: list[Element]) -> Element:
    paragraph = Element("p")
    paragraph.extend(runs)
    return paragraph


def _is_page_number(text: str) -> bool:
    """A phone number has more digits."""
    return sum(map(str.isdigit, text)) <= 6 and _PAGE_NUMBER.fullmatch(text) is not None
