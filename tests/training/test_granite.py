"""What recomputes a part of the forward pass agrees with llama.cpp about Granite's factors."""

import contextlib

import numpy as np
import pytest

from kpedge.engine import relinking
from kpedge.engine.context import Context, Tuning
from kpedge.kv import cells
from kpedge.shrink import compaction

TOKENS = np.random.default_rng(0).integers(0, 256, 120).tolist()


@pytest.fixture
def context(load_model, tiny_models):
    with contextlib.closing(Context(load_model(tiny_models["granite"]), Tuning(2, False))) as opened:
        yield opened


def read(context, tokens):
    context.begin(300)
    context.read(tokens)
    return context.save()


def test_compaction_sees_the_attention_of_the_model(context):
    heads = []

    def keep(head, _):
        heads.append(head)
        return head.full

    whole = cells.layers(read(context, TOKENS))
    compaction.visit(context, read(context, TOKENS[:100]), [TOKENS[100:]], keep, lambda _: None)
    # A sequence's first token has only its own value to see, and the second layer's follows from the first's attention.
    np.testing.assert_allclose(heads[1].queries.own_output[0], whole[1].values[100], atol=0.02)


def test_torch_gives_the_engines_logits(context):
    torch = pytest.importorskip("torch")
    from kpedge.shrink.training.network import Lesson, Network

    network = Network.load(context.model, relinking.rope_of(context), torch.device("cpu"), torch.float32)
    prefix = network.prefix(read(context, TOKENS[:100]))
    context.read(TOKENS[100:])
    np.testing.assert_allclose(network.logits(prefix, [Lesson(TOKENS[100:], 1)])[0], context.logits(), atol=0.01)
