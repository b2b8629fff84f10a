"""A state that is damaged, or is not this model's, is noticed, rebuilt and mentioned. The answer stays right."""

import os
import shutil

import pytest

from kpedge import Workspace
from kpedge.engine import backend
from kpedge.runtime import prompt
from kpedge.store.state_file import HEADER_BYTES
from tests import tiny
from tests.support import NOTE, flip, state_files

DAMAGE = {
    "truncated": lambda path: os.truncate(path, path.stat().st_size - 1),
    "emptied": lambda path: os.truncate(path, 0),
    "extended": lambda path: os.truncate(path, path.stat().st_size + 1),
    "flipped in the magic": lambda path: flip(path, 0),
    "flipped in the version": lambda path: flip(path, 24),
    "flipped in the padding": lambda path: flip(path, HEADER_BYTES - 1),
    "flipped in a position": lambda path: flip(path, HEADER_BYTES + 16),
    "flipped in a value": lambda path: flip(path, -1),
}


def ask(workspace, note, **options):
    return workspace.ask("What is the cat called?", note, max_tokens=16, **options)


def assert_rebuilt(workspace, events, note, cause):
    expected = ask(workspace, note, cache=False)
    events.clear()
    rebuilt = ask(workspace, note)
    assert "Rebuilding" in events.notices and cause in events.notices
    assert (rebuilt.text, rebuilt.usage.restored_tokens) == (expected.text, 0)
    events.clear()
    again = ask(workspace, note)
    assert again.text == expected.text and again.usage.restored_tokens > 0
    assert "Rebuilding" not in events.notices
    return again


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_state_is_reported_by_verify_and_rebuilt(workspace, events, note, home, damage):
    ask(workspace, note)
    [file] = state_files(home)
    DAMAGE[damage](file)
    before = file.read_bytes()
    assert [problem.path for problem in workspace.verify().damaged] == [str(file)]
    assert file.read_bytes() == before
    assert_rebuilt(workspace, events, note, "")
    assert workspace.verify().damaged == []


def test_a_real_model_answers_rightly_from_a_rebuilt_state(real_workspace, events, note, home):
    ask(real_workspace, note)
    flip(state_files(home)[0], 100_000)
    assert "Biscuit" in assert_rebuilt(real_workspace, events, note, "checksum").text


def test_state_from_other_weights_is_rebuilt_though_path_size_and_date_are_the_same(tmp_path, events, note):
    model = tiny.write(tmp_path / "model.gguf", seed=1)
    with Workspace(model=model) as workspace:
        ask(workspace, note)
    before = model.stat()
    tiny.write(model, seed=2)
    os.utime(model, ns=(before.st_atime_ns, before.st_mtime_ns))
    with Workspace(model=model, on_event=events) as workspace:
        assert_rebuilt(workspace, events, note, "other weights")


def test_the_same_weights_under_another_name_share_their_states(workspace, tiny_models, tmp_path, note):
    ask(workspace, note)
    with Workspace(model=shutil.copy(tiny_models["qwen3"], tmp_path / "renamed.gguf")) as other:
        assert ask(other, note).usage.restored_tokens > 0


@pytest.mark.parametrize(("seed", "text", "cause"), [(2, NOTE, "other weights"), (0, NOTE[::-1], "other tokens")])
def test_a_whole_state_in_the_wrong_place_is_rebuilt(workspace, events, note, home, write, tmp_path, seed, text, cause):
    with Workspace(tmp_path / "elsewhere", tiny.write(tmp_path / "other.gguf", seed=seed)) as other:
        ask(other, write("other.txt", text))
    ask(workspace, note)
    shutil.copy(state_files(tmp_path / "elsewhere")[0], state_files(home)[0])
    assert len(workspace.verify().damaged) == 1
    assert_rebuilt(workspace, events, note, cause)


@pytest.mark.parametrize(
    ("module", "name", "cause"), [(backend, "VERSION", "engine version"), (prompt, "WORDING", "prompt")]
)
def test_state_from_before_an_upgrade_is_rebuilt(workspace, events, note, monkeypatch, module, name, cause):
    with monkeypatch.context() as before, Workspace() as old:
        before.setattr(module, name, "older")
        ask(old, note)
    assert workspace.verify().damaged == []
    assert_rebuilt(workspace, events, note, cause)


@pytest.mark.parametrize(("first", "second"), [("on", "off"), ("off", "on")])
def test_a_change_of_flash_attention_converts_the_state(real_workspace, events, note, first, second):
    real_workspace.configure("flash_attention", first)
    ask(real_workspace, note)
    real_workspace.configure("flash_attention", second)
    answer = ask(real_workspace, note)
    assert answer.usage.restored_tokens > 0 and "Biscuit" in answer.text
    assert "Rebuilding" not in events.notices
    assert real_workspace.verify().damaged == []


def test_add_mends_a_damaged_state(workspace, events, note, home):
    workspace.add(note)
    flip(state_files(home)[0], -1)
    assert workspace.add(note).banks_built == 1
    assert "checksum" in events.notices
    assert workspace.verify().damaged == []


def test_damaged_cached_text_is_made_again(workspace, note, home):
    expected = ask(workspace, note)
    [cached] = (home / "cache").glob("*.banks")
    cached.write_bytes(cached.read_bytes().replace(b"Biscuit", b"Crumpet"))
    again = ask(workspace, note)
    assert (again.text, again.sources) == (expected.text, expected.sources)
