"""SentencePiece's Unigram tokenizer, in a form that is ready to use as it is read.

llama.cpp has one too, but builds a trie of all pieces whenever it loads the model. With the 250,000 of a multilingual
embedder that takes over half a second, which every question from the command line would pay.
"""

import base64
import bisect
import functools
import math
import weakref
from collections.abc import Callable, Iterable

import numpy as np

_KEY = "kpedge.unigram."
_WORD_MARK = "▁"
_UNKNOWN_PENALTY = 10  # SentencePiece's.
_REMEMBERED_WORDS = 1 << 15
_LONGEST_REMEMBERED = 40  # Characters. In a script without spaces, a "word" is a sentence, and never comes again.


def metadata(
    pieces: Iterable[tuple[str, int, float]], charsmap: bytes, bos: int, eos: int, unknown: int
) -> dict[str, str]:
    """What to keep in a GGUF file, given each piece with its token and score. llama.cpp hands back only C strings."""
    names, tokens, scores = zip(*sorted(each for each in pieces if not {" ", "\0"} & set(each[0])), strict=True)
    binary = {
        "tokens": np.array(tokens, "<i4").tobytes(),
        "scores": np.array(scores, "<f4").tobytes(),
        "charsmap": charsmap,
    }
    texts = {"pieces": " ".join(names), "specials": f"{bos} {eos} {unknown}"}
    texts |= {name: base64.b64encode(data).decode() for name, data in binary.items()}
    return {_KEY + name: text for name, text in texts.items()}


def is_in(read: Callable[[str], str]) -> bool:
    return bool(read(_KEY + "specials"))


class Unigram:
    """`read` looks up what `metadata` gave. Damage raises ValueError or LookupError, here or in `encode`."""

    def __init__(self, read: Callable[[str], str]) -> None:
        self.bos, self.eos, self._unknown = map(int, read(_KEY + "specials").split())
        self._pieces = read(_KEY + "pieces").split(" ")
        self._tokens = np.frombuffer(base64.b64decode(read(_KEY + "tokens")), "<i4", len(self._pieces))
        self._scores = np.frombuffer(base64.b64decode(read(_KEY + "scores")), "<f4", len(self._pieces))
        self._unknown_score = float(self._scores.min()) - _UNKNOWN_PENALTY
        self._charsmap = _Charsmap(base64.b64decode(read(_KEY + "charsmap")))
        # Weakly, or a closed model's 250,000 pieces would wait for the garbage collector.
        encode_run = functools.partial(Unigram._encode_run, weakref.proxy(self))
        self._remembered = functools.lru_cache(_REMEMBERED_WORDS)(encode_run)

    def encode(self, text: str) -> list[int]:
        """Control tokens are not among the pieces, so their names stay text."""
        tokens = []
        for run in text.split(" "):
            tokens += self._remembered(run) if len(run) <= _LONGEST_REMEMBERED else self._encode_run(run)
        return tokens

    def _encode_run(self, run: str) -> list[int]:
        words = self._charsmap.apply(run).split(" ")  # Line ends and other blanks have become spaces.
        return [token for word in words if word for token in self._likeliest(_WORD_MARK + word)]

    def _likeliest(self, word: str) -> list[int]:
        # For each length: the best score of that much of the word, where its last piece starts, and that piece's token.
        best = [(0.0, 0, 0)] + [(-math.inf, 0, 0)] * len(word)
        for start in range(len(word)):
            before = best[start][0]
            for stop, (token, score) in self._pieces_at(word, start).items():
                if before + score > best[stop][0]:
                    best[stop] = before + score, start, token
        tokens: list[int] = []
        stop = len(word)
        while stop:
            _, stop, token = best[stop]
            if token != self._unknown or tokens[-1:] != [token]:
                tokens.append(token)
        return tokens[::-1]

    def _pieces_at(self, word: str, start: int) -> dict[int, tuple[int, float]]:
        """Their tokens and scores, by where they stop."""
        found = {start + 1: (self._unknown, self._unknown_score)}
        place = 0
        for stop in range(start + 1, len(word) + 1):
            prefix = word[start:stop]
            place = bisect.bisect_left(self._pieces, prefix, place)
            if place == len(self._pieces) or not self._pieces[place].startswith(prefix):
                break
            if self._pieces[place] == prefix:
                found[stop] = self._tokens.item(place), self._scores.item(place)
        return found


class _Charsmap:
    """SentencePiece's normalization rules: a length, a double-array trie of that many bytes, then the replacements."""

    def __init__(self, data: bytes) -> None:
        size = int.from_bytes(data[:4], "little")
        self._units: list[int] = np.frombuffer(data, "<u4", size // 4, offset=4).tolist()
        self._replacements = data[4 + size :]

    def apply(self, text: str) -> str:
        data, result, start = text.encode(), bytearray(), 0
        while start < len(data):
            replacement, start = self._longest_rule(data, start)
            result += replacement
        return result.decode()

    def _longest_rule(self, data: bytes, start: int) -> tuple[bytes, int]:
        """What to write, and where to go on. A byte without a rule stands for itself."""
        found = data[start : start + 1], start + 1
        children = _offset(self._units[0])
        for place in range(start, len(data)):
            byte = data[place]
            unit = self._units[children ^ byte]
            if not byte or unit & 0x800000FF != byte:  # The top bit marks a value, and the low byte labels a node.
                break
            children ^= byte ^ _offset(unit)
            if unit & 0x100:  # A rule ends here, and the child for a zero byte says where its replacement is.
                begin = self._units[children] & 0x7FFFFFFF
                found = self._replacements[begin : self._replacements.index(0, begin)], place + 1
        return found


def _offset(unit: int) -> int:
    return unit >> 10 << (8 if unit & 0x200 else 0)
