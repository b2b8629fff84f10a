"""Removed text is gone from every byte of the home."""

import random
import shutil

import pytest
from click.testing import CliRunner

from kpedge import KpedgeError, Workspace, cli
from kpedge.store import state_file
from tests.support import NOTE, ROOT, state_files, traces

# A stem keeps these letters.
WORD = "zanzib"
PRIVATE = "# Zanzibar\n\nThe safe is behind the zanzibar painting."
QUESTION = "Where is the safe?"


@pytest.fixture
def folder(write):
    write("docs/safe.md", PRIVATE)
    return write("docs/note.txt", NOTE).parent


def edit(workspace, file):
    file.write_text("The safe was sold.")
    workspace.sync()


def empty(workspace, file):
    file.write_text("")
    assert workspace.sync().skipped == []


def delete_and_ask(workspace, file):
    file.unlink()
    workspace.search("cat")


WAYS = {
    "pack": lambda workspace, file: workspace.remove("docs"),
    "document": lambda workspace, file: workspace.remove("docs", documents=[file]),
    "edited": edit,
    "emptied": empty,
    "deleted": delete_and_ask,
}


@pytest.mark.parametrize("way", WAYS)
def test_no_byte_of_it_stays(workspace, folder, home, tiny_models, way):
    workspace.add(folder)
    workspace.ask(QUESTION, folder / "safe.md", max_tokens=1)
    with Workspace(model=tiny_models["llama"]) as other:
        other.add(folder)
        chat = other.chat()
        answer = chat.ask(QUESTION, max_tokens=2)
        (home / "cache" / f"{'0' * 32}.{'0' * 16}.state").write_text(PRIVATE)
        digests = {path.name.partition(".")[0] for path in state_files(home)}
        assert {path.suffix for path in traces(home, WORD)} == {".sqlite", ".banks", ".json", ".state"}

        WAYS[way](workspace, folder / "safe.md")
        assert not traces(home, WORD)
        assert len(digests & {path.name.partition(".")[0] for path in state_files(home)}) == (way != "pack")

        chat.ask("Who is Biscuit?", max_tokens=1)
        assert not traces(home, WORD) and WORD not in repr(chat.answers).lower()
    saved = workspace.chat(resume=chat.id)
    assert (saved.questions[0], saved.answers[0].text) == (QUESTION, answer.text)
    assert "source was removed" in saved.answers[0].sources[0].text


def test_a_chat_loses_its_quotes_and_keeps_what_is_still_stored(workspace, home):
    shutil.copytree(ROOT / "tests/fixtures/claims-1", home)
    workspace.add(text="The gate code is 4412.", lazy=True)
    workspace.add(text="The bins go out on Tuesday.", lazy=True)
    chat = workspace.chat(resume=workspace.chats()[0].id)
    workspace.remove("facts", facts=["the bins go out on  tuesday"])
    assert chat.answers[0].claims[0].quote and not traces(home, "tuesday")
    workspace.remove("facts", facts=["The gate code is 4412."])
    for each in (chat, workspace.chat(resume=chat.id)):
        assert each.answers[0].claims[0].quote == "" and "4412" not in repr(each.answers[0].sources)


def test_a_chat_keeps_the_nearest_passages_until_they_are_removed(reranker, workspace, folder, home):
    workspace.add(folder, lazy=True)
    chat = workspace.chat()
    answer = chat.ask("Is the safe insured against volcanoes in Peru?", max_tokens=1)
    assert WORD in answer.nearest[0].text and workspace.chat(resume=chat.id).answers == [answer]
    workspace.remove("docs", documents=["safe.md"])
    assert not traces(home, WORD) and WORD not in repr(chat.answers).lower()
    assert "source was removed" in workspace.chat(resume=chat.id).answers[0].nearest[0].text


def test_rows_that_moved_between_pages_leave_no_copy(workspace, home):
    chance = random.Random(0)
    for _ in range(3):
        texts = {
            f"{chance.randrange(40)}.txt": "\n\n".join(
                f"Word{chance.random()} " * chance.randint(1, 9) for _ in range(chance.randint(1, 6))
            )
            for _ in range(15)
        }
        contents = {name: (text.replace("Word", WORD) if name < "3" else text).encode() for name, text in texts.items()}
        workspace.add(contents=contents, pack="docs", lazy=True)
    workspace.remove("docs", documents=[file.path for file in workspace.show("docs").files if file.path < "3"])
    assert not traces(home, WORD) and workspace.verify().damaged == []


def test_a_file_that_was_asked_directly_is_forgotten_when_it_changes_or_goes(workspace, write, home):
    path = write("safe.md", PRIVATE)
    workspace.ask(QUESTION, path, max_tokens=1)
    [old] = state_files(home)
    workspace.ask(QUESTION, write("safe.md", "The safe is in the cellar."), max_tokens=1)
    assert not traces(home, WORD) and not old.exists() and traces(home, "cellar")
    path.unlink()
    workspace.sync()
    assert not traces(home, "cellar") and state_files(home) == []


def test_a_removed_document_stays_out_until_it_is_named(workspace, folder, write, events):
    workspace.add(folder, lazy=True)
    workspace.remove("docs", documents=["safe.md"])
    write("docs/safe.md", f"{PRIVATE} Really.")
    workspace.sync()
    moved = (folder / "safe.md").rename(folder / "vault.md")
    workspace.add(folder, lazy=True)
    assert workspace.show("docs").documents == 1 and "that you removed: vault.md" in events.notices
    workspace.add(moved, pack="docs", lazy=True)
    assert workspace.sync().removed == 0 and workspace.search("safe")[0].path == str(moved)


def test_a_removed_fact_stays_out_when_its_file_changes(workspace, write, home):
    workspace.add(facts=write("f.txt", "The dog is Rex.\nThe safe is in Zanzibar."), lazy=True)
    workspace.remove("f", facts=["The safe is in Zanzibar."])
    path = write("f.txt", "The dog is Rex.\nThe safe is in Zanzibar.\nThe van is blue.")
    assert workspace.sync().changed == 1 and not traces(home, WORD)
    workspace.add(facts=path, lazy=True)
    assert workspace.search("safe")


def test_nothing_is_removed_if_one_thing_is_not_there_or_in_doubt(workspace, folder, write):
    workspace.add(write("docs/in/note.txt", "Another.").parents[1], lazy=True)
    for parts, message in (
        ({"documents": ["safe.md", "other.md"]}, "no document 'other.md'"),
        ({"documents": [""]}, "no document"),
        ({"documents": ["note.txt"]}, "2 documents called"),
        ({"documents": ["safe.md"], "facts": ["Nothing."]}, "no fact"),
    ):
        with pytest.raises(KpedgeError, match=message):
            workspace.remove("docs", **parts)
    assert workspace.show("docs").documents == 3


def test_the_command_asks_first_and_needs_no_model(workspace, folder, monkeypatch):
    workspace.add(folder, text="The dog is Rex.", pack="docs", lazy=True)
    workspace.add(text="The van is blue.", pack="docs", lazy=True)
    monkeypatch.setenv("KPEDGE_MODEL", "missing.gguf")
    monkeypatch.chdir(folder)
    command = ["remove", "docs", "--document", "./safe.md", "--fact", "The dog is Rex."]
    assert [CliRunner().invoke(cli.kpedge, command, input=each).exit_code for each in ("n\n", "y\n")] == [1, 0]
    assert [file.text for file in workspace.show("docs", text=True).files] == [NOTE, "The van is blue."]


@pytest.mark.parametrize("method", ["cartridge", "lora"])
def test_what_was_trained_on_it_goes_too(workspace, home, events, method):
    workspace.import_pack(ROOT / f"tests/fixtures/{method}-1.kpack")
    [trained] = (home / "trained").iterdir()
    [file] = workspace.show("gate", text=True).files
    workspace.add(contents={"other.txt": b"Other."}, pack="gate", lazy=True)
    if method == "lora":  # It still knows the text of a bank that was replaced by a longer one.
        workspace.add(contents={file.path: f"{file.text} More.".encode()}, pack="gate", lazy=True)
    else:
        assert state_file.read_header(trained).compacted
        workspace.remove("gate", documents=["other.txt"])
    assert trained.exists()
    (checkpoint := home / "cache/key.1.recipe.checkpoint").touch()
    workspace.add(contents={file.path: b"The gate is open."}, pack="gate", lazy=True)
    assert not trained.exists() and not checkpoint.exists() and "went with it" in events.notices
    assert workspace.ask("Is the gate open?", max_tokens=1).found


def test_a_removal_takes_the_download_that_a_killed_import_has_left(workspace, note, home):
    workspace.add(note, lazy=True)
    (left := home / "downloads/0123/note.kpack").parent.mkdir(parents=True)
    workspace.export_pack("note", left, text_only=True)
    workspace.remove("note")
    assert not left.exists()
