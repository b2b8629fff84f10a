"""How likely an answer is to be right: a logistic regression, which benchmarks/fit_confidence.py fits."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

FILE = Path(__file__).with_name("weights.json")
_WEIGHTS: dict[str, dict[str, float]] = json.loads(FILE.read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Signals:
    """What is known about an answer. Scores are log-odds, and None where their model had no part.

    `relevance` is the reranker's score of the best quote, and `margin` the reader's. The answer `agrees` if it holds
    the reader's span, and `is_stated` if its passages state all of it. `entropy` is the chat model's at the first word
    that the question lacks. A yes or a no has the `lean` toward it.
    """

    entropy: float
    is_stated: bool = False
    relevance: float | None = None
    margin: float | None = None
    agrees: bool = False
    lean: float | None = None

    def features(self) -> dict[str, float]:
        found = {"constant": 1.0, "entropy": math.log(0.1 + self.entropy), "stated": float(self.is_stated)}
        if self.relevance is not None:
            found["relevance"] = min(self.relevance, 5) / 5
        if self.margin is not None:
            found |= {"read": 1.0, "margin": max(self.margin, -15) / 10, "agrees": float(self.agrees)}
        if self.lean is not None:
            found |= {"yes or no": 1.0, "lean": min(self.lean, 4) / 2}
        return found


def score(signals: Signals) -> float:
    """The log-odds, before any calibration."""
    return _weighed(signals.features(), _WEIGHTS["with passages"])


def score_alone(entropy: float, surprise: float) -> float:
    """For an answer from the model's memory. `surprise` is the mean over the words that the question lacks."""
    return _weighed({"constant": 1, "entropy": math.log(0.1 + entropy), "surprise": surprise}, _WEIGHTS["alone"])


def _weighed(features: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum(weight * features.get(name, 0) for name, weight in weights.items())
