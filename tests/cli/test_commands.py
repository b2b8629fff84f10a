import json
import os
import subprocess
import sys

import pytest

from kpedge.cli.screen import Screen
from kpedge.events import Notice, Piece
from tests.support import COMMAND, NOTE, flip, kpedge, state_files


def as_json(*arguments, **options):
    done = kpedge(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "ask" in done.stdout and "click" in imported
    assert not imported & {"numpy", "llama_cpp", "textual", "huggingface_hub"}


def test_a_new_process_restores_the_state_and_names_the_source(helpers, smollm, note):
    ask = ("ask", "When was the lamp replaced?", note, "--model", smollm["Q8_0"])
    first, second = kpedge(*ask), kpedge(*ask, env=os.environ)
    assert "1987" in first.stdout and first.stdout == second.stdout
    assert " 0 tokens restored" in first.stderr
    verdict, footer = second.stderr.splitlines()
    assert verdict.startswith("✓ supported · ") and verdict.endswith(" right (uncalibrated)")
    assert (
        footer.startswith("note.txt, line 1 · ") and " 0 tokens restored" not in footer and "first token in" in footer
    )


def test_the_json_of_ask_has_the_promised_fields():
    as_json("ask", "Who?", "-", "--max-tokens", 1, input=NOTE)
    answer = as_json("ask", "Who?", "-", "--max-tokens", 3, input=NOTE)
    assert list(answer) == [
        "answer",
        "finish_reason",
        "exact",
        "found",
        "sources",
        "confidence",
        "claims",
        "usage",
        "timings",
        "calibrated",
        "thinking",
        "verdict",
        "nearest",
        "calculation",
    ]
    assert list(answer["sources"][0]) == ["pack", "path", "page", "location", "text"]
    assert list(answer["usage"]) == ["restored_tokens", "prefilled_tokens", "generated_tokens"]
    assert list(answer["timings"]) == ["load_ms", "route_ms", "restore_ms", "first_token_ms", "total_ms"]
    times = answer["timings"]
    assert times["route_ms"] + times["restore_ms"] <= times["first_token_ms"] <= times["total_ms"]
    assert answer["usage"]["restored_tokens"] > 0 and answer["usage"]["generated_tokens"] == 3


def test_the_life_of_a_pack(note, home, tmp_path):
    partly = kpedge("add", note, tmp_path / "missing.md", "--json")
    assert partly.returncode == 1 and "missing.md does not exist" in partly.stderr
    assert json.loads(partly.stdout)["banks_built"] == len(json.loads(partly.stdout)["skipped"]) == 1
    assert list(as_json("list")[0]) == ["name", "documents", "tokens", "banks", "banks_ready", "state_bytes", "method"]
    assert kpedge("rename", "note", "cats").returncode == 0
    assert NOTE in kpedge("show", "cats", "--text").stdout
    assert as_json("search", "lamp")[0]["pack"] == "cats"
    assert kpedge("verify").returncode == 0
    flip(state_files(home)[0], -1)
    assert kpedge("verify", "cats").returncode == 1
    assert kpedge("remove", "cats").returncode == 1
    assert kpedge("remove", "cats", input="y\n").returncode == 0
    assert as_json("list") == []


def test_a_pack_is_synced_pinned_and_shared(note, write, tmp_path):
    assert kpedge("add", note).returncode == 0
    write("note.txt", f"{NOTE} It is red.")
    assert as_json("sync") == {
        "packs": ["note"], "added": 0, "changed": 1, "moved": 0, "removed": 0, "banks_built": 1, "skipped": [],
        "unshrunk": [],
    }  # fmt: skip
    assert as_json("pin", "note")["pinned"] and "pinned" in kpedge("show", "note").stdout
    assert as_json("export", "note", "-o", tmp_path / "n.kpack")["states"] == 1
    assert as_json("import", tmp_path / "n.kpack", "--pack", "copy")["states"] == 1
    assert as_json("verify", "copy", "--deep")["states_recomputed"] == 1
    refused = kpedge("import", note)
    assert refused.returncode == 1 and "use `kpedge add`" in refused.stderr


def test_config_doctor_and_model_list(home):
    assert as_json("config", "disk_budget", "500MB") == as_json("config")["disk_budget"] == "500MB"
    doctor = as_json("doctor")
    assert {"backend", "devices", "threads", "flash_attention", "model", "model_path"} < doctor.keys()
    assert (doctor["home"], doctor["disk_budget_bytes"]) == (str(home), 500_000_000)
    assert as_json("doctor", "--model", "smollm2-1.7b")["model_path"] is None
    assert {"smollm2-135m", "smollm2-360m", "smollm2-1.7b"} < {model["name"] for model in as_json("model", "list")}


def test_bench_measures_a_bank_of_the_size_asked_for(home):
    found = as_json("bench", "--tokens", 300)
    assert (found["restored_tokens"], found["same_answer"]) == (300, True)
    assert found["speedup"] == pytest.approx(found["no_cache_ms"] / found["first_token_ms"], abs=0.06)
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ask"], 2, "QUESTION"),
        (["ask", "Who?", "--pack", "a", "--no-packs"], 2, "cannot be combined"),
        (["add"], 2, "Give a PATH"),
        (["ask", "Who?", "missing.md", "--model", "smollm2-1.7b"], 1, "missing.md does not exist"),
        (["config", "bank_tokens", "many"], 1, "whole number"),
    ],
)
def test_a_failure_has_a_status_and_a_message_but_no_traceback(arguments, status, message):
    done = kpedge(*arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr and "Traceback" not in done.stderr


def test_debug_shows_the_engines_log_and_tracebacks(note):
    assert "llama_" in kpedge("ask", "Who?", note, "--max-tokens", 1, "--debug").stderr
    assert "Traceback" in kpedge("--debug", "show", "missing").stderr


def test_answers_and_names_are_text_never_markup_or_escape_codes(capsys, write):
    hostile = "[/INST] [bold]x[/] \x1b[2J\x1b]0;title\x07"
    screen = Screen(as_json=False)
    screen.show_event(Piece(hostile))
    screen.show_event(Notice(hostile))
    kpedge("add", write("[red]\x1b[31m.txt", hostile), "--pack", "[/INST]", "--lazy")
    for shown in (*capsys.readouterr(), kpedge("show", "[/INST]", "--text").stdout):
        assert "[/INST] [bold]x[/]" in shown
        assert "\x1b" not in shown and "\x07" not in shown


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_progress_bar_and_a_dim_footer(write, no_color):
    screen, terminal = os.openpty()
    command = [*COMMAND, "ask", "Who?", str(write("[bold].txt", NOTE)), "--max-tokens", "1"]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": no_color, "COLUMNS": "100"}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment)
    shown = b""
    while b"first token in" not in shown:
        shown += os.read(screen, 65536)
        assert b"Error" not in shown
    assert process.wait() == 0
    os.close(screen)
    os.close(terminal)
    assert b"Reading [bold].txt" in shown and b"left" in shown
    assert (b"\x1b[2m[bold].txt" in shown) == (not no_color)
