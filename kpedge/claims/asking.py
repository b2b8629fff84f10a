"""What a question asks for: the kind of fact, and the words that should stand around it."""

import enum
import re
from dataclasses import dataclass
from typing import Self

from kpedge.claims.words import Kind, Word, words

# Of a longer question, the end says what it wants.
_CHARACTERS = 600


class Wanted(enum.IntEnum):
    PERSON = 0
    TIME = 1
    AMOUNT = 2
    PLACE = 3
    NAME = 4
    REASON = 5
    THING = 6


# The first that matches counts.
_PATTERNS = {
    Wanted.TIME: r"""^\W*(?:\w+\ )?when\b|\bwhen\W*$
        |\b(?:what|which)\ (?:\w+\ )?(?:year|date|day|month|century|decade|time)s?\b
        |\b(?:wann|welchem\ jahr|cuándo|qué\ año|quand|quelle\ année|когда|каком\ году)\b
        |什么时候|何时|哪一?年|언제|いつ""",
    Wanted.AMOUNT: r"""\bhow\ (?:many|much|long|old|far|often|large|big|high|tall|fast|wide|deep)\b
        |\b(?:what|which)\ (?:\w+\ ){0,3}(?:percent(?:age)?|number|amount|score|age|population|price|cost|rate)\b
        |\b(?:wie\ ?viele?|wie\ lange|cuánt[oa]s?|combien|сколько)\b|多少|多久|몇|얼마|いくら""",
    Wanted.PERSON: r"""^\W*(?:\w+\ )?who\b|\bwho\W*$|,\ who\b
        |\b(?:whom|whose|wer|wen|wem|quién(?:es)?|кто|кого)\b|谁|누구|誰""",
    Wanted.PLACE: r"""^\W*(?:\w+\ )?where\b|\bwhere\W*$|\b(?:what|which)\ (?:\w+\ )?(?:city|country|town|state|region)\b
        |\b(?:wo|dónde|où|где)\b|哪里|어디|どこ""",
    Wanted.NAME: r"\b(?:which|named?|called|title|welche[mnrs]?|cuál|quel(?:le)?|как(?:ой|ая|ое))\b|哪",
    Wanted.REASON: r"\b(?:why|how|warum|wie|por\ qué|cómo|pourquoi|comment|почему)\b|为什么|왜|なぜ",
}
_OPEN = re.compile(
    r"""\W*(?:please\ )?
        (?:is|are|was|were|do|does|did|can|could|may|must|has|have|will|should|describe|explain|tell|compare)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_ASKING = frozenset(["what", "which", "who", "whom", "whose", "when", "where", "why", "how"])


@dataclass(frozen=True)
class Asked:
    """`before` and `after` are the roots on each side of the asking word, the nearest first.

    A question `is_open` if it wants a yes, a no or a description, and no one fact.
    """

    words: list[Word]
    wanted: Wanted
    before: list[str]
    after: list[str]
    is_open: bool

    @classmethod
    def of(cls, question: str) -> Self:
        text = question[-_CHARACTERS:]
        found = words(text)
        fits = (kind for kind, pattern in _PATTERNS.items() if re.search(pattern, text, re.VERBOSE | re.IGNORECASE))
        at = next((number for number, word in enumerate(found) if word.stem in _ASKING), 0)
        before, after = ([word.root for word in side if word.kind] for side in (reversed(found[:at]), found[at:]))
        wanted = next(fits, Wanted.THING)
        is_open = wanted is Wanted.THING and not any(word.stem in _ASKING for word in found)
        return cls(found, wanted, before, after, is_open and _OPEN.match(text) is not None)

    def is_met_by(self, kind: Kind) -> bool:
        if self.wanted is Wanted.TIME:
            return kind in (Kind.DATE, Kind.NUMBER)
        if self.wanted is Wanted.AMOUNT:
            return kind is Kind.NUMBER
        return kind is Kind.NAME if self.wanted in (Wanted.PERSON, Wanted.PLACE) else kind is not Kind.FILLER
