"""Text as search terms, for any language: stems and word starts, or pairs of characters where there are no spaces."""

import functools
import re
import threading
import unicodedata

import Stemmer

from kpedge.text.memo import remembered

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
# Ends a sentence in `searchable`. The index takes it for a space.
BREAK = "|"
# Ends the start of a word, which finds its other forms in languages that have no stemmer here.
START = "~"

_START_LETTERS = 5
# Thai, kana, Han and Hangul: scripts in which spaces do not set the words apart.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3"
# The marks of the Indic scripts belong to their word, though Python does not count them as letters.
_WORD = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
# A Han character can be a word by itself, and so can the first syllable of a Korean word, before its particle.
_SINGLE = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]|^[\uac00-\ud7a3]")
# A Korean noun has another particle in a question than in its answer.
_PARTICLE = re.compile("(?<=[가-힣]{2})(?:[은는이가을를의에로와과]|에서|에게|으로|인가)(?![가-힣])")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
# A code of letters and digits, with or without hyphens: ZR-9051-B, zr9051b, 12-AB. Not an amount such as "30-day".
_CODE = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:[A-Za-z]{1,5}[-‐–/]){0,2}[A-Za-z]{1,5}[-‐–/]?[0-9]|[0-9]{1,12}[-‐–/]?[A-Z])[A-Za-z0-9]*+"
    r"(?:[-‐–/][A-Za-z0-9]++)*+"
)
_CODE_RUN = re.compile("[A-Za-z]+|[0-9]+")
# What has more runs of letters and of digits is a hash or an address.
_CODE_RUNS = 6
_PLAIN_LETTERS = {
    code: unicodedata.normalize("NFD", chr(code))[0] for code in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
} | {0x307: "", ord("ё"): "е"}  # The small form of the Turkish İ gains a combining dot.
# Rare in documents and common in questions, so BM25 would take them for the telling words.
_ASKING = """
    a about an and are as at be by can could did do does for from had has have he her him his how i in is it its many me
    much my of on or please s she should tell that the their them there these they this those to was we were what when
    where which who whom whose why will with would you describe explain
    wer wen wem was wie wo wann warum welche welcher welches welchem welchen viele wurde wurden ist sind der das dem des
    ein eine einer und von zu
    que quien quienes cual cuales cuando cuanto cuanta cuantos cuantas como donde el la los las de del en un una es fue
    se por qui quoi quel quelle quels quelles quand combien pourquoi est le les du et
    кто что как где когда почему сколько какой какая какое какие каком какого какую каких каким каков какова каково в на
    и с по из был была было были это
    什么 哪些 哪个 多少 是什 什 么 哪 吗 呢 谁 무엇 엇인 인가 누구 구인 어디 언제 어떤
"""
_ASKING_WORDS = frozenset(_ASKING.split())

_stemmers = {language: Stemmer.Stemmer(language) for language in ("english", "russian")}
_stemming = threading.Lock()


@remembered
def searchable(text: str) -> str:
    """The terms of each sentence, with a space on both sides of every term."""
    sentences = (" ".join(term for word in words(part) for term in forms(word)) for part in SENTENCE_END.split(text))
    return f" {f' {BREAK} '.join(filter(None, sentences))} "


def content_words(question: str) -> list[str]:
    """The words of a question that say what it is about."""
    abbreviations = set() if question.isupper() else {word.lower() for word in re.findall(r"\b[A-Z]{2,}\b", question)}
    found = dict.fromkeys(words(_PARTICLE.sub("", question)))
    return [word for word in found if word not in _ASKING_WORDS or word in abbreviations]


def is_asking(word: str) -> bool:
    return word in _ASKING_WORDS


def words(text: str) -> list[str]:
    return list(_words(text))


@remembered
def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text)
    # `parseConfig` is found by its whole name and by its parts.
    parts = (
        [_CAMEL.sub(" ", word) for word in re.findall(r"\w+", text) if _CAMEL.search(word)]
        if _CAMEL.search(text)
        else []
    )
    parts += [form for code in _CODE.findall(text) for form in _other_spellings(code)]
    found = []
    for run, word in _WORD.findall(fold(" ".join([text, *parts]))):
        if word:
            found.append(word)
        else:
            found += [run[start : start + 2] for start in range(len(run) - 1)] + _SINGLE.findall(run) or [run]
    return found


def _other_spellings(code: str) -> list[str]:
    """A code is found whole and by its parts, however it was written."""
    runs, written = _CODE_RUN.findall(code), re.findall("[A-Za-z0-9]+", code)
    if len(runs) > _CODE_RUNS or sum(map(str.isdigit, code)) < 2:
        return []
    return [form for form in ("".join(runs), *runs) if form not in written]


def fold(text: str) -> str:
    """In small letters, without accents."""
    return text.lower() if text.isascii() else text.lower().translate(_PLAIN_LETTERS)


def names(question: str) -> list[str]:
    """The words that have a capital in the middle of a sentence."""
    return content_words(" ".join(word for word in re.findall(r"(?<=\w )\w{3,}", question) if word.istitle()))


def stem(word: str) -> str:
    return forms(word)[0]


@remembered
def stems(text: str) -> set[str]:
    return set(stems_in_order(text))


def stems_in_order(text: str) -> list[str]:
    return [stem(word) for word in words(text)]


@functools.lru_cache(maxsize=1 << 16)
def forms(word: str) -> tuple[str, ...]:
    """The terms that a word is found by. The last is the most general."""
    if not word.isalpha() or re.match(f"[{_UNSPACED}]", word):
        return (word,)
    with _stemming:
        own = _stemmers["russian" if "а" <= word[0] <= "я" else "english"].stemWord(word)
    return own, word[:_START_LETTERS] + START
