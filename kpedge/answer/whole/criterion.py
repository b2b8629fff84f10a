"""What a comparison asks for, by rules for English, German, French and Spanish. Other messages fail the first rule."""

import enum
import functools
import re
from dataclasses import dataclass

from kpedge.claims.units import Measure
from kpedge.claims.words import Kind, words
from kpedge.text import terms

_LONGEST_QUESTION = 400
_TIMES = (Measure.DATE, Measure.DURATION, Measure.CLOCK)
_SPANS = (Measure.DURATION, Measure.LENGTH)
_MONEY = (Measure.MONEY,)


class Form(enum.Enum):
    BEST = enum.auto()  # "Which is cheapest?"
    DIFFERENCE = enum.auto()  # "How much dearer is A than B?"
    EACH = enum.auto()  # "Compare the deposits."
    CHANGE = enum.auto()  # "Did the premium go up?"


@dataclass(frozen=True)
class Scale:
    """An adjective for the low end and one for the high end, as superlatives, and what they measure if they say."""

    low: str
    high: str
    measures: tuple[Measure, ...] = ()


_PRICE = Scale("cheapest", "most expensive", _MONEY)
_ANY = Scale("lowest", "highest")
_SIZE = Scale("smallest", "largest")
# Each scale, with the words for its low end and for its high end. The first that matches counts.
_SCALES = (
    (
        _PRICE,
        r"""cheape(?:r|st)|(?:less|least)\ (?:expensive|costly)|(?:more|most)\ affordable|(?:best|better)\ (?:price
            |deal)
            |(?:günstig|billig|preiswert)(?:er|st)\w*|moins\ ch[eè]re?s?|más\ barat[oa]s?|menos\ car[oa]s?""",
        r"""(?:dear|prici|costli)e(?:r|st)|(?:more|most)\ (?:expensive|costly)|teurer\w*|teuerst\w*|plus\ ch[eè]re?s?
            |más\ car[oa]s?""",
    ),
    (
        Scale("earliest", "latest", _TIMES),
        r"(?:soon|earli)e(?:r|st)|first\W*$|früher|frühest\w*|plus\ tôt|más\ pronto",
        r"later|(?:latest|last)\W*$|später|spätest\w*|plus\ tard",
    ),
    (
        Scale("quickest", "slowest", (*_TIMES[:2], Measure.BANDWIDTH)),
        r"(?:quick|fast)e(?:r|st)|schnell(?:er|st)\w*|plus\ rapides?|más\ rápid[oa]s?",
        r"slowe(?:r|st)|langsam(?:er|st)\w*",
    ),
    (
        Scale("shortest", "longest", _SPANS),
        r"shorte(?:r|st)|kürze(?:r|st)\w*|plus\ courte?s?|más\ cort[oa]s?",
        r"longe(?:r|st)|läng(?:er|st)\w*|plus\ longu?e?s?|más\ larg[oa]s?",
    ),
    (
        Scale("nearest", "farthest", _SPANS),
        r"(?:near|clos)e(?:r|st)|näher|am\ nächsten|plus\ proches?|más\ cerca\w*",
        r"f[au]rthe(?:r|st)|plus\ loin|más\ lejos",
    ),
    (
        Scale("lightest", "heaviest", (Measure.MASS,)),
        r"lighte(?:r|st)|leichte(?:r|st)\w*",
        r"heavie(?:r|st)|schwer(?:er|st)\w*",
    ),
    (
        _SIZE,
        r"smalle(?:r|st)|klein(?:er|st)\w*|plus\ petite?s?|más\ pequeñ[oa]s?",
        r"(?:bigg|larg)e(?:r|st)|größ(?:er|t)\w*|plus\ grande?s?|más\ grandes?",
    ),
    (
        _ANY,
        r"lowe(?:r|st)|niedrig(?:er|st)\w*|plus\ bas(?:se)?|menor",
        r"(?:high|great)e(?:r|st)|höher\w*|höchst\w*|plus\ élevée?|mayor",
    ),
    (
        Scale("least", "most"),
        r"least|less|fewe(?:r|st)|wenig(?:er|sten)|moins|menos",
        r"most|more|meisten|mehr|le\ plus|más",
    ),
)
_LISTED = r"""
    compar(?:e[dsrz]?|ison|ing|a|ar)|versus|vs|side\ by\ side|rank|stack\ up|vergleich\w*|respectively|jeweils
"""
_EACH = r"each|both|every|all\ (?:two|three|four|five)|best|better|worst|worse|jede[mnrs]?|beiden?|chaque|cada"
_GAP = r"differ(?:ences?|ent|s)?|gap|sav(?:e|ing)|unterschied\w*|unterscheide\w+|différences?|diferencias?"
_UP = r"(?:go|gone|went)\ up|increased?|r[io]sen?|gestiegen|augmenté|subido"
_DOWN = r"(?:go|gone|went|come|came)\ down|decreased?|f[ae]ll(?:en)?|drop(?:ped)?|gesunken|baissé|bajado"
_CHANGE = rf"{_UP}|{_DOWN}|chang(?:ed?|es)|what'?s\ new|geändert|changé|cambiado"
_WHICH = r"which|who|whos|whose|welche[mnrs]?|wer|quel(?:le)?s?|lequel|laquelle|qui|cuál(?:es)?|qué|quién"
# A limit, and no comparison.
_BOUND = r"""
    \bat\ (?:the\ )?(?:least|most|latest|earliest)\b|\b(?:no|any)\ (?:more|longer|later)\b|\btell\ me\ more\b
    |\b(?:\w+er|more|less)\ than\ \W?(?!(?:19|20)\d\d\b)\d|\bmost\ of\b|\beach\ (?:other|day|night|week|month|time)\b
    |\bthe\ job\b|(?<=ing\ )(?:people|guys)\b
    |\bmost\ recent\b|\bthe\ (?:most|least)(?=\ (?:i|we|you|they|our|my|the|a|that)\b)
"""
# They stand for any document, or for whoever sent it.
_ANY_FIRM = """firm company supplier provider vendor seller contractor tradesman offer quote quotation estimate bid
    proposal tender firma anbieter angebot devis offre entreprise presupuesto oferta empresa"""
_ANY_PAPER = "one ones option deal document file version edition year others rest"
# They only hold a comparison together.
_IDLE = """ask asks give gives come comes get gets got want wants need needs require say says show list tell put work
    works out overall among across against last previous next same like would going go bring instead rather use uses
    take takes time whats whos hows please kind lot amount exactly actually really also do does two three four five six
    compared als am den dem bei zwischen mich uns entre viel cuánto"""
_PRICE_WORDS = """price cost charge total quote quoted altogether money pay preis kosten kostet gesamtpreis prix coûte
    precio cuesta"""
_MONEY_WORDS = _PRICE_WORDS + " fee rent salary wage premium fare"
_HOW = (
    (r"\bhow\ long\b|\bwie\ lange\b|\btimes?\b(?<!what\ time)(?<!ing\ time)(?<!ing\ times)", _SPANS),
    (r"^\W*(?:and\ )?when\b|\bwann\b|\bquand\b|\bcuándo\b|\bwhat\ (?:time|date)\b", _TIMES),
    (r"\bhow\ far\b", _SPANS),
    (r"\b(?:many|most|fewest|fewer|more)\ (?:days|weeks|months|years)\b", (Measure.DURATION,)),
)
_COUNTED = {"both": 2, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "beiden": 2, "zwei": 2, "drei": 3}


@functools.cache
def _rule(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})(?!\w)", re.VERBOSE | re.IGNORECASE)


@dataclass(frozen=True)
class Criterion:
    """`words` are those of the question that name the documents, or what to look up in them.

    `sign` is -1 if the low end of the `scale` is wanted, 1 for the high end, and else 0. `subject` is the noun after
    "which" or "each", if any. A question that `chooses` has such a word, or says outright that it compares. One that
    `pairs` sets things against each other. It may say what `count` of documents there are.
    """

    form: Form
    words: tuple[str, ...]
    text: str = ""
    scale: Scale = _ANY
    sign: int = 0
    measures: tuple[Measure, ...] = ()
    subject: str = ""
    chooses: bool = False
    pairs: bool = False
    count: int = 0

    @property
    def is_about_size(self) -> bool:
        return self.scale is _SIZE


def criterion_of(question: str) -> Criterion | None:
    """None if it has no word of comparing."""
    if len(question) > _LONGEST_QUESTION:
        return None
    text = re.sub(_BOUND, " ", question.replace("’", "'"), flags=re.VERBOSE | re.IGNORECASE)
    scale, sign, rest = _scale_in(text)
    _, other_sign, without_both = _scale_in(rest)
    if has_both_ends := sign * other_sign < 0:
        rest = without_both
    is_listed, is_gap = bool(_rule(_LISTED).search(rest)), bool(_rule(_GAP).search(rest))
    is_past = _rule(r"did|has|have|went|changed|changes|new|hat|ist|a|ha").search(rest)
    if has_both_ends or (
        sign and _rule(r"how\ (?:much|many)|wie\ ?viel|combien|cuánto").search(text) and not _rule(_WHICH).search(text)
    ):
        form = Form.DIFFERENCE
    elif sign:
        form = Form.BEST
    elif is_gap:
        form = Form.DIFFERENCE
    elif is_past and _rule(_CHANGE).search(rest):
        form, sign = Form.CHANGE, bool(_rule(_UP).search(rest)) - bool(_rule(_DOWN).search(rest))
    elif is_listed or _rule(rf"{_EACH}|which\ of").search(rest):
        form = Form.EACH
    else:
        return None
    if form is Form.EACH and _rule("rank").search(rest):
        form, sign = Form.BEST, -1
    rest = _rule(rf"{_LISTED}|{_EACH}|{_GAP}|how\ (?:long|far)|days|weeks|months|years").sub(" ", rest)
    chooser = _rule(rf"{_WHICH}|each|both|every|jede[mnrs]?|chaque|cada").search(text)
    counted = _rule(rf"(both)|(?:the|all|these|those|my|our|die|der|den)\ ({'|'.join(_COUNTED)})").search(text)
    return Criterion(
        form,
        telling(_rule(_CHANGE).sub(" ", rest) if form is Form.CHANGE else rest),
        question,
        scale,
        sign,
        scale.measures or measures_of(text),
        subject=_subject(text[chooser.start() :], rest) if chooser else "",
        chooses=bool(chooser or is_listed),
        pairs=is_listed
        or is_gap
        or bool(_rule(r"than|or|and|between|from|instead|als|oder|und|que|ou|et|o|y").search(text)),
        count=_COUNTED[(counted[1] or counted[2]).lower()] if counted else 0,
    )


def telling(text: str) -> tuple[str, ...]:
    """Its names, its years and its other words that say something."""
    found = [word for word in words(f"a {text}") if word.kind in (Kind.PLAIN, Kind.NAME, Kind.DATE)]
    return tuple(dict.fromkeys(word.text for word in found if not _is_among(word.text, _IDLE) and len(word.text) > 1))


def measures_of(text: str) -> tuple[Measure, ...]:
    """What its words say that it asks for. Empty if they leave that open."""
    for pattern, measures in _HOW:
        if re.search(pattern, text, re.VERBOSE | re.IGNORECASE):
            return measures
    return ()


def is_about_money(told: tuple[str, ...]) -> bool:
    return any(_is_among(word, _MONEY_WORDS) for word in told)


def is_price(word: str) -> bool:
    return _is_among(word, _PRICE_WORDS)


def is_any_firm(word: str) -> bool:
    return _is_among(word, _ANY_FIRM)


def is_any_paper(word: str) -> bool:
    return is_any_firm(word) or _is_among(word, _ANY_PAPER)


def _is_among(word: str, listed: str) -> bool:
    return bool(own := terms.stems(word)) and own <= terms.stems(listed)


def _scale_in(text: str) -> tuple[Scale, int, str]:
    """And the sign, and the text without that word."""
    for scale, *ends in _SCALES:
        for sign, end in zip((-1, 1), ends, strict=True):
            if match := _rule(end).search(text):
                return scale, sign, f"{text[: match.start()]} {text[match.end() :]}"
    return _ANY, 0, text


def _subject(text: str, rest: str) -> str:
    """The first word after "which of the three", if it is among the `rest`. "Who" is followed by a verb."""
    match = re.match(r"(?!who|wer|qui)\w+(?:\W+(?:of|the|my|our|these|those|two|three|four|\d)\b)*\W*(\w*)", text, re.I)
    return match[1] if match and telling(match[1]) and match[1] in rest else ""
