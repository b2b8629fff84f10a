"""Whatever happens to a command that writes, nothing stored is lost, and no answer comes from a wrong state."""

import functools
import os
import random
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from kpedge import Workspace
from tests.command import Command, file_size_limit, obey_permissions
from tests.support import NOTE, TOPICS, kpedge, long_text

KILLS = int(os.environ.get("KPEDGE_TEST_KILLS", 2))
OLD, NEW, ADDED = long_text(TOPICS[:2]), long_text(TOPICS[1:3]), long_text(TOPICS[2:6])
COMMANDS = {
    "add": ["add", "new.txt"],
    "sync": ["sync"],
    "shrink": ["shrink", "kept", "--method", "quantize"],
    "import": ["import", "kept.kpack", "--pack", "copy"],
}

each_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)


@pytest.fixture
def reset(write, home, tmp_path, monkeypatch):
    """Brings back a home in which each of the commands has work to do."""
    monkeypatch.chdir(tmp_path)
    with Workspace() as workspace:
        workspace.configure("bank_tokens", 600)
        workspace.configure("threads", 1)
        workspace.add(write("kept.txt", f"{long_text(TOPICS[6:])}\n\n{NOTE}"), write("edited.txt", OLD))
        workspace.export_pack("kept", "kept.kpack")
    write("edited.txt", NEW)
    write("new.txt", ADDED)
    shutil.copytree(home, tmp_path / "before")
    return lambda: (shutil.rmtree(home), shutil.copytree(tmp_path / "before", home))


def texts(workspace):
    return {pack.name: workspace.show(pack.name, text=True).files[0].text for pack in workspace.packs()}


def require_whole(logits):
    with Workspace() as workspace:
        assert workspace.verify(deep=True).damaged == []
        found = texts(workspace)
        assert found.pop("edited") in (OLD, NEW) and found["kept"].endswith(NOTE)
        assert found.pop("new", ADDED) == ADDED and found.pop("copy", found["kept"]) == found["kept"]
        for pack in workspace.packs():
            logits.clear()
            ask = functools.partial(workspace.ask, "What is this part's number?", packs=[pack.name], max_tokens=1)
            is_exact, _ = ask().exact, ask(cache=False)
            assert np.allclose(logits[0], logits[1], atol=1e-3 if is_exact else 0.3)


def outcome():
    with Workspace() as workspace:
        return texts(workspace), workspace.packs()


def finish(command):
    with Workspace() as workspace:
        is_done = command[0] == "import" and "copy" in texts(workspace)
    assert (done := kpedge(*(["sync", "copy"] if is_done else command))).returncode == 0, done.stderr


@each_command
def test_a_kill_at_any_moment_loses_nothing_and_the_command_continues(command, reset, home, tmp_path, logits):
    running, start = Command(*command), time.monotonic()
    assert running.finish().returncode == 0
    seconds, expected, pick = time.monotonic() - start, outcome(), random.Random(command[0])
    for number in range(KILLS):
        reset()
        running = Command(*command)
        time.sleep(seconds * (number + pick.random()) / KILLS)
        running.process.kill()
        running.finish()
        # Questions build states, so each of the two gets what the kill has left.
        shutil.copytree(home, left := tmp_path / f"left-{number}")
        require_whole(logits)
        shutil.rmtree(home)
        left.rename(home)
        finish(command)
        assert outcome() == expected


@each_command
def test_a_full_disk_is_named_and_loses_nothing(command, reset, home, logits):
    failed = kpedge(*command, before=file_size_limit(40_000))
    assert failed.returncode == 1 and "Free some" in failed.stderr and not list(home.rglob("*.unfinished"))
    require_whole(logits)
    finish(command)


@pytest.mark.skipif(sys.platform != "linux", reason="needs capset")
def test_a_read_only_home_answers_and_refuses_every_change(reset, home, logits):
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        answered = kpedge("ask", "Who is Biscuit?", "--pack", "kept", "--max-tokens", 1, before=obey_permissions)
        refused = [kpedge(*command, before=obey_permissions) for command in COMMANDS.values()]
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert answered.returncode == 0 and " 0 tokens restored" not in answered.stderr + answered.stdout
    for each in refused:
        assert each.returncode == 1 and str(home) in each.stderr and "--debug" not in each.stderr, each.stderr
    require_whole(logits)


def test_all_four_at_once_each_do_their_work(reset, logits):
    running = [Command(*command) for command in COMMANDS.values()]
    assert [each.finish().returncode for each in running] == [0] * 4
    found, packs = outcome()
    assert found["edited"] == NEW and all(pack.banks_ready == pack.banks for pack in packs)
    assert {pack.name: pack.method for pack in packs} == dict.fromkeys(found, "full") | {"kept": "quantize"}
    assert len(packs) == 4
    require_whole(logits)
