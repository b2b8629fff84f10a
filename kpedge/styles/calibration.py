"""Fits a style to a model: its direction, then the cells, layers and heads to add it to, then how much of it is safe.

docs/styles.md outlines the method. Nothing here knows what a style is about.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from kpedge.errors import KpedgeError, Remedy, StateError
from kpedge.events import Reporter
from kpedge.kv import values
from kpedge.kv.values import Delta, Vector
from kpedge.runtime.chat_model import ChatModel
from kpedge.runtime.steering import Steering
from kpedge.store.styles import Fit, Style
from kpedge.styles import examples
from kpedge.styles.examples import PairScorer, PromptReader
from kpedge.styles.probes import Probes

# How far strength 1 moves the answers from a text, beyond what rounding does, in nats a token.
_DIVERGENCE = 0.024
# So many of the best layers are cut into at most so many groups of heads, and so many of the best groups are kept.
_LAYERS, _GROUPS, _KEPT = 4, 5, 8
# Large enough that the effect of one head stands out from rounding.
_TRIAL_ALPHA = 2.5
_TRIAL_QUESTIONS = 4
# From about 6, code came out with wrong numbers and broken syntax, which the probes cannot see.
_LARGEST_ALPHA = 4.0
_STEP_BACK, _STEPS_BACK = 0.75, 6
# About how many tokens each step reads, for the progress bar.
_PROBES_COST, _GAIN_COST, _HARM_COST, _ALPHA_COST = 2000, 110, 150, 1800


@dataclass(frozen=True)
class HeadGroup:
    """A layer, or a group of its heads: the numbers of a vector from `start` to `stop`."""

    layer: int
    start: int
    stop: int


Weights = Mapping[HeadGroup, float]


def calibrate(llm: ChatModel, style: Style, reporter: Reporter) -> Fit:
    try:
        calibration = StyleFitter(llm, style, reporter)
        return calibration.fit(calibration.best_weights())
    except StateError as error:
        raise KpedgeError(
            f"Styles do not work with {llm.model.path.name}: kpedge steers a model's state, and {error}. Use "
            "--system for instructions, or another model.",
            Remedy.CHOOSE_MODEL,
        ) from error


class StyleFitter:
    def __init__(self, llm: ChatModel, style: Style, reporter: Reporter) -> None:
        self._name, self._reporter = style.name, reporter
        self._examples = examples.tokenize(llm, style.pairs)
        reader = PromptReader(llm)
        layers = values.layers(reader.opening)
        ends = [0, *itertools.accumulate(layer.width for layer in layers)]
        self.layers = [HeadGroup(index, *span) for index, span in enumerate(itertools.pairwise(ends))]
        # A sliding window soon loses the steered cells, and the first third of the layers hardly changes the style.
        full = [part for part in self.layers if layers[part.layer].cache == 0]
        self._candidates = full[len(full) // 3 :]
        heads = llm.model.value_heads or 4  # llama.cpp tells those of layer 0, and a hybrid has none there.
        self._groups = max(count for count in range(1, _GROUPS + 1) if heads % count == 0)

        trials = (len(self._candidates) + _LAYERS * self._groups) * _GAIN_COST + _KEPT * _HARM_COST
        self._total = sum(example.size for example in self._examples) + _PROBES_COST + trials + 2 * _ALPHA_COST + 1
        self._advance = reporter.task(f"Fitting {style.name}, once for this model", self._total, "steps")
        self._direction = examples.difference(llm, reader, self._examples, self._advance)
        if not np.isfinite(self._direction).all():
            raise StateError("this one holds a NaN or an infinity")
        own = list(dict.fromkeys(tuple(example.prompt) for example in self._examples))
        self._scorer, self._probes = PairScorer(llm, reader, self._examples), Probes(llm, reader, own)
        self._advance(_PROBES_COST)

    def best_weights(self) -> Weights:
        """Gain grows in line with a part's weight and harm with its square, so the best weight is their ratio."""
        gains = self._best(self._candidates, _LAYERS)
        gains = self._best((group for layer in gains for group in self._split(layer)), _KEPT)
        harms = {}
        for part in gains:
            harms[part] = self._probes.divergence(self.steering({part: 1}, _TRIAL_ALPHA), _TRIAL_QUESTIONS)
            self._advance(_HARM_COST)
        # No part counts as harmless: one that the probes hardly feel would get a weight that breaks other answers.
        weights = {part: gains[part] / (harm + 0.3 * np.mean([*harms.values()])) for part, harm in harms.items()}
        if not weights:
            self._reporter.notice(f"The model hardly responds to {self._name}. Its pairs may need a clearer contrast.")
            return dict.fromkeys(self._candidates, 1.0)
        return {part: float(weight / max(weights.values())) for part, weight in weights.items()}

    def fit(self, weights: Weights) -> Fit:
        alpha = self.safe_alpha(weights, 1)
        alphas = alpha, self.safe_alpha(weights, -1, guess=alpha)
        self._advance(self._total)
        return Fit(self._vector(weights), sorted({part.layer for part in weights}), self._first_cell, *alphas)

    def safe_alpha(self, weights: Weights, sign: int, guess: float = 1.5) -> float:
        """Where the answers from a text have moved as far as they may; or less, if the probes do not survive that."""
        alpha = guess
        for _ in range(4):
            moved = self._probes.divergence(self.steering(weights, sign * alpha)) - self._rounding
            change = math.sqrt(_DIVERGENCE / max(moved, _DIVERGENCE / 9))
            alpha = min(alpha * change, _LARGEST_ALPHA)
            if 0.6 < change < 1.6 or alpha == _LARGEST_ALPHA:
                break
        self._advance(_ALPHA_COST // 2)
        for _ in range(_STEPS_BACK):
            steering = self.steering(weights, sign * alpha)
            if self._probes.is_fluent(steering) and self._probes.keeps_facts(steering):
                break
            alpha *= _STEP_BACK
        else:
            self._reporter.notice(
                f"Warning: no strength of {self._name} {'above' if sign > 0 else 'below'} 0 passed the checks on this "
                "model. It is kept very weak, and may still harm answers."
            )
        self._advance(_ALPHA_COST // 2)
        return float(f"{alpha:.3g}")

    def steering(self, weights: Weights, alpha: float) -> Steering:
        return Steering.of(self._delta(weights, alpha), first_cell=self._first_cell)

    @functools.cached_property
    def _first_cell(self) -> bool:
        """Most models rest much of their attention on the first cell, whatever follows it."""
        first, every = (self._trial(0.5, first_cell=choice) - self._rounding for choice in (True, False))
        return first > abs(every) / 10

    @functools.cached_property
    def _rounding(self) -> float:
        """A quantized model rounds differently after any change, however small."""
        return self._trial(0.005, first_cell=False)

    def _trial(self, alpha: float, *, first_cell: bool) -> float:
        delta = self._delta(dict.fromkeys(self._candidates, 1), alpha)
        return self._probes.divergence(Steering.of(delta, first_cell=first_cell), _TRIAL_QUESTIONS)

    def _best(self, parts: Iterable[HeadGroup], count: int) -> dict[HeadGroup, float]:
        """Those that move the model most toward the positive side, each with its gain."""
        gains = {}
        for part in parts:
            gains[part] = self._scorer.gain(self.steering({part: 1}, _TRIAL_ALPHA))
            self._advance(_GAIN_COST)
        return {part: gains[part] for part in sorted(gains, key=lambda part: -gains[part])[:count] if gains[part] > 0}

    def _split(self, layer: HeadGroup) -> list[HeadGroup]:
        ends = np.linspace(layer.start, layer.stop, self._groups + 1, dtype=int).tolist()
        return [HeadGroup(layer.layer, *span) for span in itertools.pairwise(ends)]

    def _delta(self, weights: Weights, alpha: float) -> Delta:
        return Delta(self._vector(weights), alpha, range(len(self.layers)))

    def _vector(self, weights: Weights) -> Vector:
        vector = np.zeros_like(self._direction)
        for part, weight in weights.items():
            vector[part.start : part.stop] = weight * self._direction[part.start : part.stop]
        return vector
