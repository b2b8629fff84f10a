"""What a question asks for: which kind of fact."""

import enum
import re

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
    Wanted.TIME: r"""^\W*(?:\w+\ )?whens?\b|\bwhen\W*$
        |\b(?:what|which)\ (?:\w+\ )?(?:year|date|day|month|century|decade|time)s?\b
        |\b(?:wann|welchem\ jahr|cuándo|qué\ año|quand|quelle\ année|когда|каком\ году)\b
        |什么时候|何时|哪一?年|언제|いつ""",
    Wanted.AMOUNT: r"""\bhow\ (?:many|much|long|old|far|often|large|big|high|tall|fast|wide|deep)\b
        |\b(?:what|which)\ (?:\w+\ ){0,3}(?:percent(?:age)?|number|amount|score|age|population|price|cost|rate)\b
        |\b(?:wie\ ?viele?|wie\ lange|cuánt[oa]s?|combien|сколько)\b|多少|多久|몇|얼마|いくら""",
    Wanted.PERSON: r"""^\W*(?:\w+\ )?whos?\b|\bwho\W*$|,\ who\b
        |\b(?:whom|whose|wer|wen|wem|quién(?:es)?|кто|кого)\b|谁|누구|誰""",
    Wanted.PLACE: r"""^\W*(?:\w+\ )?wheres?\b|\bwhere\W*$
        |\b(?:what|which)\ (?:\w+\ )?(?:city|country|town|state|region)\b
        |\b(?:wo|dónde|où|где)\b|哪里|어디|どこ""",
    Wanted.NAME: r"\b(?:which|named?|called|title|welche[mnrs]?|cuál|quel(?:le)?|как(?:ой|ая|ое))\b|哪",
    Wanted.REASON: r"\b(?:why|how|warum|wie|por\ qué|cómo|pourquoi|comment|почему)\b|为什么|왜|なぜ",
}


def wanted_by(question: str) -> Wanted:
    text = question[-_CHARACTERS:]
    for kind, pattern in _PATTERNS.items():
        if re.search(pattern, text, re.VERBOSE | re.IGNORECASE):
            return kind
    return Wanted.THING
