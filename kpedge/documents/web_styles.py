"""Edits a page's tree to say what a browser shows: nothing struck or hidden, and a gap where text stands apart."""

import posixpath
import re
from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kpedge.documents import css, inline

# Attributes by which this module tells the others what it found.
POSITION, NUMERALS, OPENS = "data-kpedge-position", "data-kpedge-numerals", "data-kpedge-opens"

_OPENERS = (
    "button, summary, dt, label[for], [onclick], [aria-expanded], [role=button], a[href^='#'], a[href^=javascript]"
)
_REFERENCES = (
    *("aria-controls", "href", "onclick", "for"),
    *("data-target", "data-bs-target", "data-tab", "data-toggle"),
)
_FOLD_NAMES = re.compile(
    r"accordion|answer|collaps|expand|faq|spoiler|toggle|carousel|(?<![a-z])(?:tab(?!le)|more|slide)"
)
# A formula is drawn from these, and is there once more as MathML.
_DRAWN_FORMULAS = ".katex-mathml + .katex-html, mjx-container:has(math) > [aria-hidden]"
_SUBHEADINGS = ("h2", "h3", "h4", "h5", "h6")
_NEVER_APART = {"html", "head", "body", "div", "p", "li", "tr", "td", "th", "sup", "sub"}
_INITIAL = re.compile(r"\W?[^\W\d]")
_SOME_SPACE = re.compile(r"auto|[\d.]*[1-9].*")


def apply(tree: LexborHTMLParser, linked: Callable[[str], str]) -> None:
    """`linked` gives the style sheet at an address."""
    styled = css.styles(tree, _sheets(tree, linked))
    # Scripts fade such text in as the reader scrolls to it.
    is_scripted = tree.css_first("script") is not None
    hidden = [
        node
        for node, style in styled
        if style.get("display") == "none"
        or (style.get("visibility") == "hidden" and (not is_scripted or "visibility" in _value(node, "style")))
    ]
    unseen = _never_shown(tree, hidden, is_scripted)
    struck: set[int] = set()
    for node, style in styled:
        if "line-through" in style.get("text-decoration", "") and node.mem_id not in struck:
            struck.update(each.mem_id for each in node.traverse())
            _strike(node)
        _lay_out(node, style)
    remove([*unseen, *tree.css(_DRAWN_FORMULAS)])


def remove(nodes: list[LexborNode]) -> None:
    # Only unlinked, because the list may hold a node twice, or one inside another.
    for node in {node.mem_id: node for node in nodes}.values():
        node.decompose(recursive=False)


def size(node: LexborNode) -> int:
    return len("".join(node.text().split()).replace(inline.GAP, "").replace(inline.APART, ""))


def _sheets(tree: LexborHTMLParser, linked: Callable[[str], str]) -> Iterator[str]:
    imported: set[str] = set()

    def with_imports(sheet: str, address: str) -> Iterator[str]:
        for relative in css.imports(sheet):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(address), relative))
            if target not in imported:  # Sheets may import each other.
                imported.add(target)
                yield from with_imports(linked(target), target)
        yield sheet.removeprefix("\ufeff")

    for node in tree.css("style, link[rel=stylesheet i][href]:not([disabled])"):
        if css.is_for_screen(_value(node, "media")):
            address = _value(node, "href")
            yield from with_imports(node.text() if node.tag == "style" else linked(address), address)


def _never_shown(tree: LexborHTMLParser, hidden: list[LexborNode], is_scripted: bool) -> list[LexborNode]:
    if not hidden or tree.body is None:
        return []
    referred = {
        word
        for name in _REFERENCES
        for node in tree.css("[href^='#']" if name == "href" else f"[{name}]")
        for word in re.findall(r"[\w-]+", _value(node, name))
    }
    whole = size(tree.body) - sum(map(size, tree.body.css("script, style")))
    unseen = []
    for node in hidden:
        # A wrapper around the whole page waits for a script.
        is_page = node.tag in ("html", "body") or (is_scripted and size(node) > whole / 2)
        # These are hidden where something else is drawn in their place.
        is_redrawn = node.css_first("math") or node.tag == "br" or node.attributes.get("type") in ("checkbox", "radio")
        is_opened = size(node) > 0 and (node.id in referred or _is_folded(node))
        if not (is_opened or is_page or is_redrawn):
            unseen.append(node)
    return unseen


def _is_folded(node: LexborNode) -> bool:
    """Whether a click shows it, as it does an answer or a tab. Marks what is clicked."""
    before = _neighbour(node, lambda each: each.prev)
    if before is not None and before.is_element_node:
        after = _neighbour(node, lambda each: each.next)
        # It is all that stands under its heading.
        is_titled = before.tag in _SUBHEADINGS and (after is None or after.tag in (*_SUBHEADINGS, "script"))
        opener = before.css_first(_OPENERS)
        if opener is not None and size(opener) * 2 > size(before):
            opener.attrs[OPENS] = ""
            return True
        if is_titled or before.text().rstrip().endswith(("?", "？", "؟")):
            return True
    if _value(node, "hidden") == "until-found" or _value(node, "role") in ("tabpanel", "region"):
        return True
    names = " ".join(_value(each, name) for each in (node, node.parent or node) for name in ("class", "id"))
    return _FOLD_NAMES.search(names.lower()) is not None


def _neighbour(node: LexborNode, step: Callable[[LexborNode], LexborNode | None]) -> LexborNode | None:
    """The nearest one on that side that has text."""
    found = step(node)
    while found is not None and (found.is_comment_node or not size(found)):
        found = step(found)
    return found


def _strike(node: LexborNode) -> None:
    """The elements stay, so that the other cells keep their columns and the other items their numbers."""
    is_edited = node.tag == "del" and any(each and each.tag == "ins" for each in (node.prev, node.next))
    for each in list(node.traverse(include_text=True)):
        if each.is_text_node:
            text = each.text_content or ""
            # 1<del>4</del><ins>5</ins> is a tracked change within one number.
            each.replace_with("" if is_edited and not re.search(r"\s", text) else inline.struck(text))
    remove([each for each in node.css("img, input") if each != node])


def _lay_out(node: LexborNode, style: dict[str, str]) -> None:
    display = style.get("display", "inline")
    if "flex" in display or "grid" in display:
        for child in list(node.iter()):
            _set_apart(child)
    spaces = (value for name, value in style.items() if name.startswith(("margin", "padding")))
    if display != "inline" or style.get("float") in ("left", "right") or any(map(_SOME_SPACE.fullmatch, spaces)):
        _set_apart(node)
    if style.get("vertical-align") in ("super", "sub") and node.tag == "span":
        node.attrs[POSITION] = style["vertical-align"][:3]
    if "list-style" in style and node.tag in ("ol", "ul", "li"):
        node.attrs[NUMERALS] = style["list-style"]


def _set_apart(node: LexborNode) -> None:
    if not node.is_element_node or node.tag in _NEVER_APART:
        return
    text = node.text().strip()
    # A large first letter belongs to its word.
    if not _INITIAL.fullmatch(text):
        node.insert_before(inline.APART)
        node.insert_after(inline.APART)


def _value(node: LexborNode, attribute: str) -> str:
    return node.attributes.get(attribute) or ""
