"""Joins lines, and mends the words that were broken between them.

Whether a hyphen belongs to its word depends on how the rest of the document spells that word. So a break is only
marked at first, and settled when every page has been read.
"""

import itertools
import re
from collections.abc import Iterable

_BREAK = "\x02"
_BROKEN = re.compile(rf"(?<![^\W\d_])([^\W\d_]+){_BREAK}([^\W\d_]+)")
_WORD = re.compile(rf"[^\W\d_]+(?:[-{_BREAK}][^\W\d_]+)*")
# Chinese and Japanese put no spaces between words.
UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
# Nearly always the first half of a compound.
_COMPOUNDING = {"self", "well", "non", "half", "cross", "anti", "multi", "long", "short", "high", "low", "full"}
_CONJUNCTIONS = ("and ", "or ", "und ", "oder ")


def run_on(line: str, following: str) -> str:
    """The two lines as one."""
    if line.endswith("\xad"):
        return line[:-1] + following
    if line[-1] in "-‐" and line[-2:-1].strip():
        if following.startswith(_CONJUNCTIONS):  # "short- and long-term"
            return f"{line} {following}"
        broken = line[-2].isalpha() and (following[0].islower() or (line[-3:-1] + following[:2]).isupper())
        return line[:-1] + (_BREAK if broken else "-") + following
    dashed = line[-1] in "–—" and line[-2:-1].strip()
    unspaced = UNSPACED.match(line[-1]) and UNSPACED.match(following)
    return line + ("" if dashed or unspaced else " ") + following


class Vocabulary:
    def __init__(self, texts: Iterable[str]) -> None:
        self._words: set[str] = set()
        broken: set[str] = set()
        for text in texts:
            for word in set(_WORD.findall(text.lower())):
                if _BREAK in word:
                    broken.add(word.replace(_BREAK, ""))
                else:
                    parts = word.split("-")
                    self._words.update(parts, map("-".join, itertools.pairwise(parts)))
        # A word processor breaks lines only at the hyphens that were typed.
        self._hyphenates = not broken.isdisjoint(self._words)

    def mend(self, text: str) -> str:
        return _BROKEN.sub(self._whole, text).replace(_BREAK, "") if _BREAK in text else text

    def _whole(self, match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2].lower()
        if f"{head}-{tail}" in self._words:
            compound = True
        elif head + tail in self._words:
            compound = False
        else:
            in_chain = "-" in match.string[match.start() - 1 : match.start()] + match.string[match.end() :][:1]
            halves = len(head) > 2 and len(tail) > 3 and tail in self._words and head in self._words
            known = head in _COMPOUNDING and len(tail) > 3 and (tail in self._words or not self._hyphenates)
            compound = known or (not self._hyphenates and (halves or in_chain))
        return f"{match[1]}{'-' * compound}{match[2]}"
