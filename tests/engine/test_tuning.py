import re

import pytest

from kpedge import Progress, Workspace
from kpedge.engine import backend, machine, tuning
from kpedge.events import Reporter
from tests import tiny
from tests.support import Events


def measures(home, model, **options):
    events = Events()
    with Workspace(home, model, on_event=events) as workspace:
        workspace.doctor(**options)
    return any(isinstance(event, Progress) and event.task.startswith("Measuring") for event in events)


def test_the_measurement_is_kept_per_machine_and_model(tmp_path, monkeypatch):
    model, other = tiny.write(tmp_path / "a.gguf", seed=101), tiny.write(tmp_path / "b.gguf", seed=102)
    assert measures(tmp_path / "one", model)
    assert not measures(tmp_path / "two", model)
    assert measures(tmp_path / "two", model, measure=True)
    assert measures(tmp_path / "two", other)
    monkeypatch.setattr(machine, "identity", lambda: "another machine")
    assert measures(tmp_path / "two", model)


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize("flash", [False, True])
def test_every_family_can_be_measured(tiny_models, load_model, family, flash):
    seconds = tuning._turn_seconds(load_model(tiny_models[family]), tuning.Tuning(1, flash), Reporter())
    assert float("inf") not in seconds


@pytest.mark.parametrize(("load", "chosen"), [(0.0, (4, True, 16)), (0.5, (8, False))])
def test_the_fastest_choice_wins_but_a_busy_machine_keeps_the_usual_one(monkeypatch, load, chosen):
    monkeypatch.setattr(backend, "has_gpu", lambda: False)
    monkeypatch.setattr(machine, "usable_cores", lambda logical: 16 if logical else 8)
    monkeypatch.setattr(tuning, "_load_meter", lambda: lambda: load)
    seconds = lambda _, each, __: (1 / each.threads, each.threads / (1 + each.flash_attention))  # noqa: E731
    monkeypatch.setattr(tuning, "_turn_seconds", seconds)
    assert tuning.measure(None, Reporter()) == tuning.Tuning(*chosen)


def test_settings_override_the_measurement(workspace):
    workspace.configure("threads", 1)
    workspace.configure("flash_attention", "on")
    found = workspace.doctor()
    assert (found.threads, found.flash_attention) == (1, True)


def test_the_state_version_is_the_one_in_llama_h(llama_source):
    version = re.search(r"#define LLAMA_STATE_SEQ_VERSION (\d+)", (llama_source / "include/llama.h").read_text())[1]
    assert backend.VERSION.endswith(f"state {version}")
