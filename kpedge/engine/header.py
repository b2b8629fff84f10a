"""A few facts about a GGUF file, without loading it.

A parser would walk the whole vocabulary, which takes up to a second for each file. This finds a key by its bytes.
"""

import functools
import mmap
import struct
from pathlib import Path

# The keys about the architecture come before the vocabulary, and the chat template may come after it.
_BEFORE_VOCABULARY, _WHOLE = 1 << 18, 1 << 25
_INTEGERS, _FLOAT, _ARRAY = (b"\4\0\0\0", b"\5\0\0\0"), b"\6\0\0\0", b"\t\0\0\0"  # gguf_type
# Enough for a number for each of llama.cpp's 512 layers.
_VALUE_BYTES = 16 + 4 * 512


class Header:
    """That of a file that cannot be read has no keys."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def number(self, key: str) -> int:
        """One of the architecture's, such as block_count. 0 if there is none, or one for each layer."""
        value = self._after(f"{self._architecture}.{key}", _BEFORE_VOCABULARY)
        return int.from_bytes(value[4:8], "little") if value[:4] in _INTEGERS else 0

    def real(self, key: str) -> float:
        """One of the architecture's, or 0. llama.cpp would hand it back with only six decimals."""
        value = self._after(f"{self._architecture}.{key}", _BEFORE_VOCABULARY)
        return float(struct.unpack_from("<f", value, 4)[0]) if value[:4] == _FLOAT else 0

    def total(self, key: str) -> int:
        """Of a number that there is one of for each layer. 0 for any other."""
        value = self._after(f"{self._architecture}.{key}", _BEFORE_VOCABULARY)
        if value[:4] != _ARRAY or value[4:8] not in _INTEGERS:
            return 0
        numbers = value[16:][: 4 * int.from_bytes(value[8:16], "little")]
        return sum(int.from_bytes(numbers[at : at + 4], "little") for at in range(0, len(numbers), 4))

    @property
    def can_chat(self) -> bool:
        return not self.number("pooling_type") and bool(self._after("tokenizer.chat_template", _WHOLE))

    @functools.cached_property
    def _architecture(self) -> str:
        value = self._after("general.architecture", _BEFORE_VOCABULARY)
        return value[12:][: int.from_bytes(value[4:12], "little")].decode(errors="replace")

    def _after(self, key: str, end: int) -> bytes:
        spelled = len(key.encode()).to_bytes(8, "little") + key.encode()
        try:
            with self._path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                at = data.find(spelled, 0, end) if data[:4] == b"GGUF" else -1
                return data[at + len(spelled) : at + len(spelled) + _VALUE_BYTES] if at >= 0 else b""
        except (OSError, ValueError):
            return b""
