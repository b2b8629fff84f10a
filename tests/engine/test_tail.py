import contextlib
import ctypes

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpedge.engine.context import Context, Tuning
from kpedge.engine.tail import Tail
from kpedge.errors import Cancelled
from tests import tiny
from tests.support import HANDBOOK, threads

START = list(range(40, 83))
# How many tokens an edit keeps, how many it adds, and whether more will follow.
EDITS = st.lists(
    st.tuples(st.integers(0, 150), st.sampled_from([1, 2, 7, 8, 9, 17, 60, 129]), st.booleans()), max_size=5
)


def started(context):
    context.begin(1000)
    context.read(START)
    return Tail(context, None)


def assert_as_read_once(context, tokens):
    edited = context.logits()
    started(context)
    context.read(tokens)
    assert np.array_equal(edited, context.logits())


@pytest.mark.parametrize("flash", [False, True])
@pytest.mark.parametrize("family", tiny.FAMILIES)
@settings(max_examples=15)
@given(edits=EDITS)
def test_any_edits_give_the_bits_of_one_read(tiny_models, load_model, family, flash, edits):
    random, tokens = np.random.default_rng(0), []
    with contextlib.closing(Context(load_model(tiny_models[family]), Tuning(threads(), flash))) as context:
        tail = started(context)
        for keep, added, typing in [*edits, (1000, 1, False)]:
            tokens = tokens[:keep] + random.integers(0, 256, added).tolist()
            tail = tail if tail.can_become(tokens) else started(context)
            (tail.approach if typing else tail.become)(tokens)
        assert_as_read_once(context, tokens)


@pytest.mark.parametrize("flash", [False, True])
@pytest.mark.parametrize("weights", ["Q8_0", "Q4_K_M"])
def test_quantized_weights_give_those_bits_too(smollm, load_model, weights, flash):
    model = load_model(smollm[weights])
    words = model.vocabulary.encode(HANDBOOK.read_text())
    with contextlib.closing(Context(model, Tuning(threads(), flash))) as context:
        tail = started(context)
        for length in (5, 13, 3, 21, 14, 17):
            tail.become([*words[:length], 7, 8])
        tail.become(words[:17])
        assert_as_read_once(context, words[:17])


@pytest.mark.parametrize("flash", [False, True])
@pytest.mark.parametrize("length", [1, 20, 61, 125, 128])
def test_what_is_tried_out_does_not_depend_on_drafts_and_is_taken_back(tiny_models, load_model, flash, length):
    tokens, more, seen = list(range(1, length + 1)), [9, 8, 7, 6, 5, 4], []
    with contextlib.closing(Context(load_model(tiny_models["qwen3"]), Tuning(threads(), flash))) as context:
        for draft in ([], tokens[:-1], [*tokens, 3, 3]):
            tail = started(context)
            tail.become(draft, logits=False)
            tail.try_out(tokens, more, 3, lambda logits: seen.append(np.array(logits)) or 0.0)
        assert np.array_equal(seen[0], seen[1]) and np.array_equal(seen[0], seen[2])
        tail.become(tokens)
        assert_as_read_once(context, tokens)
        context.read(more[:-1])
        assert np.allclose(seen[0][-1], context.logits(), atol=0.05)


def test_a_cancelled_edit_keeps_the_start_and_other_use_ends_the_tail(tiny_models, load_model):
    cancelled, tokens = ctypes.c_bool(False), list(range(30))
    with contextlib.closing(Context(load_model(tiny_models["qwen3"]), Tuning(threads(), False), cancelled)) as context:
        tail = started(context)
        tail.become(tokens[:20])
        cancelled.value = True
        with pytest.raises(Cancelled):
            tail.become(tokens)
        cancelled.value = False
        assert context.tail is tail and context.position >= len(START)
        tail.become(tokens)
        assert tail.kept(tokens) == len(tokens)
        assert_as_read_once(context, tokens)
        assert context.tail is None
