"""What to show a model that is unsure: the sentences most likely to hold the answer, and starts that lead up to it."""

import collections
import re
from collections.abc import Sequence

from kpedge.claims import words
from kpedge.claims.cues import Cue
from kpedge.claims.scene import Scene

# A start has the first number of words before its cue if it can, and at most the second. It reaches the third after it.
_USUAL_LEAD, _LONGEST_LEAD, _REACH = 12, 24, 8
# Of a table row, or of text without full stops.
_LONGEST_SENTENCE = 120
_CLAUSE = re.compile(r"[,;:，；：—|]\s|[，；：]")
_SUBJECTS = frozenset(
    ["a", "an", "the", "he", "she", "it", "they", "this", "these", "there", "his", "her", "its", "their"]
)


def sentences(scene: Scene, cues: Sequence[Cue], count: int, least: float) -> list[int]:
    """The likeliest, and others that have the `least` chance, in the order of the text."""
    chances: dict[int, float] = collections.defaultdict(float)
    for cue in cues:
        if len(scene.sentences[cue.sentence].words) <= _LONGEST_SENTENCE:
            chances[cue.sentence] += cue.chance
    ranked = sorted(chances, key=lambda number: -chances[number])[:count]
    return sorted(number for number in ranked if number == ranked[0] or chances[number] >= least)


def starts(scene: Scene, cues: Sequence[Cue], count: int, least: float) -> list[str]:
    """Each runs from the start of a clause through a likely word. The likeliest comes first."""
    found: list[str] = []
    left = list(cues)
    while left and len(found) < count:
        cue = max(left, key=lambda each: each.chance)
        own, text = scene.sentences[cue.sentence].words, scene.seen[scene.owners[cue.sentence]].passage.text
        first, mark = _clause_start(text, own, cue.index)
        near = {each for each in left if each.sentence == cue.sentence and first <= each.index <= cue.index + _REACH}
        if found and sum(each.chance for each in near) < least:
            break
        begin = own[first].start if first else scene.sentences[cue.sentence].span[0]
        found.append(mark + " ".join(text[begin : cue.word.end].split()))
        left = [each for each in left if each not in near]
    return found


def starts_anew(text: str, piece: str) -> bool:
    """Whether the piece begins another sentence than the one that the text ends with."""
    return any(start >= len(text) for start, _ in words.sentences(text + piece))


def closed(text: str) -> str:
    return re.sub("[，；]$", "。", re.sub("[,;]$", ".", text))


def _clause_start(text: str, own: Sequence[words.Word], cue: int) -> tuple[int, str]:
    """And a mark for what is left out, if that is not a clause of its own."""

    def opens(at: int) -> bool:
        could_lead = own[at].stem in _SUBJECTS or own[at].kind is words.Kind.NAME
        return not at or (could_lead and _CLAUSE.search(text, own[at - 1].end, own[at].start) is not None)

    usual = max(cue - _USUAL_LEAD, 0)
    places = [*range(usual, cue), *reversed(range(max(cue - _LONGEST_LEAD, 0), usual + 1))]
    return next(((at, "") for at in places if opens(at)), (usual, "… "))
