import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.engine import tuning
from kpedge.engine.context import MAX_OUTPUTS, Context, Tuning
from kpedge.engine.generation import Sampling, generate
from kpedge.engine.lookup import Lookup
from tests import tiny
from tests.support import BACKEND, threads

CPU = {2: 1.8, 4: 2.2, 8: 3.2, 16: 4.8}
GPU = {2: 1.0, 32: 1.1}
TEXT = list(range(100, 160))
FEW = st.lists(st.integers(0, 3), max_size=40)


def even(prompt, costs, opening=()):
    return Lookup(prompt, [1] * len(prompt), costs, opening)


def test_a_longer_agreement_and_a_cheaper_batch_give_more_guesses():
    lengths = {
        name: [len(even(TEXT, costs).after(TEXT[:run], 99)) for run in (1, 3, 12)]
        for name, costs in {"cpu": CPU, "gpu": GPU}.items()
    }
    assert lengths["cpu"][0] == 0 < lengths["cpu"][1] <= lengths["cpu"][2] == 15
    assert lengths["gpu"][1:] == [31, 31]
    assert even(TEXT, CPU).after(TEXT[:12], 5) == TEXT[12:17]
    assert even(TEXT, {2: 2.0, 4: 4.0}).after(TEXT[:12], 99) == []


def test_an_answer_that_keeps_leaving_the_text_gets_fewer_guesses():
    def guesses(before):
        return len(even(TEXT, CPU).after([*before, 7, *TEXT[:2]], 99))

    assert guesses(TEXT[56:20:-1]) == 0 < guesses(TEXT[20:56])


def test_weights_choose_between_two_places_and_the_opening_is_guessed_first():
    prompt = [1, 2, 3, 10, 11, 12, 1, 2, 3, 20, 21, 22]
    assert Lookup(prompt, [2] * 6 + [0.3] * 6, GPU).after([1, 2, 3], 3) == [10, 11, 12]
    assert Lookup(prompt, [0.3] * 6 + [2] * 6, GPU).after([1, 2, 3], 9) == [20, 21, 22]
    assert even(prompt, CPU, opening=[50, 51, 52, 53]).after([50], 9) == [51, 52, 53]


@given(FEW, FEW.filter(bool), st.integers(0, 40), st.integers(0, 40))
def test_guesses_are_tokens_within_the_limit_however_the_answer_arrived(prompt, answer, cut, limit):
    at_once, in_two = even(prompt, GPU), even(prompt, GPU)
    in_two.after(answer[:cut], limit)
    guesses = at_once.after(answer, limit)
    assert guesses == in_two.after(answer[cut:], limit)
    assert len(guesses) <= min(limit, MAX_OUTPUTS - 1) and set(guesses) <= {*prompt, *answer}


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(1.0, 5)])
@pytest.mark.parametrize("flash", [False, True])
@pytest.mark.parametrize("family", ["qwen3", "gemma3"])
def test_right_and_wrong_guesses_change_neither_the_answer_nor_what_follows(
    tiny_models, load_model, batches, family, flash, sampling
):
    if BACKEND and sampling.temperature:
        pytest.skip("a GPU rounds a batch otherwise than single tokens, which can turn a close draw")

    def answer(guesser):
        context.begin(200)
        context.read(TEXT)  # Past the sliding window.
        batches.clear()
        tokens = [token.id for token in generate(context, sampling, 50, guesser)]
        assert context.position == len(TEXT) + len(tokens) - 1
        context.read([5, 6])
        return tokens, context.logits()

    with contextlib.closing(Context(load_model(tiny_models[family]), Tuning(threads(), flash))) as context:
        plain, logits = answer(None)
        half_right = [token if n % 9 else 3 for n, token in enumerate(plain, 1)]
        guessed, guessed_logits = answer(lambda: even(TEXT, GPU, opening=half_right))
    assert guessed == plain and len(plain) == 50
    assert np.allclose(logits, guessed_logits, atol=0.02)
    assert len(batches) < 30 and sum(batches) > 60


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_batch_costs_are_measured_unless_the_model_cannot_take_a_token_back(tiny_models, load_model, family):
    with contextlib.closing(Context(load_model(tiny_models[family]), Tuning(1, False))) as context:
        costs = list(tuning.speed(context).batch_costs.values())
    assert bool(costs) == (family in ("qwen3", "gemma3"))
    assert [1, *costs] == sorted([1, *costs])
