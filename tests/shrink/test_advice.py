import dataclasses
import json
import runpy

import pytest

from kpedge import KpedgeError, Workspace
from kpedge.runtime.runtime import Runtime
from kpedge.shrink import advice, training
from tests.support import ROOT, kpedge, long_text, state_files


@pytest.fixture
def size(workspace, write, monkeypatch):
    """Of the pack "long", with one document."""
    monkeypatch.setattr(training, "has_torch", lambda: False)
    workspace.add(write("long.txt", long_text(["walrus", "comet"])))
    workspace.pin("long")
    return workspace.packs()[0].state_bytes


def recommended(workspace, budget):
    workspace.configure("disk_budget", int(budget))
    return workspace.advise("long")


def test_the_tighter_the_budget_the_stronger_the_method(workspace, size):
    advised = [recommended(workspace, size / times) for times in (0.5, 1.5, 1.95, 3, 6, 10, 40)]
    titles = [each.recommended.steps[0].method for each in advised]
    assert titles == ["quantize", "quantize", "compact", "quantize", "compact", "compact", "cartridge"]
    assert advised[-2].recommended.title.startswith("compact 6")
    assert all(each.recommended.bytes.value <= each.room.value for each in advised)
    assert "make train" in advised[-1].reason


def test_what_would_take_too_long_is_not_recommended(workspace, size, monkeypatch):
    speed = Runtime.speed
    monkeypatch.setattr(Runtime, "speed", lambda runtime: dataclasses.replace(speed(runtime), reading=0.01))
    given = recommended(workspace, size / 6)
    assert given.recommended is None and "faster machine" in given.reason


def test_the_size_that_is_foretold_is_near_the_real_one_and_a_shrunk_pack_is_left(workspace, size):
    foretold = workspace.advise("long").recommended
    done = workspace.shrink("long", method=foretold.steps[0].method, ratio=foretold.steps[0].ratio)
    assert done.bytes_after == pytest.approx(foretold.bytes.value, rel=0.15)
    assert workspace.advise("long").recommended is None


def test_only_what_the_model_can_do_is_offered(tiny_models, note):
    with Workspace(model=tiny_models["lfm2"]) as workspace:
        workspace.add(note)
        assert [each.title for each in workspace.advise("note").options] == ["8 bits", "4 bits"]
        with pytest.raises(KpedgeError, match="recurrent layers, so it cannot train"):
            workspace.shrink("note", method="lora")


def test_the_points_lost_are_those_of_the_stored_results(workspace, size):
    current = runpy.run_path(str(ROOT / "benchmarks/losses.py"))["content"]()
    assert advice.LOSSES.read_text(encoding="utf-8") == current, "Run python benchmarks/losses.py"
    stored = json.loads((ROOT / "benchmarks/results/shrink.json").read_bytes())
    [option] = [each for each in workspace.advise("long").options if each.title == "4 bits"]
    assert option.points.value == pytest.approx(-stored["tables"]["points against full"]["4 bits"][0], abs=0.06)
    assert stored["model"] in option.study


def test_the_command_changes_nothing_and_marks_each_figure(size, home):
    before = {path: path.read_bytes() for path in state_files(home)}
    assert "  kpedge shrink long --method quantize --ratio 2" in kpedge("shrink", "long").stdout
    best = json.loads(kpedge("shrink", "long", "--json").stdout)["recommended"]
    assert [best[each]["source"] for each in ("bytes", "seconds", "points")] == ["measured here"] * 2 + ["published"]
    assert before and before == {path: path.read_bytes() for path in state_files(home)}


@pytest.mark.parametrize("method", ["cartridge", "lora"])
def test_without_torch_training_says_how_to_install_it(workspace, size, method):
    with pytest.raises(KpedgeError, match="make train"):
        workspace.shrink("long", method=method)
    assert workspace.packs()[0].method == "full"
