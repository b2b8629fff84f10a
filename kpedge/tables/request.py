"""A question cut into words, with marks on those that mean the same whatever the table: "average", "over £50"."""

import datetime
import enum
import re
from dataclasses import dataclass
from decimal import Decimal

from kpedge.documents import values
from kpedge.tables import periods, words
from kpedge.tables.periods import Period
from kpedge.text import shorthand, terms

# A longer message is no question about a table.
MAX_CHARACTERS = 300


class Role(enum.Enum):
    SUM = enum.auto()
    HOW_MUCH = enum.auto()  # A sum, or else the price of one thing.
    COUNT = enum.auto()
    MEAN = enum.auto()
    MEDIAN = enum.auto()
    MOST = enum.auto()
    LEAST = enum.auto()
    FIRST = enum.auto()
    LAST = enum.auto()
    LIST = enum.auto()
    WHICH = enum.auto()  # A list, or else one thing to look up.
    DISTINCT = enum.auto()
    EACH = enum.auto()
    TOP = enum.auto()
    NOT = enum.auto()
    BOUND = enum.auto()
    PERIOD = enum.auto()
    WEEKDAY = enum.auto()
    MONEY_IN = enum.auto()
    MONEY_OUT = enum.auto()
    IDLE = enum.auto()  # It changes nothing.
    COMPARED = enum.auto()
    BEYOND = enum.auto()  # Arithmetic that is not offered.


@dataclass(frozen=True)
class Bound:
    """Numbers from `low` to `high`. None leaves that end open."""

    low: Decimal | None
    high: Decimal | None
    is_exclusive: bool = False

    def holds(self, number: Decimal) -> bool:
        if self.is_exclusive and number in (self.low, self.high):
            return False
        return (self.low is None or number >= self.low) and (self.high is None or number <= self.high)

    def __str__(self) -> str:
        if self.low is not None and self.high is not None:
            return f"{self.low:,}" if self.low == self.high else f"from {self.low:,} to {self.high:,}"
        if self.low is not None:
            return f"{'over' if self.is_exclusive else 'at least'} {self.low:,}"
        return f"{'under' if self.is_exclusive else 'at most'} {self.high:,}"


POSITIVE = Bound(Decimal(0), None, is_exclusive=True)


@dataclass(frozen=True)
class Mark:
    """`places` are those of its words. `hint` is the key in `words.NAMES` of the column that it suggests."""

    role: Role
    places: range
    text: str
    hint: str = ""
    period: Period | None = None
    bound: Bound | None = None


@dataclass(frozen=True)
class Request:
    """`names` are the places of the words that were written with a capital."""

    words: list[str]
    stems: list[str]
    marks: list[Mark]
    names: set[int]

    @property
    def unmarked_words(self) -> list[str]:
        marked = {place for mark in self.marks for place in mark.places}
        return [word for place, word in enumerate(self.words) if place not in marked]


_MOST = {
    "": "biggest|largest|highest|greatest|maximum|max|most|top|busiest|peak|(?:gro(?:ss|ß)|hoch|meis)te[nrs]?",
    "money": "most (?:expensive|valuable|costly)|dearest|priciest|costliest|(?:best|highest)[- ]paid|teuerste[nrs]?",
    "long": "longest|langste[nrs]?",
    "far": "f[au]rthest",
    "heavy": "heaviest|schwerste[nrs]?",
    "tall": "tallest",
    "old": "oldest",
    "hot": "hottest|warmest",
    "wet": "wettest|rainiest",
    "fast": "fastest",
    "good": "best",
    "sold": "best[- ]?sell(?:ing|ers?)",
}
_LEAST = {
    "": "smallest|lowest|minimum|least|fewest|bottom|quietest|(?:kleins|niedrigs|wenigs)te[nrs]?",
    "money": "least expensive|cheapest|(?:worst|lowest)[- ]paid|(?:billigs|gunstigs)te[nrs]?",
    "long": "shortest|quickest",
    "heavy": "lightest",
    "old": "youngest",
    "hot": "coldest|coolest",
    "wet": "driest",
    "fast": "slowest",
    "good": "worst",
}
_SUM = (
    r"(?:sub|grand )?totals?|totall?ed|altogether|all together|in all(?=\W*$| in| for)|all told|overall|combined"
    r"|sum(?: up)?|add(?:s|ed)?(?: \w+)? (?:up|together)|tot up|between them"
    r"|(?:c[ao]me|amount)(?:s|ed)? to(?=\W*$| in\b| for\b)|insgesamt|gesamt|summe|zusammen|somme|suma"
)
_COUNT = (
    r"how many(?: times)?|how often|(?:the )?number of|count(?: up)?|head ?count|wie ?viele|wie oft|anzahl|cuant[oa]s"
    r"|combien de(?: fois)?"
)
_MEAN = r"averages?|averaged|avg|(?<=the )mean|^mean|typical(?:ly)?|durchschnitt\w*|im schnitt|moyenne|promedio"
_HOW_MUCH = r"how much|how (?:far|long|heavy)|wie ?viel|combien|cuanto"
_LIST = (
    r"^(?:please |can you |could you )?(?:list(?:e)?|name|show|zeige?)\b|(?:a )?list of|(?:give|tell) me (?:all|every)"
)
_WHICH = r"which|who|whose|whom|what|when|where|welche[nrs]?|wer"
_NEGATION = (
    r"not(?: counting| including)?|leaving out|ignoring|no|never|except(?: for)?|excluding|exclude|without|other than"
    r"|apart from|besides|missing|yet to|ohne|nicht"
)
_BEYOND = (
    r"percent(?:age)?|per cent|proportion|ratio|fraction|share of|trend|growth|increased?|decreased?|deviation"
    r"|variance|forecast"
)
_NUMERAL = rf"(?:\d\d?|{'|'.join(periods.SMALL_NUMBERS)})"
_PHRASES = [
    (role, hint, re.compile(rf"\b(?:{pattern})\b"))
    for role, hint, pattern in (
        (Role.MONEY_IN, "", words.PHRASE_IN),
        (Role.MONEY_OUT, "", words.PHRASE_OUT),
        (Role.IDLE, "", rf"(?<=the ){_NUMERAL} (?:months|weeks|years)|(?<=all ){_NUMERAL}|in one go|this far|to date"),
        (Role.MOST, "count", r"most of(?= in\b|\W*$)"),
        (Role.TOP, "", r"(?:second|third)(?=[- ](?:\w+est|most|least|best|worst)\b)"),
        (Role.LAST, "", r"most recent(?:ly)?|latest|newest|last(?: time)?|zuletzt"),
        (Role.FIRST, "", r"earliest|first(?: time)?"),
        (Role.MOST, "count", r"most (?:often|common(?:ly)?|frequent(?:ly)?|popular|times)"),
        (Role.LEAST, "count", r"least (?:often|common|frequent(?:ly)?|popular)"),
        (Role.TOP, "", rf"{_NUMERAL}(?= (?:\w+est|most|least|best|worst|top)\b)"),
        (Role.TOP, "", rf"(?:(?<=top )|(?<=bottom )|(?<=est )){_NUMERAL}"),
        *((Role.MOST, hint, pattern) for hint, pattern in reversed(_MOST.items()) if hint),
        *((Role.LEAST, hint, pattern) for hint, pattern in _LEAST.items() if hint),
        (Role.MOST, "", _MOST[""]),
        (Role.LEAST, "", _LEAST[""]),
        (Role.WEEKDAY, "", rf"(?:{'|'.join(periods.WEEKDAYS).lower()}|weekend|weekday)s?"),
        (Role.SUM, "", _SUM),
        (Role.COUNT, "", _COUNT),
        (Role.MEAN, "", _MEAN),
        (Role.MEDIAN, "", r"median"),
        (Role.HOW_MUCH, "", _HOW_MUCH),
        (Role.LIST, "", _LIST),
        (Role.WHICH, "", _WHICH),
        (Role.DISTINCT, "", r"different|distinct|unique|separate|verschiedene"),
        (Role.EACH, "", r"(?:monthly|weekly|daily|yearly|annual|quarterly)|(?:a|every)(?= (?:day|week|month|year)\b)"),
        (
            Role.EACH,
            "",
            r"(?:broken down|break(?: \w+ | )?down|split|grouped) (?:by|per)|break ?down|by|per|each|pro|je",
        ),
        (Role.NOT, "", _NEGATION),
        (Role.COMPARED, "", r"difference|compared?|versus|vs|more|less|fewer|higher|lower|bigger"),
        (Role.BEYOND, "", _BEYOND),
    )
]
_NUMBER = r"[$€£¥]? ?(-?\d(?:[\d,.]*\d)?k?)\b(?: ?(?:[$€£%]|°[cf]?|degrees))?"
_ABOVE = "more|greater|higher|bigger|larger|longer|older|heavier|further|farther|dearer|taller|warmer|hotter"
_BELOW = "less|fewer|lower|smaller|shorter|younger|lighter|cheaper|colder"
_UNIT = r"(?: [a-z]+)??"
# The pattern, and whether it gives the lower end, the upper end, and leaves the number itself out.
_BOUNDS = [
    (re.compile(rf"\b{pattern}"), low, high, is_exclusive)
    for pattern, low, high, is_exclusive in (
        (rf"(?:between|from|zwischen) {_NUMBER} (?:and|to|und) {_NUMBER}", True, True, False),
        (rf"(?:at least|no less than|mindestens) {_NUMBER}", True, False, False),
        (rf"(?:at most|up to|no more than|hochstens) {_NUMBER}", False, True, False),
        (rf"(?:over|above|exceed(?:s|ed|ing)?|(?:{_ABOVE}) than|uber|mehr als) {_NUMBER}", True, False, True),
        (rf"(?:under|below|(?:{_BELOW}) than|unter|weniger als) {_NUMBER}", False, True, True),
        (rf"{_NUMBER}(?P<unit>{_UNIT}) (?:or|and) (?:over|above|up|better|{_ABOVE})\b", True, False, False),
        (rf"{_NUMBER}(?P<unit>{_UNIT}) (?:or|and) (?:under|below|{_BELOW})\b", False, True, False),
    )
]
_HINTS = {
    "money": r"[$€£¥]|dearer|cheaper",
    "long": r"\b(?:long|shorter)",
    "far": r"\b(?:far|further)",
    "heavy": r"heav|lighter",
    "old": r"older|younger",
    "tall": "taller",
    "hot": r"warmer|hotter|colder|degrees|°",
}
# What may be asked for, and not what is the case: "Can I spend more?", "What is the most that we may charge?"
_RULE = re.compile(r"\b(?:(?:can|could|would|will|shall|should|must)(?! you\b)|allowed|may (?:i|we|be)|why|how do)\b")
_CUE = re.compile(
    rf"\b(?:{_SUM}|{_COUNT}|{_MEAN}|median|{_HOW_MUCH}|{_LIST}|\w+est|most|least|top|bottom|max(?:imum)?|minimum|peak"
    r"|worst|\w+[sß]te[nrs]?|spen[dt]\w*|break ?down|which|who|whose|welche|wer|what(?: \w+){0,2} (?:did|have|needs?)"
    r"|what \w+s (?:are|were|do|cost)|(?:when|what).*\b(?:last|first)"
    r"|worth|earn(?:ed)?|what (?:is )?(?:in|on|at|kept|stored) |(?:by|per) \w+\W*$|income|takings|revenue|earnings)\b"
)


def has_cue(question: str) -> bool:
    """Whether it may ask for a computation. This takes microseconds."""
    if len(question) > MAX_CHARACTERS:
        return False
    text = _plain(question)
    return bool(_CUE.search(text)) and not _RULE.search(text)


def is_fragment(text: str) -> bool:
    """As "just March" is, and "Can we get a dog?" is not."""
    plain = _plain(text)
    is_question = _RULE.search(plain) or re.match(r"(?:and |but |so )?(?:is|are|do|does|was|were|when|where)\b", plain)
    return not is_question or has_cue(text)


def names_anything(question: str) -> bool:
    """Unlike "What was the average?", which leaves it to the question before."""
    return not set(parse(question, datetime.date.today()).unmarked_words) <= words.SMALL | words.GENERIC


def parse(question: str, today: datetime.date) -> Request:
    text = _plain(question)
    tokens = list(re.finditer(r"[^\W_]+", text))
    marks: list[Mark] = []
    taken: set[int] = set()

    def add(
        role: Role, start: int, end: int, hint: str = "", *, period: Period | None = None, bound: Bound | None = None
    ) -> None:
        inside = [place for place, token in enumerate(tokens) if start < token.end() and token.start() < end]
        if inside and taken.isdisjoint(inside):
            taken.update(inside)
            marks.append(Mark(role, range(inside[0], inside[-1] + 1), text[start:end], hint, period, bound))

    found = list(periods.find(text, today))
    for pattern, low, high, is_exclusive in _BOUNDS:
        for match in pattern.finditer(text):
            numbers = [_number(each) for each in match.groups()[: low + high]]
            # "Up to 3 May" and "between 2023 and 2024" are periods, but "over 2000" is an amount.
            if None in numbers or any(start <= match.start() < end for start, end, _ in found):
                continue
            bound = Bound(numbers[0] if low else None, numbers[-1] if high else None, is_exclusive)
            add(Role.BOUND, *match.span(), match.groupdict().get("unit", "").strip() or _hint(match[0]), bound=bound)
    for start, end, period in found:
        add(Role.PERIOD, start, end, period=period)
    for role, hint, pattern in _PHRASES:
        for match in pattern.finditer(text):
            add(role, *match.span(), _hint(match[0]) if role is Role.HOW_MUCH else hint)

    found_words = [token[0] for token in tokens]
    capitals = {terms.fold(word) for word in re.findall(r"(?<=\w )\w{2,}", question) if word[0].isupper()}
    names = {place for place, word in enumerate(found_words) if word in capitals}
    marks.sort(key=lambda mark: mark.places.start)
    return Request(found_words, list(map(words.stem, found_words)), marks, names)


def _plain(question: str) -> str:
    text = " ".join(shorthand.spelled_out(terms.fold(question)).replace("’", "'").split())
    text = re.sub(r"\b(is|are|was|were|has|have|had|do|does|did)n'?t\b", r"\1 not", text)
    return re.sub(r"'s\b|(?<=\bwho)s\b", "", text)


def _hint(text: str) -> str:
    return next((hint for hint, pattern in _HINTS.items() if re.search(pattern, text)), "")


def _number(text: str) -> Decimal | None:
    digits = text.removesuffix("k")
    number, _ = values.read_column([digits], "", lambda: values.Habits({"."}, set()))[digits]
    return number * (1 if digits == text else 1000) if isinstance(number, Decimal) else None
