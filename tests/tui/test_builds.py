import pytest

from kpedge import Workspace
from tests.support import long_text, state_files
from tests.tui.user import journey, opened


@pytest.fixture
def start_build(write, brake):
    """Adds the pack `atlas`, which is then held with some of its banks read."""

    async def start(user):
        brake.hold("Reading atlas", share=0.5)
        await user.pastes(write("long.txt", long_text()))
        await user.sees("Add long.txt")
        await user.enters("atlas")
        await user.waits_until(brake.holding.is_set)

    return start


def is_half_read():
    [pack] = Workspace().packs()
    return 0 < pack.banks_ready < pack.banks


@journey
async def test_a_build_makes_way_for_a_question_or_a_draft_and_can_be_paused(start_build, brake):
    async with opened() as user:
        await start_build(user)
        await user.sees("Reading atlas", "%", "F7 Pause", within="Activity")
        await user.sees("[✓] atlas", " read", within="PackPanel")
        brake.hold("Reading atlas")
        answer = await user.asks("What number has the walrus?")
        assert answer.sources[0].pack == "atlas" and answer.usage.restored_tokens
        await user.waits_until(brake.holding.is_set, "build after the answer")

        await user.types("a")
        await user.sees("Waiting: Reading atlas", within="Activity")
        await user.presses("backspace")
        await user.sees_no("Waiting", within="Activity")

        await user.presses("f7")
        await user.sees("Paused: Reading atlas", "F7 Resume", within="Activity")
        await user.waits_until(lambda: not user.app.scheduler.running)
        brake.release()
        await user.asks("And the glacier?")
        assert is_half_read() and not user.app.scheduler.running

        await user.clicks("F7 Resume")
        await user.is_told("Added 1 document to atlas")
        await user.sees("ready", within="PackPanel")
        await user.sees_no("F8 Cancel")


@journey
async def test_a_cancelled_build_keeps_what_it_has_read_and_leaves_nothing_paused(start_build, brake):
    async with opened() as user:
        await start_build(user)
        await user.presses("f7")
        await user.sees("Paused")
        await user.presses("f8")
        await user.is_told("Cancelled.")
        await user.sees_no("F8 Cancel")
        await user.waits_for_rest()
        assert is_half_read()

        brake.release()
        await user.asks("What number has the quartz?")
        await user.sees("ready", within="PackPanel")
        await user.waits_for_rest()
        await user.presses("f7")
        assert not user.app.scheduler.paused


@journey
async def test_the_models_screen_offers_to_pause_and_cancel_only_while_there_is_work(start_build):
    async with opened() as user:
        await start_build(user)
        await user.presses("f2")
        await user.sees("Other file", "f7 Pause", "f8 Cancel", within="Footer")
        await user.presses("f8")
        await user.is_told("Cancelled.")
        await user.sees_no("f7 Pause", within="Footer")


@journey
async def test_quitting_during_a_build_loses_nothing(start_build, brake, home):
    async with opened() as user:
        await start_build(user)
        await user.pilot.press("ctrl+q")
        await user.waits_until(lambda: user.app.return_code == 0)
    kept = {file: file.stat().st_ino for file in state_files(home)}
    assert is_half_read() and not Workspace().verify().damaged

    brake.release()
    async with opened() as user:
        await user.sees("ready", within="PackPanel")
    assert kept.items() < {file: file.stat().st_ino for file in state_files(home)}.items()


@journey
async def test_a_pack_can_be_renamed_and_removed_while_it_is_built(start_build, brake, home):
    async with opened() as user:
        await start_build(user)
        await user.sees("[✓] atlas")
        brake.hold("Reading globe")
        await user.presses("tab", "r")
        await user.sees("Rename atlas")
        await user.enters("globe")
        await user.sees("Reading globe", "[✓] globe")
        assert [pack.name for pack in Workspace().packs()] == ["globe"]

        await user.presses("d")
        await user.sees("Remove globe?")
        await user.presses("y")
        await user.is_told("Removed globe")
        await user.waits_for_rest()
    assert Workspace().packs() == [] and state_files(home) == []
