"""Whatever stops `add`, what was stored is kept, and running it again continues."""

import json
import os
import signal
import time

import pytest

from tests.command import Command, file_size_limit
from tests.support import TOPICS, kpedge, long_text, state_files


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_add_continues_after_a_signal(workspace, write, home, stop, status):
    workspace.configure("bank_tokens", 600)
    text = long_text([f"{topic} {number}" for number in range(5) for topic in TOPICS])
    path = write("long.txt", text)
    adding = Command("add", path)
    while not state_files(home) and adding.process.is_alive():
        time.sleep(0.002)
    os.kill(adding.process.pid, stop)
    stopped = adding.finish()
    assert stopped.returncode == status and "Traceback" not in stopped.stderr

    [pack] = workspace.packs()
    assert 0 < pack.banks_ready < pack.banks
    assert workspace.verify().damaged == []
    assert workspace.show("long", text=True).files[0].text == text
    (home / "cache/.half.state.unfinished").write_bytes(b"half a state")
    assert workspace.add(path).banks_built == pack.banks - pack.banks_ready
    assert not list(home.rglob("*.unfinished"))


@pytest.mark.parametrize(("limit", "text_is_stored"), [(200_000, True), (45_000, False)])
def test_a_write_that_fails_loses_nothing(workspace, note, write, home, limit, text_is_stored):
    workspace.add(note)
    path = write("long.txt", long_text([f"{topic} {number}" for number in range(5) for topic in TOPICS]))
    failed = kpedge("add", path, before=file_size_limit(limit))
    assert failed.returncode == 1 and "Free some" in failed.stderr and "Traceback" not in failed.stderr
    assert [pack.name for pack in workspace.packs()] == ["long"] * text_is_stored + ["note"]
    assert workspace.verify().damaged == [] and not list(home.rglob("*.unfinished"))
    assert workspace.ask("Who is Biscuit?", max_tokens=1).usage.restored_tokens > 0
    assert workspace.add(path).banks_built > 0


def test_ask_answers_though_its_state_cannot_be_saved(workspace, write):
    workspace.doctor()
    done = kpedge("ask", "Who?", write("long.txt", long_text()), "--max-tokens", 1, before=file_size_limit(1000))
    assert done.returncode == 0 and "was not saved" in done.stderr


def test_several_processes_share_one_home(workspace, note, write):
    workspace.configure("threads", 1)
    path = write("long.txt", long_text())
    ask = ("ask", "Who?", note, "--max-tokens", 8, "--temperature", 1, "--seed", 1, "--json")
    commands = [ask, ask, ("add", path), ("add", path), ("add", "--text", "Fact one."), ("add", "--text", "Fact two.")]
    running = [Command(*command) for command in commands]
    done = [each.finish() for each in running]
    assert [each.returncode for each in done] == [0] * 6, done
    assert json.loads(done[0].stdout)["answer"] == json.loads(done[1].stdout)["answer"]
    assert sorted(workspace.show("facts", text=True).files[0].text.splitlines()) == ["Fact one.", "Fact two."]
    assert workspace.show("long").banks_ready == workspace.show("long").banks
    assert workspace.verify().damaged == []
