"""PowerPoint's PPTX. Only the markup is unpacked, never a picture or a film."""

import functools
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from kpedge.documents import tables
from kpedge.documents.archive import Archive
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, squeezed, superscript
from kpedge.documents.numerals import numeral
from kpedge.documents.slides import charts, deck
from kpedge.documents.slides.deck import Box, Shape, Slide
from kpedge.documents.source import SourceFile

_ON, _OFF = ("1", "true"), ("0", "false")
_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_NUMERALS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}


def read(source: SourceFile) -> Document:
    reader = _Reader(source)
    main = "ppt/presentation.xml"
    links = reader.archive.targets(main)
    names = [links[_reference(entry, "id")] for entry in reader.archive.xml(main).iterfind("{*}sldIdLst/{*}sldId")]
    return deck.document(source, "pptx", map(reader.slide, names), len(names))


class _Reader:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self.archive = Archive(source)
        self._template = functools.cache(self._template_of)

    def slide(self, name: str) -> Slide | None:
        if name not in self.archive:
            raise ValueError("a slide is missing")
        root, related = self.archive.xml(name), self.archive.related(name)
        if root.get("show") in _OFF:
            return None
        template = self._template(related.get("slideLayout", ""))
        shapes = list(self._shapes(root.findall("{*}cSld/{*}spTree/*"), self.archive.targets(name), template))
        notes = []
        for shape in self.archive.xml(related.get("notesSlide", "")).iterfind(".//{*}sp"):
            if _role(shape)[0] not in _FURNITURE:
                notes += _paragraphs(shape, bulleted=False)
        return Slide(shapes, notes)

    def _template_of(self, layout: str) -> dict[str, Box]:
        """Where the layout or its master puts each placeholder, by its type and by its index."""
        boxes: dict[str, Box] = {}
        for part in (self.archive.related(layout).get("slideMaster", ""), layout):
            for shape in self.archive.xml(part).iterfind(".//{*}sp"):
                role, index = _role(shape)
                if role and (box := _box(shape) or boxes.get("body" if role == "obj" else role)):
                    boxes[role] = boxes[index] = box
        return boxes

    def _shapes(self, elements: list[Element], links: dict[str, str], template: dict[str, Box]) -> Iterator[Shape]:
        for element in elements:
            tag = element.tag.rpartition("}")[2]
            role, index = _role(element)
            if role in _FURNITURE or any(each.get("hidden") in _ON for each in element.iterfind("*/{*}cNvPr")):
                continue
            box = _box(element) or template.get(index) or template.get(role) or Box()
            if tag == "sp":
                yield Shape(box, _paragraphs(element, bulleted=role in ("body", "obj")), role in _TITLES)
            elif tag == "grpSp":
                yield Shape(box, deck.in_reading_order(list(self._shapes(list(element), links, template))))
            elif tag == "graphicFrame":
                yield Shape(box, list(self._graphic(element, links)))
            elif tag == "AlternateContent":
                yield from self._shapes(list(element[0]), links, template)

    def _graphic(self, frame: Element, links: dict[str, str]) -> Iterator[Block]:
        for table in frame.iterfind(".//{*}tbl"):
            yield deck.table(list(_rows(table)), self._source)
        for chart in frame.iterfind(".//{*}chart"):
            yield from charts.blocks(self.archive.xml(links.get(_reference(chart, "id"), "")), self._source)
        for smart_art in frame.iterfind(".//{*}relIds"):
            yield from _diagram(self.archive.xml(links.get(_reference(smart_art, "dm"), "")))


def _reference(element: Element, name: str) -> str:
    """An attribute in the namespace of relationships, which the strict form of the format spells otherwise."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def _role(shape: Element) -> tuple[str, str]:
    """The type and the index of a placeholder. Both are empty for any other shape."""
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return ("", "") if placeholder is None else (placeholder.get("type", "obj"), placeholder.get("idx", "0"))


def _box(shape: Element) -> Box | None:
    for frame in (*shape.findall("{*}xfrm"), *shape.findall("*/{*}xfrm")):
        corner, size = frame.find("{*}off"), frame.find("{*}ext")
        if corner is not None and size is not None:
            return Box(
                *(
                    float(each.get(key, 0))
                    for each, keys in ((corner, ("x", "y")), (size, ("cx", "cy")))
                    for key in keys
                )
            )
    return None


def _paragraphs(shape: Element, bulleted: bool) -> list[Block]:
    blocks = []
    counts: dict[int, int] = {}  # By depth, the items so far of each numbered list that is open.
    for paragraph in shape.iterfind("{*}txBody/{*}p"):
        if not (text := "".join(_runs(paragraph))).strip():
            continue
        depth = sum(int(style.get("lvl", 0)) for style in paragraph.iterfind("{*}pPr"))
        numbering = paragraph.find("{*}pPr/{*}buAutoNum")
        counts = {level: count for level, count in counts.items() if level < depth + (numbering is not None)}
        if numbering is not None:
            counts[depth] = counts.get(depth, 0) + 1
            number = min(int(numbering.get("startAt", 1)), 32767) + counts[depth] - 1
            mark = numeral(number, _NUMERALS.get(numbering.get("type", "")[:7], "decimal")) + "."
        elif paragraph.find("{*}pPr/{*}buChar") is not None:
            mark = "-"
        else:
            mark = "-" if bulleted and paragraph.find("{*}pPr/{*}buNone") is None else ""
        blocks.append(deck.paragraph(text, mark, depth))
    return blocks


def _runs(parent: Element) -> Iterator[str]:
    for run in parent:
        tag = run.tag.rpartition("}")[2]
        style = next((each.attrib for each in run.iterfind("{*}rPr")), {})
        if tag == "br":
            yield "\n"
        elif tag in ("r", "fld"):
            text = run.findtext("{*}t", "")
            if style.get("strike", "noStrike") == "noStrike":
                yield superscript(text) if style.get("baseline", "0")[:1] not in "0-" else text
        else:
            # The parts of an equation would otherwise run together: 1/2 as 12.
            yield {"den": "/", "sup": "^", "sub": "_"}.get(tag, "") if len(run) else ""
            yield from _runs(run)


def _flat(body: Element, path: str) -> str:
    return squeezed(" ".join("".join(_runs(paragraph)) for paragraph in body.iterfind(path)))


def _rows(table: Element) -> Iterator[tables.Row]:
    # A new table has `firstRow` set whatever it will hold, so that marks no header.
    above: dict[int, str] = {}
    for number, row in enumerate(table.iterfind("{*}tr"), 1):
        texts: dict[int, str] = {}
        merged = set()
        for column, cell in enumerate(row.iterfind("{*}tc")):
            if cell.get("hMerge") in _ON:
                text = texts.get(column - 1, "")
                merged.add(column)
            else:
                text = above.get(column, "") if cell.get("vMerge") in _ON else _flat(cell, "{*}txBody/{*}p")
            if text:
                texts[column] = text
        above = texts
        yield tables.Row(number, texts, frozenset(merged & texts.keys()))


def _diagram(data: Element) -> Iterator[Block]:
    """SmartArt, as the outline that it was typed as."""
    points = {point.get("modelId"): point for point in data.iterfind("{*}ptLst/{*}pt")}
    children: dict[str | None, list[str | None]] = {}
    for link in sorted(data.iterfind("{*}cxnLst/{*}cxn"), key=lambda link: -int(link.get("srcOrd", 0))):
        if link.get("type", "parOf") == "parOf":
            children.setdefault(link.get("srcId"), []).append(link.get("destId"))
    waiting = [(name, -1) for name, point in points.items() if point.get("type") == "doc"]
    while waiting:
        name, depth = waiting.pop()
        if (point := points.pop(name, None)) is not None:
            yield deck.paragraph(_flat(point, "{*}t/{*}p"), "-", depth)
            waiting += [(child, depth + 1) for child in children.get(name, ())]
