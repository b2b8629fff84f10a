"""What an earlier kpedge stored still opens. The fixtures are never edited."""

import shutil

from tests.support import ROOT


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
