"""What an earlier kpedge stored still opens. The fixtures are never edited."""

import shutil

import pytest
import xxhash

from kpedge import Calculation, Claim
from kpedge.claims import calibration
from kpedge.claims.calibration import Calibration
from kpedge.store import scans, state_file, studies
from kpedge.store.pairs import Pair
from kpedge.store.store import HomeStore
from kpedge.store.styles import Styles
from tests.support import ROOT, state_files


def test_a_home_of_format_1_opens_whole(workspace, home):
    shutil.copytree(ROOT / "tests/fixtures/home-1", home)
    assert (workspace.settings()["disk_budget"], workspace.settings()["bank_tokens"]) == ("500MB", 512)
    assert [pack.name for pack in workspace.packs()] == ["facts", "island"]
    assert (
        workspace.show("island", text=True).files[0].text == "The lamp was replaced in 1987.\n\n등대는 섬에 있습니다."
    )
    checked = workspace.verify()
    assert (checked.banks_checked, checked.states_checked, checked.damaged) == (2, 1, [])
    assert workspace.ask("What is the gate code?", max_tokens=1).sources[0].text == "The gate code is 4412."


def test_a_home_of_format_2_opens_whole(workspace, home):
    shutil.copytree(ROOT / "tests/fixtures/home-2", home)
    assert [(pack.name, pack.documents) for pack in workspace.packs()] == [("facts", 1), ("island", 2)]
    assert workspace.show("island").pinned and workspace.verify().damaged == []
    assert workspace.search("Aden")[0].location == "row 2"
    [saved] = workspace.chats()
    chat = workspace.chat(resume=saved.id)
    assert (chat.questions, chat.answers[0].sources[0].text) == (["What is the gate code?"], "The gate code is 4412.")


def test_styles_of_format_1_open_whole(workspace, home):
    shutil.copytree(ROOT / "tests/fixtures/styles-1", home)
    style = Styles(home).load("loud")
    assert style.pairs == [Pair("YES!", "yes.", "Is it?"), Pair("NO WAY!", "no way.")]
    [path] = (home / "styles").glob("fit-*")
    fit = Styles(home).fit(style, path.stem.rpartition("-")[2])
    assert fit.vector.shape == (64,) and fit.alpha > 0
    assert workspace.chat(resume=workspace.chats()[0].id).styles == {"Loud": 0.5}


def test_a_calibration_and_a_chat_with_claims_of_format_1_open_whole(workspace, home):
    shutil.copytree(ROOT / "tests/fixtures/claims-1", home)
    assert calibration.load(home, "a model") == Calibration(0.9, -0.25)
    chat = workspace.chat(resume=workspace.chats()[0].id)
    assert chat.careful and chat.answers[0].calibrated
    assert chat.answers[0].claims == [Claim("The gate code is 4412.", "supported", 0, "gate code is 4412", 0.9)]
    assert (chat.answers[0].verdict, chat.answers[0].nearest) == ("supported", [])


def test_a_chat_of_format_1_keeps_its_calculation_and_its_nearest_passages(workspace, home):
    shutil.copytree(ROOT / "tests/fixtures/calculation-1", home)
    computed, declined = workspace.chat(resume=workspace.chats()[0].id).answers
    assert (computed.calculation, computed.verdict) == (Calculation("Sum of depth: 2 rows", 11.5, 2), "supported")
    assert [source.path for source in declined.nearest] == ["ports.csv", "safe.txt"]


def test_the_vectors_of_format_2_are_still_used(embedder, embedder_file, workspace, home):
    if not embedder_file.name.startswith("granite"):
        pytest.skip("the hub refused the embedder that made them")
    shutil.copytree(ROOT / "tests/fixtures/home-2", home)
    assert workspace.search("大门的密码是多少？")[0].text == "The gate code is 4412."


def test_a_kpack_of_format_1_opens_whole(workspace):
    assert workspace.import_pack(ROOT / "tests/fixtures/island-1.kpack").banks == 2
    texts = {file.path: file.text for file in workspace.show("island", text=True).files}
    assert texts == {"lamp.md": "# Lamp\n\nIt was replaced in 1987.", "ports.csv": "port: Aden; depth: 4"}
    assert workspace.ask("When was the lamp replaced?", max_tokens=1).usage.restored_tokens


def test_a_kpack_of_format_1_with_the_tables_for_c_opens_whole(workspace):
    assert workspace.import_pack(ROOT / "tests/fixtures/harbour-1.kpack").banks == 2
    assert workspace.search("quiz")[0].text == "Quiz night: QZ."


def test_a_home_of_format_3_opens_with_its_shrunk_state_and_its_study(workspace, home):
    shutil.copytree(ROOT / "tests/fixtures/home-3", home)
    assert workspace.packs()[0].method == "compact+quantize" and workspace.verify().damaged == []
    header, saved = state_file.read(state_files(home)[0])
    assert header.compacted and saved.cells < saved.next_position
    assert xxhash.xxh3_64_hexdigest(saved.blob.data) == "f0476c35ad8120de"
    stored = HomeStore(home).read(
        lambda packs: studies.load(packs, packs.banks("gate")[0], header.origin.model, studies.Use.FITTING)
    )
    assert "Summarise the text." in dict(stored)


def test_a_home_of_format_4_opens_with_its_titles_tables_and_results_of_ocr(workspace, home):
    shutil.copytree(ROOT / "tests/fixtures/home-4", home)
    assert workspace.verify().damaged == []
    assert HomeStore(home).read(lambda packs: len(scans.everything(packs))) == 1
    assert_knows_its_documents(workspace, home)


def test_a_kpack_of_format_1_with_titles_and_tables_opens_whole(workspace, home):
    workspace.import_pack(ROOT / "tests/fixtures/quay-1.kpack")
    assert_knows_its_documents(workspace, home)


def assert_knows_its_documents(workspace, home):
    assert ("Ferry", "2025-03-04", True) in {(f.title, f.date, f.has_own_date) for f in workspace.show("quay").files}
    locations = [workspace.search(word)[0].location for word in ("dredged", "winch", "tea")]
    assert locations == ["slide 1", "quote.pdf, p. 1", "at “Green tea 4.50”, by OCR"]
    [table] = HomeStore(home).read(lambda packs: packs.tables(packs.with_tables("quay")[0].id))
    assert (table.columns, [cell.value for cell in table.column(1)]) == (("port", "depth"), [4, 7])


def test_a_shrunk_kpack_of_format_1_opens_whole(workspace):
    workspace.import_pack(ROOT / "tests/fixtures/gate-1.kpack")
    assert workspace.packs()[0].method == "compact+quantize"
    assert workspace.ask("What is the gate code?", max_tokens=1).sources[0].text == "The gate code is 4412."


@pytest.mark.parametrize("method", ["cartridge", "lora"])
def test_a_trained_kpack_of_format_1_keeps_what_was_trained(workspace, method):
    """It cannot be made again from its text."""
    assert workspace.import_pack(ROOT / f"tests/fixtures/{method}-1.kpack").banks_built == 0
    assert [(pack.method, pack.banks_ready) for pack in workspace.packs()] == [(method, 1)]
    assert not workspace.ask("What is the gate code?", max_tokens=1).exact


def test_a_home_of_format_3_is_upgraded_and_its_compacted_state_leaves_the_cache(workspace, home):
    shutil.copytree(ROOT / "tests/fixtures/home-3", home)
    [state] = state_files(home)
    content, text = state.read_bytes(), workspace.show("gate", text=True).files[0].text
    assert workspace.search("gate")
    assert (home / "trained" / state.name).read_bytes() == content and not state.exists()
    assert workspace.show("gate", text=True).files[0].text == text and workspace.verify().damaged == []
