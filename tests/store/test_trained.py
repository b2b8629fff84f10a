"""What was trained takes hours to make again, so no accident may cost it. These use stored packs, and need no torch."""

import errno
import mmap
import shutil
from pathlib import Path

import pytest

from kpedge import KpedgeError, Workspace
from kpedge.store import state_file
from tests.support import ROOT, flip, state_files

QUESTION = "What is the gate code?"
CARTRIDGE, ADAPTER = (ROOT / f"tests/fixtures/{name}-1.kpack" for name in ("cartridge", "lora"))


def trained(home):
    cartridges = [path for path in state_files(home) if state_file.read_header(path).compacted]
    return {path.name: path.read_bytes() for path in (*cartridges, *home.glob("trained/*.gguf"))}


def out_of_memory(*_, **__):
    raise OSError(12, "Cannot allocate memory")


def test_a_cartridge_that_fails_to_load_once_is_kept(workspace, home, events, monkeypatch):
    workspace.import_pack(CARTRIDGE)
    before = trained(home)
    with monkeypatch.context() as patch:
        patch.setattr(mmap, "mmap", out_of_memory)
        assert workspace.ask(QUESTION, max_tokens=1).usage.restored_tokens == 0
    assert "cartridge is kept" in events.notices and trained(home) == before
    assert workspace.ask(QUESTION, max_tokens=1).usage.restored_tokens


@pytest.mark.parametrize("file", [CARTRIDGE, ADAPTER])
def test_it_outlasts_an_addition_a_small_budget_and_another_model(workspace, home, tiny_models, file):
    workspace.import_pack(file)
    before = trained(home)
    with Workspace(model=tiny_models["llama"]) as other:
        other.ask("Summarise this", max_tokens=1)
        with pytest.raises(KpedgeError, match="--undo first"):
            other.shrink("gate", method="quantize")
    workspace.configure("disk_budget", "1KB")
    assert trained(home) == before and workspace.disk_use().cache_bytes == sum(map(len, before.values())) > 0
    workspace.configure("disk_budget", None)
    workspace.add(
        contents={"gate.txt": workspace.show("gate", text=True).files[0].text.encode() + b" It is new."}, pack="gate"
    )
    assert workspace.show("gate").documents == 1 and trained(home) == before


def test_a_cartridge_that_shrink_fails_to_load_once_is_kept(workspace, home, monkeypatch):
    workspace.import_pack(CARTRIDGE)
    before = trained(home)
    with monkeypatch.context() as patch, pytest.raises(KpedgeError, match="is kept"):
        patch.setattr(mmap, "mmap", out_of_memory)
        workspace.shrink("gate", method="cartridge")
    assert trained(home) == before


def test_cartridges_over_the_budget_can_be_quantized_but_get_no_bits_back(workspace, home):
    workspace.import_pack(CARTRIDGE)
    workspace.configure("disk_budget", "1KB")
    done = workspace.shrink("gate", method="quantize", ratio=4)
    assert 0 < done.bytes_after < done.bytes_before and len(after := trained(home)) == 1
    with pytest.raises(KpedgeError, match="fewer bits"):
        workspace.shrink("gate", method="quantize", ratio=2)
    assert trained(home) == after


def test_it_outlasts_a_damaged_database(workspace, home):
    workspace.import_pack(CARTRIDGE)
    before = trained(home)
    flip(home / "packs.sqlite", 0)
    workspace.configure("disk_budget", "1KB")
    assert trained(home) == before != {}


def test_an_adapter_that_does_not_fit_leaves_no_pack(workspace):
    workspace.configure("disk_budget", "1KB")
    with pytest.raises(KpedgeError, match="disk budget"):
        workspace.import_pack(ADAPTER)
    assert workspace.packs() == []


@pytest.mark.parametrize("file", [CARTRIDGE, ADAPTER])
def test_for_another_model_it_is_an_ordinary_pack(tiny_models, file):
    with Workspace(model=tiny_models["llama"]) as other:
        other.import_pack(file)
        assert other.packs()[0].method == "full" and other.ask(QUESTION, max_tokens=1).exact


def test_what_an_adapter_has_not_learned_is_read(workspace, note):
    workspace.import_pack(ADAPTER)
    workspace.add(note)

    def seen(question, **options):
        usage = workspace.ask(question, max_tokens=1, **options).usage
        return usage.restored_tokens + usage.prefilled_tokens - len(question)

    alone = seen(QUESTION)
    assert seen(QUESTION, careful=True) == alone
    assert seen("Summarise this", packs=["gate"]) > alone + 20
    assert seen("What is the gate code, and what is the cat called?") > alone + 100


@pytest.mark.parametrize("file", [CARTRIDGE, ADAPTER])
def test_it_outlasts_the_cache(workspace, home, file):
    workspace.import_pack(file)
    shutil.rmtree(home / "cache")
    assert workspace.packs()[0].banks_ready == 1 and not workspace.ask(QUESTION, max_tokens=1).exact
    assert not list(home.rglob("trained/CACHEDIR.TAG"))


@pytest.mark.parametrize("across_drives", [False, True])
def test_it_moves_out_of_an_earlier_cache_and_is_whole_if_that_is_stopped(workspace, home, monkeypatch, across_drives):
    workspace.import_pack(CARTRIDGE)
    workspace.import_pack(ADAPTER, pack="other")
    before, replace, moves = trained(home), Path.replace, []
    for name in before:
        (home / "trained" / name).rename(home / "cache" / name)
    (home / "trained").rmdir()

    def stopped(path, target):
        if across_drives and path.parent.name == "cache":
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        moves.append(path)
        if len(moves) == 2:
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", stopped)
    with pytest.raises(KeyboardInterrupt):
        workspace.packs()
    assert [pack.banks_ready for pack in workspace.packs()] == [1, 1]
    assert {path.name: path.read_bytes() for path in (home / "trained").iterdir()} == before
    assert not any((home / "cache" / name).exists() for name in before)
