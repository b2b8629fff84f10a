"""Groups a document's passages into banks, each small enough to be read as one prompt prefix."""

import bisect
import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import xxhash

from kpedge.documents import passages
from kpedge.documents.passages import Passage
from kpedge.errors import KpedgeError


class Measure(Protocol):
    @property
    def largest_bank(self) -> int:
        """What the model's context has room for."""

    def text_tokens(self, text: str) -> int:
        """About how many tokens the text adds to a bank."""

    def bank_tokens(self, text: str) -> int:
        """Exactly how many tokens a bank of this text has, chat template included."""


class Estimate:
    """A measure for when no model is at hand. It errs towards too many tokens."""

    largest_bank = 1 << 20

    def text_tokens(self, text: str) -> int:
        return len(text.encode()) // 3 + 1

    def bank_tokens(self, text: str) -> int:
        return self.text_tokens(text) + 64


@dataclass(frozen=True)
class Bank:
    """A bank that is not `grouped` holds new facts, until their embeddings show where they belong."""

    passages: Sequence[Passage]
    tokens: int
    grouped: bool = True

    @property
    def text(self) -> str:
        return _text(self.passages)

    @functools.cached_property
    def digest(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.text.encode())


def form(document: Sequence[Passage], measure: Measure, limit: int, advance: Callable[[int], None]) -> list[Bank]:
    """Every passage, in order, in even banks of at most `limit` tokens. `advance` is told the characters placed."""
    room = limit - measure.bank_tokens("")
    waiting = deque(piece for passage in document for piece in _within(passage, measure, room, advance))
    costs = [cost for _, cost in waiting]
    even, left = _even_room(costs, room), sum(costs)
    banks = []
    while waiting:
        taken = [waiting.popleft()]
        used = taken[0][1]
        while waiting and (left <= room or (used := used + waiting[0][1]) <= even):
            taken.append(waiting.popleft())
        # Tokens can merge or split where two passages meet, and a heading comes first, so the sum was an estimate.
        while (bank := make([passage for passage, _ in taken], measure)).tokens > limit and len(taken) > 1:
            waiting.appendleft(taken.pop())
        if bank.tokens <= limit:
            banks.append(bank)
            left -= sum(cost for _, cost in taken)
            advance(len(passages.join(bank.passages)) // 2)
        elif len(halves := passages.halve(taken[0][0])) > 1:
            waiting.extendleft((half, taken[0][1] // len(halves)) for half in reversed(halves))
        else:
            raise KpedgeError(
                f"A bank of {limit} tokens has no room for text beside the model's chat template and the headings. "
                f"Raise it with `kpedge config bank_tokens {2 * limit}`, and add the file to a new pack."
            )
    return banks


def make(members: Sequence[Passage], measure: Measure) -> Bank:
    return Bank(members, measure.bank_tokens(_text(members)))


def _within(
    passage: Passage, measure: Measure, room: int, advance: Callable[[int], None]
) -> Iterator[tuple[Passage, int]]:
    """The passage, or pieces of it that fit in a bank, each with its tokens."""
    cost = measure.text_tokens(passage.gap + passage.text)
    if cost > room > 0 and len(halves := passages.halve(passage)) > 1:
        for half in halves:
            yield from _within(half, measure, room, advance)
    else:
        advance(len(passage.text) // 2)
        yield passage, cost


def _even_room(costs: Sequence[int], room: int) -> int:
    """The least room that needs no more banks than the whole room does, so that the last bank is no scrap."""

    def count(size: int) -> int:
        banks, used = 1, 0
        for cost in costs:
            banks, used = (banks, used + cost) if used + cost <= size else (banks + 1, cost)
        return banks

    fewest = count(room)
    return bisect.bisect_left(range(room), True, key=lambda size: count(size) <= fewest)


def _text(bank: Sequence[Passage]) -> str:
    first = bank[0]
    indentation = first.gap.rpartition("\n")[2][-80:] if "\n" in first.gap else ""
    # A bank that starts within a section would otherwise not say what it is about.
    within = first.unit == "row" or (first.line > 1 and not first.text.startswith("#"))
    context = f"{first.heading}\n\n" if first.heading and within else ""
    return context + indentation + first.text + passages.join(bank[1:])
