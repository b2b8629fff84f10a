"""Keeps an answer to a JSON schema, with llguidance."""

import functools
import warnings
import weakref
from typing import Any

import llguidance
import numpy as np
from llguidance.llamacpp import lltokenizer_from_vocab
from numpy.typing import NDArray

from kpedge.engine.vocabulary import Vocabulary
from kpedge.errors import KpedgeError

# With free white space, a small model can write line breaks for ever.
_FORM: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "coerce_one_of": True}

_tokenizers: weakref.WeakKeyDictionary[Vocabulary, llguidance.LLTokenizer] = weakref.WeakKeyDictionary()


@functools.lru_cache(16)
def grammar_of(schema: str) -> str:
    try:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, overrides=_FORM)
        cause = llguidance.LLMatcher.validate_grammar(grammar)
    except ValueError as error:
        cause = str(error)
    if cause:
        raise _refusal(cause)
    return grammar


class Constraint:
    """For one answer."""

    def __init__(self, vocabulary: Vocabulary, schema: str) -> None:
        if vocabulary not in _tokenizers:
            ends = list(filter(vocabulary.ends_turn, range(vocabulary.size)))
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # It calls an old name.
                _tokenizers[vocabulary] = lltokenizer_from_vocab(vocabulary.handle, eos_token=ends)
        self._matcher = llguidance.LLMatcher(_tokenizers[vocabulary], grammar_of(schema), log_level=0)

    def mask(self, logits: NDArray[np.float32]) -> None:
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        if self._matcher.is_error():
            raise _refusal(self._matcher.get_error())
        logits[np.unpackbits(bits, count=logits.size, bitorder="little") == 0] = -np.inf

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)


def _refusal(cause: str) -> KpedgeError:
    return KpedgeError(f"The JSON schema cannot be used: {cause.splitlines()[0][:300]}. Correct or simplify it.")
