"""Separates a web page's content from the menus, banners and hidden parts around it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_NEVER_CONTENT = (
    "script, style, noscript, template, nav, [role=navigation], [role=search], [role=menu], [role=menubar], "
    "[role=toolbar], [role=dialog], [role=alertdialog]"
)
_FRAME = "header, footer, aside, [role=banner], [role=contentinfo], [role=complementary]"
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
# A restaurant's "menu" is content, so these names count only for what is mostly links.
_LINK_NAMES = re.compile(
    r"(?<![a-z])(?:(?:top|main|side|sub|site)?(?:nav|menu)(?:bar|box|igation|s)?|sidebar|breadcrumbs?|toc|footer"
    r"|header|share|social|related|pagination|pager|skip|jump|editsection|catlinks|headerlink|backlink)(?![a-z])"
)
_NOISE_NAMES = re.compile(r"(?<![a-z])(?:noprint|printfooter|consent|cookies?[-_]?(?:banner|notice|bar)|advert)")


def content(tree: LexborHTMLParser) -> LexborNode | None:
    """The element that holds the content. All else in it is removed from the tree."""
    body = tree.body
    if body is None:
        return None
    _remove(body.css(_NEVER_CONTENT))
    main = max(body.css("main, [role=main]"), key=_size, default=None)
    root = main if main is not None and _size(main) else body
    # A wrapper around most of the text is content whatever it is called, or however it waits for a script.
    half = _size(root) / 2
    suspects = [node for node in root.css("[class], [id], [hidden], [style], button") if _is_noise(node)]
    if root is body:
        suspects += [node for node in root.css(_FRAME) if not _in_article(node) and node.css_first("h1") is None]
        suspects += [node for node in root.css("ul") if not _in_article(node) and _is_link_bar(node)]
    _remove([node for node in suspects if _size(node) <= half])
    return root


def _is_noise(node: LexborNode) -> bool:
    attributes = node.attributes
    if "hidden" in attributes or _HIDING.search(attributes.get("style") or ""):
        # Closed tabs and folded sections can be opened, and a formula is often hidden behind its picture.
        foldable = attributes.get("hidden") == "until-found" or attributes.get("role") in ("tabpanel", "region")
        return not foldable and node.css_first("math") is None
    if node.tag == "button":
        return len(node.text().split()) < 3  # A longer one is a question that unfolds its answer.
    names = f"{attributes.get('class') or ''} {attributes.get('id') or ''}".lower()
    if _NOISE_NAMES.search(names):
        return node.css_first("h1, h2") is None and not _is_named_after_heading(node)
    return bool(_LINK_NAMES.search(names)) and node.css_first("h1") is None and _is_mostly_links(node)


def _is_named_after_heading(node: LexborNode) -> bool:
    """As <section id="informed-consent"> is."""
    heading = node.css_first("h3, h4, h5, h6") or node
    name, title = (re.sub(r"[\W\d_]", "", each).lower() for each in (node.id or "", heading.text()))
    return bool(name) and name == title


def _is_mostly_links(node: LexborNode) -> bool:
    if node.tag in ("h2", "h3", "h4", "h5", "h6") or (node.tag == "a" and _is_whole_heading(node)):
        return False
    return sum(map(_size, node.css("a[href]"))) * 2 > _size(node)


def _is_whole_heading(link: LexborNode) -> bool:
    parent = link.parent
    return parent is not None and re.fullmatch("h[1-6]", parent.tag or "") is not None and _size(parent) == _size(link)


def _is_link_bar(node: LexborNode) -> bool:
    """A list of nothing but links of a word or two, such as Home, About and Contact, that no sentence leads to."""
    links, before = node.css("a[href]"), node.prev
    while before is not None and not _size(before):
        before = before.prev
    if before is not None and before.tag == "p" and before.text().rstrip().endswith(":"):
        return False
    return len(links) > 2 and sum(map(_size, links)) == _size(node) <= 10 * len(links)


def _in_article(node: LexborNode) -> bool:
    parent = node.parent
    while parent is not None and parent.tag not in ("article", "section"):
        parent = parent.parent
    return parent is not None


def _size(node: LexborNode) -> int:
    return len("".join(node.text().split()))


def _remove(nodes: list[LexborNode]) -> None:
    # Only unlinked, because the list may hold a node twice, or one inside another.
    for node in {node.mem_id: node for node in nodes}.values():
        node.decompose(recursive=False)
