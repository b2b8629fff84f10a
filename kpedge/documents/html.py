"""HTML as headings, paragraphs, lists and tables, with no markup left."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kpedge.documents import encoding, inline, tables, web_elements, web_head, web_page, web_styles
from kpedge.documents.document import Document
from kpedge.documents.draft import Block, Draft, squeezed
from kpedge.documents.numerals import numeral
from kpedge.documents.source import SourceFile

_DECLARED = re.compile(rb"<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*[\"']?\s*([\w:.-]+)", re.IGNORECASE)
# In XHTML any element can close itself. An HTML parser would take the rest of the file for the inside of <title/>.
_SELF_CLOSED = re.compile(r"<(?!(?:br|hr|img|meta|link|col|input)\b)([a-zA-Z][\w:-]*)(\s[^<>]*)?/>")
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "center", "details", "div", "dl", "fieldset"),
    *("figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "main", "p", "section"),
    *("summary", "table", "td", "th", "tr", "dt", "dd", "li", "ol", "ul", "pre", *_HEADINGS),
}
_UNREAD = {
    *("script", "style", "noscript", "template", "canvas", "iframe", "object", "video", "audio", "nav"),
    *("dialog", "datalist", "rt", "rp", "annotation", "annotation-xml", "title"),
}
# Side by side in a <div> that has no words of its own, these are boxes, and not the parts of one word.
_BOXES = {"span", "a", "label", "button", "time", "small", "data"}
# By a list's `type` or `list-style`.
_NUMERALS = {
    **{"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "1": "decimal"},
    **{f"{case}-{name}": f"{case}Letter" for case in ("lower", "upper") for name in ("alpha", "latin")},
    **{"lower-roman": "lowerRoman", "upper-roman": "upperRoman", "lower-greek": "lowerGreek", "decimal": "decimal"},
    **{"decimal-leading-zero": "decimalZero", "cjk-ideographic": "chineseCounting"},
}
_MAX_SPAN = 1000
_MAX_DEPTH = 9
_NODES_PER_CHECK = 5000


def read(source: SourceFile) -> Document:
    source.file.seek(0)
    tree = parse(source.file.read(source.size), source)
    scripted = tree.css_first("script") is not None
    title, date = web_head.title(tree), web_head.date(tree)
    web_styles.apply(tree, lambda address: encoding.decode(source.style_sheet(address))[0] or "")
    content = web_page.content(tree)
    found = [] if content is None else _Writer(source).write(content)
    draft = Draft(source)
    draft.enter(len(_HEADINGS), title)  # At the deepest level, so that any heading replaces it.
    draft.add(found)
    if not found and scripted:
        raise source.refusal("has no text: its scripts make the page. Print it to a PDF from a browser, and add that.")
    return replace(draft.finish("html"), title=title, date=date)


def parse(data: bytes, source: SourceFile, xhtml: bool = False, charset: str | None = None) -> LexborHTMLParser:
    declared = _DECLARED.search(data, 0, 8192)
    text = source.decode(data, charset or (declared[1].decode() if declared else None))
    if xhtml or text.startswith("<?xml"):
        text = _SELF_CLOSED.sub(r"<\1\2></\1>", text)
    return LexborHTMLParser(text)


def blocks(body: LexborNode | None, source: SourceFile, linked: Callable[[str], str] = lambda _: "") -> list[Block]:
    """All that a browser shows of a page, menus too. `linked` gives the style sheet at an address."""
    if body is None:
        return []
    web_styles.apply(body.parser, linked)
    return _Writer(source).write(body)


@dataclass
class _List:
    """`style` is how its numbers are written, or None for bullets."""

    style: str | None
    number: int = 1
    step: int = 1


class _Writer:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._blocks: list[Block] = []
        self._pieces: list[str] = []
        self._lists: list[_List] = []
        self._label = ""

    def write(self, root: LexborNode) -> list[Block]:
        # Not recursive, because unclosed tags can nest a page thousands deep.
        waiting: list[LexborNode | str] = _reversed_children(root)
        visited = 0
        while waiting:
            node = waiting.pop()
            if isinstance(node, str):
                self._close(node)
            elif node.tag == "-text":
                self._pieces.append((node.text_content or "").replace("\n", " "))
            elif (tag := node.tag) and tag not in _UNREAD and self._open(tag, node):
                waiting += [tag, *_reversed_children(node)]
            if (visited := visited + 1) % _NODES_PER_CHECK == 0:
                self._source.reporter.check()
        self._flush()
        return self._blocks

    def _open(self, tag: str, node: LexborNode) -> bool:
        """Returns whether the children are still to be read."""
        if tag in _BLOCKS:
            self._flush()
        elif tag in _BOXES and _follows_box(node):
            self._pieces.append(inline.APART)
        if node.attributes.get("role") in ("checkbox", "radio", "switch") and tag != "input":
            self._pieces.append(inline.tick(node.attributes.get("aria-checked") == "true"))
        position = node.attributes.get(web_styles.POSITION) if tag == "span" else tag
        if tag == "br":
            self._pieces.append("\n")
        elif (shown := web_elements.text(node, tag)) is not None:
            self._pieces.append(shown.replace("\n", " "))
        elif position in ("sup", "sub") and len(text := inline.joined([node.text()])) < 30:
            self._pieces.append(inline.lowered(text) if position == "sub" else _raised(node, text))
        elif tag == "pre":
            for line_break in node.css("br"):
                line_break.replace_with("\n")
            self._blocks.append(Block(inline.joined([node.text().replace(inline.APART, "")]).replace("\xa0", " ")))
        elif tag in _HEADINGS and node.css_first("p, table, h1, h2, h3, h4, h5, h6") in (None, node):
            image = node.css_first("img[alt]")
            title = self._flat(node).rstrip("¶# ") or (image and image.attributes["alt"]) or ""
            self._blocks.append(Block(title, level=_HEADINGS[tag]))
        elif tag == "table" and (rows := _data_rows(node)):
            self._blocks += [Block(self._flat(child)) for child in node.iter() if child.tag == "caption"]
            self._blocks.append(tables.block(tables.with_forms(self._rows(rows)), self._source))
        else:
            self._enter_list(tag, node)
            return True
        return False

    def _enter_list(self, tag: str, node: LexborNode) -> None:
        if tag in ("ul", "ol"):
            style = _numerals(node) or ("decimal" if tag == "ol" else None)
            if "reversed" in node.attributes:
                items = sum(child.tag == "li" for child in node.iter())
                self._lists.append(_List(style, _number(node, "start", items), -1))
            else:
                self._lists.append(_List(style, _number(node, "start")))
        elif tag == "li":
            current = self._lists[-1] if self._lists else _List(None)
            number = _number(node, "value", current.number)
            current.number = number + current.step
            style = _numerals(node) or current.style
            mark = f"{numeral(number, style)}." if style else "-"
            self._label = f"{'  ' * min(len(self._lists) - 1, _MAX_DEPTH)}{mark} "

    def _close(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._flush()
        if tag in ("ul", "ol"):
            self._lists.pop()
        elif tag == "li":
            self._label = ""

    def _flush(self) -> None:
        text = re.sub(r"\n{3,}", "\n\n", "\n".join(map(squeezed, inline.joined(self._pieces).split("\n")))).strip()
        self._pieces.clear()
        if text:
            self._blocks.append(Block(self._label + text, item=bool(self._label)))
            self._label = ""

    def _flat(self, node: LexborNode) -> str:
        return squeezed(" ".join(block.text for block in _Writer(self._source).write(node)))

    def _rows(self, rows: list[tuple[LexborNode, list[LexborNode]]]) -> Iterator[tables.Row]:
        hanging: dict[int, tuple[int, str, bool]] = {}  # By column: the last row, the text, whether it is merged.
        # Rows that each begin with a header cell, with no header above them, are labels and their values.
        labelled = all(cells[0].tag == "th" for _, cells in rows if len(cells) > 1)
        for number, (row, cells) in enumerate(rows, 1):
            self._source.reporter.check()
            hanging = {column: cell for column, cell in hanging.items() if cell[0] >= number}
            column, only_headers = 0, True
            for cell in cells:
                while column in hanging:
                    column += 1
                text, last = self._flat(cell), number + min(_number(cell, "rowspan"), _MAX_SPAN) - 1
                only_headers = only_headers and (cell.tag == "th" or not text)
                for offset in range(min(_number(cell, "colspan"), _MAX_SPAN) or 1):
                    hanging[column + offset] = (last, text, offset > 0)
            header = only_headers or (row.parent is not None and row.parent.tag == "thead")
            texts = {column: text for column, (_, text, _) in sorted(hanging.items()) if text}
            merged = frozenset(column for column in list(texts)[1:] if hanging[column][2])
            yield tables.Row(number, texts, merged, True if header else False if labelled else None)


def _follows_box(node: LexborNode) -> bool:
    before, parent = node.prev, node.parent
    if before is None or parent is None or before.tag not in _BOXES:
        return False
    left, right = before.text(), node.text()
    if "button" in (node.tag, before.tag) or node.tag == before.tag != "span":
        # An editor may split one link into several.
        return node.tag != "a" or node.attributes.get("href") != before.attributes.get("href")
    touch = left[-1:].isalnum() and (right[:1].isalnum() or right[:1] in "$€£¥")
    is_spelled = (len(left) == 1 and left.isalpha()) or (len(right) == 1 and right.isalpha())
    around = (parent.first_child, before.prev, node.next, parent.last_child)
    return touch and not is_spelled and parent.tag in ("div", "li") and not any(map(web_elements.is_words, around))


def _raised(node: LexborNode, text: str) -> str:
    # A link here is the mark of a citation, which would stand in the middle of a phrase.
    is_linked = node.css_first("a") or (node.parent and node.parent.tag == "a")
    return inline.GAP if is_linked else inline.raised(text.replace("\n", " "))


def _numerals(node: LexborNode) -> str | None:
    names = (node.attributes.get(web_styles.NUMERALS) or node.attributes.get("type") or "").split()
    return next((_NUMERALS[name] for name in names if name in _NUMERALS), None)


def _reversed_children(node: LexborNode) -> list[LexborNode | str]:
    return list(node.iter(include_text=True))[::-1]  # type: ignore[return-value]


def _data_rows(table: LexborNode) -> list[tuple[LexborNode, list[LexborNode]]]:
    """The rows and their cells; none if the table only lays out the page."""
    rows = [
        (row, cells)
        for group in table.iter()
        for row in group.iter()
        if row.tag == "tr" and (cells := [cell for cell in row.iter() if cell.tag in ("td", "th")])
    ]
    if len(rows) < 2 or all(len(cells) == 1 for _, cells in rows) or table.attributes.get("role") == "presentation":
        return []
    has_header = any(cell.tag == "th" for _, cells in rows for cell in cells)
    holds_page = any(cell.css_first("table, h1, h2, h3, p + p + p") for _, cells in rows for cell in cells)
    return [] if holds_page and not has_header else rows


def _number(node: LexborNode, attribute: str, default: int = 1) -> int:
    text = (node.attributes.get(attribute) or "").strip()
    return int(text) if text.isdecimal() and len(text) < 10 else default
