"""Questions and searches follow the folder as it is now."""

import queue
import signal
import subprocess
from pathlib import Path

import pytest

from kpedge import Workspace
from tests.support import COMMAND, NOTE, long_text

PATIENCE_SECONDS = 60


@pytest.fixture
def folder(workspace, write):
    path = write("docs/note.txt", NOTE).parent
    workspace.add(path, lazy=True)
    return path


def test_a_question_and_a_chat_see_a_new_file(workspace, folder, write):
    write("docs/in/ferry.txt", "The ferry leaves at nine.")
    assert "nine" in workspace.ask("When does the ferry leave?", max_tokens=1).sources[0].text
    write("docs/rent.txt", "The rent is 900 euros.")
    assert "900" in workspace.chat().ask("What is the rent?", max_tokens=1).sources[0].text


def test_a_search_follows_without_the_chat_model(workspace, folder, write, events):
    write("docs/long.txt", long_text())
    (folder / "note.txt").unlink()
    with Workspace(model="missing.gguf", on_event=events) as searcher:
        assert searcher.search("Biscuit") == [] and "note.txt" in events.notices
        assert "comet" in searcher.search("comet")[0].text
    workspace.ask("The comet?", max_tokens=1)  # It counts the tokens that the search could only estimate.
    counted = workspace.show("docs").tokens
    assert counted > len(long_text()) and workspace.sync().changed == 0 and workspace.show("docs").tokens == counted


def test_it_says_what_it_has_yet_to_read(workspace, folder, write, events):
    write("docs/large.txt", "Words. " * 200_000)
    for number in range(22):
        write(f"docs/{number}.txt", f"Ferry {number}.")
    workspace.search("ferry")
    assert "3 new or changed file(s) have yet to be read" in events.notices and workspace.show("docs").documents == 21
    workspace.search("ferry")
    assert "1 new or changed file(s) have yet to be read, so something may be missing: large.txt" in events.notices


def test_a_file_that_cannot_be_read_is_tried_again_only_when_it_changes(workspace, folder, write, events):
    write("docs/scan.txt", bytes(range(256)))
    write("docs/later.txt", "")
    for _ in range(2):
        workspace.search("cat")
    assert events.notices.count("scan.txt") == events.notices.count("later.txt") == 1
    write("docs/scan.txt", "The ferry leaves.")
    write("docs/later.txt", "The ferry returns.")
    assert len(workspace.search("ferry")) == 2


def test_many_moved_files_are_found_at_once(workspace, write, events):
    for number in range(25):
        inner = write(f"docs/a/{number}.txt", f"Ferry {number}.").parent
    workspace.add(inner.parent, lazy=True)
    inner.rename(inner.with_name("b"))
    assert {Path(hit.path).parent.name for hit in workspace.search("ferry", k=30)} == {"b"}
    assert workspace.show("docs").documents == 25 and "yet to be read" not in events.notices


def test_a_named_file_that_is_emptied_is_still_followed(workspace, note):
    workspace.add(note, lazy=True)
    note.write_text("")
    assert workspace.search("cat") == [] and workspace.show("note").documents == 0
    note.write_text(NOTE)
    assert workspace.search("cat")


def test_a_watcher_names_the_pack_that_is_due(workspace, folder, write):
    due = queue.SimpleQueue()
    write("docs/before.txt", "Before the watch.")
    with workspace.watch(due.put):
        assert workspace.sync(due.get(timeout=PATIENCE_SECONDS)).added == 1
        write("docs/in/after.txt", "During the watch.")
        while not workspace.sync(due.get(timeout=PATIENCE_SECONDS)).added:
            pass


def test_sync_watch_follows_until_it_is_stopped(workspace, folder, write):
    with subprocess.Popen(
        [*COMMAND, "sync", "--watch"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert "no file has changed" in process.stdout.readline()
            (folder / "note.txt").unlink()
            assert "1 removed" in process.stdout.readline()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
