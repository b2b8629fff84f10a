import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.claims import calibration
from kpedge.claims.calibration import Calibration
from kpedge.engine.generation import weigh


@pytest.mark.parametrize("true", [Calibration(0.5, -1), Calibration(2, 1)])
def test_a_fit_finds_the_line_that_made_the_answers(true):
    random = np.random.default_rng(0)
    scores = random.normal(0, 1.5, 4000)
    fitted = Calibration.fit(scores, [random.random() < true.chance(score) for score in scores])
    assert (fitted.slope, fitted.offset) == pytest.approx((true.slope, true.offset), abs=0.15)


@given(st.lists(st.tuples(st.floats(-7, 7), st.booleans()), min_size=1, max_size=30))
def test_no_sample_turns_the_order_round_or_gives_certainty(sample):
    fitted = Calibration.fit(*zip(*sample, strict=True))
    assert 0 < fitted.chance(-1) < fitted.chance(1) < 1


def test_a_damaged_file_leaves_the_model_uncalibrated(home):
    assert calibration.save(home, "model", Calibration(2.0, 1.0))
    assert calibration.load(home, "model") == Calibration(2.0, 1.0) and calibration.load(home, "other") is None
    (home / "calibrations.json").write_text('{"version": 1, "entries": {"model": {"slope": NaN, "offset": 0.0}}}')
    assert calibration.load(home, "model") is None


@given(st.lists(st.floats(-30, 30, width=32), min_size=1, max_size=50))
def test_entropy_and_surprise_are_those_of_the_softmax(values):
    logits = np.array(values, np.float64)
    logs = logits - np.logaddexp.reduce(logits)
    assert weigh(logits.astype(np.float32), 0) == pytest.approx((0, -np.exp(logs) @ logs, -logs[0]), abs=2e-3)
