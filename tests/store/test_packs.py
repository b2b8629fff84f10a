import contextlib
import sqlite3
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import KpedgeError, Workspace
from tests import tiny
from tests.support import NOTE, long_text, state_files


def test_add_names_the_pack_and_reads_nothing_twice(workspace, note, home):
    assert workspace.add(note).banks_built == 1
    assert workspace.add(note).banks_built == 0
    [pack] = workspace.packs()
    assert (pack.name, pack.documents, pack.banks, pack.banks_ready) == ("note", 1, 1, 1)
    assert pack.state_bytes == state_files(home)[0].stat().st_size
    assert workspace.ask("Who?", max_tokens=1).sources[0].pack == "note"


def test_readiness_is_per_model(workspace, note, tmp_path):
    workspace.add(note)
    with Workspace(model=tiny.write(tmp_path / "other.gguf", seed=5)) as other:
        assert (other.packs()[0].banks_ready, other.packs()[0].state_bytes) == (0, 0)


def test_two_files_of_one_name_stay_two_documents(workspace, write):
    workspace.add(write("a/notes.md", "One."), write("b/notes.md", "Two."), lazy=True)
    assert [file.text for file in workspace.show("notes", text=True).files] == ["One.", "Two."]


def test_a_folder_is_added_but_for_its_bad_files(workspace, events, write, tmp_path):
    for name, content in {
        "a.MD": "A.",
        "in/b.txt": "B.",
        "empty.txt": "",
        "c.pdf": "%PDF-",
        ".git/d.txt": "D.",
        "e.mp3": "E",
    }.items():
        write(f"docs/{name}", content)
    (tmp_path / "docs/in/loop").symlink_to(tmp_path / "docs")
    added = workspace.add(tmp_path / "docs", tmp_path / "missing.txt", lazy=True)
    assert (added.packs, added.documents, added.banks_built) == (["docs"], 2, 0)
    assert [problem.path.rpartition("/")[2] for problem in added.skipped] == ["c.pdf", "missing.txt"]
    assert ".mp3" in events.notices


def test_a_locked_pdf_opens_with_its_password(workspace, data, home):
    locked = data / "documents/password_protected.pdf"
    assert "--password" in workspace.add(locked).skipped[0].reason
    assert workspace.add(locked, password="openpassword", lazy=True).documents == 1
    assert workspace.search("lorem")[0].page == 1
    assert workspace.sync().skipped == []
    assert not any(b"openpassword" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_an_edit_rebuilds_only_the_banks_that_changed(workspace, write, home):
    workspace.configure("bank_tokens", 600)
    banks = workspace.add(write("long.txt", long_text())).banks
    assert workspace.add(write("long.txt", long_text().replace("is 4", "is 9"))).banks_built == 1
    assert len(state_files(home)) == banks > 2
    assert "is 9" in workspace.search("comet")[0].text


def test_bank_tokens_applies_to_packs_added_afterwards(workspace, write, note):
    workspace.add(note, pack="early", lazy=True)
    workspace.configure("bank_tokens", 500)
    path = write("long.txt", long_text())
    assert workspace.add(path, pack="early", lazy=True).banks < workspace.add(path, pack="late", lazy=True).banks


def test_facts_accumulate_and_are_cited_one_by_one(workspace, write):
    workspace.add(text="The gate code is 4412.")
    workspace.add(text="The bins go out\non Tuesday.")
    workspace.add(facts=write("more.txt", "The dog is Rex.\n\nThe van is blue.\n"), pack="facts")
    assert workspace.search("bins")[0].text == "The bins go out on Tuesday."
    assert workspace.search("gate")[0].text == "The gate code is 4412."
    assert workspace.search("van")[0].location == "line 3"


def test_rename_keeps_the_states_and_refuses_a_taken_name(workspace, note):
    workspace.add(note, pack="one")
    workspace.add(note, pack="two")
    workspace.rename("one", "../새 이름 [b]")
    assert [(pack.name, pack.banks_ready) for pack in workspace.packs()] == [("../새 이름 [b]", 1), ("two", 1)]
    for new, message in (("../새 이름 [b]", "already"), ("", "cannot name"), ("a\x1bb", "cannot name")):
        with pytest.raises(KpedgeError, match=message):
            workspace.rename("two", new)


def test_remove_leaves_no_text_but_spares_a_shared_state(workspace, note, home):
    workspace.add(note, pack="one")
    workspace.add(note, pack="two")
    workspace.remove("one")
    assert len(state_files(home)) == 1
    workspace.remove("two")
    assert state_files(home) == [] and note.read_text() == NOTE
    assert not any(b"biscuit" in path.read_bytes().lower() for path in home.rglob("*") if path.is_file())


def test_only_the_owner_can_read_the_home(workspace, note, home):
    home.mkdir(mode=0o755)
    workspace.add(note)
    workspace.configure("bank_tokens", 512)
    for path in (home, home / "cache", home / "packs.sqlite", home / "settings.json", *state_files(home)):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    assert (home / "cache/CACHEDIR.TAG").read_text().startswith("Signature: 8a477f597d28d172789f06886806bc55")


def test_reports_create_nothing(workspace, home):
    assert (workspace.packs(), workspace.search("x"), workspace.verify().damaged) == ([], [], [])
    assert not home.exists()


def execute(home, statement):
    with contextlib.closing(sqlite3.connect(home / "packs.sqlite", isolation_level=None)) as connection:
        connection.execute(statement)


def test_damaged_text_is_never_answered_from_and_adding_again_mends_it(workspace, note, home):
    workspace.add(note)
    execute(home, "UPDATE passages SET text = replace(text, '1987', '1897')")
    assert [problem.path for problem in workspace.verify("note").damaged] == [str(note)]
    with pytest.raises(KpedgeError, match="damaged text"):
        workspace.ask("When?")
    workspace.add(note)
    assert workspace.verify().damaged == []


def test_a_damaged_database_is_named(workspace, note, home):
    workspace.add(note)
    (home / "packs.sqlite").write_bytes(b"nonsense" * 1000)
    assert "backup" in workspace.verify().damaged[0].reason
    with pytest.raises(KpedgeError, match=r"packs\.sqlite is damaged"):
        workspace.packs()


def test_a_newer_format_is_refused(workspace, note, home):
    workspace.add(note, lazy=True)
    execute(home, "PRAGMA user_version = 99")
    with pytest.raises(KpedgeError, match="newer kpedge"):
        workspace.add(note)


def test_a_damaged_index_is_reported_and_rebuilt(workspace, note, home):
    workspace.add(note, lazy=True)
    for use in (lambda: workspace.search("lamp"), lambda: workspace.remove("note")):
        execute(home, "UPDATE keywords3_data SET block = x'ffffffffffff' WHERE id > 10")
        assert len(workspace.verify().damaged) == 1
        use()
        assert workspace.verify().damaged == []


@pytest.mark.parametrize(
    ("query", "text"), [("İzmir", "We met in İzmir."), ("猫", "我的猫叫小白"), ("Where is IT?", "IT: room 4.")]
)
def test_short_and_special_words_are_found(workspace, write, note, query, text):
    workspace.add(note, write("other.txt", text), lazy=True)
    assert workspace.search(query)[0].text == text


def test_the_index_can_be_deleted(workspace, note, home):
    workspace.add(note, lazy=True)
    execute(home, "DROP TABLE keywords3")
    assert workspace.search("lamps")[0].text == NOTE


@pytest.mark.parametrize(
    ("query", "expected"), [("휴가는 며칠?", "ko"), ("年假有几天", "zh"), ("CAFE", "fr"), ("Отпуск?", "ru")]
)
def test_keywords_match_in_other_scripts(workspace, write, query, expected):
    texts = {
        "ko": "연차 휴가가 스무 날입니다.",
        "zh": "员工的年假是二十天。",
        "fr": "Le cafe\u0301 ouvre tôt.",
        "ru": "Ваш отпуск длится месяц.",
    }
    workspace.add(*(write(f"{name}.txt", text) for name, text in texts.items()), lazy=True)
    assert workspace.search(query)[0].pack == expected


@given(st.text(st.sampled_from("\"*^:(){}-+, NEARANDORNOT\0'") | st.characters()))
def test_a_query_is_text_and_never_syntax(workspace, note, noise):
    workspace.add(note, lazy=True)
    assert workspace.search(f"{noise} Biscuit {noise}")[0].text == NOTE
