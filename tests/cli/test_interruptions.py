"""Whatever stops `add`, what was stored is kept, and running it again continues."""

import json
import resource
import signal
import subprocess
import time

import pytest

from tests.support import COMMAND, TOPICS, kpedge, long_text, state_files


def start(*arguments):
    # A shell's background jobs inherit an ignored SIGINT.
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def file_size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_add_continues_after_a_signal(workspace, write, home, stop, status):
    workspace.configure("bank_tokens", 600)
    text = long_text([f"{topic} {number}" for number in range(40) for topic in TOPICS])
    path = write("long.txt", text)
    process = start("add", path)
    while not state_files(home) and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status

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
    failed = kpedge("add", path, preexec_fn=file_size_limit(limit))
    assert failed.returncode == 1 and "Free some" in failed.stderr and "Traceback" not in failed.stderr
    assert [pack.name for pack in workspace.packs()] == ["long"] * text_is_stored + ["note"]
    assert workspace.verify().damaged == [] and not list(home.rglob("*.unfinished"))
    assert workspace.ask("Who is Biscuit?", max_tokens=1).usage.restored_tokens > 0
    assert workspace.add(path).banks_built > 0


def test_ask_answers_though_its_state_cannot_be_saved(workspace, write):
    workspace.doctor()
    done = kpedge("ask", "Who?", write("long.txt", long_text()), "--max-tokens", 1, preexec_fn=file_size_limit(1000))
    assert done.returncode == 0 and "was not saved" in done.stderr


def test_several_processes_share_one_home(workspace, note, write):
    workspace.configure("threads", 1)
    path = write("long.txt", long_text())
    ask = ("ask", "Who?", note, "--max-tokens", 8, "--temperature", 1, "--seed", 1, "--json")
    commands = [ask, ask, ("add", path), ("add", path), ("add", "--text", "Fact one."), ("add", "--text", "Fact two.")]
    processes = [start(*command) for command in commands]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0] * 6, outputs
    assert json.loads(outputs[0][0])["answer"] == json.loads(outputs[1][0])["answer"]
    assert sorted(workspace.show("facts", text=True).files[0].text.splitlines()) == ["Fact one.", "Fact two."]
    assert workspace.show("long").banks_ready == workspace.show("long").banks
    assert workspace.verify().damaged == []
