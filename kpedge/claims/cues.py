"""Where in the passages the answer is likely to stand, judged from the question alone.

Each word gets a score from its sentence's share of the question, its distance from the question's words, and its kind.
The scores become chances that sum to 1.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kpedge.claims import weights
from kpedge.claims.scene import Scene, pairs
from kpedge.claims.words import Kind, Word

Values = NDArray[np.float64]

# How many words away the question's words still count.
_REACH = 14
_LEADS = {
    "in": {"in", "at", "on", "near", "from"},
    "by": {"by"},
    "as": {"as", "called", "named", "is", "was", "are", "were"},
    "to": {"to", "because", "due", "for"},
}


@dataclass(frozen=True)
class Cue:
    """`sentence` is a place in the scene, and `index` one in that sentence."""

    sentence: int
    index: int
    word: Word
    chance: float


def find(scene: Scene) -> list[Cue]:
    """One for each word but fillers, in the order of the text."""
    places, columns = features(scene)
    if not places:
        return []
    scores = np.sum([weight * columns[name] for name, weight in weights.of("cue").items() if name in columns], axis=0)
    odds = np.exp(scores - scores.max())
    return [Cue(*place, chance) for place, chance in zip(places, (odds / odds.sum()).tolist(), strict=True)]


def features(scene: Scene) -> tuple[list[tuple[int, int, Word]], dict[str, Values]]:
    places = [(n, index, word) for n, each in enumerate(scene.sentences) for index, word in enumerate(each.words)]
    if not any(word.kind for *_, word in places):
        return [], {}
    numbers, kinds = np.array([number for number, *_ in places]), np.array([word.kind for *_, word in places])
    columns = {name: values[numbers] for name, values in _of_sentences(scene).items()}
    columns |= _of_words(scene, [word for *_, word in places], numbers, kinds)
    kept = kinds != Kind.FILLER
    return [place for place in places if place[2].kind], {name: values[kept] for name, values in columns.items()}


def _of_sentences(scene: Scene) -> dict[str, Values]:
    asked, rows = pairs(scene.asked.words), []
    for number, (sentence, owner) in enumerate(zip(scene.sentences, scene.owners, strict=True)):
        before, title = scene.before(number), {word.root for word in scene.titles[owner]}
        rows.append(
            {
                "sentence cover": scene.cover(sentence.roots),
                "cover with the sentence before": scene.cover(
                    sentence.roots | title | (before.roots if before else title)
                ),
                "passage cover": scene.cover(scene.passage_roots[owner] | title),
                "shared pairs": len(asked & sentence.pairs) / max(len(asked), 1),
                "routed": owner == scene.routed,
                "sentence length": math.log(len(sentence.words)),
            }
        )
    columns = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    cover = columns["sentence cover"]
    return columns | {"cover against the best": cover / (cover.max() or 1)}


def _of_words(scene: Scene, words: list[Word], numbers: NDArray[np.intp], kinds: NDArray[np.intp]) -> dict[str, Values]:
    def marked(roots: Mapping[str, float]) -> Values:
        return np.array([roots.get(word.root, 0) for word in words], float)

    def near(values: Values, side: int, fading: float, reach: int = _REACH) -> Values:
        """The sum of the values before (side 1) or after (side -1) each word, in its sentence."""
        total = np.zeros(len(words))
        for step in range(1, min(reach + 1, len(words))):
            here, there = (slice(step, None), slice(-step))[::side]
            total[here] += fading ** (step - 1) * values[there] * (numbers[here] == numbers[there])
        return total

    asked, matched = scene.asked, marked(scene.weights)
    is_asked = (matched > 0).astype(float)
    columns = {
        "in the question": is_asked,
        "common": np.log([scene.counts[word.root] or 1 for word in words]),
        "like a verb": np.array([word.text.endswith(("ed", "ly", "ing")) for word in words]) * (kinds == Kind.PLAIN),
        "opens the sentence": (np.diff(numbers, prepend=-1) > 0) * 1.0,
    }
    anchors = {
        "first": asked.after[:1],
        "second": asked.after[1:2],
        "last": asked.after[-1:],
        "leading": asked.before[:1],
    }
    for side, name in ((1, "after"), (-1, "before")):
        columns[f"close {name} the question's words"] = near(matched, side, 0.55, 5)
        columns[f"far {name} the question's words"] = near(matched, side, 0.9)
        columns[f"{name} a name"] = near((kinds == Kind.NAME) * (1 - is_asked), side, 1, 1)
        columns[f"{name} a plain word"] = near((kinds == Kind.PLAIN) * (1 - is_asked), side, 1, 1)
        for anchor, roots in anchors.items():
            columns[f"{name} its {anchor} word"] = near(marked(dict.fromkeys(roots, 1)), side, 0.7, 6)
    wanted = asked.wanted.name.lower()
    for kind in (Kind.NAME, Kind.NUMBER, Kind.DATE):
        columns[f"{wanted}: {kind.name.lower()}"] = (kinds == kind) * 1.0
    for lead, stems in _LEADS.items():
        columns[f"{wanted}: after {lead}"] = near(np.array([word.text in stems for word in words], float), 1, 0.7, 3)
    return columns
