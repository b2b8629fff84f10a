"""The two RoBERTa models that check an answer: one finds the answer in a text, the other says what follows from one."""

import base64
import ctypes
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kpedge.engine.encoder import Encoder
from kpedge.errors import KpedgeError

# In the GGUF file: the reader's last layer, for which llama.cpp has no place, and which scores are those of `LABELS`.
SPAN_HEAD_KEY, LABELS_KEY = "kpedge.span_head", "kpedge.entailment_labels"
LABELS = ("entailment", "contradiction")

_LONGEST_SPAN = 30  # Tokens.
_READINGS = 30
_PAIR_CONTROLS = 4  # <s> first </s> </s> second </s>
# RoBERTa has a token for most English words, and spells out most of another language.
_KNOWN_WORDS = 0.4
_REST_OF_WORD = re.compile(r"(?<=[A-Za-z0-9°])[A-Za-z0-9]+")
_SMALL_WORD = re.compile(r"\b[^\W\d_A-Z]{3,}\b")


def span_head(matrix: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
    """The value of `SPAN_HEAD_KEY`: a row for the start of a span and one for its end, each with its bias last."""
    return base64.b64encode(np.column_stack([matrix, bias]).astype("<f4").tobytes()).decode()


class Reading(NamedTuple):
    """An answer at `start:end` of a text, and its log-odds against the text having none."""

    start: int
    end: int
    margin: float


class SpanReader:
    """An extractive reader of English. For one thread at a time."""

    def __init__(self, path: Path, threads: int, cancelled: ctypes.c_bool | None = None) -> None:
        self._encoder = Encoder(path, threads, cancelled, ranks=True, pools=False, wanted="a reader")
        try:
            data = base64.b64decode(self._encoder.model.metadata(SPAN_HEAD_KEY))
            self._head = np.frombuffer(data, "<f4").reshape(2, self._encoder.width + 1)
        except ValueError as error:
            self.close()
            raise KpedgeError(f"{path} is not a reader that kpedge converted. Delete it, and get it again.") from error

    def read(self, question: str, text: str) -> list[Reading]:
        """The likeliest answers, the best first.

        A question is cut to half of the window. A long text is read in parts that overlap.
        """
        encoder = self._encoder
        asked, tokens = encoder.tokenize(question.strip())[: encoder.window // 2], encoder.tokenize(text)
        opening = [encoder.bos, *asked, encoder.eos, encoder.eos]
        places = [0, *itertools.accumulate(len(encoder.model.vocabulary.piece(token)) for token in tokens)]
        found = []
        for offset, part in _parts(tokens, encoder.window - len(asked) - _PAIR_CONTROLS):
            rows = encoder.encode([[*opening, *part, encoder.eos]], lambda: None)
            # einsum, because a matrix product would wake the threads of numpy's BLAS.
            logits = np.einsum("tw,hw->th", rows, self._head[:, :-1]) + self._head[:, -1]
            for score, first, last in _best_spans(logits[len(opening) : -1]):
                span = _characters(text, places[offset + first], places[offset + last + 1])
                found.append(Reading(*span, score - float(logits[0].sum())))
        return sorted(found, key=lambda each: -each.margin)

    def close(self) -> None:
        self._encoder.close()


class Entailment:
    """A model of natural language inference in English. For one thread at a time."""

    def __init__(self, path: Path, threads: int, cancelled: ctypes.c_bool | None = None) -> None:
        self._encoder = Encoder(path, threads, cancelled, ranks=True, wanted="an entailment model")
        places = self._encoder.model.metadata(LABELS_KEY).split()
        if len(places) != len(LABELS) or not set(places) <= set(map(str, range(self._encoder.width))):
            self.close()
            raise KpedgeError(f"{path} is not an entailment model that kpedge converted. Delete it, and get it again.")
        self._places = [int(place) for place in places]

    def chances(self, premise: str, hypothesis: str) -> tuple[float, float]:
        """How likely it is that the premise entails the hypothesis, and that it contradicts it.

        Of a long premise, the part counts that says most either way. Both are 0 for what the model cannot judge: a
        text most of whose words it does not know, and a hypothesis of more than half of the window.
        """
        encoder = self._encoder
        claimed, given = encoder.tokenize(hypothesis.strip()), encoder.tokenize(premise.strip())
        if not (claimed and given) or len(claimed) > encoder.window // 2:
            return 0.0, 0.0
        if not (self._knows(hypothesis) and self._knows(premise)):
            return 0.0, 0.0
        parts = _parts(given, encoder.window - len(claimed) - _PAIR_CONTROLS)
        pairs = ([encoder.bos, *part, encoder.eos, encoder.eos, *claimed, encoder.eos] for _, part in parts)
        logits = encoder.encode(pairs, lambda: None)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances = odds[:, self._places] / odds.sum(axis=1, keepdims=True)
        entails, contradicts = chances[chances.max(axis=1).argmax()]
        return float(entails), float(contradicts)

    def close(self) -> None:
        self._encoder.close()

    def _knows(self, text: str) -> bool:
        """Names, which have a capital, do not count, and a lone word may be a stem and its ending."""
        counts = [len(self._encoder.tokenize(f" {word}")) for word in set(_SMALL_WORD.findall(text))]
        return counts.count(1) >= _KNOWN_WORDS * len(counts) or counts == [2]


def _parts(tokens: list[int], room: int) -> Iterator[tuple[int, list[int]]]:
    """Runs of at most `room` tokens that overlap by a quarter, each with where it starts."""
    for start in range(0, len(tokens), room - room // 4):
        yield start, tokens[start : start + room]
        if start + room >= len(tokens):
            return


def _best_spans(logits: NDArray[np.float32]) -> list[tuple[float, int, int]]:
    """The score, and the first and last token of each, given each token's logits for being the first and the last."""
    is_span = np.triu(np.tri(len(logits), k=_LONGEST_SPAN - 1, dtype=bool))
    scores = np.where(is_span, logits[:, :1] + logits[:, 1], -np.inf).ravel()
    best = np.argsort(-scores, kind="stable")[: min(_READINGS, int(is_span.sum()))]
    return [(float(scores[at]), *divmod(int(at), len(logits))) for at in best]


def _characters(text: str, start: int, end: int) -> tuple[int, int]:
    """Where those bytes are, as whole words. A token may hold only part of a word, or of a character."""
    data = text.encode(errors="replace")  # A lone surrogate is one byte, as it is for the tokenizer.
    start, end = len(data[:start].decode(errors="ignore")), len(data[:end].decode(errors="replace"))
    start = end - len(text[start:end].lstrip())
    end = start + len(text[start:end].rstrip())
    rest = _REST_OF_WORD.match(text, end) if end > start else None
    return start, rest.end() if rest else end
