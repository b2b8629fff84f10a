import pytest

from kpedge import Cancelled, Notice, Progress, Workspace
from tests.support import NOTE, long_text


def ready(workspace):
    return {pack.name: pack.banks_ready for pack in workspace.packs()}


def room_for(workspace, note, states):
    workspace.add(note, pack="first")
    workspace.configure("disk_budget", f"{int(workspace.packs()[0].state_bytes * (states + 0.5))}B")


def test_add_says_what_it_will_cost_before_it_reads(workspace, events, note):
    workspace.add(note)
    said = next(n for n, event in enumerate(events) if isinstance(event, Notice) and "of disk" in event.text)
    assert "read 1 bank(s) (about" in events[said].text
    assert not any(isinstance(event, Progress) and event.task.startswith("Reading") for event in events[:said])


def test_a_pack_that_would_not_fit_builds_nothing_and_evicts_nothing(workspace, events, note, write):
    room_for(workspace, note, 3)
    assert workspace.add(write("long.txt", long_text())).banks_built == 0
    assert "disk budget has room for" in events.notices
    assert ready(workspace) == {"first": 1, "long": 0} and workspace.ask("The comet?", max_tokens=1).sources


def test_a_pinned_pack_keeps_its_states(workspace, note, write):
    room_for(workspace, note, 2)
    workspace.pin("first")
    for name in "abc":
        workspace.add(write(f"{name}.txt", NOTE.replace("Biscuit", name * 7)))
    assert ready(workspace) == {"a": 0, "b": 0, "c": 1, "first": 1}
    workspace.configure("disk_budget", "1KB")
    assert ready(workspace)["first"] == 1 and workspace.show("first").pinned
    workspace.pin("first", on=False)
    assert ready(workspace)["first"] == 0


def test_sync_continues_a_stopped_add(write):
    def stop(event):
        if isinstance(event, Progress) and event.task.startswith("Reading") and event.done > event.total / 2:
            stopped.cancel()

    with Workspace(on_event=stop) as stopped, pytest.raises(Cancelled):
        stopped.configure("bank_tokens", 600)
        stopped.add(write("long.txt", long_text()))
    with Workspace() as workspace:
        [pack] = workspace.packs()
        assert workspace.sync().banks_built == pack.banks - pack.banks_ready < pack.banks
