"""What the English pronoun that opens a claim stands for. Left open, "It is free" follows from anything that is."""

import re
from typing import NamedTuple

from kpedge.claims.words import Kind, Word, is_irregular, words

_LEAD = r"\W*(?:(?:\w+\s){0,3}\w+,\s|(?:and|but|so|also|then|now|(?:in|on|at)\s\w+)\s)?"
# "This" is a pronoun only before a verb. "It" is none in "It takes an hour to cross" and "It is true that".
_PRONOUN = re.compile(
    rf"""{_LEAD}
    (?!it(?:\ is|\ was|['’]s)(?:\ not)?\ \w+\ that\b
        |it(?:\ is|\ was|['’]s|\ takes|\ took|\ costs?)(?:\ \S+){{1,3}}\ to\ (?!(?:the|an?|all)\b)(?-i:[a-z]))
    (?P<pronoun>(?:its?|he|she|they|his|her|their)\b(?!-)
        |(?:this|that|these|those)(?=['’]s|\ (?:is|are|was|were|ha[sd]|have|do|does|did|can|will|must|may
            |costs?|takes?|includes?)\b))""",
    re.VERBOSE | re.IGNORECASE,
)
_OPENING = re.compile(_LEAD, re.IGNORECASE)
_PLURAL, _OWNING = ("they", "their", "these", "those"), ("its", "his", "her", "their")
_DETERMINERS = ("the", "a", "an", "this", "that", "these", "those", "our", "my", "your", "each", "all", "s")
_ENDS_IN_S = re.compile(r"[^sui]s$")


class Pronoun(NamedTuple):
    start: int
    end: int
    word: str

    def replaced(self, claim: str, subject: str) -> str:
        ending = "'s" if self.word in _OWNING else ""
        return claim[: self.start] + subject + ending + re.sub(r"^['’]s\b", " is", claim[self.end :])

    def subject_in(self, sentence: str) -> str:
        """The words before its verb or preposition, as far as their endings tell. Empty if they do not."""
        opening = _OPENING.match(sentence)
        phrase: list[Word] = []
        for word in words(sentence, (opening.end() if opening else 0, len(sentence))):
            if any(each.kind for each in phrase) and self._ends(phrase[-1], word):
                return sentence[phrase[0].start : phrase[-1].end]
            if not word.kind and word.stem not in _DETERMINERS:
                break
            phrase.append(word)
        return ""

    def _ends(self, last: Word, following: Word) -> bool:
        if following.kind is Kind.FILLER:
            return following.stem != "s"
        if following.kind is not Kind.PLAIN or not last.kind:
            return False
        is_past = following.text.endswith("ed") or is_irregular(following.text)
        return is_past or bool(_ENDS_IN_S.search((last if self.word in _PLURAL else following).text))


def opening(claim: str) -> Pronoun | None:
    """The pronoun that is the claim's subject, or owns it."""
    match = _PRONOUN.match(claim)
    if not match or (match["pronoun"].isupper() and not claim.isupper()):  # "IT" is a department.
        return None
    return Pronoun(*match.span("pronoun"), match["pronoun"].lower())
