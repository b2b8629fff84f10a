"""The few CSS properties that change what a page says, for each element of it."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_SAME = {"text-decoration-line": "text-decoration", "list-style-type": "list-style"}
_WANTED = {
    *("display", "visibility", "float", "text-decoration", "vertical-align", "list-style", *_SAME),
    *("margin-left", "margin-right", "padding-left", "padding-right"),
}
_MENTIONS_WANTED = re.compile("|".join(_WANTED), re.IGNORECASE)
_IMPORT = re.compile(r"""\s*+(?:url\()?+"?+(?P<address>[^":)]+)[")](?P<media>.*)""", re.DOTALL)
# A page is read as on a wide screen.
_OTHER_MEDIA = re.compile(
    r"^(?!.*\b(?:screen|all)\b).*\b(?:print|speech|amzn-mobi)\b|\bnot\b|max-(?:device-)?width|width\s*<"
)
# A browser's own rules, and the classes of Bootstrap and Tailwind, whose files a saved page seldom includes.
_BUILT_IN = """
    [hidden] { display: none }
    s, strike, del, .line-through, .text-decoration-line-through, .strikethrough { text-decoration: line-through }
    .flex, .inline-flex, .d-flex, .d-inline-flex, .grid, .d-grid { display: flex }
"""


@dataclass(frozen=True)
class _Declaration:
    name: str
    value: str
    important: bool


@dataclass(frozen=True)
class _Rule:
    """`needs` has classes and ids, as ".name" and "#name", without which the selector matches nothing."""

    selector: str
    specificity: tuple[int, int, int]
    needs: frozenset[str]
    declarations: tuple[_Declaration, ...]


def styles(tree: LexborHTMLParser, sheets: Iterable[str]) -> list[tuple[LexborNode, dict[str, str]]]:
    """The elements that have any of those properties, each with the values that win the cascade."""
    present = {f"#{node.id}".lower() for node in tree.css("[id]")}
    for node in tree.css("[class]"):
        present.update(f".{name}" for name in (node.attributes["class"] or "").lower().split())
    own = [rule for sheet in sheets for rule in _rules(sheet) if rule.needs <= present]
    rules = [*_rules(_BUILT_IN), *sorted(own, key=lambda rule: rule.specificity)]
    matches = [(node, rule.declarations) for rule in rules for node in _select(tree, rule.selector)]
    matches += [(node, _declarations(node.attributes["style"] or "")) for node in tree.css("[style]")]
    found: dict[int, tuple[LexborNode, dict[str, str]]] = {}
    for important in (False, True):
        for node, declarations in matches:
            for each in declarations:
                if each.important == important:
                    found.setdefault(node.mem_id, (node, {}))[1][each.name] = each.value
    return list(found.values())


def imports(sheet: str) -> list[str]:
    """The relative addresses of the sheets that this one takes in."""
    found = []
    for rule in tinycss2.parse_stylesheet(sheet.removeprefix("\ufeff")) if "@import" in sheet else ():
        if rule.type == "at-rule" and rule.lower_at_keyword == "import":
            match = _IMPORT.match(tinycss2.serialize(rule.prelude))
            if match and is_for_screen(match["media"]):
                found.append(match["address"])
    return found


def is_for_screen(media: str) -> bool:
    return not _OTHER_MEDIA.search(media.lower())


def _select(tree: LexborHTMLParser, selector: str) -> list[LexborNode]:
    try:
        return tree.css(selector)
    except SelectolaxError:  # Such as ::before, which is no element.
        return []


# A book's chapters share their sheets.
@functools.lru_cache(maxsize=8)
def _rules(sheet: str) -> tuple[_Rule, ...]:
    return tuple(_flattened(tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True)))


def _flattened(parsed: list[Any]) -> Iterator[_Rule]:
    for rule in parsed:
        if rule.type == "at-rule" and rule.content and rule.lower_at_keyword in ("media", "layer", "supports"):
            if is_for_screen(tinycss2.serialize(rule.prelude)):
                yield from _flattened(tinycss2.parse_rule_list(rule.content, skip_comments=True, skip_whitespace=True))
        elif rule.type == "qualified-rule" and (declarations := _declarations(tinycss2.serialize(rule.content))):
            selector: list[Any] = []
            for token in (*rule.prelude, ","):
                if token == ",":
                    yield _rule(selector, declarations)
                    selector = []
                else:
                    selector.append(token)


def _rule(tokens: list[Any], declarations: tuple[_Declaration, ...]) -> _Rule:
    needs, ids, classes, tags = set(), 0, 0, 0
    for before, token in zip((None, *tokens), tokens, strict=False):
        if token.type == "hash":
            needs.add(f"#{token.value.lower()}")
            ids += 1
        elif token.type == "ident" and before == ".":
            needs.add(f".{token.lower_value}")
            classes += 1
        elif token.type == "[] block" or before == ":":
            classes += 1
        elif token.type == "ident":
            tags += 1
    return _Rule(tinycss2.serialize(tokens).strip(), (ids, classes, tags), frozenset(needs), declarations)


@functools.lru_cache(maxsize=256)
def _declarations(text: str) -> tuple[_Declaration, ...]:
    if not _MENTIONS_WANTED.search(text):
        return ()
    return tuple(
        _Declaration(
            _SAME.get(each.lower_name, each.lower_name), tinycss2.serialize(each.value).strip().lower(), each.important
        )
        for each in tinycss2.parse_blocks_contents(text, skip_comments=True, skip_whitespace=True)
        if each.type == "declaration" and each.lower_name in _WANTED
    )
