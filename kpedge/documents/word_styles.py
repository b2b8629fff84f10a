"""What Word's styles and list definitions make of a paragraph: a heading, or an item with a label."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

_LEVELS = 9
_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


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
    return found is not None and found.get("val") not in ("0", "false", "off")


def _descend(element: Element, path: str) -> Element | None:
    # `find` is many times faster for one tag than for a path.
    for tag in path.split("/"):
        if (child := element.find(tag)) is None:
            return None
        element = child
    return element


@dataclass(frozen=True)
class Style:
    """`heading` is a level, or 0. `contents` marks a line of a generated table of contents."""

    heading: int
    contents: bool
    list_id: str | None
    list_level: int


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get("styleId"): style for style in root.findall("style")}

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
            heading = _number(inherited("pPr/outlineLvl"), _LEVELS) + 1
        return Style(
            heading if heading <= _LEVELS else 0,
            re.fullmatch(r"toc ?[1-9]", name) is not None,
            inherited("pPr/numPr/numId"),
            min(_number(inherited("pPr/numPr/ilvl"), 0), _LEVELS - 1),
        )

    def _ancestry(self, style_id: str | None) -> Iterator[Element]:
        seen = set()
        while style_id and style_id in self._styles and style_id not in seen:
            seen.add(style_id)
            yield self._styles[style_id]
            style_id = setting(self._styles[style_id], "basedOn")


class Numbering:
    """Word stores no labels, only the rules for counting. People cite a clause by its label, so they are counted."""

    def __init__(self, root: Element) -> None:
        self._definitions = {each.get("abstractNumId"): each for each in root.findall("abstractNum")}
        self._lists = {each.get("numId"): each for each in root.findall("num")}
        self._counts: dict[str | None, dict[int, int]] = {}
        self._begun: set[str] = set()

    def next(self, list_id: str | None, level: int) -> str | None:
        """The label of the next item, "-" for a bullet, or None if this is no list."""
        if list_id in (None, "0"):
            return None
        if (instance := self._lists.get(list_id)) is None:
            return "-"
        definition_id = setting(instance, "abstractNumId")
        definition = self._definitions.get(definition_id, Element("missing"))
        levels = {_number(each.get("ilvl"), 0): each for each in (*definition.iter("lvl"), *instance.iter("lvl"))}
        if level not in levels or setting(levels[level], "numFmt") == "bullet":
            return "-"

        def start(of: int) -> int:
            return _number(setting(levels[of], "start"), 1) if of in levels else 1

        # Lists with one definition count on from each other, unless one is told to start again.
        counts = self._counts.setdefault(definition_id, {})
        if list_id is not None and list_id not in self._begun:
            self._begun.add(list_id)
            for override in instance.findall("lvlOverride"):
                if restart := setting(override, "startOverride"):
                    counts[_number(override.get("ilvl"), 0)] = _number(restart, 1) - 1
        counts[level] = counts.get(level, start(level) - 1) + 1
        for deeper in range(level + 1, _LEVELS):
            counts.pop(deeper, None)

        def written(match: re.Match[str]) -> str:
            of = int(match[1]) - 1
            return numeral(counts.get(of, start(of)), setting(levels[of], "numFmt") if of in levels else None)

        return re.sub(r"%([1-9])", written, setting(levels[level], "lvlText") or "").strip() or None


def _number(text: str | None, default: int) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 6 else default


def numeral(count: int, style: str | None) -> str:
    if style in ("lowerLetter", "upperLetter") and count > 0:
        text = chr(ord("a") + (count - 1) % 26) * ((count - 1) // 26 + 1)
    elif style in ("lowerRoman", "upperRoman") and count > 0:
        text = ""
        for value, letters in _ROMAN:
            times, count = divmod(count, value)
            text += letters * times
    else:
        return str(count)
    return text.upper() if style.startswith("upper") else text
