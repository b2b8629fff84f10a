"""From the caller's styles and strengths to what is added to a state."""

import math
import numbers
from collections.abc import Mapping, Sequence

import numpy as np

from kpedge.errors import KpedgeError
from kpedge.kv.values import Delta
from kpedge.runtime.steering import Steering
from kpedge.store.styles import Fit

MAX_STRENGTH = 10


def valid_strengths(styles: Mapping[str, float] | None) -> dict[str, float]:
    if not isinstance(styles, Mapping | None) or not all(isinstance(name, str) for name in styles or ()):
        raise KpedgeError('styles maps names to strengths, such as {"formal": 1.0}.')
    for name, strength in (styles or {}).items():
        if not isinstance(strength, numbers.Real) or not abs(strength) <= MAX_STRENGTH:
            raise KpedgeError(
                f"The strength of {name} cannot be {strength!r}. Give a number from -1 to 1, which is safe, or at most "
                f"±{MAX_STRENGTH}."
            )
    return {name: float(strength) for name, strength in (styles or {}).items()}


def share(chosen: Sequence[tuple[Fit, float]]) -> float:
    """What to multiply all strengths by, so that together they push no harder than strength 1, or than the strongest.

    Styles that point the same way add up; unrelated ones add as sides of a right angle. Opposite ones get no credit.
    """
    pushes = np.stack([strength * _unit(fit) for fit, strength in chosen])
    load = math.sqrt(np.maximum(pushes @ pushes.T, 0).sum())
    budget = max(1, *(abs(strength) for _, strength in chosen))
    return budget / load if load > budget * 1.001 else 1.0


def cosine(one: Fit, other: Fit) -> float:
    return float(_unit(one) @ _unit(other))


def blend(chosen: Sequence[tuple[Fit, float]]) -> Steering:
    steering, scale = Steering(), share(chosen)
    for fit, strength in chosen:
        weight = scale * strength * (fit.alpha if strength > 0 else fit.negative_alpha)
        delta = Delta(fit.vector, weight, range(min(fit.layers), max(fit.layers) + 1))
        steering += Steering.of(delta, first_cell=fit.first_cell)
    return steering


def _unit(fit: Fit) -> np.ndarray:
    vector = fit.vector.astype(np.float64)
    return vector / (np.linalg.norm(vector) or 1)
