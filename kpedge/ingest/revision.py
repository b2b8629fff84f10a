"""Banks for a document that was edited. Those whose text still stands in it stay, and so do their states."""

import bisect
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence

from kpedge.documents import passages
from kpedge.documents.passages import Passage
from kpedge.store import banks
from kpedge.store.banks import Bank, Measure

# How far past its expected place a bank is looked for, in characters, beyond what the document has grown by.
_REACH = 200_000
_CLOSER_TRIES = 4


def revise(
    document: Sequence[Passage], earlier: Sequence[Bank], measure: Measure, limit: int, advance: Callable[[int], None]
) -> list[Bank]:
    """Like `banks.form`. `earlier` are the banks of the document as it was."""
    if not earlier:
        return banks.form(document, measure, limit, advance)
    text = _Text(document)
    formed: list[Bank] = []
    placed = 0
    for members, end, old in _survivors(text, earlier):
        bank = Bank(members, old.tokens)
        bank = bank if bank.digest == old.digest and old.tokens else banks.make(members, measure)
        if bank.tokens <= limit:
            start = end - len(passages.join(members))
            _extend(formed, text.between(placed, start), measure, limit, advance)
            formed.append(bank)
            advance(end - start)
            placed = end
    _extend(formed, text.between(placed, len(text.whole)), measure, limit, advance)
    return formed


class _Text:
    """The new text, which can be cut anywhere into passages that know their place."""

    def __init__(self, document: Sequence[Passage]) -> None:
        self.whole = passages.join(document)
        self._passages = document
        self._ends = list(itertools.accumulate(len(passage.gap) + len(passage.text) for passage in document))

    def cut(self, after: int, start: int, end: int) -> Passage | None:
        """The passage from `start` to `end`, behind one that ends at `after`. None if it could not be cited as one."""
        first, last = bisect.bisect_right(self._ends, start), bisect.bisect_left(self._ends, end)
        opening, closing = self._passages[first], self._passages[last]
        line, last_line = self._line(first, start), self._line(last, end)
        text = self.whole[start:end]
        if start < self._start(first) or end <= self._start(last):
            return None
        if _section(opening) != _section(closing) or line + text.count("\n") != last_line:
            return None
        return dataclasses.replace(opening, gap=self.whole[after:start], text=text, line=line)

    def between(self, after: int, until: int) -> list[Passage]:
        found: list[Passage] = []
        if after >= until:
            return found
        for number in range(bisect.bisect_right(self._ends, after), bisect.bisect_left(self._ends, until) + 1):
            start, end = max(after, self._start(number)), min(self._ends[number], until)
            if start == after != self._start(number):
                start = end - len(self.whole[start:end].lstrip())
            if start < end:
                gap, text, line = self.whole[after:start], self.whole[start:end], self._line(number, start)
                found.append(dataclasses.replace(self._passages[number], gap=gap, text=text, line=line))
                after = end
        return found

    def end_before(self, start: int, floor: int) -> int:
        """Where the text ends that comes before a passage at `start`."""
        number = bisect.bisect_right(self._ends, start)
        own = self._start(number)
        before = self.whole[own:start].rstrip()
        return max(floor, own + len(before) if before else own - len(self._passages[number].gap))

    def _start(self, number: int) -> int:
        return self._ends[number] - len(self._passages[number].text)

    def _line(self, number: int, position: int) -> int:
        return self._passages[number].line + self.whole.count("\n", self._start(number), position)


def _section(passage: Passage) -> tuple[object, ...]:
    return passage.page, passage.heading, passage.part, passage.date, passage.ocr


def _survivors(text: _Text, earlier: Sequence[Bank]) -> Iterator[tuple[list[Passage], int, Bank]]:
    """Each earlier bank that stands whole in the text: its passages as they lie now, and where they end."""
    whole, cursor = text.whole, 0
    growth = max(len(whole) - sum(len(passages.join(bank.passages)) for bank in earlier), 0)
    gaps_after = [*(bank.passages[0].gap for bank in earlier[1:]), "\n"]
    for bank, gap_after in zip(earlier, gaps_after, strict=True):
        gap_before = bank.passages[0].gap
        body = passages.join(bank.passages)[len(gap_before) :]
        start = whole.find(body, cursor, cursor + len(body) + growth + _REACH)
        end = start + len(body)
        # Words added at either end of a bank belong to its first or last paragraph.
        opens = start == 0 or whole.endswith(gap_before if bank is not earlier[0] else "\n" + gap_before, 0, start)
        if start < 0 or not opens or not (end == len(whole) or whole.startswith(gap_after, end)):
            continue
        members, after = [], text.end_before(start, cursor)
        for number, passage in enumerate(bank.passages):
            start = after + len(passage.gap) if number else start
            if member := text.cut(after, start, after := start + len(passage.text)):
                members.append(member)
        if len(members) == len(bank.passages):
            cursor = end
            yield members, end, bank


def _extend(
    formed: list[Bank], new: list[Passage], measure: Measure, limit: int, advance: Callable[[int], None]
) -> None:
    if not new:
        return
    added = banks.form(new, measure, limit, advance)
    empty = measure.bank_tokens("")
    tokens = sum(bank.tokens - empty for bank in added)
    # A scrap joins the bank before it, or a journal would get a bank for every entry.
    if formed and 4 * tokens < limit and (joined := banks.make([*formed[-1].passages, *new], measure)).tokens <= limit:
        formed[-1] = joined
        return
    # Text that two banks can hold may need three, if its passages are long. Shorter ones pack closer.
    for _ in range(_CLOSER_TRIES if len(added) == 3 and tokens <= 2 * (limit - empty) else 0):
        longest = max(new, key=lambda passage: len(passage.text))
        new = [piece for passage in new for piece in (passages.halve(passage) if passage is longest else [passage])]
        if len(closer := banks.form(new, measure, limit, lambda _: None)) < len(added):
            added = closer
            break
    formed += added
