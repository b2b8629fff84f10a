"""The text of a Word paragraph as it stands on the page: without what is struck, deleted or hidden."""

from collections import deque
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from kpedge.documents import equations, inline, word_symbols
from kpedge.documents.draft import squeezed
from kpedge.documents.word_styles import Styles, is_on, number, setting

# Properties, tracked deletions, the second copy of a drawing, and pronunciation guides.
UNREAD = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback", "rt"}
OBJECTS = {"chart", "OLEObject"}
_ANCHORED = {"txbxContent", "relIds", *OBJECTS}
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


class Notes:
    """Footnotes and endnotes, numbered as they are cited."""

    def __init__(self, notes: list[Element]) -> None:
        self._uncited = {(f"{note.tag}Reference", note.get("id")): note for note in notes}
        self._cited: deque[tuple[str, Element]] = deque()
        self._count = 0

    def cite(self, reference: Element) -> str:
        if (note := self._uncited.pop((reference.tag, reference.get("id")), None)) is None:
            return ""
        self._count += 1
        self._cited.append((f"[{self._count}]", note))
        return f"[{self._count}]"

    def take_cited(self) -> Iterator[tuple[str, Element]]:
        while self._cited:
            yield self._cited.popleft()


def read(paragraph: Element, styles: Styles, notes: Notes) -> tuple[str, list[Element]]:
    """Its text, and the text boxes, diagrams and objects that are anchored in it."""
    anchored: list[Element] = []

    def run(element: Element) -> str:
        look = styles.look(element, paragraph)
        if look.hidden:
            return ""
        text = "".join(pieces(element, look.font, look.struck))
        if look.struck:
            return inline.struck(text)
        if look.position == "superscript":
            return inline.raised(text)
        return inline.lowered(text) if look.position == "subscript" else text

    def pieces(parent: Element, font: str = "", is_struck: bool = False) -> Iterator[str]:
        for element in parent:
            match element.tag:
                case "r":
                    yield run(element)
                case "t":
                    yield word_symbols.typed((element.text or "").replace("\n", " "), font)
                case "sym":
                    yield word_symbols.character(element)
                case "oMath":
                    yield (
                        inline.GAP
                        + equations.from_word(element, run)
                        + ("\n" if parent.tag == "oMathPara" else inline.GAP)
                    )
                case "ffData":
                    yield _choice(element)
                case "textpath":  # A watermark, or WordArt.
                    yield f" {element.get('string', '')} "
                case "footnoteReference" | "endnoteReference":
                    yield "" if is_struck else notes.cite(element)
                case tag if tag in _CHARACTERS:
                    yield _CHARACTERS[tag]
                case tag if tag in _ANCHORED:
                    anchored.append(element)
                case tag if tag not in UNREAD and not _is_hidden_drawing(element):
                    yield from pieces(element, font, is_struck)

    lines = inline.joined(pieces(paragraph)).split("\n")
    return "\n".join(filter(None, map(squeezed, lines))), anchored


def _choice(field: Element) -> str:
    """The state of a form's checkbox or drop-down list, which Word does not store as text."""
    if (box := field.find("checkBox")) is not None:
        return inline.tick(is_on(box, "default" if box.find("checked") is None else "checked"))
    entries = [entry.get("val", "") for entry in field.findall("ddList/listEntry")]
    chosen = number(setting(field, "ddList/result") or setting(field, "ddList/default"), 0)
    return inline.GAP + entries[chosen] + inline.GAP if chosen < len(entries) else ""


def _is_hidden_drawing(element: Element) -> bool:
    properties = element.find("docPr")
    return properties is not None and properties.get("hidden") in ("1", "true")
