"""Joins the pieces of a line, so that a piece that is struck, raised or set apart changes none of its neighbours."""

import re
from collections.abc import Iterable

from kpedge.documents.draft import superscript

# Unicode keeps these code points for a program's own use. They mark the pieces until the line is joined.
# A GAP becomes a space where two words or numbers would touch, and APART also after a stop or before a sign.
GAP, APART, _UP, _DOWN, _END = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3", "\ufdd4"
_MARK = re.compile(f"[{GAP}-{_END}]")
_CONTINUED = re.compile(f"([{_UP}{_DOWN}])([^{_UP}{_DOWN}{_END}]*){_END}((?:\\1[^{_UP}{_DOWN}{_END}]*{_END})+)")
_FRACTION = re.compile(f"{_UP}(\\d+){_END}([/⁄])(?:{_DOWN}(\\d+){_END}|(\\d+))")
_RAISED = re.compile(f"{_UP}(\\s*)([^{_UP}{_END}]*?)(\\s*){_END}")
_LOWERED_DIGITS = re.compile(f"(?<=\\d){_DOWN}([0-9]+){_END}")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# Not the endings of 1st and 2e, a ™, a [1], or the cents of a price.
_EXPONENT = re.compile(r"[b-df-np-zA-Z]|[-−+]?\w*(?:\d|\w ?[-−+/] ?\w)[-−+/.,\w ]*")
_GAP_BEFORE_STOP = re.compile(f" ?{GAP}[ {GAP}]*(?=[.,;:!?)](?:\\s|$))")
_GAPS = re.compile(f"[{GAP}{APART}]{{2,}}")
_APART = re.compile(f"(?<=[^\\s$€£¥(\\[“‘]){APART}(?=[^\\s.,;:!?%)\\]”’])")
_GAP_IN_WORD = re.compile(f"(?<=[\\w%]){GAP}+(?=[\\w$€£¥])")


def struck(text: str) -> str:
    """What stands in for struck-through text."""
    return f"{GAP} " if re.search(r"\s", text) else GAP


def raised(text: str) -> str:
    return f"{_UP}{text}{_END}"


def lowered(text: str) -> str:
    return f"{_DOWN}{text}{_END}"


def tick(is_checked: bool) -> str:
    return " [x] " if is_checked else " [ ] "


def joined(pieces: Iterable[str]) -> str:
    text = "".join(pieces)
    if not _MARK.search(text):
        return text
    # An editor may split one exponent into several runs.
    text = _CONTINUED.sub(lambda match: match[1] + _MARK.sub("", match[2] + match[3]) + _END, text)
    text = _GAPS.sub(lambda match: APART if APART in match[0] else GAP, text)
    text = re.sub(f"(?:{GAP} ){{2,}}", f"{GAP} ", text)
    text = _APART.sub(" ", text).replace(APART, "")
    text = _FRACTION.sub(rf"{GAP}\1/\3\4", text)
    text = _RAISED.sub(lambda match: match[1] + _exponent(match[2]) + match[3], text)
    text = _LOWERED_DIGITS.sub(lambda match: match[1].translate(_SUBSCRIPTS), text)
    text = _GAP_BEFORE_STOP.sub("", re.sub(f"[{_UP}-{_END}]", "", text))
    return _GAP_IN_WORD.sub(" ", text).replace(f" {GAP} ", " ").replace(GAP, "")


def _exponent(text: str) -> str:
    if superscript(text) != text or len(text) > 30 or not _EXPONENT.fullmatch(text):
        return superscript(text)
    return f"^{text}{GAP}" if len(text) == 1 else f"^({text})"
