"""Pooling and steering in native/, against numpy and against llama.cpp."""

import contextlib
import ctypes
import struct

import gguf
import llama_cpp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpedge.engine.context import Context, Tuning
from kpedge.errors import StateError
from kpedge.kv import state, values
from kpedge.kv.values import Delta
from tests import tiny

F16, Q8_0, Q4_0 = (gguf.GGMLQuantizationType[name] for name in ("F16", "Q8_0", "Q4_0"))
# Type, transposed, rotation.
FORMS = [(F16, False, 0), (F16, True, 0), (Q8_0, False, 0), (Q8_0, False, 64), (Q4_0, False, 0), (Q4_0, False, 64)]
LAYERS, WIDTH = 3, 128
ALL = range(2**32 - 1)


def blob_of(form, positions, keys, layers):
    kind, transposed, rotation = form
    parts = [struct.pack("<IiII", 0xAF143CD8, 0, 1, len(positions))]
    parts += [struct.pack("<iIi", position, 1, 0) for position in positions]
    parts.append(struct.pack("<4I", transposed, len(layers), rotation, rotation))
    parts += [struct.pack("<iQ", kind, rows[0].nbytes) + rows.tobytes() for rows in keys]
    for rows in layers:
        header = struct.pack("<iII", kind, 2, WIDTH) if transposed else struct.pack("<iQ", kind, rows[0].nbytes)
        parts.append(header + (rows.T if transposed else rows).tobytes())
    return np.frombuffer(bytearray(b"".join(parts)), np.uint8)


def rotated(vectors, size):
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.kron([[1, 1], [1, -1]], matrix)
    return (vectors.reshape(-1, len(matrix)) @ matrix / np.sqrt(len(matrix))).reshape(vectors.shape)


def requantized(row, kind):
    blocks = row.reshape(-1, 32)
    low, high = blocks.min(1, keepdims=True), blocks.max(1, keepdims=True)
    step = np.maximum(-low, high) / 127 if kind == Q8_0 else np.where(-low > high, low, high) / -8
    levels = np.minimum(np.rint(blocks * (1 / step)), 127 if kind == Q8_0 else 7).astype(np.int8)
    packed = levels if kind == Q8_0 else (levels[:, :16] + 8) | (levels[:, 16:] + 8) << 4
    return np.hstack([step.astype(np.float16).view(np.uint8), packed.view(np.uint8)]).ravel()


def reference(form, layers, deltas, cells):
    kind, _, rotation = form
    steered = [rows.copy() for rows in layers]
    for index, rows in enumerate(steered):
        total = np.zeros(WIDTH)
        for delta in (delta for delta in deltas if index in delta.layers):
            total += delta.weight * delta.vector.reshape(LAYERS, WIDTH)[index].astype(np.float64)
        added, carry = rotated(total, rotation).astype(np.float32), np.zeros(WIDTH, np.float32)
        for cell in cells if total.any() else ():
            wanted = np.clip(gguf.dequantize(rows[cell], kind) + added + carry, -65504, 65504)
            rows[cell] = np.where(added == 0, rows[cell], wanted) if kind == F16 else requantized(wanted, kind)
            if kind != F16:
                carry = wanted - gguf.dequantize(rows[cell], kind)
    return steered


def spans(limit):
    return st.tuples(st.integers(0, limit), st.integers(0, limit)).map(lambda ends: range(min(ends), max(ends) + 1))


@st.composite
def caches(draw, form):
    random, cells = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 20))
    numbers = random.normal(0, draw(st.sampled_from([1e-5, 1, 5000])), (2, LAYERS, cells, WIDTH)).astype(np.float32)
    keys, layers = gguf.quantize(numbers, form[0])
    return np.roll(np.arange(cells), draw(st.integers(0, cells))), keys, layers, random  # As in a window's ring.


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=30)
@given(
    data=st.data(), span=spans(20), terms=st.lists(st.tuples(st.floats(-3e4, 3e4, width=32), spans(LAYERS)), max_size=3)
)
def test_steering_equals_numpy_byte_for_byte(form, data, span, terms):
    positions, keys, layers, random = data.draw(caches(form))
    deltas = [Delta(random.normal(size=LAYERS * WIDTH).astype(np.float32), *term) for term in terms]
    ours = state.parse(blob_of(form, positions, keys, layers))
    values.steer(ours, deltas, span)
    cells = [cell for cell, position in enumerate(positions) if int(position) in span]
    assert np.array_equal(ours.blob, blob_of(form, positions, keys, reference(form, layers, deltas, cells)))


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=15)
@given(data=st.data())
def test_pooling_equals_numpy(form, data):
    positions, keys, layers, _ = data.draw(caches(form))
    span = data.draw(spans(len(positions) - 1))
    chosen = gguf.dequantize(layers, form[0])[:, np.isin(positions, span)].astype(np.float64)
    pooled = values.pool(state.parse(blob_of(form, positions, keys, layers)), span)
    assert pooled == pytest.approx(rotated(chosen.mean(1), form[2]).ravel(), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(("family", "caches"), [("qwen3", [0, 0]), ("gemma3", [0, 1]), ("lfm2", [0]), ("qwen35", [0])])
def test_every_family_can_be_steered(tiny_models, load_model, family, caches):
    with contextlib.closing(Context(load_model(tiny_models[family]), Tuning(1, False))) as context:
        context.read(list(range(45)))
        saved = context.save()
    assert values.layers(saved) == [values.ValueLayer(tiny.D, cache) for cache in caches]
    before, delta = values.pool(saved, ALL), np.linspace(-1, 1, tiny.D * len(caches), dtype=np.float32)
    values.steer(saved, [Delta(delta, 2, ALL)], ALL)
    assert values.pool(saved, ALL) == pytest.approx(before + 2 * delta, abs=1e-2)


def test_a_state_without_values_is_refused():
    keys = np.zeros((1, 2, WIDTH), np.float16)
    blob = blob_of(FORMS[0], [0, 1], keys, keys)[: -(12 + keys.nbytes)]
    with pytest.raises(StateError, match="no attention values"):
        values.layers(state.parse(blob))


@pytest.mark.parametrize("kind", [Q8_0, Q4_0])
def test_llama_cpp_sees_the_same_delta_in_its_rotated_caches_as_in_f16(smollm, load_model, monkeypatch, kind):
    model = load_model(smollm["Q8_0"])
    tokens = model.vocabulary.encode("The keeper of the lighthouse had a cat, and its name was")

    def run(value_type, delta=None):
        params = llama_cpp.llama_context_default_params()
        params.type_v = ctypes.c_int(value_type)
        with monkeypatch.context() as patch, contextlib.closing(Context(model, Tuning(2, True))) as context:
            patch.setattr(llama_cpp, "llama_context_default_params", lambda: params)
            context.read(tokens[:-1])
            saved = context.save()
            pooled = values.pool(saved, ALL)
            values.steer(saved, [Delta(delta, 0.6, range(15, 30))] if delta is not None else [], ALL)
            context.restore(saved)
            context.read(tokens[-1:])
            return pooled, context.logits()

    (pooled, plain), (rough, rough_plain) = run(F16), run(kind)
    assert np.corrcoef(pooled, rough)[0, 1] > 0.98
    delta = np.random.default_rng(0).normal(size=pooled.size).astype(np.float32)
    assert np.corrcoef(run(F16, delta)[1] - plain, run(kind, delta)[1] - rough_plain)[0, 1] > 0.9
