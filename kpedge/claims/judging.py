"""How likely each claim of an answer is to be right, from the model's doubt as it wrote and from the passages."""

import bisect
import dataclasses
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kpedge.claims import claims, support, weights
from kpedge.claims.cues import Cue
from kpedge.claims.scene import Scene, pairs
from kpedge.claims.support import Support
from kpedge.claims.words import Span, Word, words
from kpedge.results import Verdict

# Below these log-odds, a claim that a passage does make is too likely to miss the question for a ✓.
_RELEVANT = 1.1
# No labels say which single claims are true, so these log-odds are set and not fitted: the most for a contradicted
# claim, and what it costs any claim but the leading one if its sentence has none of its words.
_CONTRADICTED, _UNFOUNDED = -1.0, 2.5


@dataclass(frozen=True)
class Step:
    """One token: how long the text is after it, the entropy before it, and minus its log-probability."""

    end: int
    entropy: float
    surprise: float


@dataclass(frozen=True)
class Written:
    """An answer. It `is_retry` if the first was in doubt, and `is_cued` if it was begun with words from a passage."""

    text: str
    steps: Sequence[Step]
    is_cut: bool = False
    is_retry: bool = False
    is_cued: bool = False

    def at(self, word: Word) -> Sequence[Step]:
        """The word's tokens, with those that held only a part of its first character."""
        steps, end = self.steps, operator.attrgetter("end")
        first = bisect.bisect_right(steps, word.start, key=end)
        while first and steps[first - 1].end == (steps[first - 2].end if first > 1 else 0):
            first -= 1
        return steps[first : bisect.bisect_left(steps, word.end, key=end) + 1]


@dataclass(frozen=True)
class Judged:
    """`score` is the log-odds of being right, before any calibration. `entropy` is that at the first word of its fact.

    `aim` is the chance that the answer's place in the passages is among its words. It `presumes` if it takes a thing
    from the question that no passage speaks of.
    """

    span: Span
    support: Support
    features: Mapping[str, float]
    score: float
    entropy: float
    aim: float
    has_cues: bool
    presumes: bool

    @property
    def verdict(self) -> Verdict:
        doubted = self.presumes or (self.has_cues and self.score < _RELEVANT)
        return "unverified" if doubted and self.support.verdict == "supported" else self.support.verdict


def judge(scene: Scene, cues: Sequence[Cue], written: Written) -> list[Judged]:
    """Whether the answer meets the question is judged of the whole, if there are cues; all else of each claim."""
    parts = [(span, words(written.text, span)) for span in claims.split(written.text)]
    supports = [support.compare(scene, written.text[slice(*span)], own) for span, own in parts]
    whole = {"constant": 1.0, "retried": float(written.is_retry), "cued": float(written.is_cued)}
    whole |= _of_answer(scene, cues, supports) if cues else {}
    fitted, judged = weights.of("with passages" if scene.seen else "alone"), []
    unseen = support.unseen_pairs(scene)
    for (span, own), found in zip(parts, supports, strict=True):
        starts = [steps[0] for word in found.fact or own if (steps := written.at(word))] or [Step(0, 0.0, 0.0)]
        features = whole | _of_claim(scene, own, found)
        features["cut off"] = float(written.is_cut and span[1] == len(written.text))
        if not written.is_cued:
            features["entropy at the fact"] = math.log(0.1 + starts[0].entropy)
            features["mean surprise"] = sum(step.surprise for step in starts) / len(starts)
        score = sum(weight * features.get(name, 0) for name, weight in fitted.items())
        score = min(score, _CONTRADICTED) if found.verdict == "contradicted" else score
        aim = sum(cue.chance for cue in _repeated(cues, [found]))
        presumes = not unseen.isdisjoint(pairs(own))
        judged.append(Judged(span, found, features, score, starts[0].entropy, aim, bool(cues), presumes))
    main = leading(judged) if cues else None
    return [each if each is main or not scene.seen else _as_aside(each) for each in judged]


def leading(judged: Sequence[Judged]) -> Judged | None:
    """The claim that answers the question: an answer may restate that first, and add to it afterwards."""
    return max(judged, key=lambda claim: (claim.aim, bool(claim.support.fact)), default=None)


def _repeated(cues: Sequence[Cue], supports: Sequence[Support]) -> list[Cue]:
    roots = {word.root for each in supports for word in each.fact}
    return [cue for cue in cues if cue.word.root in roots]


def _as_aside(claim: Judged) -> Judged:
    return dataclasses.replace(claim, score=claim.score - _UNFOUNDED * (1 - claim.support.found))


def _of_claim(scene: Scene, claim: Sequence[Word], found: Support) -> dict[str, float]:
    sentences, joined = [scene.sentences[number] for number in found.sentences], pairs(claim)
    return {
        "share in its sentence": found.found,
        "share copied": len(joined & frozenset().union(*(each.pairs for each in sentences))) / (len(joined) or 1),
    }


def _of_answer(scene: Scene, cues: Sequence[Cue], supports: Sequence[Support]) -> dict[str, float]:
    fact, numbers = [word for each in supports for word in each.fact], {n for each in supports for n in each.sentences}
    repeated = _repeated(cues, supports)
    anywhere = sum(cue.chance for cue in repeated)
    held = sum(cue.chance for cue in cues if cue.sentence in numbers)
    said = sum(cue.chance for cue in repeated if cue.sentence in numbers)
    return {
        "cues repeated": anywhere,
        "cues repeated, as a logarithm": math.log(0.002 + anywhere),
        "share of its sentences' cues": said / (held or 1),
        "cues in its sentences": math.log(0.002 + held),
        "from the routed passage": any(scene.owners[number] == scene.routed for number in numbers),
        "kind asked for": any(scene.asked.is_met_by(word.kind) for word in fact),
        "new words": math.log(0.2 + min(len(fact), 16)),
    }
