import json

import numpy as np
import pytest

from kpedge import Cancelled, KpedgeError, Progress, Workspace, display
from kpedge.results import Shrunk
from kpedge.shrink import packs, refinement
from kpedge.shrink.study import SelfStudy
from tests import tiny
from tests.support import NOTE, flip, kpedge, long_text, state_files

QUESTION = "What is the cat called?"


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(packs, "CHECKED_QUESTIONS", 2)
    monkeypatch.setattr(refinement, "_FAR", (20, 0.04, 0.05))


@pytest.mark.parametrize("family", tiny.ALL)
def test_quantizing_keeps_the_logits_close_and_undo_brings_them_back(tiny_models, family, note, logits, home):
    with Workspace(model=tiny_models[family]) as workspace:
        workspace.add(note)
        assert workspace.ask(QUESTION, max_tokens=1).exact
        done = workspace.shrink("note", method="quantize")
        answer = workspace.ask(QUESTION, max_tokens=1)
        assert done.bytes_after == state_files(home)[0].stat().st_size < 0.8 * done.bytes_before
        assert not answer.exact and answer.usage.restored_tokens and answer.sources[0].text == NOTE
        assert 0 < np.abs(logits[1] - logits[0]).max() < 0.3
        assert workspace.verify(deep=True).damaged == [] and workspace.ask(QUESTION, cache=False, max_tokens=1).exact
        assert workspace.shrink("note", undo=True).bytes_after == done.bytes_before
        assert workspace.ask(QUESTION, max_tokens=1).exact and np.array_equal(logits[0], logits[-1])
        assert len(state_files(home)) == 1 and workspace.packs()[0].method == "full"


def test_a_real_model_still_answers_from_a_state_a_sixth_of_the_size(real_workspace, note, events):
    real_workspace.add(note)
    first = real_workspace.shrink("note", method="compact", ratio=2)
    second = real_workspace.shrink("note", method="quantize", ratio=4)
    assert first.bytes_before >= 2 * first.bytes_after and first.bytes_before > 5.5 * second.bytes_after
    assert second.method == "compact+quantize" and second.questions and "takes about" in events.notices
    chat = real_workspace.chat()
    assert "Biscuit" in chat.ask(QUESTION, max_tokens=24).text
    later = chat.ask("When was the lamp replaced?", max_tokens=24)
    assert "1987" in later.text and later.usage.restored_tokens > chat.answers[0].usage.restored_tokens


def test_a_pack_that_shares_the_text_stays_exact(workspace, note, home):
    for name in ("one", "two"):
        workspace.add(note, pack=name)
    workspace.shrink("one", method="compact")
    assert [workspace.ask(QUESTION, packs=[name], max_tokens=1).exact for name in ("one", "two")] == [False, True]
    workspace.remove("one")
    assert len(state_files(home)) == 1 and workspace.packs()[0].banks_ready == 1


def test_a_stopped_shrink_continues_and_studies_nothing_twice(write, monkeypatch):
    studied, study, stops = [], SelfStudy.for_fitting, [True]
    monkeypatch.setattr(
        SelfStudy, "for_fitting", lambda self, taken: (studied.append(self.text), study(self, taken))[1]
    )

    def on_event(event):
        if isinstance(event, Progress) and len(studied) == 2 and stops and stops.pop():
            workspace.cancel()

    with Workspace(on_event=on_event) as workspace:
        workspace.add(write("a.txt", NOTE), write("b.txt", "The gate code is 4412."), pack="two")
        full = workspace.packs()[0].state_bytes
        with pytest.raises(Cancelled):
            workspace.shrink("two", method="compact")
        assert [each.path[-5:] for each in workspace.sync().unshrunk] == ["b.txt"]
        assert workspace.ask("What is the gate code?", max_tokens=1).exact
        done = workspace.shrink("two", method="compact")
        assert done.banks_built == 1 and not workspace.sync().unshrunk
        assert done.bytes_before == pytest.approx(full, rel=0.1)
        assert workspace.shrink("two", method="compact", ratio=3).banks_built == 2 and len(studied) == 2


def test_a_stopped_shrink_of_a_lazy_pack_goes_on_and_keeps_its_bits_and_ratio(write):
    def on_event(event):
        if isinstance(event, Progress) and workspace.packs() and workspace.packs()[0].banks_ready == 1 and stops:
            stops.pop()()

    stops = []
    with Workspace(on_event=on_event) as workspace:
        workspace.configure("state_bits", 8)
        workspace.add(write("a.txt", NOTE), write("b.txt", "The gate code is 4412."), pack="two", lazy=True)
        stops.append(workspace.cancel)
        with pytest.raises(Cancelled):
            workspace.shrink("two", method="compact", ratio=3)
        done = workspace.shrink("two", method="compact")
        assert (done.method, done.banks_built, workspace.packs()[0].banks_ready) == ("compact+quantize", 1, 2)


def test_a_pinned_pack_that_fills_the_budget_can_be_shrunk_and_its_summary_is_not_exact(workspace, write):
    workspace.configure("bank_tokens", 500)
    workspace.add(write("long.txt", long_text(["walrus", "comet"])))
    workspace.pin("long")
    workspace.configure("disk_budget", workspace.packs()[0].state_bytes + 1000)
    assert workspace.shrink("long", method="quantize").banks_built == workspace.packs()[0].banks_ready > 1
    assert not workspace.ask("Summarise this", max_tokens=1).exact


def test_sync_names_an_edited_or_rebuilt_bank_until_it_is_shrunk_again(workspace, note, home):
    workspace.add(note)
    workspace.shrink("note", method="compact")
    note.write_text(NOTE + " It is green.")
    assert [(each.pack, each.bank) for each in workspace.sync().unshrunk] == [("note", 1)]
    assert workspace.shrink("note", method="compact").banks_built == 1 and not workspace.sync().unshrunk
    flip(state_files(home)[0], 5000)
    assert workspace.verify().damaged and workspace.ask(QUESTION, max_tokens=1).sources
    assert workspace.sync().unshrunk and not workspace.verify().damaged


def test_a_shrunk_pack_is_steered_exported_and_imported(loud, workspace, note, tmp_path, logits):
    workspace.add(note)
    workspace.shrink("note", method="compact")
    done = workspace.shrink("note", method="quantize")
    workspace.export_pack("note", tmp_path / "note.kpack")
    assert workspace.import_pack(tmp_path / "note.kpack", pack="copy").states == 1
    copy = workspace.show("copy")
    assert (copy.method, copy.state_bytes) == (done.method, done.bytes_after) and not workspace.sync().unshrunk
    for name, strength in (("note", 0), ("copy", 0), ("copy", 5)):
        assert not workspace.ask(QUESTION, packs=[name], styles={"loud": strength}, max_tokens=1).exact
    assert np.array_equal(logits[0], logits[1]) and not np.allclose(logits[1], logits[2], atol=0.01)


def test_the_setting_stores_new_states_in_fewer_bits_for_either_attention(workspace, write, home, logits):
    workspace.configure("state_bits", 4)
    file = write("long.txt", long_text(["walrus", "comet"]))
    for flash_attention in ("off", "off", "on"):
        workspace.configure("flash_attention", flash_attention)
        answer = workspace.ask("What is the number of the walrus?", file, max_tokens=1)
    assert np.array_equal(logits[0], logits[1]) and np.allclose(logits[1], logits[2], atol=0.05) and not answer.exact
    assert state_files(home)[0].stat().st_size < answer.usage.restored_tokens * 256 / 2.5
    workspace.add(file)
    assert workspace.packs()[0].method == "quantize"


@pytest.mark.parametrize(("family", "cause"), [("gemma3", "sliding window"), ("lfm2", "recurrent layers")])
def test_a_family_that_cannot_be_compacted_is_named(tiny_models, family, cause, note):
    with Workspace(model=tiny_models[family]) as workspace:
        workspace.add(note)
        with pytest.raises(KpedgeError, match=cause):
            workspace.shrink("note", method="compact")
        assert workspace.packs()[0].method == "full"


def test_wrong_arguments_change_nothing(workspace, note):
    workspace.add(note)
    for wrong in (
        {},
        {"method": "zip"},
        {"method": "quantize", "ratio": 3},
        {"method": "compact", "ratio": float("nan")},
    ):
        with pytest.raises(KpedgeError, match=r"Give|Use"):
            workspace.shrink("note", **wrong)
    assert workspace.packs()[0].method == "full"


@pytest.mark.parametrize(
    ("same", "questions", "warns"), [(0, 1, True), (1, 2, False), (0, 2, True), (2, 4, True), (18, 24, False)]
)
def test_one_changed_answer_among_others_is_no_loss_of_quality(same, questions, warns):
    assert display.has_lost_quality(Shrunk("note", "compact", 1, 20, 1, questions, same / questions)) == warns


def test_the_command_reports_sizes_and_warns_when_answers_change(workspace, note):
    workspace.add(note)
    done = kpedge("shrink", "note", "--method", "compact", "--ratio", 8, "--json")
    report = json.loads(done.stdout)
    assert report["bytes_after"] < report["bytes_before"] / 3 and report["agreement"] < 0.75
    assert "takes about" in done.stderr and "Quality has dropped" in done.stderr
