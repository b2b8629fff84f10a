"""Text to tokens, and back."""

import bisect
import ctypes
import functools
from typing import Any

from kpedge.engine.bindings import llama_cpp

_CONTROL = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
# A vocabulary has its commonest words first.
_COMMON_TOKENS = 50_000


class Vocabulary:
    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.size: int = llama_cpp.llama_vocab_n_tokens(handle)
        self.bos: int = llama_cpp.llama_vocab_bos(handle)
        self.eos: int = llama_cpp.llama_vocab_eos(handle)
        self.needs_bos: bool = llama_cpp.llama_vocab_get_add_bos(handle) and self.bos >= 0

    def encode(self, text: str, *, controls: bool = True) -> list[int]:
        """With `controls`, reads the names of control tokens as those tokens, which is not for users' text."""
        data = text.encode()
        capacity = len(data) + 8
        while True:
            tokens = (llama_cpp.llama_token * capacity)()
            count = llama_cpp.llama_tokenize(self.handle, data, len(data), tokens, capacity, False, controls)
            if count >= 0:
                return list(tokens[:count])
            capacity = -count

    def piece(self, token: int) -> bytes:
        """What a token adds to an answer: perhaps part of a character, and nothing for a control token."""
        capacity = 64
        while True:
            buffer = ctypes.create_string_buffer(capacity)
            length = llama_cpp.llama_token_to_piece(self.handle, token, buffer, capacity, 0, False)
            if length >= 0:
                return buffer.raw[:length]
            capacity = -length

    def words_with(self, start: str) -> list[tuple[str, int]]:
        """The common words that start so, with their tokens."""
        first, end = (bisect.bisect_left(self._words, (bound, 0)) for bound in (start, f"{start}\uffff"))
        return self._words[first:end]

    def name(self, token: int) -> str:
        return str(llama_cpp.llama_vocab_get_text(self.handle, token).decode(errors="replace")) if token >= 0 else ""

    def is_control(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_get_attr(self.handle, token) & _CONTROL) or self.ends_turn(token)

    def is_added(self, token: int) -> bool:
        """Whether the token was added to the vocabulary by hand, like `<think>` or a run of spaces."""
        return bool(llama_cpp.llama_vocab_get_attr(self.handle, token) & llama_cpp.LLAMA_TOKEN_ATTR_USER_DEFINED)

    def ends_turn(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self.handle, token))

    @functools.cached_property
    def _words(self) -> list[tuple[str, int]]:
        pieces = (self.piece(token).decode(errors="replace") for token in range(min(self.size, _COMMON_TOKENS)))
        return sorted(
            (piece[1:], token) for token, piece in enumerate(pieces) if piece[:1] == " " and piece[1:].isalpha()
        )
