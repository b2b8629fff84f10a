"""Separates a web page's content from the menus and banners around it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kpedge.documents.web_styles import OPENS, remove, size

_NEVER_CONTENT = (
    "script, style, noscript, template, nav, [role=navigation], [role=search], [role=menu], [role=menubar], "
    "[role=toolbar], [role=dialog], [role=alertdialog]"
)
_FRAME = "header, footer, aside, [role=banner], [role=contentinfo], [role=complementary]"
_CONTACTS = "a[href^='tel:'], a[href^='mailto:'], address"
_GROUPS = {"div", "section", "header", "footer", "aside", "ul", "ol", "li", "p", "form"}
# A phone number, a price or opening hours; or a sentence.
_STATEMENT = re.compile(r"\d\D{0,5}\d|(?:\w\S*\s+){4}\w|[。@]")
# A restaurant's "menu" is content, so these names count only for what is mostly links.
_LINK_NAMES = re.compile(
    r"(?<![a-z])(?:(?:top|main|side|sub|site)?(?:nav|menu)(?:bar|box|igation|s)?|sidebar|breadcrumbs?|toc|footer"
    r"|header|share|social|related|pagination|pager|skip|jump|editsection|catlinks|headerlink|backlink)(?![a-z])"
)
_NOISE_NAMES = re.compile(r"(?<![a-z])(?:noprint|printfooter|consent|cookies?[-_]?(?:banner|notice|bar)|advert)")


def content(tree: LexborHTMLParser) -> LexborNode | None:
    """The body, from which all that is not content has been removed."""
    body = tree.body
    if body is None:
        return None
    remove(body.css(_NEVER_CONTENT))
    main = max(body.css("main, [role=main]"), key=size, default=None)
    root = main if main is not None and size(main) else body
    # A wrapper around most of the text is content whatever it is called.
    half = size(root) / 2
    remove([node for node in body.css("[class], [id], button") if _is_noise(node) and size(node) <= half])
    named = [node for node in body.css("[class], [id]") if _LINK_NAMES.search(_names(node)) and _is_mostly_links(node)]
    if root is body:
        named += [node for node in body.css(_FRAME) if not _in_article(node)]
        named += [node for node in body.css("ul") if not _in_article(node) and _is_link_bar(node)]
    frames = [node for node in named if size(node) <= half and node.css_first("h1") is None]
    remove(_menus([*frames, *_around(root)]))
    return body


def _around(main: LexborNode) -> list[LexborNode]:
    """The rest of the page."""
    found = []
    while main.tag != "body" and main.parent is not None:
        found += [node for node in main.parent.iter() if node.is_element_node and node.mem_id != main.mem_id]
        main = main.parent
    return found


def _menus(frames: list[LexborNode]) -> list[LexborNode]:
    """The parts of headers, footers and sidebars that only lead elsewhere. An address or a warning among them stays."""
    found = []
    while frames:
        node = frames.pop()
        if _is_mostly_links(node) and not _states_something(node):
            found.append(node)
        else:
            frames += [child for child in node.iter() if child.tag in _GROUPS]
    return found


def _states_something(node: LexborNode) -> bool:
    if node.css_first(_CONTACTS):
        return True
    linked = {each.mem_id for link in node.css("a[href]") for each in link.traverse(include_text=True)}
    texts = (each for each in node.traverse(include_text=True) if each.is_text_node and each.mem_id not in linked)
    return any(_STATEMENT.search(each.text_content or "") for each in texts)


def _is_noise(node: LexborNode) -> bool:
    if node.tag == "button":
        # A longer one, or one in a heading, is a question that unfolds its answer.
        is_title = node.parent is not None and re.fullmatch("h[1-6]|dt", node.parent.tag or "") is not None
        return len(node.text().split()) < 3 and not is_title and OPENS not in node.attributes
    if _NOISE_NAMES.search(_names(node)):
        return node.css_first("h1, h2") is None and not _is_named_after_heading(node)
    return False


def _names(node: LexborNode) -> str:
    return f"{node.attributes.get('class') or ''} {node.id or ''}".lower()


def _is_named_after_heading(node: LexborNode) -> bool:
    """As <section id="informed-consent"> is."""
    heading = node.css_first("h3, h4, h5, h6") or node
    name, title = (re.sub(r"[\W\d_]", "", each).lower() for each in (node.id or "", heading.text()))
    return bool(name) and name == title


def _is_mostly_links(node: LexborNode) -> bool:
    if node.tag in ("h2", "h3", "h4", "h5", "h6") or (node.tag == "a" and _is_whole_heading(node)):
        return False
    return sum(map(size, node.css("a[href]"))) * 2 > size(node)


def _is_whole_heading(link: LexborNode) -> bool:
    parent = link.parent
    return parent is not None and re.fullmatch("h[1-6]", parent.tag or "") is not None and size(parent) == size(link)


def _is_link_bar(node: LexborNode) -> bool:
    """A list of nothing but links of a word or two, such as Home, About and Contact, that no sentence leads to."""
    links, before = node.css("a[href]"), node.prev
    while before is not None and not size(before):
        before = before.prev
    if before is not None and before.tag == "p" and before.text().rstrip().endswith(":"):
        return False
    return len(links) > 2 and sum(map(size, links)) == size(node) <= 10 * len(links)


def _in_article(node: LexborNode) -> bool:
    parent = node.parent
    while parent is not None and parent.tag not in ("article", "section"):
        parent = parent.parent
    return parent is not None
