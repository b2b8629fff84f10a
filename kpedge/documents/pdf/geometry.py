"""Pieces of text at their places on a page. x grows in the direction of writing, and y from one line to the next."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# In ems. Words are closer than this, even in a typewriter's font; columns and cells are farther apart.
WIDE_GAP = 0.7
_SPACE = 0.12


@dataclass(frozen=True, slots=True)
class Fragment:
    """Words on one line with no wide gap between them. `order` is their place in the file."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    order: int
    bold: bool = False

    @property
    def ems(self) -> float:
        return (self.right - self.left) / self.size


def body_size(fragments: Sequence[Fragment]) -> float:
    """The size of the font that most letters are in."""
    remaining = sum(len(each.text) for each in fragments) / 2
    for fragment in sorted(fragments, key=lambda each: each.size):
        if (remaining := remaining - len(fragment.text)) <= 0:
            return fragment.size
    return statistics.median(each.size for each in fragments)


def lines(fragments: Iterable[Fragment]) -> list[list[Fragment]]:
    """From the top down, the fragments of each line. Those that nearly touch, as an exponent does, become one."""
    found: list[list[Fragment]] = []
    anchor = None
    for fragment in sorted(fragments, key=lambda each: each.baseline):
        if anchor is None or fragment.baseline - anchor.baseline > 0.55 * _line_size(anchor, fragment):
            found.append([])
            anchor = fragment
        elif len(fragment.text) > len(anchor.text):
            anchor = fragment
        found[-1].append(fragment)
    return [_fused(sorted(line, key=lambda each: each.left)) for line in found]


def _line_size(one: Fragment, other: Fragment) -> float:
    # A drop cap or a watermark must not gather the lines around it.
    return min(max(one.size, other.size), 1.5 * min(one.size, other.size))


def _fused(line: list[Fragment]) -> list[Fragment]:
    fused = line[:1]
    for fragment in line[1:]:
        last = fused[-1]
        gap = (fragment.left - last.right) / max(last.size, fragment.size)
        if fragment.text == last.text and fragment.left - last.left < 0.2 * last.size:
            continue  # Drawn twice, for a bold face or a shadow.
        if gap < WIDE_GAP / 2:
            fused[-1] = joined([last, fragment], " " if abs(gap) > _SPACE else "")
        else:
            fused.append(fragment)
    return fused


def joined(parts: Sequence[Fragment], space: str = " ") -> Fragment:
    main = max(parts, key=lambda each: len(each.text))
    left, right = min(each.left for each in parts), max(each.right for each in parts)
    text = space.join(each.text for each in parts)
    return Fragment(text, left, right, main.baseline, main.size, parts[0].order, main.bold)
