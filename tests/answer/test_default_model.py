"""Every path with Qwen3's architecture, tokenizer and template. Nothing has been fitted to this model beforehand."""

import numpy as np
import pytest

from kpedge import Workspace
from kpedge.engine.model import Model
from kpedge.engine.template import Message
from tests import stand_in
from tests.support import PAIRS, long_text

QUESTION = "What is the number of the walrus?"


@pytest.fixture(scope="module")
def whole(llama_source, tmp_path_factory):
    return stand_in.write(tmp_path_factory.mktemp("qwen3") / "whole.gguf", llama_source)


@pytest.fixture(scope="module")
def quick(llama_source, tmp_path_factory):
    return stand_in.write(tmp_path_factory.mktemp("qwen3") / "quick.gguf", llama_source, merges=1000)


@pytest.fixture
def parts(write, workspace):
    workspace.configure("threads", 1)
    return write("parts.txt", long_text(["walrus", "glacier", "saffron"]))


def test_a_prompt_has_the_tokens_that_qwen3_expects(whole):
    tokens = Model(whole, vocabulary_only=True).chat_template().encode([Message("user", "Hello")])
    user, assistant, no_thought = [151644, 872, 198], [151644, 77091, 198], [151667, 271, 151668, 271]
    assert tokens == [*user, 9707, 151645, 198, *assistant, *no_thought]


def test_add_ask_and_chat(whole, parts, logits):
    with Workspace(model=whole) as workspace:
        assert workspace.add(parts).banks_built == 1
        bank = workspace.packs()[0].tokens
        restored, read = (workspace.ask(QUESTION, cache=cache, max_tokens=3) for cache in (True, False))
        assert np.array_equal(*logits) and restored.text == read.text
        assert restored.usage.restored_tokens == bank and restored.sources
        assert 0 < restored.confidence < 1 and not restored.calibrated
        assert workspace.ask(QUESTION, think=True, max_tokens=1).usage.restored_tokens == bank

        chat = workspace.chat()
        chat.ask(QUESTION, max_tokens=3)
        assert chat.ask("What is the number of the glacier?", max_tokens=3).usage.restored_tokens > bank


def test_a_style_is_fitted_here(quick, parts, write, logits):
    with Workspace(model=quick) as workspace:
        workspace.add(parts)
        assert workspace.make_style("loud", write("pairs.csv", PAIRS)).calibrated
        plain, styled = (workspace.ask(QUESTION, styles=styles, max_tokens=1) for styles in ({}, {"loud": 1}))
        assert styled.usage.restored_tokens == plain.usage.restored_tokens and not np.array_equal(*logits)


@pytest.mark.parametrize("method", ["quantize", "compact"])
def test_shrinking_names_whose_losses_it_quotes_and_measures_its_own(quick, parts, method):
    with Workspace(model=quick) as workspace:
        workspace.add(parts)
        assert all(
            "smollm2" in option.study or "granite" in option.study for option in workspace.advise("parts").options
        )
        shrunk = workspace.shrink("parts", method=method)
        assert shrunk.bytes_after < 0.6 * shrunk.bytes_before and shrunk.questions and shrunk.agreement is not None
        answer = workspace.ask(QUESTION, max_tokens=1)
        assert answer.usage.restored_tokens == workspace.packs()[0].tokens and not answer.exact
