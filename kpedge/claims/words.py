"""Text as sentences of words that know their place, and whether they are a number, a date or a name."""

import enum
import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from kpedge.text import terms
from kpedge.text.memo import remembered
from kpedge.text.scales import SCALES
from kpedge.text.sentences import Span


class Kind(enum.IntEnum):
    FILLER = 0
    PLAIN = 1
    NAME = 2
    NUMBER = 3
    DATE = 4


class Word(NamedTuple):
    """Two words are the same if their `stem` is, and related if their `root` is."""

    start: int
    end: int
    text: str
    stem: str
    root: str
    kind: Kind

    @property
    def is_exact(self) -> bool:
        """Whether no other wording can stand for it."""
        return self.kind >= Kind.NAME


def _listed(text: str) -> list[str]:
    return text.split()


NEGATIONS = frozenset(_listed("not no never nor neither cannot nicht kein keine nie nunca pas jamais не нет 不 没 未"))
_FILLERS = NEGATIONS.union(
    _listed("""
    a about according additionally after all also although among an and any are as at be because been before being
    between both but by can could did do does during each for from furthermore had has have he her here him his how
    however i if in into is it its many may me might more moreover most much must my of on or other our over s shall she
    should since so some specifically such t than that the their them then there therefore these they this those through
    thus to under until up upon us very was we were what when where whether which while who whom whose why will with
    within would yes you your
    der die das den dem des ein eine einer einen einem und oder von zu zum zur im am auf mit fur aus bei als ist sind
    wurde wurden hat haben er sie es wer wen wem wie wo wann warum welche welcher welches welchem welchen viele
    el la los las de del en un una y o fue se por para con al su sus que quien cual cuando cuantos cuantas como donde
    le les du et est sont une dans pour sur qui quoi quel quelle quand combien
    в на и с по из к о от у для был была было были это кто что как где когда почему сколько какой какая какое какие
    的 了 是 在 和 有 什 么 哪 谁 吗 呢 は が を に の で と
    """)
)
# Each row has the first value, the step, and the words.
_COUNTING = (
    (0, 1, "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"),
    (17, 1, "seventeen eighteen nineteen"),
    (20, 10, "twenty thirty forty fifty sixty seventy eighty ninety"),
    (1, 1, "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"),
)
_NUMBERS = {word: str(first + step * n) for first, step, row in _COUNTING for n, word in enumerate(row.split())}
_NUMBERS |= {word: word for word in (*SCALES, "half")}
_IRREGULAR = {
    form: forms.partition("/")[0]
    for forms in _listed("""
    become/became begin/began/begun bring/brought build/built buy/bought child/children choose/chose/chosen come/came
    die/died/death draw/drew/drawn fall/fell/fallen fight/fought find/found give/gave/given go/went/gone grow/grew/grown
    hold/held keep/kept know/knew/known lead/led leave/left lose/lost make/made man/men meet/met pay/paid run/ran
    say/said see/saw/seen sell/sold send/sent speak/spoke/spoken spend/spent take/took/taken teach/taught think/thought
    win/won woman/women write/wrote/written
    """)
    for form in forms.split("/")
}
_ROOT_LETTERS = 5
# How many neighbours on each side say which place in a sentence a word has.
NEIGHBOURS = 4
_CALENDAR = _listed("""
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday januar februar marz mai juni juli oktober dezember
    """)

_LETTERWISE = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
_LETTER = f"(?:[^\\W\\d_{_LETTERWISE}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(
    rf"(?P<number>(?:(?<![\w)])[-−])?\d+(?:[.,:]\d+|[\u00a0\u202f]\d{{3}}\b)*[¼-¾]?)(?:(?:st|nd|rd|th|s)\b)?"
    rf"|(?P<numeral>[零〇一二两三四五六七八九十百千万亿]{{2,}}|(?i:(?:twen|thir|for|fif|six|seven|eigh|nine)ty-[a-z]+))"
    rf"|[{_LETTERWISE}]|(?:[A-Z]\.){{2,}}|{_LETTER}+(?:['’]t\b|(?<=[a-zA-Z])\d[a-zA-Z\d]*)?"
)
_THOUSANDS = re.compile(r"(?<!^0)[.,\u00a0\u202f](?=\d{3}(?!\d))")
_ZEROS = re.compile(r"^0+(?=\d)|[.:]0+$|(?<=\.\d)0+$")
_KOREAN_ENDING = re.compile("(?:입니다|이다|에서|에게|으로|[은는이가을를의에로와과])$")
_YEAR = re.compile(r"1\d{3}s?|20\d\ds?")


def words(text: str, span: Span | None = None) -> list[Word]:
    return _words(text, span) if span else list(_all_words(text))


@remembered
def _all_words(text: str) -> list[Word]:
    return _words(text, (0, len(text)))


def _words(text: str, span: Span) -> list[Word]:
    found: list[Word] = []
    for match in _WORD.finditer(text, *span):
        if match["numeral"]:
            parts = [_NUMBERS.get(part.lower(), "") for part in match[0].split("-")]
            stem = root = str(sum(map(int, parts))) if all(map(str.isdigit, parts)) else match[0].lower()
            kind = Kind.NUMBER
        elif match[0] in ("No", "Нет") and text.startswith(",", match.end()):  # It answers, and negates nothing.
            stem, root, kind = "no,", "no,", Kind.FILLER
        else:
            stem, root, kind = _classify(match[0], match["number"], not found)
        found.append(Word(*match.span(), match[0], stem, root, kind))
    return found


def is_irregular(word: str) -> bool:
    """Whether it is such a form as "built" or "took"."""
    return _IRREGULAR.get(word, word) != word


def likeness(claim: Sequence[Word], at: int, premise: Sequence[Word], place: int) -> float:
    """How many of two words' neighbours agree, counting outwards until one does not. A filler counts half."""
    total = 0.0
    for side in (-1, 1):
        for step in range(side, side * (NEIGHBOURS + 1), side):
            is_inside = 0 <= at + step < len(claim) and 0 <= place + step < len(premise)
            if not is_inside or claim[at + step].root != premise[place + step].root:
                break
            total += 1 if claim[at + step].kind else 0.5
    return total


@functools.lru_cache(maxsize=1 << 15)
def _classify(text: str, number: str | None, is_first: bool) -> tuple[str, str, Kind]:
    if number:
        digits = "".join(str(unicodedata.decimal(each, each)) for each in _THOUSANDS.sub("", number))
        value = _ZEROS.sub("", digits.replace(",", ".")).replace("−", "-")
        return value, value, Kind.DATE if _YEAR.fullmatch(text) else Kind.NUMBER
    plain = "not" if re.search("n['’]t$", text) else terms.fold(text).replace(".", "")
    is_capital = text[0].isupper()
    if plain in _CALENDAR and is_capital:
        return plain, plain, Kind.DATE
    if plain in _NUMBERS:
        return _NUMBERS[plain], _NUMBERS[plain], Kind.NUMBER
    if plain in _FILLERS and not (text.isupper() and (len(text) > 1 or not (is_first or text == "I"))):
        return plain, plain, Kind.FILLER
    if "가" <= plain[:1] <= "힣":  # A Korean word ends in a particle.
        return _KOREAN_ENDING.sub("", plain) or plain, plain[:2], Kind.PLAIN
    if not plain.isalpha() and plain.isalnum():  # A code, such as B12.
        return plain, plain, Kind.NAME
    stem = terms.stem(plain if is_capital else _IRREGULAR.get(plain, plain)) if plain else ""
    return stem, stem[:_ROOT_LETTERS], Kind.NAME if is_capital else Kind.PLAIN
