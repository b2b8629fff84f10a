import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import KpedgeError, storage
from kpedge.store.cache import Cache, OverBudgetError
from tests.support import NOTE, long_text, state_files


@given(st.lists(st.integers(1, 1300), max_size=8))
def test_the_cache_never_exceeds_its_budget(tmp_path_factory, sizes):
    cache = Cache(tmp_path_factory.mktemp("home"), "1000")
    for number, size in enumerate(sizes):
        try:
            cache.write(f"{number}.state", bytes(size))
            assert f"{number}.state" in cache.files()
        except OverBudgetError:
            assert size > 1000
        assert cache.used() <= 1000


@pytest.mark.parametrize("budget", [10_000, 1_000_000])
def test_many_files_stay_within_the_budget_and_are_not_all_looked_at_for_each(tmp_path, monkeypatch, budget):
    cache, looks, files = Cache(tmp_path, str(budget)), [], Cache.files
    storage.make_cache_folder(cache.folder)
    for number in range(1000):
        (cache.folder / f"old{number}.state").write_bytes(bytes(10))
    monkeypatch.setattr(Cache, "files", lambda self: looks.append(self) or files(self))
    for number in range(40):
        cache.write(f"new{number}.state", bytes(10))
        assert len(cache.names()) * 10 <= budget
    assert len(looks) < 10 and len(cache.names()) > 980


def test_the_least_recently_used_state_goes_first(workspace, write, home):
    paths = {name: write(f"{name}.txt", f"{name}. {NOTE}") for name in "abc"}
    workspace.add(paths["a"], paths["b"])
    workspace.configure("disk_budget", int(2.5 * state_files(home)[0].stat().st_size))
    for file in state_files(home):
        os.utime(file, (1, 1))
    workspace.ask("Who?", packs=["a"], max_tokens=1)
    workspace.add(paths["c"])
    assert [pack.banks_ready for pack in workspace.packs()] == [1, 0, 1]
    assert workspace.ask("Who?", packs=["b"], max_tokens=1).sources


def test_a_pack_larger_than_the_budget_keeps_its_text_and_says_so(workspace, events, write):
    workspace.configure("bank_tokens", 600)
    workspace.configure("disk_budget", "350KB")
    added = workspace.add(write("long.txt", long_text()))
    assert added.banks_built == workspace.packs()[0].banks_ready == 0
    assert "disk_budget" in events.notices
    workspace.configure("disk_budget", "0")
    assert workspace.packs()[0].state_bytes == 0
    assert "quartz" in workspace.ask("The quartz?", max_tokens=1).sources[0].text
    assert "was not saved" in events.notices


@pytest.mark.parametrize("budget", ["auto", "1GB"])
def test_free_space_is_checked_before_anything_is_read(workspace, events, note, monkeypatch, budget):
    workspace.configure("disk_budget", budget)
    with monkeypatch.context() as full:
        full.setattr(storage, "free_bytes", lambda _: 1000)
        with pytest.raises(KpedgeError, match="too full"):
            workspace.add(note)
    assert not any(getattr(event, "unit", "") == "tokens" and event.done for event in events)
    assert workspace.add(note).banks_built == 1
