"""Restoring equals reading, in each family of models. Every prompt here is several sliding windows long."""

import json

import numpy as np
import pytest

from kpedge import KpedgeError, Piece, Thought, Workspace
from kpedge.runtime.prefix_cache import ChatTurn
from tests import tiny
from tests.support import kpedge

FAMILY = pytest.mark.parametrize("family", tiny.ALL)
QUESTIONS = ["What is the cat called?", "When was the lamp replaced?", "Who keeps the lighthouse?", "Why the storm?"]


@pytest.fixture
def opened(tiny_models, family, note):
    with Workspace(model=tiny_models[family]) as workspace:
        workspace.add(note)
        yield workspace


def prompt_tokens(answer):
    return answer.usage.restored_tokens + answer.usage.prefilled_tokens


@FAMILY
def test_a_second_question_gets_the_logits_of_reading_it_all(opened, logits):
    answers = [opened.ask(text, cache=cache, max_tokens=6) for cache in (True, False) for text in QUESTIONS[:2]]
    restored, read = answers[1], answers[3]
    assert np.array_equal(logits[1], logits[3]) and restored.text == read.text
    assert restored.usage.restored_tokens == opened.packs()[0].tokens > 3 * tiny.WINDOW
    assert (read.usage.restored_tokens, read.usage.prefilled_tokens) == (0, prompt_tokens(restored))


@FAMILY
def test_a_history_that_is_sent_again_is_reused_and_changes_no_bit(opened, logits, batches):
    context, history = opened._loader.load().context, []
    opened.load()
    for text in QUESTIONS:
        batches.clear()
        answer = opened.ask(text, history=history, system="Be brief.", max_tokens=1)
        assert sum(batches) == answer.usage.prefilled_tokens
        read = opened.ask(text, history=history, system="Be brief.", max_tokens=1, cache=False)
        assert np.array_equal(*logits[-2:]) and prompt_tokens(read) == prompt_tokens(answer)
        history.append((text, "It is written down somewhere. " * (context.batch_tokens // 25)))
    assert answer.usage.restored_tokens >= opened.packs()[0].tokens + context.batch_tokens


@FAMILY
def test_a_live_chat_follows_the_whole_conversation_read_afresh(opened, logits):
    chat, llm = opened.chat(), opened._loader.load()
    context = llm.context
    for text in QUESTIONS[:3]:
        answer = chat.ask(text, max_tokens=1)
    prompt = llm.prefixes.find(ChatTurn, llm.origin)[0].tokens
    context.begin(len(prompt))
    context.read(prompt)
    np.testing.assert_allclose(logits[-1], context.logits(), atol=0.05)
    assert len(prompt) == prompt_tokens(answer)
    assert answer.usage.restored_tokens > opened.packs()[0].tokens or not llm.model.rewinds


@pytest.mark.parametrize("asked_before", [True, False])
def test_reading_ahead_leaves_only_the_next_question(workspace, note, logits, asked_before):
    workspace.add(note)
    history = [(QUESTIONS[0], "Biscuit. " * 70)]
    if asked_before:
        workspace.ask(QUESTIONS[0], history=[], max_tokens=1)
    workspace.prepare(history)
    ahead = workspace.ask(QUESTIONS[1], history=history, max_tokens=1)
    workspace.ask(QUESTIONS[1], history=history, max_tokens=1, cache=False)
    assert ahead.usage.prefilled_tokens < 400 and np.array_equal(*logits[-2:])


def test_thinking_is_off_until_it_is_asked_for_and_then_stays_out_of_the_answer(tmp_path, events, note):
    model = tiny.write_thinker(tmp_path / "thinker.gguf")
    with Workspace(model=model, on_event=events) as workspace:
        plain = workspace.ask("Who?", note)
        assert (plain.text, plain.thinking) == ("OK", None)
        events.clear()
        thought = workspace.ask("Who?", note, think=True, stop="m")
        assert (thought.text, thought.thinking) == ("OK", "hm") and thought.usage.restored_tokens
        assert events == [Thought("h"), Thought("m"), Piece("O"), Piece("K")]
        workspace.configure("thinking", "on")
        chat = workspace.chat(packs=[])
        assert "".join(chat.stream("Who?")) == "OK"
        assert workspace.chat(resume=workspace.chats()[0].id).answers[0].thinking == "hm"
    done = kpedge("ask", "Who?", "--no-packs", "--model", model)
    assert done.stdout == "OK\n" and done.stderr.startswith("hm\n")


def test_a_model_that_cannot_think_is_named(workspace, events):
    assert workspace.ask("Who?", packs=[], think=True, max_tokens=1).thinking is None
    assert "qwen3.gguf is not a thinking model" in events.notices


@FAMILY
def test_an_answer_keeps_to_a_schema(opened):
    fields = {"cat": {"enum": ["Biscuit", "Tom"]}, "old": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    answer = opened.ask(QUESTIONS[0], schema=schema)
    assert json.loads(answer.text).keys() == fields.keys() and answer.finish_reason == "stop"
    with pytest.raises(KpedgeError, match="schema cannot be used"):
        opened.ask(QUESTIONS[0], schema={"type": "thing"})
