import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.errors import StateError
from kpedge.kv import cells, quantization
from kpedge.kv.cells import Layer
from kpedge.kv.rope import Rope
from kpedge.kv.state import Layout

LAYOUTS = st.sampled_from([Layout.ROWS, Layout.TRANSPOSED])


def made(count, width, layout, repeated=0):
    """Some channels are far from zero, as real keys are."""
    random = np.random.default_rng(count * width)
    tensors = random.normal(random.normal(0, 8, width), random.uniform(0.1, 2, width), (4, count, width))
    tensors[:, 1 : 1 + repeated, :32] = tensors[:, 1:2, :32]
    keys, values = np.split(tensors.astype(np.float16), 2)
    return cells.build(list(map(Layer, keys, values)), count + 5, layout)


def error(one, other, part):
    pairs = [[getattr(layer, part).astype(float) for layer in cells.layers(each)] for each in (one, other)]
    return np.sqrt(np.square(np.subtract(*pairs)).mean() / np.var(pairs[0], axis=1).mean())


@given(st.integers(1, 90), st.integers(1, 150), LAYOUTS, st.integers(0, 90))
def test_sixteen_bits_lose_nothing(count, width, layout, repeated):
    saved = made(count, width, layout, repeated)
    assert np.array_equal(quantization.unpack(quantization.pack(saved, 16, 16)).blob, saved.blob)


@given(st.integers(20, 90), st.integers(16, 150), LAYOUTS, st.sampled_from([8, 4]), st.sampled_from([8, 4]))
def test_the_error_follows_the_bits_and_the_first_cell_is_exact(count, width, layout, key_bits, value_bits):
    saved = made(count, width, layout)
    back = quantization.unpack(quantization.pack(saved, key_bits, value_bits))
    assert (back.cells, back.next_position, back.layout) == (count, count + 5, layout)
    for part, bits in (("keys", key_bits), ("values", value_bits)):
        assert 0 < error(saved, back, part) < {8: 0.01, 4: 0.11}[bits]
    assert np.array_equal(cells.layers(saved)[1].values[0], cells.layers(back)[1].values[0])


@pytest.mark.parametrize(("bits", "repeated", "least"), [(8, 0, 1.85), (4, 0, 3.4), (16, 400, 1.6)])
def test_it_is_as_small_as_it_says(bits, repeated, least):
    saved = made(500, 64, Layout.TRANSPOSED, repeated)
    assert saved.blob.size / quantization.pack(saved, bits, bits).size > least


@given(st.integers(0, 3000), st.integers(0, 255), st.booleans())
def test_a_changed_or_cut_byte_is_refused_or_gives_a_whole_state(at, byte, cut):
    packed = quantization.pack(made(9, 40, Layout.TRANSPOSED, 3), 8, 4).copy()
    packed[at % packed.size] = byte
    with pytest.raises(StateError) if cut else contextlib.suppress(StateError):
        assert quantization.unpack(packed[: at % packed.size] if cut else packed).cells == 9


@given(st.booleans(), st.integers(0, 1000), st.integers(1, 8))
def test_moving_turns_the_pairs_of_the_keys_and_nothing_else(halves, shift, pairs):
    saved, rope = made(6, 32, Layout.ROWS), Rope(np.arange(2.0 * pairs).reshape(2, pairs) / 7, 16, halves)
    moved = rope.moved(saved, shift)
    assert moved.next_position == saved.next_position + shift
    x, y = (np.arange(pairs), np.arange(pairs) + pairs) if halves else (np.arange(pairs) * 2, np.arange(pairs) * 2 + 1)
    for old, new, turn in zip(cells.layers(saved), cells.layers(moved), np.exp(1j * shift * rope.angles), strict=True):
        before, after = (each.keys.reshape(-1, 16).astype(float) for each in (old, new))
        np.testing.assert_allclose(after[:, x] + 1j * after[:, y], (before[:, x] + 1j * before[:, y]) * turn, atol=0.02)
        assert np.array_equal(before[:, 2 * pairs :], after[:, 2 * pairs :]) and np.array_equal(old.values, new.values)


@given(st.booleans(), st.integers(1, 8))
def test_what_is_added_to_keys_turns_with_their_positions(halves, pairs):
    saved, rope = made(6, 32, Layout.ROWS), Rope(np.arange(2.0 * pairs).reshape(2, pairs) / 7, 16, halves)
    before, vector = cells.layers(saved)[1].keys.astype(np.float32), np.arange(64, dtype=np.float32) / 20
    rope.add(saved, vector, range(7, 10))
    added = rope.unturned(cells.layers(saved)[1].keys - before, 1, np.arange(5, 11))
    np.testing.assert_allclose(added, np.outer([0, 0, 1, 1, 1, 0], vector[32:]), atol=0.03)
