"""native/, on blobs that llama.cpp wrote."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.engine.context import Context, Tuning
from kpedge.errors import StateError
from kpedge.kv import state
from kpedge.kv.state import Layout
from tests import tiny

CELLS = 45


@pytest.fixture(scope="module")
def saved(tiny_models, load_model):
    states = {}
    for family, path in tiny_models.items():
        with contextlib.closing(Context(load_model(path), Tuning(1, True))) as context:
            context.read(list(range(CELLS)))
            states[family] = context.save()
    return states


@pytest.mark.parametrize(("family", "cut"), [("qwen3", 0), ("gemma3", CELLS), ("lfm2", CELLS), ("qwen35", CELLS)])
def test_a_state_knows_its_cells_and_how_far_it_can_be_cut(saved, family, cut):
    found = saved[family]
    assert (found.cells, found.next_position, found.shortest_cut, found.layout) == (CELLS, CELLS, cut, Layout.ROWS)


def test_conversion_transposes_the_values_and_leaves_the_keys(saved):
    rows = saved["qwen3"].blob
    converted = state.convert(saved["qwen3"], Layout.TRANSPOSED).blob
    size, keys = CELLS * tiny.D * 2, 16 + 12 * CELLS + 16
    values = rows[-size:].view(np.uint16).reshape(CELLS, tiny.D)
    assert np.array_equal(converted[-size:].view(np.uint16).reshape(tiny.D, CELLS), values.T)
    assert np.array_equal(converted[keys : keys + 2 * (12 + size)], rows[keys : keys + 2 * (12 + size)])


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [
        (0, 0, "not a llama.cpp state"),
        (4, 99, "sequence"),
        (12, 0, "no cells"),
        (16, 900, "positions"),
        (24, 5, "sequence"),
    ],
)
def test_what_llama_cpp_would_accept_or_abort_on_is_refused(saved, offset, value, message):
    blob = saved["qwen3"].blob.copy()
    blob[offset : offset + 4].view(np.uint32)[0] = value
    with pytest.raises(StateError, match=message):
        state.parse(blob)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_nan_is_found(saved, family):
    state.check_finite(saved[family])
    blob = saved[family].blob.copy()
    start = 16 + (24 if family == "qwen35" else 12) * CELLS + 16 + 12
    blob[start : start + 2] = 0xFF
    with pytest.raises(StateError, match="NaN"):
        state.check_finite(state.parse(blob))


@given(family=st.sampled_from(tiny.FAMILIES), offset=st.integers(0, 1200), byte=st.integers(0, 255))
def test_a_changed_blob_is_refused_or_keeps_its_shape(saved, family, offset, byte):
    blob = saved[family].blob.copy()
    blob[offset] = byte
    try:
        parsed = state.parse(blob)
    except StateError:
        return
    assert parsed.cells == CELLS
    assert state.convert(parsed, Layout.TRANSPOSED).blob.size == blob.size


@given(factor=st.floats(0.5, 2))
def test_the_distance_is_the_relative_difference_of_the_worst_cell_and_of_all(saved, factor):
    original = saved["qwen3"]
    changed = original.blob.copy()
    # The last row of values: one cell, in one of two layers.
    row = changed[-2 * 32 :].view(np.float16)
    row *= factor
    worst, mean = state.distance(state.parse(changed), original)
    assert worst == pytest.approx(abs(factor - 1) / 2**0.5, abs=2e-3) and mean == pytest.approx(worst / CELLS)
    turned = (state.convert(each, Layout.TRANSPOSED) for each in (state.parse(changed), original))
    assert state.distance(*turned) == pytest.approx((worst, mean))


def test_states_of_different_shapes_have_no_distance(saved):
    for other in (saved["gemma3"], saved["lfm2"], state.stretch(saved["qwen3"], CELLS + 1)):
        with pytest.raises(StateError):
            state.distance(saved["qwen3"], other)
