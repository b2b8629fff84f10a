"""What a table's cell holds, such as a number, a date or a name, and whether it is like the rest of its column."""

import re
from collections import Counter
from collections.abc import Sequence

from kpedge.documents import values
from kpedge.documents.column_words import is_label

MISSING = re.compile(r"\W*(?:n[./]?[ad]|nan|null|none|unknown|missing|pending|tb[acd]|)\W*", re.IGNORECASE)
YEAR = re.compile(r"(?:19|20)\d\d")
_MEASURE = re.compile(r"[\W\d]*\d[\W\d]*[^\W\d]{0,6}\W?")
_ADDRESS = re.compile(r"\S+@\S+\.\w+|(?:https?://|www\.)\S+")
DIGIT = re.compile(r"\d")


def kind_of(text: str) -> str:
    if not DIGIT.search(text):
        return "address" if _ADDRESS.fullmatch(text) else "text"
    if YEAR.fullmatch(text):
        return "year"
    if values.is_date(text):
        return "date"
    if values.is_number(text) or _MEASURE.fullmatch(text):
        return "number"
    return "address" if _ADDRESS.fullmatch(text) else "code"


def column_kind(texts: Sequence[str]) -> str:
    """What most cells of a column are, leaving aside those that say that a value is missing."""
    kinds = Counter(kind_of(text) for text in texts if not MISSING.fullmatch(text))
    if kinds["number"]:
        kinds["number"] += kinds.pop("year", 0)
    kind, count = kinds.most_common(1)[0] if kinds else ("text", 0)
    return kind if count * 3 > kinds.total() * 2 else "text"


def is_like(text: str, kind: str, texts: Sequence[str]) -> bool:
    """Whether a cell could be one more of a column's values. "Address 2" is no address, though both hold a digit."""
    if kind == "code" and is_label(text.rstrip("0123456789")):
        return text.rstrip("0123456789") in (each.rstrip("0123456789") for each in texts)
    return kind_of(text) == kind


def case_of(text: str) -> str:
    """Empty for a script that has none."""
    if text.isupper() and len(text) > 3:
        return "capitals"
    return "small" if text[0].islower() else "title" if text[0].isupper() else ""


def is_proper_name(text: str) -> bool:
    return " " in text and text.istitle() and not any(map(is_label, text.split()))


def looks_like_name(text: str, texts: Sequence[str]) -> bool:
    """Whether a cell differs from a column of words: in its wording, its case, its length, or by never recurring."""
    if is_label(text):
        return True
    if len(texts) < 2:
        return False
    case, words = case_of(text), [each.count(" ") + 1 for each in texts]
    if case and all(case_of(each) not in (case, "") for each in texts):
        return True
    if text.count(" ") < 3 and min(words) > max(2 * text.count(" ") + 2, 3):
        return True
    is_one_word_over_several = " " not in text and min(words) > 1
    return len(texts) > 4 and (is_one_word_over_several or len(set(texts)) * 3 <= len(texts))
