"""Models, packs and styles that change under a chat."""

from kpedge import Workspace
from tests import tiny
from tests.tui.user import ANSWER_TOKENS, journey, opened

QUESTION = "Who is Biscuit?"


@journey
async def test_the_old_model_finishes_its_answer_and_the_new_one_reads_the_packs(stock, note, brake, tmp_path):
    stock(note)
    other = tiny.write(tmp_path / "other.gguf", seed=1)
    with Workspace() as old, Workspace(model=other) as new:
        expected = [each.ask(QUESTION, note, max_tokens=ANSWER_TOKENS, cache=False).text for each in (old, new)]
    async with opened() as user:
        brake.hold_answer()
        await user.sends(QUESTION)
        await user.waits_until(brake.holding.is_set)
        await user.presses("f2")
        await user.sees("● qwen3.gguf", "It has read all your packs")
        await user.presses("up")
        await user.sees("It has yet to read your pack")
        await user.presses("o")
        await user.sees("Use another model")
        await user.enters(other)
        await user.sees("Waiting: Getting", within="Activity")
        brake.release()
        await user.sees("other.gguf", within="#top")
        await user.waits_for_rest()
        first = await user.gets_answer(1)

        await user.presses("ctrl+n")
        await user.sees("New chat", "ready")
        second = await user.asks(QUESTION)
        assert [first.text, second.text] == expected and first.text != second.text
    assert Workspace(model=other).packs()[0].banks_ready == 1


@journey
async def test_a_pack_that_is_removed_during_an_answer_goes_after_it(stock, note, write, brake):
    stock(note, write("rent.txt", "The rent is 900 euros a month."), write("trip.txt", "The ferry leaves at nine."))
    async with opened() as user:
        await user.clicks("[✓] trip")
        await user.presses("escape")
        brake.hold_answer()
        await user.sends(QUESTION)
        await user.waits_until(brake.holding.is_set)
        await user.clicks("note  ")
        await user.presses("d")
        await user.sees("Remove note?")
        await user.presses("y")
        await user.sees("Waiting: Removing note")
        await user.presses("tab")
        await user.sends("What is the rent?")
        brake.release()
        await user.is_told("Removed note")
        await user.gets_answer(2)
        assert [answer.sources[0].pack for answer in user.chat.answers] == ["note", "rent"]
        await user.sees("Using 1 of 2 packs", "[ ] trip")

        await user.presses("ctrl+s")
        await user.sees("900 euros")
        await user.presses("left")
        await user.sees("This source was removed")
        assert "Biscuit" not in user.text("#frame")


@journey
async def test_a_style_is_fitted_set_and_switched_off_between_turns(stock, note):
    stock(note)
    async with opened() as user:
        assert (await user.asks(QUESTION)).exact
        await user.presses("ctrl+t")
        await user.sees("formal", "not fitted yet")
        await user.clicks("[ ] formal")
        await user.presses("left", "left")
        await user.sees("[✓] formal", "0.5", "First use on this model")
        await user.presses("enter")
        await user.sees("formal 0.5", within="#top")
        assert not (await user.asks("And the lamp?")).exact
        await user.sees("not exact")
        assert Workspace().chat(resume=user.chat.id).styles == {"formal": 0.5}

        await user.clicks("formal 0.5")
        await user.clicks("[✓] formal")
        await user.sees("[ ] formal")
        await user.presses("escape")
        await user.sees_no("formal")
        assert (await user.asks("And the storm?")).exact
    assert [style.name for style in Workspace().styles() if style.calibrated] == ["formal"]
