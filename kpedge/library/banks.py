"""Groups a document's passages into banks, each small enough to be read as one prompt prefix."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import xxhash

from kpedge.documents import passages
from kpedge.documents.passages import Passage
from kpedge.errors import KpedgeError


class Measure(Protocol):
    def text_tokens(self, text: str) -> int:
        """About how many tokens the text adds to a bank."""

    def bank_tokens(self, text: str) -> int:
        """Exactly how many tokens a bank of this text has, chat template included."""


@dataclass(frozen=True)
class Bank:
    passages: Sequence[Passage]
    tokens: int

    @property
    def text(self) -> str:
        return _text(self.passages)

    @property
    def digest(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.text.encode())


def form(document: Sequence[Passage], measure: Measure, limit: int, advance: Callable[[int], None]) -> list[Bank]:
    """Every passage, in order, in banks of at most `limit` tokens. `advance` is told the characters placed."""
    room = limit - measure.bank_tokens("")
    waiting = deque(document)
    banks = []
    while waiting:
        taken = [waiting.popleft()]
        used = measure.text_tokens(_text(taken))
        while waiting and (used := used + measure.text_tokens(passages.join([waiting[0]]))) <= room:
            taken.append(waiting.popleft())
        # Tokens can merge or split where two passages meet, so the sum was an estimate.
        while (tokens := measure.bank_tokens(_text(taken))) > limit and len(taken) > 1:
            waiting.appendleft(taken.pop())
        if tokens <= limit:
            banks.append(Bank(taken, tokens))
            advance(len(passages.join(taken)))
        elif len(halves := passages.halve(taken[0])) > 1:
            waiting.extendleft(reversed(halves))
        else:
            raise KpedgeError(
                f"A bank of {limit} tokens has no room for text beside the model's chat template and the headings. "
                f"Raise it with `kpedge config bank_tokens {2 * limit}`, and add the file to a new pack."
            )
    return banks


def _text(bank: Sequence[Passage]) -> str:
    first = bank[0]
    indentation = first.gap.rpartition("\n")[2][-80:] if "\n" in first.gap else ""
    # A bank that starts within a section would otherwise not say what it is about.
    context = f"{first.heading}\n\n" if first.heading and first.line > 1 and not first.text.startswith("#") else ""
    return context + indentation + first.text + passages.join(bank[1:])
