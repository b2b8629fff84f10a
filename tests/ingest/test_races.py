"""What is removed while another process is reading its file does not come back."""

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
