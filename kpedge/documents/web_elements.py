"""The text of elements that show something other than their children: form fields, icons and formulas."""

import re
from operator import attrgetter
from xml.etree.ElementTree import Element, SubElement

from selectolax.lexbor import LexborNode

from kpedge.documents import equations, inline

_NOT_FILLED_IN = ("hidden", "password", "submit", "reset", "button", "image", "file", "search", "color", "range")
_FILE_NAME = re.compile(r".*\.(?:png|jpe?g|gif|svg|webp)|image|picture|photo|icon|spacer", re.IGNORECASE)
_ICON_CLASSES = {
    "✓": re.compile(r"\b(?:fa|bi|icon|glyphicon|lucide)-(?:circle-)?(?:check|ok|tick)\b"),
    "✗": re.compile(
        r"\b(?:fa|bi|icon|glyphicon|lucide)-(?:circle-)?(?:times|xmark|x|cross|close)(?:-circle|-lg)?(?!\S)"
    ),
}
_MAX_ICON_NAME = 30
_MAX_ICON_WORDS = 3
_MAX_FORMULA_DEPTH = 100


def text(node: LexborNode, tag: str) -> str | None:
    """None for an element whose children are its text."""
    match tag:
        case "input":
            return _field(node)
        case "select":
            return f" {', '.join(option.text() for option in node.css('option[selected]'))} "
        case "textarea":
            return f" {node.text()} "
        case "math":
            return inline.GAP + equations.from_mathml(_as_xml(node, Element(tag), 0)) + inline.GAP
        case "img" | "svg":
            return _icon(node)
        case "i" | "span" if node.child is None:
            return _icon(node)
    return None


def is_words(node: LexborNode | None) -> bool:
    """Whether it is text, and more than space."""
    return node is not None and node.is_text_node and bool(inline.joined([node.text_content or ""]).strip())


def _field(node: LexborNode) -> str:
    attributes = node.attributes
    kind = (attributes.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        # One with a role is the switch of a menu.
        return "" if attributes.get("role") == "button" else inline.tick("checked" in attributes)
    return "" if kind in _NOT_FILLED_IN else f" {attributes.get('value') or ''} "


def _icon(node: LexborNode) -> str:
    """The name of a picture that stands for a word, as a tick does in a table's cell or beside a label."""
    attributes = node.attributes
    title = node.css_first("title")
    name = attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or (title and title.text())
    if not name or attributes.get("aria-hidden") == "true":
        name = next((sign for sign, names in _ICON_CLASSES.items() if names.search(attributes.get("class") or "")), "")
    if not name or _FILE_NAME.fullmatch(name):
        return ""
    # Out of the wrappers that hold nothing else.
    while (holder := node.parent) and holder.tag in ("span", "i", "div", "p", "center") and _is_alone(node):
        node = holder
    place = holder and holder.tag
    if place in ("td", "th", "dd") and _is_alone(node):
        return f" {name} "
    is_in_line = place in ("li", "td", "dd") or is_words(node.prev) or is_words(node.next)
    is_short = len(name) <= _MAX_ICON_NAME and len(name.split()) <= _MAX_ICON_WORDS
    return f" {name} " if is_in_line and is_short else ""


def _is_alone(node: LexborNode) -> bool:
    for step in (attrgetter("prev"), attrgetter("next")):
        other = step(node)
        while other is not None and not other.is_element_node and not is_words(other):
            other = step(other)
        if other is not None:
            return False
    return True


def _as_xml(node: LexborNode, element: Element, depth: int) -> Element:
    element.attrib = {name: value or "" for name, value in node.attributes.items()}
    element.text = node.text(deep=False)
    for child in node.iter() if depth < _MAX_FORMULA_DEPTH else ():
        if child.is_element_node:
            _as_xml(child, SubElement(element, (child.tag or "").rpartition(":")[2]), depth + 1)
    return element
