"""Whether two texts are in different languages, in which case a lack of common words means nothing."""

import collections
import unicodedata

from kpedge.text import terms
from kpedge.text.memo import remembered

_SAMPLE = 400
# The commonest words of some languages that are written in Latin letters, without accents. "Van", "per" and
# their like are not among them: one would make a few English words foreign.
_COMMON = {
    "en": "the of and is are was were what which who when where how did does to for with by that it "
    "a an as at be can do from has have i in my not on or our we will you",
    "de": "der die das den dem des und ist sind wurde wurden wer wie wo wann warum welche welcher welches ein von im "
    "was wir ich nicht fur mit eine auf zu kann hat",
    "es": "el los las del y es fue que quien cual cuales cuando cuantos como donde un una por para se en la de",
    "fr": "le les des du et est sont qui que quel quelle quand combien pourquoi un une dans en la de",
    "it": "il gli della di che chi quale quando quanto dove perche sono una la",
    "pt": "os do da dos das que quem qual quando quantos como onde foi um uma em para de",
    "nl": "het een en wat wie waar wanneer hoe welke waarom zijn werd de",
}
_COMMON_WORDS = {language: frozenset(words.split()) for language, words in _COMMON.items()}


@remembered
def script(text: str) -> str:
    """The writing system of most of the text's first letters. Japanese counts as Chinese."""
    if text.isascii():
        return "LATIN"
    names = (unicodedata.name(letter, "").partition(" ")[0] for letter in text[:_SAMPLE] if letter.isalpha())
    scripts = collections.Counter("CJK" if name in ("HIRAGANA", "KATAKANA") else name for name in names)
    scripts["LATIN"] //= 3  # Names and units stand in Latin letters in every language.
    return scripts.most_common(1)[0][0]


def differ(one: str, other: str) -> bool:
    """False where there is too little to tell."""
    if script(one) != script(other):
        return True
    first, second = _likeliest(one), _likeliest(other)
    return not first & second


def may_be_english(text: str) -> bool:
    """True where there is too little to tell."""
    return script(text) == "LATIN" and "en" in _likeliest(text)


def of(text: str) -> str | None:
    """Its code, such as "de", if that is clear."""
    found = _likeliest(text)
    return min(found) if len(found) == 1 else None


@remembered
def _likeliest(text: str) -> set[str]:
    words = terms.words(text[:_SAMPLE])
    counts = {language: sum(map(common.__contains__, words)) for language, common in _COMMON_WORDS.items()}
    return {language for language, count in counts.items() if count == max(counts.values())}
