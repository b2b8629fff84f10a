"""What people in a hurry type for common English words, and the helper models do not know."""

import re

_NUMBERED = "policy|account|invoice|order|phone|serial|part|ref|reference|customer"
_SHORT_FORMS = {
    r"\br(?= (?:we|u|you|they|there|the|my|our)\b)(?<![\w'’.&-]r)": "are",
    r"(?<![\w.-])ppl\b": "people",
    r"(?<![\w.-])abt\b": "about",
    r"^w[ao]t(?=s? (?:time|do|does|did|are|the)\b)": "what",
    rf"\b({_NUMBERED}) (?:no|nr|num)\b(?=\W*$| for\b| of\b)": r"\1 number",
}


def spelled_out(text: str) -> str:
    for short, word in _SHORT_FORMS.items():
        text = re.sub(short, word, text)
    return text
