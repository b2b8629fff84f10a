"""What Word's styles make of a paragraph or a run: a heading, an item of a list, struck or hidden text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

LEVELS = 9
_OFF = ("0", "false", "off")
# Set by both a paragraph's style and a run's, one of these is off again.
_TOGGLES = ("b", "strike", "vanish")


def localize(root: Element) -> Element:
    """Drops the namespaces, in which alone the strict and the usual form of the format differ."""
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if element.attrib:
            element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    return root


def setting(element: Element, path: str) -> str | None:
    found = _descend(element, path)
    return None if found is None else found.get("val")


def is_on(element: Element, path: str) -> bool:
    found = _descend(element, path)
    return found is not None and found.get("val") not in _OFF


def number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 6 else default


def _descend(element: Element, path: str) -> Element | None:
    # `find` is many times faster for one tag than for a path.
    for tag in path.split("/"):
        if (child := element.find(tag)) is None:
            return None
        element = child
    return element


@dataclass(frozen=True)
class Style:
    """A paragraph's style. `ids` has its own and those that it is based on. `heading` is a level, or 0."""

    ids: tuple[str, ...]
    name: str
    heading: int
    list_id: str | None
    list_level: int | None

    @property
    def is_contents(self) -> bool:
        """Whether this is a line of a generated table of contents."""
        return re.fullmatch(r"toc ?[1-9]", self.name) is not None


@dataclass(frozen=True)
class Look:
    """How a run is shown. `position` is "superscript", "subscript" or neither."""

    bold: bool
    struck: bool
    hidden: bool
    position: str
    font: str


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get("styleId"): style for style in root.findall("style")}
        self._run_properties: dict[str | None, dict[str, str]] = {}
        self.language = setting(root, "docDefaults/rPrDefault/rPr/lang") or "en"

    def of(self, paragraph: Element) -> Style:
        style_id = setting(paragraph, "pPr/pStyle")
        chain = [paragraph, *self._ancestry(style_id)]

        def inherited(path: str) -> str | None:
            return next(filter(None, (setting(each, path) for each in chain)), None)

        # The names of built-in styles are English in every language of Word; their ids are not.
        name = (inherited("name") or style_id or "").lower()
        if named := re.fullmatch(r"heading ?([1-9])|title", name):
            heading = int(named[1] or 1)
        else:
            heading = number(inherited("pPr/outlineLvl"), LEVELS) + 1
        level = inherited("pPr/numPr/ilvl")
        return Style(
            tuple(each.attrib["styleId"] for each in chain[1:]),
            name,
            heading if heading <= LEVELS else 0,
            inherited("pPr/numPr/numId"),
            min(number(level, 0), LEVELS - 1) if level else None,
        )

    def look(self, run: Element, paragraph: Element) -> Look:
        own = _properties(run)
        outer, inner = self._inherited(setting(paragraph, "pPr/pStyle")), self._inherited(own.get("rStyle"))
        found = outer | inner
        for name in _TOGGLES:
            if name in outer and name in inner:
                found[name] = "off" if (outer[name] in _OFF) == (inner[name] in _OFF) else "on"
        found |= own
        on = {name for name, value in found.items() if value not in _OFF}
        struck = "strike" in on or "dstrike" in on
        return Look("b" in on, struck, "vanish" in on, found.get("vertAlign", ""), found.get("rFonts", ""))

    def _inherited(self, style_id: str | None) -> dict[str, str]:
        if style_id not in self._run_properties:
            found: dict[str, str] = {}
            for style in self._ancestry(style_id):
                found = _properties(style) | found
            self._run_properties[style_id] = found
        return self._run_properties[style_id]

    def _ancestry(self, style_id: str | None) -> Iterator[Element]:
        seen = set()
        while style_id and style_id in self._styles and style_id not in seen:
            seen.add(style_id)
            yield self._styles[style_id]
            style_id = setting(self._styles[style_id], "basedOn")


def _properties(owner: Element) -> dict[str, str]:
    return {each.tag: each.get("val") or each.get("ascii", "") for group in owner.findall("rPr") for each in group}
