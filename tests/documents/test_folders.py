import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from kpedge.documents import files, folders
from kpedge.events import Reporter


@pytest.fixture
def listed(tmp_path, write):
    def names(*paths, within=""):
        for path in paths:
            write(path, "Text.")
        return sorted(Path(path).relative_to(tmp_path).as_posix() for path in folders.listing(tmp_path / within).files)

    return names


def test_documents_are_listed_and_other_files_are_counted(listed, tmp_path):
    found = listed(
        "b/Makefile", "A.PDF", "old.doc", "photo.jpg", "song.mp3", ".hidden.txt", ".git/a.txt", "~$lock.docx"
    )
    assert found == ["A.PDF", "b/Makefile", "old.doc", "photo.jpg"]
    assert folders.listing(tmp_path).others == [str(tmp_path / "song.mp3")]


def test_nested_gitignores_overrule_outer_ones(listed, write):
    write(".gitignore", "\ufeff*.log\r\n/top.txt\r\nbuild/\r\n!build/keep.txt\r\n[z\r\n")
    write("sub/.gitignore", "!keep.log\nlocal.txt\n")
    names = ["a.log", "top.txt", "local.txt", "build/keep.txt", "sub/keep.log", "sub/top.txt", "sub/local.txt"]
    assert listed(*names) == ["local.txt", "sub/keep.log", "sub/top.txt"]


def test_gitignores_above_count_up_to_the_repositorys_root(listed, write):
    write(".gitignore", "*.md")
    write("repo/.git/HEAD", "")
    write("repo/.gitignore", "*.log\n/docs/draft.txt")
    assert listed("repo/docs/a.md", "repo/docs/a.log", "repo/docs/draft.txt", within="repo/docs") == ["repo/docs/a.md"]
    assert listed("plain/a.md", within="plain") == ["plain/a.md"]


@pytest.mark.parametrize("pattern", ["private/", "private/*", "*"])
def test_an_ignored_folder_is_read_when_it_is_named(listed, write, pattern):
    write(".git/HEAD", "")
    write(".gitignore", pattern)
    assert listed("private/a.txt", within="private") == ["private/a.txt"]


def test_links_lead_in_no_circles_and_not_out(listed, write, tmp_path):
    write("notes/z/a.txt", "Text.")
    for name, target in {"z/loop": "..", "alias": "z", "up": "..", "self": "self", "out": "../far/away"}.items():
        (tmp_path / "notes" / name).symlink_to(target)
    assert listed("beside.txt", "far/away/b.txt", within="notes") == ["notes/z/a.txt"]
    assert [Path(path).name for path in folders.listing(tmp_path / "notes").links] == ["out", "up"]


def test_gits_exclude_files_count_in_a_repository(listed, write, tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    write("user/.config/git/ignore", "*.log")
    write("docs/repo/.git/info/exclude", "mine.pdf")
    names = ["docs/a.log", "docs/repo/b.log", "docs/repo/c.md", "docs/repo/in/mine.pdf"]
    assert listed(*names, within="docs") == ["docs/a.log", "docs/repo/c.md"]
    assert folders.listing(tmp_path / "docs/repo/in").ignored == [str(tmp_path / "docs/repo/in/mine.pdf")]


def test_a_name_that_is_not_utf8_is_listed_beside_a_gitignore(listed, write):
    write(".gitignore", "*.log")
    assert listed(os.fsdecode(b"caf\xe9.txt"), "a.log") == ["caf\\udce9.txt"]


def test_a_home_in_the_folder_is_no_document(listed):
    assert listed("a.txt", "data/packs.sqlite", "data/chats/1.json") == ["a.txt"]


def test_a_pipe_or_a_device_hangs_nothing(listed, tmp_path):
    os.mkfifo(tmp_path / "pipe.txt")
    os.mkfifo(tmp_path / ".gitignore")
    (tmp_path / "device.txt").symlink_to(os.devnull)
    assert listed("a.txt") == ["a.txt"]
    assert "empty" in files.attempt(tmp_path / "pipe.txt", Reporter()).reason
    assert "device" in files.attempt(tmp_path / "device.txt", Reporter()).reason


def test_an_icloud_stub_stands_for_its_file(listed, tmp_path):
    assert listed(".report.pdf.icloud", "a.txt") == ["a.txt"]
    assert folders.listing(tmp_path).placeholders == [str(tmp_path / "report.pdf")]
    assert folders.is_placeholder(tmp_path / "report.pdf") and not folders.is_placeholder(tmp_path / "gone.pdf")


@pytest.mark.parametrize("mark", [{"st_flags": 0x40000000}, {"st_file_attributes": 0x400000}])
def test_a_file_that_is_only_in_the_cloud_is_never_opened(write, tmp_path, monkeypatch, mark):
    path, real_stat = write("a.txt", "Text."), os.stat
    status = SimpleNamespace(st_mode=path.stat().st_mode, **mark)
    monkeypatch.setattr(os, "stat", lambda at, **options: status if str(at) == str(path) else real_stat(at, **options))
    assert folders.listing(tmp_path).placeholders == [str(path)]
    assert "only in the cloud" in files.attempt(path, Reporter()).reason


def test_a_folder_that_cannot_be_listed_is_named(tmp_path):
    assert [error.path for error in folders.listing(tmp_path / "gone").errors] == [str(tmp_path / "gone")]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_gitignore_works_in_any_encoding(listed, write, encoding):
    write(".gitignore", "# privé\r\n[z\r\n[z-a]\r\n/diary.txt\r\n*.log\r\n!keep.log\r\nbuild/\r\n".encode(encoding))
    write("sub/.gitignore", "local.txt")
    names = ["diary.txt", "a.txt", "build/a.txt", "sub/diary.txt", "sub/a.log", "sub/keep.log", "sub/local.txt"]
    assert listed(*names) == ["a.txt", "sub/diary.txt", "sub/keep.log"]


def test_rules_that_powershell_appended_count_too(listed, write):
    write(".gitignore", b"*.log\n" + "journée.txt\r\n".encode("utf-16-le"))
    assert listed("a.log", "journée.txt", "a.txt", os.fsdecode(b"\xe9.txt")) == ["\\udce9.txt", "a.txt"]


def test_a_utf16_gitignore_counts_from_above_unless_it_ignores_the_named_folder(listed, write):
    write(".git/HEAD", "")
    write(".gitignore", "/docs/diary.txt\r\nprivate/\r\nnotes/*\r\n".encode("utf-16"))
    assert listed("docs/diary.txt", "docs/a.txt", within="docs") == ["docs/a.txt"]
    assert listed("private/a.txt", within="private") == ["private/a.txt"]
    assert listed("notes/a.txt", within="notes") == ["notes/a.txt"]


def test_the_parts_of_a_saved_page_are_no_documents(listed):
    parts = ["p_files/s.css", "p_files/logo.png", "p_files/ad.html", "p_files/libs/a.js", "q-Dateien/s.css"]
    documents = ["p.html", "p_files/mine.pdf", "p_files/sheet001.htm", "q.htm", "tax_files/scan.png"]
    assert listed(*parts, *documents) == documents
    assert "p_files/s.css" in listed(within="p_files")
