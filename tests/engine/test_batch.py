import contextlib

import numpy as np
import pytest

from kpedge.engine import batch
from kpedge.engine.batch import Start
from kpedge.engine.context import Context, Tuning
from kpedge.engine.generation import Sampling, generate
from tests import tiny
from tests.support import BACKEND


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_sequences_side_by_side_give_what_each_gives_alone(tiny_models, load_model, family):
    with contextlib.closing(Context(load_model(tiny_models[family]), Tuning(1, False))) as context:
        states = []
        for length in (45, 7):
            context.begin(length)
            context.read(list(range(length)))
            states.append(context.save())
        starts = [Start(states[n % 3 == 1], list(range(n, n + 1 + n % 4 * 9))) for n in range(35)]
        alone, first_logits = [], []
        for start in starts:
            context.restore(start.state)
            context.read(start.tokens)
            first_logits.append(context.logits())
            alone.append([token.id for token in generate(context, Sampling(), 4)])

        # A GPU rounds a batch otherwise than single tokens, which can turn a close choice.
        turned = 2 if BACKEND else 0
        assert sum(one != other for one, other in zip(batch.complete(context, starts, 4), alone, strict=True)) <= turned
        predicted = list(batch.predict(context, starts, alone))
        assert [n for n, _ in predicted] == [n for n, own in enumerate(alone) for _ in own]
        chosen = [token for own in alone for token in own]
        shortfalls = [logs.max() - logs[token] for (_, logs), token in zip(predicted, chosen, strict=True)]
        assert max(shortfalls) <= (0.02 if BACKEND else 0)
        expected = first_logits[0] - np.log(np.exp(first_logits[0]).sum())
        assert predicted[0][1] == pytest.approx(expected, abs=0.02)
