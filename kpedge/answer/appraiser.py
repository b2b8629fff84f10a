"""What is said about an answer once it is written: its sources, its claims and its confidence."""

import math
from dataclasses import dataclass

from kpedge.answer.plans import Grounds
from kpedge.answer.understand import Intent
from kpedge.claims import claims, cues, judging
from kpedge.claims.calibration import Calibration
from kpedge.claims.judging import Judged, Written
from kpedge.claims.scene import Scene
from kpedge.results import Claim, Source
from kpedge.search import citations
from kpedge.text import languages

# Nothing is certain, and a confidence has to give its score back.
_LEAST = 0.001
# An entropy, in nats.
_CERTAIN = 0.05


@dataclass(frozen=True)
class Appraisal:
    found: bool
    sources: list[Source]
    confidence: float | None = None
    claims: list[Claim] | None = None
    calibrated: bool = False


class Appraiser:
    """Judges answers to one question against their passages. There are no `cues` unless one fact is asked for."""

    def __init__(self, intent: Intent, grounds: Grounds, calibration: Calibration | None) -> None:
        self._question, self._grounds, self._is_task = intent.text, grounds, intent.is_task
        # It was fitted to answers from passages.
        self._calibration = calibration if grounds.seen else None
        self.scene = Scene(intent.text, grounds.seen, grounds.best, intent.subject)
        is_open = intent.is_task or intent.is_summary or self.scene.asked.is_open
        self.cues = [] if is_open or not self.scene.weights else cues.find(self.scene)

    def leading(self, written: Written) -> Judged | None:
        return judging.leading(judging.judge(self.scene, self.cues, written))

    def score(self, written: Written) -> float:
        """The log-odds that it is right."""
        claim = self.leading(written)
        return self._scale(written).score(claim.score) if claim else -math.inf

    def is_in_doubt(self, written: Written, bar: float) -> bool:
        """Whether it scores below the bar, unless the score says little.

        That is so if the model finds no answer, writes in another language than the passages, or had no doubt of a fact
        that its passage has.
        """
        if not self.cues or self.score(written) >= bar:
            return False
        judged, likeliest = judging.judge(self.scene, self.cues, written), max(self.cues, key=lambda cue: cue.chance)
        if _admits_ignorance(written.text, judged) or languages.differ(
            written.text, self.scene.text(likeliest.sentence)
        ):
            return False
        main = judging.leading(judged)
        return not (main and main.support.fact and main.support.verdict == "supported" and main.entropy < _CERTAIN)

    def appraise(self, written: Written, *, is_prose: bool = True) -> Appraisal:
        grounds, text = self._grounds, written.text
        sources = list(grounds.cited) or citations.cite(grounds.seen, grounds.best, self._question, text)
        if not is_prose or (not grounds.seen and self._is_task):
            return Appraisal(True, sources)
        judged = judging.judge(self.scene, self.cues, written)
        if grounds.seen and _admits_ignorance(text, judged):
            return Appraisal(False, sources)
        confidence = None
        if main := judging.leading(judged):
            # With no one fact to give, every claim is a part of the answer.
            parts = [main] if self.cues or not grounds.seen else judged
            confidence = round(sum(self._chance(written, each) for each in parts) / len(parts), 3)
        checked = [self._claim(written, each, sources) for each in judged] if grounds.seen else None
        return Appraisal(True, sources, confidence, checked, bool(main) and self._scale(written) is self._calibration)

    def _claim(self, written: Written, judged: Judged, sources: list[Source]) -> Claim:
        """Adds its passage to the sources."""
        number, quote = None, ""
        if judged.support.sentences:
            source = self.scene.seen[self.scene.owners[judged.support.sentences[0]]].source
            if source not in sources:
                sources.append(source)
            number, quote = sources.index(source), source.text[slice(*judged.support.quote)]
        return Claim(written.text[slice(*judged.span)], judged.verdict, number, quote, self._chance(written, judged))

    def _chance(self, written: Written, judged: Judged) -> float:
        return round(min(max(self._scale(written).chance(judged.score), _LEAST), 1 - _LEAST), 3)

    def _scale(self, written: Written) -> Calibration:
        """Whether a cue is right does not depend on the model."""
        return self._calibration if self._calibration and not written.is_cued else Calibration()


def _admits_ignorance(text: str, judged: list[Judged]) -> bool:
    """A passage may itself say that something is not provided."""
    return bool(judged) and all(
        each.support.verdict != "supported" and claims.admits_ignorance(text[slice(*each.span)]) for each in judged
    )
