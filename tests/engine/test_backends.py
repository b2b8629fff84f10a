"""GPUs. tests/backend.sh runs those that need one."""

import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import Workspace
from kpedge.engine import backend, graphics, offload
from kpedge.engine.header import Header
from tests import tiny
from tests.support import BACKEND, kpedge

on_gpu = pytest.mark.skipif(not BACKEND, reason="run by tests/backend.sh")


@given(st.integers(1, 10**11), st.integers(0, 10**11), st.integers(0, 10**10))
def test_the_layers_on_the_gpu_fit_and_grow_with_its_memory(tiny_models, size, free, more):
    header = Header(tiny_models["qwen3"])
    count = offload.fitting(header, size, free)
    assert 0 <= count <= offload.fitting(header, size, free + more) <= offload.layers(header) == 3
    assert count * size / 3 <= free and (count == 3 or free < size + 600_000_000)


@pytest.mark.parametrize(
    ("kind", "vendor", "expected"),
    [("0x030200", "0x10de", "cuda"), ("0x030000", "0x1002", "vulkan"), ("0x020000", "0x8086", None)],
)
def test_doctor_notices_a_gpu_that_the_build_cannot_use(workspace, write, monkeypatch, kind, vendor, expected):
    write("pci/01/vendor", vendor + "\n")
    monkeypatch.setattr(graphics, "_PCI", write("pci/01/class", kind + "\n").parents[1])
    monkeypatch.setenv("PATH", "")
    if backend.built_for_gpu() or os.name == "nt":
        pytest.skip("needs a build for the CPU, and PCI devices as files")
    advice = workspace.doctor().advice
    assert advice.endswith((f"make {expected}", f"GGML_{expected.upper()}=ON")) if expected else advice is None


@on_gpu
def test_the_whole_model_runs_on_the_gpu(workspace):
    found = workspace.doctor()
    assert (found.backend.lower(), found.gpu_layers, found.layers, found.advice) == (BACKEND, 3, 3, None)


@on_gpu
def test_what_does_not_fit_runs_on_the_cpu(workspace, note, events, monkeypatch, logits):
    workspace.ask("Who?", note, max_tokens=1)
    workspace.close()
    monkeypatch.setattr(backend, "free_gpu_bytes", lambda: offload._RESERVE_BYTES + 1_500_000)
    assert workspace.ask("Who?", note, max_tokens=1).usage.restored_tokens
    assert "room for 2 of the model's 3 layers" in events.notices and workspace.doctor().gpu_layers == 2
    np.testing.assert_allclose(*logits, atol=0.1)


@on_gpu
@pytest.mark.parametrize("family", tiny.ALL)
def test_a_pack_moves_between_the_cpu_and_the_gpu(tiny_models, family, note, write, tmp_path, logits):
    model, question = tiny_models[family], "When was the lamp replaced?"
    plain = {name: value for name, value in os.environ.items() if name != "LLAMA_CPP_LIB_PATH"}

    def on_cpu(*arguments):
        done = kpedge(
            *arguments, "--json", env=plain | {"KPEDGE_HOME": str(tmp_path / "cpu"), "KPEDGE_MODEL": str(model)}
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    on_cpu("config", "gpu_layers", "0")
    on_cpu("add", note)
    on_cpu("export", "note", "-o", tmp_path / "cpu.kpack")
    with Workspace(model=model) as workspace:
        assert workspace.import_pack(tmp_path / "cpu.kpack", pack="theirs").states == 1
        assert workspace.ask(question, packs=["theirs"], max_tokens=1).usage.restored_tokens
        workspace.ask(question, packs=["theirs"], max_tokens=1, cache=False)
        np.testing.assert_allclose(*logits, atol=0.1)
        assert not workspace.verify(deep=True).damaged
        workspace.add(note, pack="ours")
        workspace.export_pack("ours", tmp_path / "gpu.kpack")
    assert on_cpu("import", tmp_path / "gpu.kpack")["states"] == 1
    moved, own = (on_cpu("ask", question, "--pack", pack, "--max-tokens", "1") for pack in ("ours", "note"))
    assert moved["usage"] == own["usage"] and moved["usage"]["restored_tokens"] and moved["answer"] == own["answer"]
    assert on_cpu("verify", "ours", "--deep")["states_recomputed"] == 1
