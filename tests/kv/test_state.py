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
