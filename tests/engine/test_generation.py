import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kpedge.engine.decoding import TextDecoder
from kpedge.engine.thinking import Marks


def decoded(decoder, text):
    pieces = [*map(decoder.push, decoder.vocabulary.encode(text)), decoder.flush()]
    return tuple(map("".join, zip(*pieces, strict=True)))


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), max_size=40))
@example("  한국어 and 🦆, 中文 ")
def test_a_character_split_over_tokens_arrives_whole(tiny_models, load_model, text):
    vocabulary = load_model(tiny_models["qwen3"]).vocabulary  # A token for each byte.
    decoder = TextDecoder(vocabulary)
    assert decoded(decoder, text.replace("<|", "")) == ("", text.replace("<|", "").strip())


@given(st.text("ab ", max_size=20), st.lists(st.text("ab ", min_size=1, max_size=3), max_size=3))
def test_an_answer_ends_before_the_first_stop_sequence_to_be_whole(tiny_models, load_model, text, stops):
    text = text.lstrip()
    ends = [(text.index(stop) + len(stop), text.index(stop)) for stop in stops if stop in text]
    _, answer = decoded(TextDecoder(load_model(tiny_models["qwen3"]).vocabulary, stops), text)
    assert answer == (text[: min(ends)[1]] if ends else text.rstrip())


@pytest.mark.parametrize(
    ("text", "opened", "expected"),
    [
        ("\n<think>\nHm.\n</think>\n\nYes.", False, ("Hm.", "Yes.")),
        ("Hm.</think>Yes.", True, ("Hm.", "Yes.")),
        ("<think>Cut off </thi", False, ("Cut off </thi", "")),
        ("Write <think>this</think>.", False, ("", "Write <think>this</think>.")),
        ("<thin", False, ("", "<thin")),
    ],
)
def test_only_a_thought_at_the_start_is_set_apart(tiny_models, load_model, text, opened, expected):
    vocabulary = load_model(tiny_models["qwen3"]).vocabulary
    assert decoded(TextDecoder(vocabulary, (), Marks("<think>", "</think>"), in_thought=opened), text) == expected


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
