"""How a bank's state is stored. The form is a part of the state's key, so states of two forms never mix."""

import re
from dataclasses import dataclass
from typing import Self

MAX_RATIO = 64

_SUFFIX = re.compile(r"\+(?:([ct])([1-9][0-9]{2,3})k(16|8|4)v(16|8|4)|lora[0-9a-f]{16})")
# What a quantized number takes besides its level, in bits.
_OVERHEAD = 0.35


@dataclass(frozen=True)
class Form:
    """False for a full state. `ratio` is that of compaction, and a cartridge `is_trained` after that.

    A bank that an adapter has learned has the key of that `adapter`, and needs no state. If it does get one, that is a
    full one, for use without the adapter.
    """

    ratio: float = 1.0
    key_bits: int = 16
    value_bits: int = 16
    is_trained: bool = False
    adapter: str = ""

    @classmethod
    def of(cls, key: str) -> Self:
        """From a key, or from its suffix alone."""
        if not (match := _SUFFIX.fullmatch(key, max(key.find("+"), 0))):
            return cls()
        if not match[1]:
            return cls(adapter=match[0][1:])
        return cls(int(match[2]) / 100, int(match[3]), int(match[4]), match[1] == "t")

    def __bool__(self) -> bool:
        return self.is_compacted or self.is_quantized or bool(self.adapter)

    @property
    def is_compacted(self) -> bool:
        return self.ratio > 1

    @property
    def is_quantized(self) -> bool:
        return min(self.key_bits, self.value_bits) < 16

    @property
    def is_learned(self) -> bool:
        """By a cartridge or an adapter."""
        return self.is_trained or bool(self.adapter)

    @property
    def suffix(self) -> str:
        if self.adapter:
            return f"+{self.adapter}"
        kind = "t" if self.is_trained else "c"
        return f"+{kind}{round(100 * self.ratio)}k{self.key_bits}v{self.value_bits}" if self else ""

    @property
    def method(self) -> str:
        fewer = ["cartridge" if self.is_trained else "compact"] * self.is_compacted
        return "lora" if self.adapter else "+".join(fewer + ["quantize"] * self.is_quantized) or "full"

    def stored_bytes(self, full_bytes: int) -> int:
        """About, for a state that has been read and not yet compacted."""
        return int(full_bytes * min((self.key_bits + self.value_bits) / 2 + _OVERHEAD, 16) / 16)
