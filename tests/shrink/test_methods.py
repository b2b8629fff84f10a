import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import Workspace
from kpedge.answer import links
from kpedge.engine import attention, relinking
from kpedge.engine.context import Context, Tuning
from kpedge.engine.relinking import Link
from kpedge.kv import cells
from kpedge.shrink import agreement, attention_matching, budgets, compaction, eviction, methods
from kpedge.shrink.head import Cells, Head, Queries
from kpedge.store.forms import Form
from tests.support import NOTE, long_text, threads

TOKENS = list(np.random.default_rng(0).integers(0, 256, 200).tolist())


@pytest.fixture(params=["llama", "qwen3"])
def context(request, load_model, tiny_models):
    with contextlib.closing(Context(load_model(tiny_models[request.param]), Tuning(threads(), False))) as opened:
        yield opened


def read(context, tokens):
    context.begin(300)
    context.read(tokens)
    return context.save()


def test_each_layer_sees_the_queries_that_the_layers_before_it_give_rise_to(context):
    whole, full, seen = cells.layers(read(context, TOKENS[:120])), read(context, TOKENS[:100]), []
    intercept = attention.intercept

    def spy(context, position, sequences, attend):
        intercept(context, position, sequences, lambda each: (seen.append(each), attend(each))[1])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attention, "intercept", spy)
        for fit in (lambda head, _: head.full, lambda head, _: eviction.evict(head, 8)):
            compaction.visit(context, full, [TOKENS[5:9], TOKENS[100:120]], fit, lambda _: None)
    unchanged, evicted = (each.values[0, 4:] for each in seen[1::2])
    np.testing.assert_allclose(unchanged, whole[1].values[100:], atol=0.1)
    assert np.abs(evicted - unchanged).max() > 1


def test_matching_beats_eviction_on_other_queries_and_filler_changes_nothing():
    random = np.random.default_rng(0)

    def normal(*shape):
        return random.normal(size=shape).astype(np.float32)

    full = Cells(normal(80, 16), normal(80, 16))
    queries = [0.3 * normal(2000, 16) * (np.arange(16) > 0) + (np.arange(16) == 0) for _ in range(2)]
    one, other = (
        Head(full, Queries(each.astype(np.float32), normal(2000), normal(2000, 16)), np.r_[0]) for each in queries
    )
    evicted, solved, matched = (
        method(one, 20) for method in (eviction.evict, attention_matching.solved, attention_matching.match)
    )
    assert other.error(matched) < other.error(solved) < other.error(evicted) / 2
    filled = one.filled(matched, 50)
    assert len(filled.keys) == 50 and other.error(filled) == pytest.approx(other.error(matched), rel=0.05)


@given(st.lists(st.floats(0, 5), min_size=1, max_size=40), st.integers(200, 8000), st.floats(1.25, 16))
def test_budgets_keep_the_ratio_and_the_order_of_the_heads(errors, count, ratio):
    counts = budgets.share_out(np.array(sorted(errors)), count, ratio)
    assert counts == sorted(counts) and counts[-1] < count
    assert count / ratio - 4 <= np.mean(counts) <= count / ratio


def test_a_head_that_is_hard_to_fit_gets_most_of_the_cells():
    *easy, hard = budgets.share_out(np.array([0.001, 0.001, 0.001, 0.5]), 4000, 4)
    assert hard > 2 * max(easy)


@given(st.integers(100, 6400), st.sampled_from([16, 8, 4]), st.sampled_from([16, 8, 4]), st.sampled_from(["", "ab-1f"]))
def test_a_form_is_read_back_from_its_key(ratio, key_bits, value_bits, key):
    form = Form(ratio / 100, key_bits, value_bits)
    assert Form.of(key + form.suffix) == form and "." not in form.suffix


@pytest.mark.parametrize(
    ("other", "same"),
    [("In 1987, after a storm.", True), ("It was replaced in 1978, after a storm.", False), ("By the keeper.", False)],
)
def test_answers_agree_by_their_new_words(other, same):
    answer = "According to the text, the lamp was replaced in 1987, after a storm."
    assert agreement.agree("When was the lamp replaced?", answer, other) is same


def test_relinked_cells_are_those_of_reading_where_nothing_else_differs(context):
    """The first layer's keys and values depend on the token and its position alone."""
    second, prompt = read(context, TOKENS[100:180]), [*TOKENS[:57], *TOKENS[110:180]]
    expected = cells.layers(read(context, prompt))[0]
    read(context, prompt[:50])
    relinking.relink(
        context, prompt, [Link(second, 47, [range(60, 90), range(100, 127)], range(57, 60), range(90, 100))]
    )
    found = cells.layers(context.save())[0]
    assert context.position == len(prompt)
    distances = np.abs(found.keys.astype(float)[:, None] - expected.keys[None]).max(2)
    assert len(found.keys) == len(prompt) and distances.min(0).max() < 0.03


@given(st.lists(st.integers(0, 30), min_size=1, max_size=300), st.floats(0, 1))
def test_the_share_that_is_read_again_is_the_one_that_was_asked_for(tokens, share):
    assert links.to_read(tokens, {3, 4}, share).sum() == np.ceil(share * len(tokens))


@pytest.mark.parametrize("family", ["llama", "lfm2"])
def test_relinking_brings_in_a_whole_bank_and_is_exact_at_100_percent(tiny_models, family, events, write, logits):
    with Workspace(model=tiny_models[family], on_event=events) as workspace:
        workspace.add(write("a.txt", NOTE), write("b.txt", long_text(["walrus", "glacier"])), pack="two")
        question = "What have the lighthouse cat Biscuit and the walrus number in common?"
        exact = workspace.ask(question, max_tokens=1)
        workspace.configure("compose", "relink")
        chat = workspace.chat()
        relinked, later = chat.ask(question, max_tokens=1), chat.ask(question, max_tokens=1)
        workspace.configure("relink_percent", 100)
        assert workspace.ask(question, max_tokens=1).exact and np.array_equal(logits[0], logits[-1])
    if family == "lfm2":
        assert relinked.exact and "cannot relink" in events.notices
    else:
        assert not relinked.exact and not later.exact and relinked.usage.restored_tokens > exact.usage.restored_tokens


@given(st.floats(1.01, 64))
def test_a_ratio_alone_chooses_an_untrained_form_of_about_that_size(ratio):
    form = methods.form_for(Form(), ratio)
    assert not form.is_learned and form.is_compacted == (ratio > 4) and Form.of(form.suffix) == form
    assert form.stored_bytes(10**6) / form.ratio <= 1.1 * 10**6 / ratio
