import contextlib
import ctypes
import dataclasses
import threading

import numpy as np
import pytest

from kpedge.engine.context import Context, Tuning
from kpedge.errors import Cancelled, StateError
from kpedge.kv import state
from tests import tiny
from tests.support import BACKEND, HANDBOOK, threads

FLASH = pytest.mark.parametrize("flash", [False, True], ids=["flash-off", "flash-on"])
TOKENS = [int(token) for token in np.random.default_rng(0).integers(0, 256, 700)]


def opened(model, flash=False, cancelled=None):
    return contextlib.closing(Context(model, Tuning(threads(), flash), cancelled))


def logits_after(context, *parts):
    for part in parts:
        context.read(part)
    return context.logits()


@FLASH
@pytest.mark.parametrize("weights", ["Q8_0", "Q4_K_M"])
def test_restored_logits_are_bit_identical(smollm, load_model, weights, flash):
    model = load_model(smollm[weights])
    tokens = model.vocabulary.encode(HANDBOOK.read_text())
    with opened(model, flash) as live, opened(model, flash) as restored:
        live.begin(1000)
        for length in (129, 203):
            live.read(tokens[live.position : length])
            restored.restore(live.save())
            for part in (tokens[length : length + 13], [300], [400]):
                assert logits_after(restored, part).tobytes() == logits_after(live, part).tobytes()


@FLASH
def test_a_context_that_grows_gives_the_same_logits(tiny_models, load_model, flash):
    model, parts = load_model(tiny_models["qwen3"]), (TOKENS[:250], TOKENS[250:], [5])
    with opened(model, flash) as small, opened(model, flash) as large:
        small.begin(10)
        large.begin(2000)
        assert small.capacity == 256
        # On a GPU, the size of the cache can change the last bits.
        assert np.abs(logits_after(small, *parts) - logits_after(large, *parts)).max() <= (1e-4 if BACKEND else 0)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_converted_state_continues_as_the_original_does(tiny_models, load_model, family):
    model = load_model(tiny_models[family])
    with opened(model, flash=False) as off, opened(model, flash=True) as on:
        off.read(TOKENS[:101])
        saved = off.save()
        with pytest.raises(StateError, match="refused"):
            on.restore(saved)
        on.restore(state.convert(saved, on.layout))
        assert np.array_equal(state.convert(on.save(), off.layout).blob, saved.blob)
        np.testing.assert_allclose(logits_after(on, [1, 2, 3]), logits_after(off, [1, 2, 3]), atol=0.05)


def test_a_failed_restore_leaves_nothing_of_the_previous_document(tiny_models, load_model):
    with opened(load_model(tiny_models["qwen3"])) as context:
        fresh = logits_after(context, TOKENS[:20])
        context.read(TOKENS[20:60])
        good = context.save()
        # No cells: llama.cpp reports 16 bytes read, and keeps what it had.
        empty = good.blob.copy()
        empty[12:16] = 0
        with pytest.raises(StateError):
            context.restore(dataclasses.replace(good, blob=empty))
        assert context.position == 0
        assert np.array_equal(logits_after(context, TOKENS[:20]), fresh)


@pytest.mark.parametrize(("family", "kept"), [("qwen3", 90), ("gemma3", 0), ("lfm2", 0), ("qwen35", 0)])
def test_rewinding_goes_only_as_far_as_is_safe(tiny_models, load_model, family, kept):
    with opened(load_model(tiny_models[family])) as context:
        expected = logits_after(context, TOKENS[:90], [7, 8])
        context.begin(100)
        context.read(TOKENS[:100])
        context.restore(context.save())
        context.rewind(90)
        assert context.position == kept
        np.testing.assert_allclose(logits_after(context, [*TOKENS[kept:90], 7, 8]), expected, atol=0.02)


def test_cancel_at_any_moment_leaves_the_context_usable(tiny_models, load_model):
    flag = ctypes.c_bool(False)
    with opened(load_model(tiny_models["qwen3"]), cancelled=flag) as context:
        expected = logits_after(context, TOKENS)
        for delay in np.random.default_rng(1).uniform(0, 0.01, 20):
            threading.Timer(delay, setattr, (flag, "value", True)).start()
            with pytest.raises(Cancelled):
                while True:
                    context.begin(700)
                    context.read(TOKENS)
            flag.value = False
            assert np.array_equal(logits_after(context, TOKENS[context.position :]), expected)
