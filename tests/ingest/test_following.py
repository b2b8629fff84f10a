import os
import shutil
from pathlib import Path

import openpyxl
import pytest

from kpedge.ingest import stamps
from tests.documents.samples import pdf, put
from tests.support import NOTE, long_text, state_files, traces


@pytest.fixture
def folder(workspace, write):
    workspace.configure("bank_tokens", 600)
    write("docs/long.txt", long_text())
    path = write("docs/in/note.txt", NOTE).parents[1]
    workspace.add(path)
    return path


def names(workspace, pack="docs"):
    return [Path(file.path).name for file in workspace.show(pack).files]


def counts(synced):
    return synced.added, synced.changed, synced.moved, synced.removed, synced.banks_built


def test_sync_follows_added_edited_moved_and_deleted_files(workspace, folder, write, home):
    assert counts(workspace.sync()) == (0, 0, 0, 0, 0)
    write("docs/new.md", "The ferry leaves at nine.")
    write("docs/long.txt", long_text().replace("is 4", "is 44"))
    (folder / "in/note.txt").rename(folder / "keeper.txt")
    assert counts(workspace.sync()) == (1, 1, 1, 0, 2)
    assert workspace.search("keeper cat")[0].path == str(folder / "keeper.txt")
    (folder / "long.txt").unlink()
    assert counts(workspace.sync("docs")) == (0, 0, 0, 1, 0)
    assert names(workspace) == ["keeper.txt", "new.md"] and len(state_files(home)) == 2
    assert b"walrus" not in (home / "packs.sqlite").read_bytes()


def test_a_file_that_becomes_ignored_leaves_the_pack(workspace, folder, write):
    write("docs/.gitignore", "in/\n")
    assert workspace.sync().removed == 1 and names(workspace) == ["long.txt"]


def test_a_single_file_is_followed_when_it_is_renamed(workspace, note):
    workspace.add(note)
    note.rename(note.with_name("other.txt"))
    assert counts(workspace.sync()) == (0, 0, 1, 0, 0) and names(workspace, "note") == ["other.txt"]


def test_a_missing_folder_deletes_nothing_and_still_answers(workspace, folder, events):
    before = workspace.packs()
    moved = folder.rename(folder.with_name("elsewhere"))
    assert counts(workspace.sync()) == (0, 0, 0, 0, 0) and workspace.packs() == before
    assert "is not there" in events.notices
    assert workspace.ask("Who is Biscuit?", max_tokens=1).sources[0].text == NOTE
    assert workspace.add(moved, pack="docs").banks_built == 0 and workspace.packs() == before


def test_a_folder_that_moved_takes_its_edits_and_deletions_along(workspace, folder, write):
    workspace.add(write("docs/old.txt", "Old.").parent)
    moved = folder.rename(folder.with_name("elsewhere"))
    (moved / "in/note.txt").write_text(NOTE.replace("1987", "1992"))
    (moved / "old.txt").unlink()
    assert workspace.add(moved, pack="docs").banks_built == 1
    assert [file.path for file in workspace.show("docs").files] == [str(moved / "in/note.txt"), str(moved / "long.txt")]


def test_a_copy_does_not_take_the_place_of_an_unplugged_drive(workspace, folder, write):
    workspace.add(write("desk/other.txt", "Other.").parent, pack="docs")
    write("desk/note.txt", NOTE)
    away = folder.rename(folder.with_name("away"))
    assert counts(workspace.sync()) == (1, 0, 0, 0, 0)
    away.rename(folder)
    write("docs/new.txt", "New.")
    assert workspace.sync().added == 1


def test_a_deleted_folder_inside_an_added_one_is_gone(workspace, folder):
    workspace.add(folder / "in", pack="docs")
    shutil.rmtree(folder / "in")
    assert workspace.sync().removed == 1


def test_a_file_is_followed_when_its_folder_becomes_a_link(workspace, write, tmp_path):
    workspace.add(write("docs/gate.txt", "The gate code is 1111."))
    (tmp_path / "docs").rename(tmp_path / "cloud")
    (tmp_path / "docs").symlink_to(tmp_path / "cloud")
    write("docs/gate.txt", "The gate code is 2222.")
    assert [source.text for source in workspace.ask("The gate code?", max_tokens=1).sources] == [
        "The gate code is 2222."
    ]


def test_a_file_of_facts_stays_one_when_it_is_renamed(workspace, folder, write):
    workspace.add(facts=write("docs/f.txt", "The dog is Rex.\nThe van is blue."), pack="docs")
    (folder / "f.txt").rename(folder / "g.txt")
    assert workspace.sync().moved == 1 and workspace.search("van")[0].text == "The van is blue."


def test_an_empty_mount_point_deletes_nothing_but_an_emptied_folder_does(workspace, folder, monkeypatch):
    shutil.rmtree(folder)
    folder.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(stamps, "device_of", lambda _: "another")
        assert workspace.sync().removed == 0
    assert workspace.sync().removed == 2
    assert not workspace.ask("Who is Biscuit?").found


def test_a_file_that_went_to_the_cloud_keeps_its_text(workspace, folder):
    (folder / "long.txt").rename(folder / ".long.txt.icloud")
    assert workspace.sync().removed == 0 and workspace.search("walrus")


def test_a_question_never_quotes_a_stale_file(workspace, folder, events):
    path = folder / "in/note.txt"
    times = path.stat()
    path.write_text(NOTE.replace("1987", "1992"))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "1992" in workspace.search("lamp")[0].text
    assert "1992" in workspace.ask("When was the lamp replaced?", max_tokens=1).sources[0].text
    path.write_text(f"{NOTE} The wifi password is puffin.")
    assert "puffin" in workspace.ask("What is the wifi password?", max_tokens=1).sources[0].text
    moved = path.rename(folder / "moved.txt")
    assert workspace.ask("When was the lamp replaced?", max_tokens=1).sources[0].path == str(moved)
    moved.unlink()
    assert not workspace.ask("When was the lamp replaced?").found
    assert "was moved or deleted" in events.notices


def test_a_file_that_turns_unreadable_is_kept_but_not_used(workspace, folder):
    path = folder / "in/note.txt"
    path.write_bytes(bytes(range(256)))
    assert not workspace.ask("Who is Biscuit?").found
    assert [problem.path for problem in workspace.sync().skipped] == [str(path)]
    assert workspace.search("Biscuit") == [] and "note.txt" in names(workspace)
    path.write_text(NOTE)
    assert counts(workspace.sync()) == (0, 0, 0, 0, 0) and workspace.search("Biscuit")


def test_a_file_that_gets_a_password_is_erased_until_that_is_given(workspace, folder, write, home):
    write("docs/pay.pdf", pdf([put("The zanzibar pay is 2,100.")]))
    assert workspace.sync().skipped == [] and traces(home, "zanzibar")
    path = write("docs/pay.pdf", pdf([put("The zanzibar pay is 2,100.")], password="open"))
    assert [each.remedy for each in workspace.sync().skipped] == ["give_password"]
    assert not traces(home, "zanzibar")
    workspace.add(path, pack="docs", password="open")
    os.utime(path, (1e9, 1e9))
    workspace.sync()
    assert workspace.search("zanzibar")[0].text == "The zanzibar pay is 2,100."


def test_sync_builds_nothing_for_a_lazy_pack_but_what_was_asked_for(workspace, write):
    workspace.configure("bank_tokens", 3000)
    workspace.add(write("docs/long.txt", long_text()).parent, lazy=True)
    write("docs/new.txt", NOTE)
    assert counts(workspace.sync()) == (1, 0, 0, 0, 0)
    workspace.ask("What is the number of the comet?", max_tokens=1)
    assert workspace.sync().banks_built == 1
    assert workspace.ask("What is the number of the comet?", max_tokens=1).usage.restored_tokens


def test_a_name_that_is_not_utf8_is_followed(workspace, write):
    folder = write("docs/" + os.fsdecode(b"caf\xe9.txt"), NOTE).parent
    workspace.add(folder)
    assert counts(workspace.sync()) == (0, 0, 0, 0, 0) and workspace.ask("Who is Biscuit?", max_tokens=1).found


def test_rows_keep_their_sheet_and_number_through_an_edit(workspace, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "stock.xlsx"
    for sheet in (book.active, book.create_sheet("Shed")):
        for row in [("Part", "Count"), *((f"{sheet.title}{number}", number) for number in range(60))]:
            sheet.append(row)
    book.save(path)
    workspace.add(path)
    book["Shed"].insert_rows(2)
    book["Shed"]["A2"], book["Shed"]["B2"] = "Rake", 1
    book.save(path)
    assert workspace.sync().banks_built <= 2
    workspace.add(path, pack="fresh", lazy=True)
    assert workspace.show("stock", text=True).files[0].text == workspace.show("fresh", text=True).files[0].text
    last = workspace.search("Shed59", packs=["stock"])[0]
    assert last.location.startswith("Shed, row") and last.location.endswith("62")


def test_a_file_that_is_asked_directly_is_followed_too(workspace, write, events):
    workspace.configure("bank_tokens", 600)
    path = write("long.txt", long_text())
    workspace.ask("The quartz?", path, max_tokens=1)
    write("long.txt", "A new first paragraph, which moves all the others down.\n\n" * 3 + long_text())
    answer = workspace.ask("The quartz?", path, max_tokens=1)
    assert answer.usage.restored_tokens and answer.sources[0].location == "line 21"
