"""What is removed while another process is at work does not come back, and does not stop that work."""

import pytest

from kpedge import Cancelled, Progress, Workspace
from tests.support import NOTE, traces

PRIVATE = "The safe is in Zanzibar."


def interrupted(name, action):
    """A workspace that runs `action` once, when that file is parsed and not yet stored."""
    due = [action]

    def on_event(event):
        if due and isinstance(event, Progress) and event.task == f"Indexing {name}":
            due.pop()()

    return Workspace(on_event=on_event)


@pytest.mark.parametrize("way", ["sync of a file", "sync of a folder", "add of a folder"])
def test_a_document(workspace, write, home, way):
    safe, note = write("docs/safe.txt", PRIVATE), write("docs/note.txt", NOTE)
    workspace.add(*([safe, note] if way.endswith("file") else [safe.parent]), pack="docs", lazy=True)
    safe.write_text(f"{PRIVATE} Really.")
    with interrupted("safe.txt", lambda: workspace.remove("docs", documents=[safe])) as other:
        other.sync() if way.startswith("sync") else other.add(safe.parent, lazy=True)
    workspace.sync()
    assert workspace.show("docs").documents == 1 and not traces(home, "zanzib")


def test_a_fact_of_a_file(workspace, write, home):
    workspace.add(facts=write("f.txt", f"The dog is Rex.\n{PRIVATE}"), lazy=True)
    write("f.txt", f"The dog is Rex.\n{PRIVATE}\nThe van is blue.")
    with interrupted("f.txt", lambda: workspace.remove("f", facts=[PRIVATE])) as other:
        other.sync()
    assert workspace.search("van") and not traces(home, "zanzib")


def test_a_pack_whose_add_is_being_continued(workspace, write, home):
    write("docs/note.txt", NOTE)
    folder = write("docs/safe.txt", PRIVATE).parent
    with interrupted("safe.txt", lambda: stopped.cancel()) as stopped, pytest.raises(Cancelled):
        stopped.add(folder, lazy=True)
    with interrupted("safe.txt", lambda: workspace.remove("docs")) as other:
        other.sync()
    assert workspace.packs() == [] and not traces(home, "zanzib")


@pytest.mark.parametrize("then", ["ask", "sync"])
def test_another_pack_that_goes_meanwhile_stops_no_work(workspace, write, note, then):
    workspace.add(note, write("other.txt", PRIVATE), lazy=True)
    note.write_text(f"{NOTE} The gate is green.")
    with interrupted("note.txt", lambda: workspace.remove("other")) as other:
        if then == "ask":
            assert "green" in other.ask("What colour is the gate?", max_tokens=1).sources[0].text
        else:
            assert other.sync().changed == 1
