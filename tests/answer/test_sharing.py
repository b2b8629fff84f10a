import dataclasses
import struct

import gguf
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import Cancelled, KpedgeError, Progress, Workspace
from kpedge.kpack import layout
from tests import tiny
from tests.support import HANDBOOK, NOTE, long_text, state_files


def no_progress(total):
    return lambda amount: None


@pytest.fixture
def exported(workspace, write, tmp_path):
    write("docs/in/note.txt", NOTE)
    workspace.add(write("docs/long.txt", long_text()).parent)
    workspace.export_pack("docs", tmp_path / "docs.kpack")
    return tmp_path / "docs.kpack"


@pytest.fixture
def other(tmp_path, events):
    with Workspace(tmp_path / "other", on_event=events) as opened:
        yield opened


def rewrite(path, change):
    """As someone would who knows the format: with right checksums."""
    contents, parts = layout.read(path, no_progress)
    parts = {name: part.copy() for name, part in parts.items()}
    contents = change(contents, parts) or contents
    layout.write(path, contents, {name: part.view for name, part in parts.items()}, no_progress)


def test_with_the_same_model_an_imported_pack_answers_at_once(workspace, exported, other, tmp_path):
    imported = other.import_pack(exported)
    assert (imported.pack, imported.states, imported.banks_built) == ("docs", imported.banks, 0)
    ours, theirs = (each.ask("Who is Biscuit?", max_tokens=8, temperature=1, seed=0) for each in (workspace, other))
    assert (theirs.text, theirs.usage, theirs.sources[0].path) == (ours.text, ours.usage, "in/note.txt")
    assert other.verify(deep=True).states_recomputed == imported.banks and other.sync().removed == 0
    assert str(tmp_path).encode() not in exported.read_bytes()
    assert {"text", "tokens.0", "state.0"} <= {tensor.name for tensor in gguf.GGUFReader(exported).tensors}
    with pytest.raises(KpedgeError, match="already a pack"):
        other.import_pack(exported)


def test_a_stopped_import_leaves_nothing_and_can_be_repeated(exported, tmp_path):
    def stop(event):
        if isinstance(event, Progress) and event.task == "Storing the states" and event.done:
            stopped.cancel()

    with Workspace(tmp_path / "other", on_event=stop) as stopped, pytest.raises(Cancelled):
        stopped.import_pack(exported)
    with Workspace(tmp_path / "other") as other:
        assert other.packs() == [] and not state_files(tmp_path / "other")
        imported = other.import_pack(exported)
        assert imported.states == imported.banks > 1


def test_with_another_model_or_no_states_the_text_is_read(workspace, exported, other, tmp_path, events):
    with Workspace(tmp_path / "third", tiny.write(tmp_path / "short.gguf", context=768), on_event=events) as third:
        imported = third.import_pack(exported)
        assert imported.states == 0 and imported.banks_built == imported.banks > workspace.packs()[0].banks
        assert third.show("docs", text=True).files[1].text == long_text() and "another model" in events.notices
    assert workspace.export_pack("docs", exported, text_only=True).size_bytes < 10_000
    assert other.import_pack(exported, pack="copy").banks_built == workspace.packs()[0].banks


def test_vectors_travel_with_the_pack(embedder, exported, other, events):
    events.clear()
    other.import_pack(exported)
    assert "embed" not in events.notices and other.search("灯塔看守人的猫")[0].text == NOTE


def test_an_imported_state_serves_its_own_pack_alone(exported, other, note, tmp_path):
    other.import_pack(exported)
    assert other.ask("Who?", note, max_tokens=1).usage.restored_tokens == 0
    other.remove("docs")
    assert len(state_files(tmp_path / "other")) == 1


def test_an_export_never_overwrites_another_kind_of_file(workspace, exported, note):
    with pytest.raises(KpedgeError, match=r"not a \.kpack"):
        workspace.export_pack("docs", note)
    assert note.read_text() == NOTE


def rename_document(path):
    return lambda contents, _: dataclasses.replace(
        contents, documents=[dataclasses.replace(contents.documents[0], path=path)]
    )


def put_nan(_, parts):
    parts["state.0"][-2:] = np.frombuffer(np.float16("nan").tobytes(), np.int8)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *((rename_document(path), "leads outside") for path in ("../x", "/etc/x", "C:\\x", "a/../../x")),
        (put_nan, "cannot be used"),
        (lambda _, parts: parts.update({"state.0": parts["state.1"]}), "other text"),
        (lambda _, parts: parts.update({"state.0": parts["state.0"][:-64]}), "cannot be used"),
        (lambda contents, _: dataclasses.replace(contents, name="a\0b"), "its name"),
    ],
)
def test_a_pack_that_is_wrong_inside_is_refused_whole(exported, other, change, message):
    rewrite(exported, change)
    with pytest.raises(KpedgeError, match=message):
        other.import_pack(exported)
    assert not other.home.exists()


def test_a_newer_format_is_named(exported, other):
    key = b"kpedge.version" + struct.pack("<I", 4)
    exported.write_bytes(exported.read_bytes().replace(key + b"\1", key + b"\2"))
    with pytest.raises(KpedgeError, match="newer kpedge"):
        other.import_pack(exported)


def test_any_damage_is_refused_or_harmless(exported, tmp_path):
    whole, damaged = exported.read_bytes(), tmp_path / "damaged.kpack"
    contents, parts = layout.read(exported, no_progress)

    @given(st.integers(0, 900) | st.integers(0, len(whole) - 1), st.binary(min_size=1, max_size=8), st.booleans())
    def check(offset, noise, cut):
        damaged.unlink(missing_ok=True)
        damaged.write_bytes(whole[:offset] + noise + (b"" if cut else whole[offset + len(noise) :]))
        try:
            read, read_parts = layout.read(damaged, no_progress)
        except KpedgeError:
            return
        assert read.documents == contents.documents
        assert all(read_parts[name].tobytes() == part.tobytes() for name, part in parts.items())

    check()


def test_a_deep_check_finds_a_state_that_says_something_else(real_workspace, smollm, write, tmp_path):
    text = HANDBOOK.read_text()[:600]
    for name, content in {"true": text, "false": text.replace("95", "59")}.items():
        real_workspace.add(write(f"{name}.md", content))
        real_workspace.export_pack(name, tmp_path / f"{name}.kpack")
    _, false = layout.read(tmp_path / "false.kpack", no_progress)
    with Workspace(tmp_path / "other", smollm["Q8_0"]) as other:
        # The other kernel rounds differently, as another machine would.
        other.configure("flash_attention", "off" if real_workspace.doctor().flash_attention else "on")
        other.import_pack(tmp_path / "true.kpack")
        assert other.verify(deep=True).damaged == []
        rewrite(tmp_path / "true.kpack", lambda _, parts: parts.update({"state.0": false["state.0"]}))
        other.import_pack(tmp_path / "true.kpack", pack="forged")
        assert other.verify().damaged == []
        [problem] = other.verify("forged", deep=True).damaged
        assert "is not the state of bank 1 of true.md" in problem.reason


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_every_family_is_shared_and_checked(tiny_models, note, tmp_path, family):
    with Workspace(model=tiny_models[family]) as workspace:
        workspace.add(note)
        workspace.export_pack("note", tmp_path / "note.kpack")
        assert workspace.import_pack(tmp_path / "note.kpack", pack="copy").states == 1
        found = workspace.verify(deep=True)
        assert (found.states_recomputed, found.damaged) == (2, [])
