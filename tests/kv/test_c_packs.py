"""Exported packs through kpedge.h, and the example that links llama.cpp."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import llama_cpp
import numpy as np
import pytest
import xxhash
from hypothesis import example, given
from hypothesis import strategies as st

from kpedge import KpedgeError, Workspace
from kpedge.kpack import layout
from kpedge.kv import native
from tests import tiny
from tests.support import NOTE, ROOT, flip


@pytest.fixture(scope="module")
def ask(llama_source):
    """Built as an app would build it: against the installed package."""
    if os.name == "nt":
        pytest.skip("llama-cpp-python ships no import library to link with")

    def cmake(*arguments):
        done = subprocess.run(
            [Path(sys.executable).with_name("cmake"), *arguments], cwd=ROOT, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    cmake("-S", "native", "-B", "build/native")
    cmake("--build", "build/native", "--parallel", "2", "--target", "kpedge")
    cmake("--install", "build/native", "--prefix", "build/installed")
    places = [ROOT / "build/installed", llama_source, llama_source / "ggml", Path(llama_cpp.__file__).parent]
    cmake(
        "--fresh", "-S", "native/examples", "-B", "build/example", f"-DCMAKE_PREFIX_PATH={';'.join(map(str, places))}"
    )
    cmake("--build", "build/example")
    return lambda *arguments: subprocess.run([ROOT / "build/example/ask", *arguments], capture_output=True)


def fingerprint(path):
    found = ctypes.create_string_buffer(33)
    native.require(native.library().kpedge_model_fingerprint(bytes(path), found))
    return found.value.decode()


@given(st.integers(256, 5000), st.integers(0, 256))
@example(1024, 0)
@example(1025, 0)
@example(2048, 256)
@example(600_001, 77)
def test_a_fingerprint_is_xxh3_of_all_files_of_a_model(write, size, cut):
    data = np.random.default_rng(size).bytes(size)
    write("é-00002-of-00002.gguf", data[cut:])
    first = write("é-00001-of-00002.gguf", data[:cut])
    assert fingerprint(write("whole.gguf", data)) == fingerprint(first) == xxhash.xxh3_128_hexdigest(data)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_example_answers_as_kpedge_does_with_any_style(ask, loud, tiny_models, family, note, tmp_path):
    question, file, texts = "What is the cat called?", tmp_path / "n.kpack", set()
    with Workspace(model=tiny_models[family]) as workspace:
        workspace.add(note)
        workspace.export_pack("note", file, styles=["loud"])
        for strength in (0, 10, -10):
            expected = workspace.ask(question, styles={"loud": strength}, max_tokens=12).text.rstrip("\ufffd")
            done = ask(tiny_models[family], file, question, "loud", str(strength))
            assert done.returncode == 0, done.stderr
            assert done.stdout.decode(errors="replace").lstrip().startswith(expected)
            texts.add(done.stdout)
    assert len(texts) > 1 or family == "gemma3"  # Its random weights write only line breaks.


def test_the_example_answers_from_a_shrunk_pack(ask, loud, workspace, tiny_models, note, tmp_path):
    workspace.add(note)
    workspace.shrink("note", method="compact")
    workspace.shrink("note", method="quantize", ratio=2.5)
    workspace.export_pack("note", tmp_path / "n.kpack", styles=["loud"])
    expected = workspace.ask("Who is Biscuit?", styles={"loud": 5}, max_tokens=12).text.rstrip("\ufffd")
    done = ask(tiny_models["qwen3"], tmp_path / "n.kpack", "Who is Biscuit?", "loud", "5")
    assert expected and done.stdout.decode(errors="replace").lstrip().startswith(expected), done.stderr


def test_the_example_finds_the_bank_and_gives_the_same_answer(ask, real_workspace, smollm, write, tmp_path):
    write("docs/cat.txt", NOTE)
    write("docs/ferry.md", "# Travel\n\nFerries leave the harbour at noon. A ticket costs 14 euros.")
    real_workspace.add(tmp_path / "docs", lazy=True)
    expected = real_workspace.ask("What do TICKETS cost? And a ticket?").text
    file = tmp_path / "docs.kpack"
    assert real_workspace.export_pack("docs", file).states == 1
    done = ask(smollm["Q8_0"], file, "What do TICKETS cost? And a ticket?")
    assert done.stdout.decode().strip() == expected and done.stderr.startswith(b"ferry.md, Travel")
    assert b"Biscuit" in ask(smollm["Q8_0"], file, "What are the keepers' cats called?").stdout


def test_the_example_says_what_is_wrong(ask, workspace, tiny_models, note, tmp_path):
    workspace.add(note)
    model, file, text = tiny_models["qwen3"], tmp_path / "note.kpack", tmp_path / "text.kpack"
    workspace.export_pack("note", file)
    workspace.export_pack("note", text, text_only=True)
    assert b"another model" in ask(tiny.write(tmp_path / "other.gguf", seed=1), file, "Who?").stderr
    assert b"--text-only" in ask(model, text, "Who?").stderr
    assert b"--style loud" in ask(model, file, "Who?", "loud").stderr
    flip(file, file.stat().st_size // 2)
    done = ask(model, file, "Who?")
    assert b"damaged" in done.stderr and done.returncode == 1


def test_a_style_of_the_users_is_exported_only_when_it_is_named(loud, workspace, note, tmp_path):
    workspace.add(note)
    workspace.export_pack("note", tmp_path / "note.kpack")
    assert "styles" not in layout.read(tmp_path / "note.kpack", lambda total: lambda done: None)[1]
    workspace.export_pack("note", tmp_path / "note.kpack", styles=["loud"])
    assert "styles" in layout.read(tmp_path / "note.kpack", lambda total: lambda done: None)[1]
    with pytest.raises(KpedgeError, match="no style 'quiet'"):
        workspace.export_pack("note", tmp_path / "note.kpack", styles=["quiet"])
