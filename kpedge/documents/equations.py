"""Equations, from Word's markup or MathML, as one line that means the same: `d=(a+b)/2`."""

import re
from collections.abc import Callable, Iterable
from xml.etree.ElementTree import Element

from kpedge.documents.inline import GAP
from kpedge.documents.word_styles import is_on, setting

_ATOM = re.compile(r"\d+(?:[.,]\d+)?|[^\W\d]|\W|\([^()]*\)")
_FRACTIONS = ("f", "mfrac")
_UNREAD = ("del", "moveFrom", "annotation", "annotation-xml", "mphantom")
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065), GAP)


def from_word(element: Element, read_run: Callable[[Element], str]) -> str:
    def write(each: Element) -> str:
        return from_word(each, read_run)

    def part(tag: str) -> str:
        return "".join(map(write, element.findall(tag)))

    def sign(name: str, default: str) -> str:
        value = setting(element, f"{element.tag}Pr/{name}")
        return default if value is None else value

    match element.tag:
        case "r":
            return read_run(element)
        case "f":
            if sign("type", "bar") == "noBar":
                return f"{part('num')}; {part('den')}"
            return _fraction(part("num"), part("den"))
        case "rad":
            return _root(part("e"), "" if is_on(element, "radPr/degHide") else part("deg"))
        case "d":
            return (
                sign("begChr", "(") + sign("sepChr", "|").join(map(write, element.findall("e"))) + sign("endChr", ")")
            )
        case "nary":
            return f"{_scripts(sign('chr', '∫'), part('sub'), part('sup'))} {_term(part('e'))}"
        case "sSub" | "sSup" | "sSubSup":
            return _scripts(part("e"), part("sub"), part("sup"))
        case "sPre":
            return GAP + _scripts("", part("sub"), part("sup")) + part("e")
        case "limLow":
            return _scripts(part("e"), part("lim"), "")
        case "limUpp":
            return _scripts(part("e"), "", part("lim"))
        case "func":
            return f"{GAP}{part('fName')}{GAP}{_group(part('e'))}{GAP}"
        case "acc":
            return _group(part("e")) + sign("chr", "\u0302")
        case "bar":
            return _group(part("e")) + ("\u0305" if sign("pos", "bot") == "top" else "\u0332")
        case "m":
            return "[" + "; ".join(", ".join(map(write, row.findall("e"))) for row in element.findall("mr")) + "]"
        case "eqArr":
            return "; ".join(map(write, element.findall("e"))).replace("&", "")
        case "phant" if sign("show", "1") in ("0", "off", "false"):
            return ""
    return _row((child.tag, write(child)) for child in element if child.tag not in _UNREAD)


def from_mathml(element: Element) -> str:
    children = [child for child in element if child.tag not in _UNREAD]
    parts = [from_mathml(child) for child in children]
    match element.tag, parts:
        case "mi" | "mn" | "mo" | "mtext" | "ms", _:
            text = "".join(element.itertext()).translate(_INVISIBLE_OPERATORS)
            return text if element.tag == "mtext" else text.strip()
        case "mspace", _:
            return " "
        case "mfrac", [above, below]:
            has_no_bar = re.fullmatch(r"0[a-z]*", element.get("linethickness", ""))
            return f"{above}; {below}" if has_no_bar else _fraction(above, below)
        case "mroot", [base, degree]:
            return _root(base, degree)
        case "msub" | "munder", [base, below]:
            return _scripts(base, below, "")
        case "msup" | "mover", [base, above]:
            return _scripts(base, "", above)
        case "msubsup" | "munderover", [base, below, above]:
            return _scripts(base, below, above)
        case "mfenced", _:
            return element.get("open", "(") + element.get("separators", ",")[:1].join(parts) + element.get("close", ")")
        case "mtable", _:
            return "; ".join(parts)
        case "mtr", _:
            return ", ".join(filter(None, parts))
    row = _row(zip((child.tag for child in children), parts, strict=True))
    return _root(row, "") if element.tag == "msqrt" else row


def _row(parts: Iterable[tuple[str, str]]) -> str:
    """A fraction next to a factor gets brackets, and one after a whole number a space: (1/2)mv, 2 1/4."""
    filled = [(tag, text) for tag, text in parts if text]
    line = ""
    for index, (tag, text) in enumerate(filled):
        if tag in _FRACTIONS:
            after = filled[index + 1][1].lstrip(GAP) if index + 1 < len(filled) else ""
            if line[-1:].isdigit() and re.fullmatch(r"\d+/\d+", text):
                text = f" {text}{GAP}"
            elif re.match(r"[\w)/÷]", line.rstrip(GAP)[-1:]) or re.match(r"[\w(√]", after):
                text = f"({text})"
        line += text
    return line


def _group(text: str) -> str:
    text = text.strip(f" {GAP}")
    return text if _ATOM.fullmatch(text) else f"({text})"


def _term(text: str) -> str:
    return _group(text) if re.search(r".[-−+]", text) else text


def _fraction(above: str, below: str) -> str:
    return f"{_group(above)}/{_group(below)}"


def _root(base: str, degree: str) -> str:
    return f"{_group(base)}^(1/{_group(degree)})" if degree else f"√{_group(base)}{GAP}"


def _scripts(base: str, below: str, above: str) -> str:
    text = base if not base or base.isalpha() else _group(base)
    if below:
        text += f"_{_group(below)}"
    if above:
        text += f"^{_group(above)}"
    return text + GAP
