"""On a full disk, a removal makes its own room, and a home of an older format still answers."""

import shutil

import pytest

from kpedge import KpedgeError, storage
from kpedge.errors import StorageError
from kpedge.store import database
from tests.support import ROOT, long_text, state_files, traces


@pytest.fixture
def fill_disk(home, monkeypatch):
    """From then on, the home cannot grow, and a write needs room for a journal of the whole database."""

    def used():
        return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())

    def needing_room(function):
        def call(folder):
            if storage.free_bytes(home) < (home / database.FILE_NAME).stat().st_size:
                raise StorageError("The disk is full.")
            return function(folder)

        return call

    def fill():
        size = used()
        monkeypatch.setattr(storage, "free_bytes", lambda folder: size - used())
        for name in ("writing", "rewrite"):
            monkeypatch.setattr(database, name, needing_room(getattr(database, name)))

    return fill


@pytest.fixture
def safe(write):
    return write("safe.txt", "The safe is in Zanzibar.")


@pytest.mark.parametrize("documents", [[], ["safe.txt"]])
def test_a_removal_uses_the_reserve(workspace, safe, note, home, fill_disk, documents):
    workspace.add(safe, lazy=True)
    workspace.add(note)
    fill_disk()
    workspace.remove("safe", documents=documents)
    assert not traces(home, "zanzib") and state_files(home) and workspace.verify().damaged == []


@pytest.mark.parametrize("is_pinned", [False, True])
def test_without_a_reserve_states_make_way_unless_they_are_pinned(workspace, safe, write, home, fill_disk, is_pinned):
    workspace.add(safe, lazy=True)
    workspace.add(write("long.txt", long_text()))
    workspace.pin("long", on=is_pinned)
    (home / "reserve").unlink()
    fill_disk()
    if is_pinned:
        with pytest.raises(KpedgeError, match="full"):
            workspace.remove("safe")
    else:
        workspace.remove("safe")
    assert bool(traces(home, "zanzib")) == is_pinned and workspace.verify().damaged == []
    assert workspace.search("walrus")


def test_a_home_that_cannot_be_upgraded_is_searched_all_the_same(workspace, home, monkeypatch):
    def refuse(folder):
        raise StorageError("The disk is full.")

    shutil.copytree(ROOT / "tests/fixtures/home-3", home)
    monkeypatch.setattr(database, "writing", refuse)
    assert "4412" in workspace.ask("What is the gate code?", max_tokens=1).sources[0].text
