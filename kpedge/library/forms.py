"""How a bank's state is stored. The form is a part of the state's key, so states of two forms never mix."""

import re
from dataclasses import dataclass
from typing import Self

MAX_RATIO = 64

_SUFFIX = re.compile(r"\+c([1-9][0-9]{2,3})k(16|8|4)v(16|8|4)")
# What a quantized number takes besides its level, in bits.
_OVERHEAD = 0.35


@dataclass(frozen=True)
class Form:
    """`ratio` is that of compaction. False for a full state."""

    ratio: float = 1.0
    key_bits: int = 16
    value_bits: int = 16

    @classmethod
    def of(cls, key: str) -> Self:
        """From a key, or from its suffix alone."""
        match = _SUFFIX.fullmatch(key, max(key.find("+"), 0))
        return cls(int(match[1]) / 100, int(match[2]), int(match[3])) if match else cls()

    def __bool__(self) -> bool:
        return self.is_compacted or self.is_quantized

    @property
    def is_compacted(self) -> bool:
        return self.ratio > 1

    @property
    def is_quantized(self) -> bool:
        return min(self.key_bits, self.value_bits) < 16

    @property
    def suffix(self) -> str:
        return f"+c{round(100 * self.ratio)}k{self.key_bits}v{self.value_bits}" if self else ""

    @property
    def method(self) -> str:
        return "+".join(["compact"] * self.is_compacted + ["quantize"] * self.is_quantized) or "full"

    def stored_bytes(self, full_bytes: int) -> int:
        """About, for a state that has been read and not yet compacted."""
        return int(full_bytes * min((self.key_bits + self.value_bits) / 2 + _OVERHEAD, 16) / 16)
