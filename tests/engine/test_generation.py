import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kpedge.engine.generation import TextDecoder


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), max_size=40))
@example("  한국어 and 🦆, 中文 ")
def test_a_character_split_over_tokens_arrives_whole(tiny_models, load_model, text):
    vocabulary = load_model(tiny_models["qwen3"]).vocabulary  # A token for each byte.
    decoder = TextDecoder(vocabulary)
    assert "".join(map(decoder.push, vocabulary.encode(text.replace("<|", "")))) == text.replace("<|", "").strip()


def test_a_seed_repeats_an_answer_and_another_seed_changes_it(workspace):
    def sample(seed):
        return workspace.ask("Hello", packs=[], temperature=5, seed=seed, max_tokens=24).text

    assert sample(1) == sample(1)
    assert sample(-1) == sample(-1)
    assert sample(1) != sample(2)


@pytest.mark.parametrize(("limit", "reason"), [(2, "length"), (200, "stop")])
def test_an_answer_ends_at_a_stop_token_or_says_that_it_was_cut(real_workspace, events, note, limit, reason):
    answer = real_workspace.ask("What is the cat called?", note, max_tokens=limit)
    assert answer.finish_reason == reason
    assert answer.usage.generated_tokens <= limit
    assert "<|im_end|>" not in answer.text
    assert ("limit of 2 tokens" in events.notices) == (reason == "length")
