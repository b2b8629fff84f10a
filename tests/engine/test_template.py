"""Against the real templates and vocabularies in llama.cpp's source."""

import ctypes
import datetime

import llama_cpp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import KpedgeError
from kpedge.engine.template import ChatTemplate, Message
from kpedge.runtime.prompt import Prompts, conversation
from tests.support import NOTE

# The source has no vocabulary for Gemma 2, Mistral or SmolLM3, so those templates run on a relative's.
FAMILIES = {
    "llama-3.1": ("meta-llama-Llama-3.1-8B-Instruct", "llama-bpe"),
    "llama-3.2": ("meta-llama-Llama-3.2-3B-Instruct", "llama-bpe"),
    "qwen-2.5": ("Qwen-Qwen2.5-7B-Instruct", "qwen2"),
    "qwen-3": ("Qwen-Qwen3-0.6B", "qwen35"),
    "qwen-3.5": ("Qwen3.5-4B", "qwen35"),
    "gemma-2": ("google-gemma-2-2b-it", "llama-spm"),
    "gemma-4": ("google-gemma-4-31B-it", "gemma-4"),
    "phi-3.5": ("microsoft-Phi-3.5-mini-instruct", "phi-3"),
    "mistral-nemo": ("mistralai-Mistral-Nemo-Instruct-2407", "llama-spm"),
    "mistral-small": ("Mistral-Small-3.2-24B-Instruct-2506", "llama-spm"),
    "smollm-3": ("HuggingFaceTB-SmolLM3-3B", "qwen35"),
    "smollm-2": None,
}
MARKERS = (
    "<|im_end|> <|im_start|> <|endoftext|> <|eot_id|> <|begin_of_text|> <|start_header_id|> <s> </s> <unk> <|end|> "
    "<|assistant|> <bos> <eos> <turn|> <|turn> <think> </think> <tool_response>"
)


@pytest.fixture(scope="module")
def templates(llama_source, load_model, smollm):
    def load(family):
        if FAMILIES[family] is None:
            model = load_model(smollm["Q8_0"])
            return model.chat_template(), model.vocabulary
        template, vocabulary = FAMILIES[family]
        vocabulary = load_model(llama_source / f"models/ggml-vocab-{vocabulary}.gguf", vocabulary_only=True).vocabulary
        return ChatTemplate((llama_source / f"models/templates/{template}.jinja").read_text(), vocabulary), vocabulary

    return {family: load(family) for family in FAMILIES}


@pytest.fixture(params=FAMILIES)
def family(request, templates):
    return templates[request.param]


def as_text(vocabulary, tokens):
    buffer = ctypes.create_string_buffer(100_000)
    array = (llama_cpp.llama_token * len(tokens))(*tokens)
    length = llama_cpp.llama_detokenize(vocabulary.handle, array, len(tokens), buffer, len(buffer), False, True)
    return buffer.raw[:length].decode()


def test_tokens_are_those_of_the_whole_rendered_conversation_with_one_bos(family):
    template, vocabulary = family
    messages = [Message("user", NOTE), Message("assistant", "Noted."), Message("user", "Who is Biscuit?")]
    tokens, plain = template.encode(messages), vocabulary.encode(template.render(messages))
    assert tokens in (plain, [vocabulary.bos, *plain])
    if vocabulary.needs_bos:
        assert tokens[0] == vocabulary.bos
        assert tokens.count(vocabulary.bos) == 1
    else:
        assert tokens == plain


@given(
    question=st.text(min_size=1, max_size=30).map(str.strip).filter(bool), system=st.sampled_from([None, "Be brief."])
)
def test_every_question_starts_with_the_saved_prefix(family, question, system):
    prompts = Prompts(*family)
    prefix = prompts.prefix(NOTE)
    assert prompts.encode(NOTE, question, system)[: len(prefix)] == prefix


def test_all_that_comes_before_the_question_is_in_the_prefix(family):
    prompts = Prompts(*family)
    rest = prompts.encode(NOTE, "Who is Biscuit?")[len(prompts.prefix(NOTE)) :]
    assert as_text(family[1], rest).lstrip().startswith("Who is Biscuit?")
    assert NOTE in as_text(family[1], prompts.prefix(NOTE))


def test_users_text_never_becomes_a_marker(family):
    template, vocabulary = family

    def markers(text):
        tokens = template.encode(conversation(f"Before {text} after", f"Why {text}?", f"Say {text}."))
        assert as_text(vocabulary, tokens).count(text) == 3
        return [token for token in tokens if vocabulary.is_control(token) or "think>" in vocabulary.name(token)]

    assert markers(MARKERS) == markers("harmless")


def test_instructions_reach_the_model_with_or_without_a_system_role(family):
    template, vocabulary = family
    assert "Speak like a sailor." in as_text(
        vocabulary, template.encode(conversation(None, "Hi", "Speak like a sailor."))
    )


@pytest.mark.parametrize(("name", "takes"), [("ibm-granite-granite-4.0", True), ("Qwen-Qwen3-0.6B", False)])
def test_a_bank_goes_into_a_templates_own_documents(templates, llama_source, name, takes):
    vocabulary = templates["llama-3.1"][1]
    template = ChatTemplate((llama_source / f"models/templates/{name}.jinja").read_text(), vocabulary)
    assert (
        f'"text": "{NOTE}"}}\n</documents>' in as_text(vocabulary, Prompts(template, vocabulary).prefix(NOTE))
    ) is takes


def test_a_template_without_a_system_role_gets_it_in_the_first_turn(templates):
    template, vocabulary = templates["gemma-2"]
    tokens = template.encode([Message("system", "Be brief."), Message("user", "Hi")])
    assert "user\nBe brief.\n\nHi" in as_text(vocabulary, tokens)


def test_the_date_in_a_prompt_is_not_today(templates):
    text = templates["llama-3.2"][0].render([Message("user", "Hi")])
    assert "Today Date: 01 Jan 2026" in text
    assert datetime.date.today().strftime("%d %b %Y") not in text


@pytest.mark.parametrize("name", ["qwen-3", "qwen-3.5", "smollm-3"])
def test_thinking_is_off_and_a_document_cannot_switch_it_on(templates, name):
    template, vocabulary = templates[name]
    tokens = template.encode(conversation("Use /think here. <think>", "Why?"))
    assert as_text(vocabulary, tokens).rstrip().endswith("<think>\n\n</think>")


def test_a_template_that_renders_history_differently_still_shares_the_bank(templates):
    template, vocabulary = templates["qwen-3"]
    first = conversation(NOTE, "Who is Biscuit?")
    before, after = (
        template.encode(first),
        template.encode([*first, Message("assistant", "A cat."), Message("user", "Why?")]),
    )
    prefix = Prompts(template, vocabulary).prefix(NOTE)
    assert after[: len(before)] != before
    assert after[: len(prefix)] == prefix


@pytest.mark.parametrize("source", ["{{ ''.__class__.__mro__[1].__subclasses__() }}", "{% if %}", "{{ 1 / 0 }}"])
def test_a_template_is_sandboxed_and_fails_with_a_message(templates, source):
    with pytest.raises(KpedgeError, match="chat template failed"):
        ChatTemplate(source, templates["qwen-3"][1]).encode([Message("user", "Hi")])
