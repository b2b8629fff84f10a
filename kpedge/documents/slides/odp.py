"""OpenDocument presentations."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from kpedge.documents import open_document, tables
from kpedge.documents.archive import Archive, resolve
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, squeezed, superscript
from kpedge.documents.numerals import numeral
from kpedge.documents.slides import deck
from kpedge.documents.slides.deck import Box, Shape, Slide
from kpedge.documents.source import SourceFile
from kpedge.documents.word_styles import localize

_FURNITURE = ("page-number", "date-time", "footer", "header", "page")
_CHARACTERS = {"s": " ", "tab": " ", "line-break": "\n"}
_MILLIMETRES = {"mm": 1, "cm": 10, "in": 25.4, "pt": 25.4 / 72, "pc": 25.4 / 6}
_NUMERALS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_MAX_SPAN = 100


def read(source: SourceFile) -> Document:
    archive = Archive(source)
    content = localize(archive.xml("content.xml"))
    if (body := content.find("body/presentation")) is None:
        raise ValueError("there is no presentation")
    reader = _Reader(source, archive, [localize(archive.xml("styles.xml")), content])
    pages = body.findall("page")
    return deck.document(source, "odp", map(reader.slide, pages), len(pages))


class _Reader:
    def __init__(self, source: SourceFile, archive: Archive, parts: list[Element]) -> None:
        self._source, self._archive = source, archive
        self._styles = {style.get("name"): style for part in parts for style in part.iter("style")}
        self._lists = {style.get("name"): style for part in parts for style in part.iter("list-style")}

    def slide(self, page: Element) -> Slide | None:
        if self._setting(page, "visibility") == "hidden":
            return None
        notes = [shape for each in page.iterfind("notes") for shape in self._shapes(each)]
        return Slide(list(self._shapes(page)), deck.in_reading_order(notes))

    def _setting(self, element: Element, key: str) -> str | None:
        name, seen = element.get("style-name"), set()
        while name and name not in seen and (style := self._styles.get(name)) is not None:
            for properties in style:
                if key in properties.attrib:
                    return properties.get(key)
            seen.add(name)
            name = style.get("parent-style-name")
        return None

    def _is_struck(self, element: Element, around: bool) -> bool:
        line = self._setting(element, "text-line-through-style")
        return around if line is None else line != "none"

    def _shapes(self, parent: Element) -> Iterator[Shape]:
        for element in parent:
            role = element.get("class")
            if role in _FURNITURE or element.tag in ("notes", "annotation") or element.get("display") == "none":
                continue
            if element.tag in ("g", "a"):
                yield deck.group(list(self._shapes(element)))
            else:
                box = Box(*(_length(element.get(key, "")) for key in ("x", "y", "width", "height")))
                yield Shape(box, list(self._blocks(element, self._is_struck(element, False))), role == "title")

    def _blocks(self, parent: Element, struck: bool) -> Iterator[Block]:
        for element in parent:
            if element.tag in ("p", "h"):
                yield deck.paragraph("".join(self._inline(element, struck)))
            elif element.tag == "list":
                yield from self._list(element, struck, None, 0)
            elif element.tag == "table":
                yield deck.table(list(self._rows(element)), self._source)
            elif element.tag == "object":
                yield from self._chart(element)
            else:
                yield from self._blocks(element, struck)

    def _list(self, items: Element, struck: bool, style: str | None, depth: int) -> Iterator[Block]:
        style = items.get("style-name", style)
        level = self._lists.get(style, Element("none")).find(f"list-level-style-number[@level='{depth + 1}']")
        form, number = ("", 1) if level is None else (level.get("num-format", ""), int(level.get("start-value", 1)))
        for item in items:
            number = min(int(item.get("start-value", number)), 32767)
            mark = f"{numeral(number, _NUMERALS.get(form, 'decimal'))}." if form else "-"
            for element in item:
                if element.tag == "list":
                    yield from self._list(element, struck, style, depth + 1)
                else:
                    text = "".join(self._inline(element, struck))
                    yield deck.paragraph(text, mark if item.tag == "list-item" else "", depth)
            number += item.tag == "list-item" and item.find("p") is not None

    def _inline(self, element: Element, struck: bool) -> Iterator[str]:
        struck = self._is_struck(element, struck)
        is_raised = re.match("super|[1-9]", self._setting(element, "text-position") or "")
        text = "" if struck else (element.text or "").replace("\n", " ")
        yield _CHARACTERS.get(element.tag) or (superscript(text) if is_raised else text)
        for child in element:
            yield from self._inline(child, struck)
            yield "" if struck else (child.tail or "").replace("\n", " ")

    def _rows(self, table: Element) -> Iterator[tables.Row]:
        hanging: dict[int, tuple[int, str, bool]] = {}  # By column: the last row, the text, whether it is merged.
        for number, row in enumerate(table.iter("table-row"), 1):
            hanging = {column: cell for column, cell in hanging.items() if cell[0] >= number}
            column = 0
            for cell in row:
                text = squeezed(" ".join(block.text for block in self._blocks(cell, False)))
                last, repeats = (
                    number + open_document.count(cell, "rows-spanned", _MAX_SPAN) - 1,
                    open_document.count(cell, "columns-repeated", _MAX_SPAN),
                )
                if text and cell.tag == "table-cell" and cell.get("value") != "NaN":
                    for offset in range(max(repeats, open_document.count(cell, "columns-spanned", _MAX_SPAN))):
                        hanging[column + offset] = (last, text, offset >= repeats)
                column += repeats
            texts = {column: text for column, (_, text, _) in sorted(hanging.items())}
            merged = frozenset(column for column in texts if hanging[column][2])
            yield tables.Row(number, texts, merged, True if row in table.findall("table-header-rows/*") else None)

    def _chart(self, reference: Element) -> Iterator[Block]:
        content = localize(self._archive.xml(resolve("", f"{reference.get('href')}/content.xml")))
        for chart in content.iterfind("body/chart/chart"):
            if titles := [squeezed(" ".join(title.itertext())) for title in chart.iter("title")]:
                yield Block(f"Chart: {'; '.join(titles)}")
            for table in chart.iterfind("table"):
                yield tables.block(self._rows(table), self._source)


def _length(text: str) -> float:
    return float(text[:-2]) * _MILLIMETRES[text[-2:]] if text[-2:] in _MILLIMETRES else 0
