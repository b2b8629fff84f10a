"""What a folder holds and a pack must not, and what `add` says about it."""

import contextlib
import os
import shutil
import sqlite3
from pathlib import Path

import pytest

from kpedge import Cancelled, Notice, Progress, Workspace
from tests.support import NOTE, traces

EXPORT = "name,url,username,password\nBank,https://bank.example,ann,zanzibar77\n"


def names(workspace, pack="docs"):
    return [Path(file.path).name for file in workspace.show(pack).files]


@pytest.fixture
def folder(write):
    write("docs/Credentials.JSON", '{"key": "zanzibar"}')
    write("docs/export.csv", EXPORT.upper().encode("utf-16"))
    write("docs/passwords.md", "# Passwords\n\nChange your password once a year, and never share a token.")
    return write("docs/note.txt", NOTE).parent


def test_secrets_stay_out_and_are_named(workspace, folder, events, home, write):
    assert workspace.add(folder, lazy=True).skipped == []
    assert "2 file(s) that seem to hold keys or passwords: Credentials.JSON, export.csv" in events.notices
    write("docs/later.txt", EXPORT)
    write("docs/note.txt", EXPORT)
    assert workspace.sync().removed == 1 and "later.txt, note.txt" in events.notices
    events.clear()
    workspace.ask("The bank?", folder, max_tokens=1)
    assert "4 file(s) that seem to hold" in events.notices
    assert names(workspace) == ["passwords.md"] and not traces(home, "zanzibar")


def test_a_secret_that_is_named_is_read_and_followed(workspace, folder, write):
    workspace.add(folder, folder / "export.csv", folder / "Credentials.JSON", pack="docs", lazy=True)
    write("docs/export.csv", EXPORT.replace("77", "88"))
    workspace.add(folder, lazy=True)
    assert workspace.sync().removed == 0 and len(names(workspace)) == 4
    assert "zanzibar88" in workspace.search("bank")[0].text


def test_a_folder_of_nothing_but_secrets_and_links_never_comes_in(workspace, note, write, home, tmp_path):
    workspace.add(note, lazy=True)
    folder = write("vault/secrets.yaml", "place: zanzibar").parent
    (folder / "far.txt").symlink_to(write("far.txt", "Zanzibar."))
    assert workspace.add(folder, pack="note").documents == 0
    assert workspace.sync().added == 0 and not traces(home, "zanzibar")


def downgrade(home):
    """To format 3, with every document as if it had been found in its folder."""
    with (
        contextlib.closing(sqlite3.connect(home / "packs.sqlite")) as new,
        contextlib.closing(sqlite3.connect(":memory:")) as old,
    ):
        shutil.copy(Path(__file__).parents[1] / "fixtures/home-3/packs.sqlite", home / "old.sqlite")
        old.execute("ATTACH ? AS old", (str(home / "old.sqlite"),))
        old.execute("ATTACH ? AS new", (str(home / "packs.sqlite"),))
        new.executescript("UPDATE documents SET folder = (SELECT path FROM folders)")
        for table in ("packs", "folders", "documents", "banks", "passages", "studies", "vectors", "sketches"):
            columns = ", ".join(row[1] for row in old.execute(f"PRAGMA old.table_info({table})"))
            old.executescript(f"DELETE FROM old.{table}; INSERT INTO old.{table} SELECT {columns} FROM new.{table}")
        old.executescript("DROP TABLE old.keywords2")
    (home / "old.sqlite").replace(home / "packs.sqlite")


@pytest.mark.parametrize("use", ["sync", "search"])
def test_secrets_that_an_earlier_kpedge_stored_go(workspace, folder, home, events, use):
    workspace.add(folder, folder / "export.csv", folder / "Credentials.JSON", pack="docs", lazy=True)
    downgrade(home)
    assert len(names(workspace)) == 4 and traces(home, "zanzibar")
    getattr(workspace, use)("docs")
    assert names(workspace) == ["note.txt", "passwords.md"] and not traces(home, "zanzibar")
    assert "Credentials.JSON, export.csv" in events.notices


def test_what_is_left_out_is_counted_before_the_slow_stages(workspace, write, events, tmp_path):
    for number in range(12):
        write(f"docs/bad{number}.pdf", "%PDF-")
    for name, content in {".gitignore": "tax.pdf", "tax.pdf": "%PDF-", "__init__.py": "", "blank.md": " \n"}.items():
        write(f"docs/{name}", content)
    (tmp_path / "docs/far.txt").symlink_to(write("far.txt", "Far."))
    assert len(workspace.add(write("docs/note.txt", NOTE).parent).skipped) == 12
    reading = next(n for n, each in enumerate(events) if isinstance(each, Progress) and each.unit == "tokens")
    said = "\n".join(each.text for each in events[:reading] if isinstance(each, Notice))
    for words in ("Cannot read 12 file", "and 2 more", "ignores: tax.pdf", "2 empty file", "the folder: far.txt"):
        assert words in said
    assert names(workspace) == ["note.txt"]


def test_two_folders_of_one_name_are_two_packs(workspace, write):
    folders = [write(f"{year}/tax/sum.txt", f"The sum of {year}.").parent for year in (2023, 2024, 2025)]
    assert workspace.add(*folders[:2], lazy=True).packs == ["tax", "tax (2024)"]
    shutil.rmtree(folders[0])
    assert workspace.add(folders[2], folders[1], lazy=True).packs == ["tax (2025)", "tax (2024)"]
    assert workspace.add(folders[2].rename(folders[2].with_name("moved")), lazy=True).packs == ["tax (2025)"]
    assert [pack.documents for pack in workspace.packs()] == [1, 1, 1]


def test_identical_files_cost_linear_work(workspace, write, monkeypatch):
    looks, lstat = [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda *arguments, **options: looks.append(0) or lstat(*arguments, **options))

    def work(copies):
        looks.clear()
        paths = [write(f"{copies:03}/{number}.txt", NOTE) for number in range(copies)]
        workspace.add(paths[0].parent, lazy=True)
        return len(looks)

    work(1)
    assert work(100) <= 12 * work(10)


def test_sync_continues_a_stopped_add_of_named_files(workspace, write, events):
    def stop(event):
        if isinstance(event, Progress) and event.task == "Indexing b.txt":
            stopped.cancel()

    paths = [write(f"{name}.txt", f"The {name} of it.") for name in "abc"]
    with Workspace(on_event=stop) as stopped, pytest.raises(Cancelled):
        stopped.add(*paths, pack="docs", lazy=True)
    workspace.search("it")
    assert names(workspace) == ["a.txt"] and "yet to be read" in events.notices
    assert workspace.sync("docs").added == 2 and workspace.sync().added == 0
