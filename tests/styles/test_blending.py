import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.store.styles import Fit
from kpedge.styles import blend


def fit(*vector):
    return Fit(np.array(vector, np.float32), [0], first_cell=True, alpha=2, negative_alpha=3)


@given(strength=st.floats(-10, 10))
def test_one_style_is_never_scaled_and_each_direction_has_its_own_alpha(strength):
    [delta] = blend.blend([(fit(3, 4), strength)]).first_cell
    assert delta.weight == pytest.approx(strength * (2 if strength > 0 else 3))


@pytest.mark.parametrize(("other", "share"), [((5, 0), 0.5), ((0, 1), 0.5**0.5), ((-1, 0), 0.5**0.5)])
def test_two_styles_share_the_budget_by_their_angle(other, share):
    assert blend.share([(fit(1, 0), 1), (fit(*other), 1)]) == pytest.approx(share)
    assert blend.share([(fit(1, 0), 0.5), (fit(*other), 0.5)]) == 1


@given(st.lists(st.tuples(st.tuples(*[st.integers(-3, 3)] * 3).filter(any), st.floats(-1, 1)), min_size=1, max_size=5))
def test_safe_styles_together_push_no_harder_than_one(styles):
    share = blend.share([(fit(*vector), strength) for vector, strength in styles])
    push = sum(share * strength * np.array(vector) / np.linalg.norm(vector) for vector, strength in styles)
    assert 0 < share <= 1 and np.linalg.norm(push) <= 1.002
