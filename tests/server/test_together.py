"""Features that were built apart, used at once."""

import numpy as np
import pytest

from kpedge import Workspace
from kpedge.shrink import packs, refinement
from tests.server.talk import chat, content
from tests.support import NOTE

QUESTION = "What is the cat called?"


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(packs, "CHECKED_QUESTIONS", 1)
    monkeypatch.setattr(refinement, "_FAR", (20, 0.04, 0.05))


def test_a_shrunk_pack_is_steered_through_the_server(loud, client, workspace, logits):
    workspace.shrink("note", method="compact")
    workspace.shrink("note", method="quantize", ratio=4)
    direct = workspace.ask(QUESTION, styles={"loud": 5}, max_tokens=12, history=[])
    steered, plain = (chat(client, extra_body={"styles": styles}) for styles in ({"loud": 5}, {}))
    assert content(steered) == direct.text and not steered.exact and not plain.exact
    assert steered.usage.prompt_tokens_details.cached_tokens and steered.sources[0]["text"] == NOTE
    assert np.array_equal(logits[0], logits[1]) and not np.allclose(logits[1], logits[2], atol=0.01)


@pytest.mark.parametrize("method", [None, "compact"])
@pytest.mark.parametrize("family", ["llama", "lfm2"])
def test_an_imported_pack_follows_a_change_of_model_and_back(workspace, tiny_models, note, logits, family, method):
    workspace.add(note)
    if method:
        workspace.shrink("note", method=method)
    workspace.export_pack("note", note.with_suffix(".kpack"))
    workspace.remove("note")
    workspace.import_pack(note.with_suffix(".kpack"))
    workspace.ask(QUESTION, max_tokens=1)
    workspace.use_model(tiny_models[family])
    first, again, read = (workspace.ask(QUESTION, max_tokens=1, cache=cache) for cache in (True, True, False))
    assert first.usage.restored_tokens == 0 < again.usage.restored_tokens and read.sources[0].text == NOTE
    assert np.array_equal(logits[1], logits[3]) and np.array_equal(logits[2], logits[3])
    workspace.use_model(tiny_models["qwen3"])
    assert workspace.ask(QUESTION, max_tokens=1).usage.restored_tokens and np.array_equal(logits[0], logits[4])


@pytest.mark.parametrize("family", ["qwen3", "lfm2"])
def test_a_chat_sees_what_another_process_has_synced(tiny_models, note, logits, family):
    with Workspace(model=tiny_models[family]) as workspace, Workspace(model=tiny_models[family]) as other:
        workspace.add(note)
        talk = workspace.chat()
        talk.ask(QUESTION, max_tokens=4)
        talk.prepare("When was the lamp replaced?")
        note.write_text(NOTE.replace("1987", "2003"))
        assert other.sync().changed == 1
        answer = talk.ask("When was the lamp replaced?", max_tokens=1)
        other.ask("When was the lamp replaced?", max_tokens=1, cache=False, history=[(QUESTION, talk.answers[0].text)])
    assert "2003" in answer.sources[0].text and np.allclose(logits[1], logits[2], atol=0.02)
