from kpedge import Workspace, display
from tests.tui.user import journey, opened


@journey
async def test_a_pack_is_shrunk_and_the_settings_for_size_are_kept(stock, note, monkeypatch):
    monkeypatch.setattr(display, "has_lost_quality", lambda _: True)
    stock(note)
    async with opened() as user:
        await user.presses("tab", "z")
        await user.sees("Shrink note", "Compact 2×", "Undo")
        await user.presses("enter")
        await user.sees("× smaller", "agree with the", "· shrunk", "Undo,")
        await user.presses("escape")
        for command, said in (("New states", "get 8 bits"), ("Further banks", "relink 50%")):
            await user.chooses(command)
            await user.presses("down", "enter")
            await user.is_told(said)
    settings = Workspace().settings()
    assert (settings["state_bits"], settings["compose"], settings["relink_percent"]) == (8, "relink", 50)


@journey
async def test_advice_names_a_way_and_changes_nothing(stock, note):
    stock(note)
    async with opened() as user:
        await user.presses("tab", "z")
        await user.sees("Advise me")
        await user.presses(*["down"] * 7, "enter")
        await user.sees("Recommended: 8 bits")
    assert Workspace().packs()[0].method == "full"
