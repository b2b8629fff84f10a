"""The place that a message names, such as "clause 12.2 of the lease", "the last slide" or "the Rates section"."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kpedge.text import terms

LAST, PENULTIMATE = "last", "penultimate"

_UNITS = {
    "page": "page pages pg pp p seite página pagina",
    "slide": "slide slides folie diapositiva diapositive",
    "sheet": "sheet worksheet tab tabellenblatt",
    "line": "line lines zeile",
    "row": "row rows",
    "section": "section sections sec sect § heading abschnitt sección",
    "clause": "clause clauses klausel ziffer cláusula",
    "article": "article articles art artikel artículo",
    "chapter": "chapter chapters ch chap kapitel capítulo chapitre",
    "paragraph": "paragraph paragraphs para absatz párrafo",
    "step": "step steps schritt paso étape",
    "item": "item items point",
    "rule": "rule rules",
    "part": "part",
    "question": "question",
    "appendix": "appendix annex anhang",
    "schedule": "schedule",
    "exhibit": "exhibit",
}
UNIT_OF = {word: unit for unit, words in _UNITS.items() for word in words.split()}
_CARDINALS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty"""
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_VALUES = {word: at for words in (_CARDINALS, _ORDINALS) for at, word in enumerate(words.split(), 1)}
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50}

UNIT = "|".join(sorted(UNIT_OF, key=len, reverse=True))
_DIGITS = r"\d{1,6}(?:\.\d{1,3}){0,4}"
NUMBER = rf"(?:{_DIGITS}|(?-i:[IVXL]{{1,7}}|[A-H])|[ivx]{{2,6}}|{'|'.join(_CARDINALS.split())})(?![\w%]|[.,]\d|'\w)"
_ITEM = r"(?:\ ?\((?P<item>[a-z]{1,4}|\d{1,2})\))?"
_AFTER = re.compile(
    rf"""(?<![\w.-])(?P<unit>{UNIT})(?:\.?\ ?(?=\d)|\.?\ (?:no\.?\ ?|number\ |\#)?)
    (?P<number>{NUMBER}|(?:(?<=appendix\ )|(?<=annex\ )|(?<=exhibit\ ))[a-h]\b){_ITEM}
    (?:\ ?(?P<joint>-|–|to|through|and|&)\ ?(?:(?:{UNIT})\ )?(?P<second>{NUMBER}))?""",
    re.VERBOSE | re.IGNORECASE,
)
_BEFORE = re.compile(
    rf"""\b(?P<number>penultimate|(?:second|next)[\ -](?:to[\ -])?last|{"|".join(_ORDINALS.split())}
    |\d{{1,4}}(?=st|nd|rd|th)|last|final|closing|opening|title|front|next
    |following|previous)(?:st|nd|rd|th)?\ (?P<unit>{UNIT})\b""",
    re.VERBOSE | re.IGNORECASE,
)
_TITLED_UNIT = "(?P<unit>section|clause|chapter|slide|sheet|worksheet|tab|heading)"
_TITLED = (
    re.compile(
        rf"\b{_TITLED_UNIT} (?:(?:called|named|titled|headed|on) |(?<=heading ))"
        r"(?P<title>.+?)(?= (?:of|in|says?)\b|\W*$)",
        re.I,
    ),
    re.compile(rf"\bthe (?P<title>(?:(?!the )\S+ ){{1,4}}?){_TITLED_UNIT}\b", re.I),
)
_ANY_UNIT = re.compile(rf"(?<![^\W\d])(?:{UNIT})(?![^\W\d])", re.IGNORECASE)
_COUNT = re.compile(r"\bhow many (?P<unit>page|slide|sheet|tab|chapter|section|clause)s\b", re.IGNORECASE)
# A file's name, or a few words up to what can only be the rest of the sentence.
_NAME = r"""(?P<name>(?:\S+\ ){0,5}?\S+\.[a-z][a-z0-9]{1,4}\b|.+?(?=[,:;?!]|\.?$|\ (?:say|says|said|about|regarding
    |state|states|covers?(?!\ letter)|means?|contains?|shows?|mentions?|tells?|talks?|requires?|allows?|deals?|lists?
    |describes?|have|has|is|are|please|again|for\ me|to\ me|in|on|what|how|when|who|that)\b))"""
_OWNER = r"(?:of|in|from|on|at|for(?!\ me\b)|de[mrs]?|del|du|im|von)\ (?:(?:the|my|our|this|that|la)\ )?"
_NAME_AFTER = re.compile(rf"^\ ?{_OWNER}{_NAME}", re.VERBOSE | re.IGNORECASE)
_NAME_AFTER_COUNT = re.compile(
    rf"^\ (?:long\ )?(?:has|is)\ (?:(?:the|my|our|this|that)\ |(?=\S+\.\w)){_NAME}", re.VERBOSE | re.IGNORECASE
)
_NAME_ELSEWHERE = re.compile(
    rf"\b(?:(?:in|from|does|do|according\ to|has)\ (?:the|my|our|this|that)\ |(?:in|from|does)\ (?=\S+\.\w)){_NAME}",
    re.VERBOSE | re.IGNORECASE,
)
_MARK = " , "
# What a request for a place says besides its subject.
_FILLER = """
    say says said state states show shows read give get see look open display print quote find go pull bring up out
    written write mention mentions contain contains cover covers mean means talk talks deal deals regarding according
    text content contents whole full entire exactly again just now then next also but so ok okay hi thanks there
    anything something all us our want need like know remind let whats ll d m t summarise summarize summary sum recap
    overview gist brief briefly short quick main key points happens happen do does document doc file one ones got
    agenda under title heading steht auf im sagt zeig zeige mir bitte dice dit
"""
_FILLER_WORDS = frozenset(_FILLER.split())
_STEPS = {"next": 1, "following": 1, "previous": -1}
_STEP = re.compile(
    r"\b(?:(?P<on>next|after (?:that|it))|previous|before (?:that|it)|one before|(?P<last>last one))\b", re.IGNORECASE
)
_BARE = re.compile(rf"(?<![\w.])(?:number )?({_DIGITS})(?!\w)")
_CHARACTERS, _TURNS, _RANGE = 300, 8, 20


@dataclass(frozen=True)
class Address:
    """`numbers` are such as "4", "12.2", "a" or `LAST`, and `item` is the "b" of "12.2(b)". Or it has a `title`.

    With neither, the message asks how many there are. `document` is what it calls that, and `rest` has its other
    telling words. One that `follows` another address is about the same document, unless it names its own.
    It `is_ordinal` if it was put as "the third step" or "the last page".
    """

    unit: str
    numbers: Sequence[str] = ()
    item: str = ""
    title: str = ""
    document: str = ""
    rest: Sequence[str] = ()
    follows: bool = False
    is_ordinal: bool = False


def named_in(message: str, earlier: Sequence[str]) -> Address | None:
    """`earlier` are the questions before it, which a follow-up such as "and the next one?" needs."""
    address = None
    for text in (*earlier[-_TURNS:], message):
        address = _read(" ".join(text.replace("’", "'").split()), address) if len(text) <= _CHARACTERS else None
    return address


def plain_number(written: str) -> str:
    """In digits, unless it is a letter: "7" for "VII", "seven" and "7.0"."""
    word = written.lower()
    if word in _VALUES:
        return str(_VALUES[word])
    if set(word) <= _ROMAN.keys():
        values = [_ROMAN[letter] for letter in word]
        return str(sum(-own if own < after else own for own, after in zip(values, [*values[1:], 0], strict=True)))
    if word[0].isdigit():
        return ".".join(str(int(part)) for part in word.split(".")).removesuffix(".0")
    return word


def _read(text: str, last: Address | None) -> Address | None:
    found = _with_unit(text, last) if _ANY_UNIT.search(text) else None
    if not found:
        return last and _without_unit(text, last)
    address, match = found
    before, after = text[: match.start()], text[match.end() :]
    if name := _NAME_AFTER.match(after) or (match.re is _COUNT and _NAME_AFTER_COUNT.match(after)):
        rest = before + _MARK + after[name.end() :]
    elif name := _NAME_ELSEWHERE.search(rest := before + _MARK + after):
        rest = rest[: name.start()] + _MARK + rest[name.end() :]
    document = name["name"].strip() if name else ""
    if not _telling(document):
        document = last.document if last else ""
    return dataclasses.replace(address, document=document, rest=_telling(rest), follows=last is not None)


def _with_unit(text: str, last: Address | None) -> tuple[Address, re.Match[str]] | None:
    if match := _AFTER.search(text):
        numbers = [plain_number(each) for each in (match["number"], match["second"]) if each]
        if match["joint"] and match["joint"].lower() not in ("and", "&"):
            numbers = _between(*numbers)
        return Address(UNIT_OF[match["unit"].lower()], numbers, (match["item"] or "").lower()), match
    if match := _BEFORE.search(text):
        word, unit = match["number"].lower(), UNIT_OF[match["unit"].lower()]
        if word == PENULTIMATE or (word != LAST and word.endswith(LAST)):
            return Address(unit, [PENULTIMATE], is_ordinal=True), match
        if word in _STEPS:
            number = _stepped(last, _STEPS[word]) if last and last.unit == unit else None
            return (Address(unit, [number]), match) if number else None
        if word in ("last", "final", "closing"):
            return Address(unit, [LAST], is_ordinal=True), match
        number = "1" if word in ("opening", "title", "front") else plain_number(word)
        return Address(unit, [number], is_ordinal=True), match
    if match := _COUNT.search(text):
        return Address(UNIT_OF[match["unit"].lower()]), match
    if match := _TITLED[0].search(text) or _TITLED[1].search(text):
        return Address(UNIT_OF[match["unit"].lower()], title=match["title"].strip(" \"'“”‘")), match
    return None


def _without_unit(text: str, last: Address) -> Address | None:
    """Such as "and 5?", "the one after that" or "and in the manual?"."""
    number = None
    if match := _BARE.search(text):
        number = plain_number(match[1])
    elif match := _STEP.search(text):
        number = LAST if match["last"] else _stepped(last, 1 if match["on"] else -1)
    if match and number and not _telling(text[: match.start()] + _MARK + text[match.end() :]):
        return Address(last.unit, [number], document=last.document, follows=True)
    opener = r"(?:and|what about|how about|i mean|i meant|no,?) (?=(?:of|in) )|(?=(?:of|in) )"
    if not last.document:  # It may have been asked which.
        opener += r"|(?=(?:the|my) |\S+\.\w+\W*$)"
    if name := re.fullmatch(rf"(?:{opener})(?:(?:of|in) )?(?:the |my )?((?:\S+ ){{0,3}}\S+?)[?.]?", text, re.I):
        return dataclasses.replace(last, document=name[1], follows=False)
    return None


def _stepped(last: Address, step: int) -> str | None:
    head, dot, tail = (last.numbers[-1 if step > 0 else 0] if last.numbers else "").rpartition(".")
    return f"{head}{dot}{int(tail) + step}" if tail.isdigit() and int(tail) + step >= 0 else None


def _between(first: str, second: str) -> list[str]:
    (head, dot, start), (other, _, end) = first.rpartition("."), second.rpartition(".")
    if head != other or not (start.isdigit() and end.isdigit() and 0 < int(end) - int(start) <= _RANGE):
        return [first, second]
    return [f"{head}{dot}{number}" for number in range(int(start), int(end) + 1)]


def _telling(text: str) -> list[str]:
    return [word for word in terms.content_words(text) if word not in _FILLER_WORDS]
