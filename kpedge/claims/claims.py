"""Cuts an answer into claims: its sentences, less what only leads up to one, and less code."""

import re

from kpedge.claims.words import Span, sentences, words

_TEXT = r"(?:the|this|your)\ (?:(?:given|provided)\ )?(?:text|passage|document|article|context)s?"
_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^#{1,6} [^\n]*", re.DOTALL | re.MULTILINE)
_LEAD = re.compile(
    rf"""(?:[-*+•]\s+|\d+[.)]\s+|answer:\s*|(?:according\ to|based\ on)\ {_TEXT}[,:]?\s*
        |{_TEXT}\ (?:also\ )?(?:says|states|mentions)(?:\ that|[,:])?\s*|the\ answer\ is:?\s*)*""",
    re.VERBOSE | re.IGNORECASE,
)
_ADMISSION = re.compile(
    rf"""{_TEXT}\ do(?:es)?(?:\ not|n['’]t)\ (?:\w+ly\ )?(?:say|state|mention|specify|provide|contain|give)
        |\b(?:is|are)\ not\ (?:\w+ly\ )?(?:mentioned|stated|specified|provided|given)(?:\ in\ {_TEXT}|\.$)
        |\bthere\ is\ no\ (?:\w+\ )?(?:mention|information)\b|^I\ (?:could\ not|cannot|can['’]t)\ find""",
    re.VERBOSE | re.IGNORECASE,
)


def split(answer: str) -> list[Span]:
    """An answer that states nothing, such as a bare "Yes.", has its last sentence as its claim."""
    prose = _CODE.sub(lambda code: "\n" * len(code[0]), answer)
    leads = ((_LEAD.match(prose, start, end), end) for start, end in sentences(prose))
    spans = [(lead.end(), end) for lead, end in leads if lead and words(prose, (lead.end(), end))]
    stating = [span for span in spans if not prose[slice(*span)].rstrip("*").endswith(tuple(":?：？"))]
    return [span for span in stating if any(word.kind for word in words(prose, span))] or spans[-1:]


def admits_ignorance(claim: str) -> bool:
    """Whether the model says, in English, that the text does not have the answer."""
    return _ADMISSION.search(claim) is not None
