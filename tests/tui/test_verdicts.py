import dataclasses

from kpedge import Answer, Claim, Source
from kpedge.results import Timings, Usage
from kpedge.store import chats
from kpedge.tui import chat_file
from tests.support import NOTE
from tests.tui.user import journey, opened


def answer_with(note, claims, verdict):
    """A tiny model writes no words."""
    text, source = " ".join(each.text for each in claims), Source("note", str(note), None, "line 1", NOTE)
    confidence = min(each.confidence for each in claims)
    return Answer(
        text, "stop", True, True, [source], confidence, claims, Usage(9, 1, 1), Timings(0, 0, 0, 1, 1), verdict=verdict
    )


async def opens_chat(user, home, answer):
    chats.append(home, chats.SavedChat("one", None, None, ["Who is Biscuit?"], [answer]), lambda _: set())
    await user.presses("ctrl+l")
    await user.sees("Who is Biscuit?")
    await user.presses("enter")


CAT = Claim("The cat is Biscuit.", "supported", 0, "called Biscuit", 0.9)
LAMP = Claim("It was [b]1978[/b].", "contradicted", 0, "replaced in 1987", 0.1)


@journey
async def test_one_verdict_leads_the_claims_with_their_marks_and_their_words_in_the_source(stock, note, home):
    stock(note)
    async with opened() as user:
        await opens_chat(user, home, answer_with(note, [CAT, LAMP], "contradicted"))
        await user.sees("✗ contradicted · probably wrong", "✓ The cat is Biscuit.", "✗ It was [b]1978[/b].")
        assert user.text().count("uncalibrated") == 1
        assert "called Biscuit" in user.bold() and "storm" not in user.bold()
        await user.presses("ctrl+s")
        await user.sees("after a storm", within="SourceView .cited")
        assert "called Biscuit" in user.bold() and "storm" not in user.bold()


@journey
async def test_a_fact_shows_its_sentence_once_and_its_source_marks_that_across_lines(write, stock, home):
    stock(file := write("till.txt", "Thank you.\nTotal 12.50\nCash 20.00"))
    claim = Claim("12.50.", "supported", 0, "Total 12.50 Cash 20.00", 0.9)
    source = Source("till", str(file), None, "lines 1-3", file.read_text())
    answer = dataclasses.replace(answer_with(file, [claim], "supported"), sources=[source], usage=Usage(9, 1, 12))
    async with opened() as user:
        await opens_chat(user, home, dataclasses.replace(answer, text=f"12.50. “{claim.quote}”"))
        await user.sees("✓ supported", "answered in", within="Exchange")
        assert user.text().count("Cash") == 1 and "12.50." in user.bold() and "Cash" not in user.bold()
        await user.presses("ctrl+s")
        await user.sees("Thank you", within="SourceView .cited")
        assert "Cash 20.00" in user.bold() and "Thank" not in user.bold()


def test_an_export_has_the_verdict_and_only_of_several_claims_their_marks(note):
    one, two = answer_with(note, [CAT], "supported"), answer_with(note, [CAT, LAMP], "contradicted")
    first, second = (chat_file.markdown(["Who?"], [each]) for each in (one, two))
    assert "✓ supported · very likely right" in first and first.count("✓") == 1
    assert "✗ contradicted · probably wrong" in second and "- ✓ The cat is Biscuit." in second


@journey
async def test_the_nearest_passages_of_a_declined_answer_open_like_sources(reranker, stock, note, write):
    stock(note, write("safe.txt", "The safe is behind the painting."))
    async with opened() as user:
        answer = await user.asks("Is it safe to eat raw oysters in Peru?")
        assert not answer.found
        await user.sees("The nearest passages:", "↳ safe.txt, line 1", "The safe is behind")
        await user.presses("ctrl+s")
        await user.sees("the painting", within="SourceView .cited")
        await user.presses("escape")
        await user.clicks("↳ safe.txt")
        await user.sees("the painting", within="SourceView .cited")
    assert "the painting" in chat_file.markdown(["Is it?"], [answer])


@journey
async def test_a_pasted_text_gets_its_marks_and_their_passages(stock, note):
    stock(note)
    async with opened() as user:
        await user.presses("f6")
        await user.sees("Check a text", "Against note")
        await user.sends("The lamp was replaced in 1987, after a storm.\r\nPenguins eat [b]krill[/b].")
        await user.sees("2 claims: 1 supported, 1 unverified", "only what a document says word for word")
        await user.sees("✓ The lamp was", "↳ note.txt, line 1", "⚠ Penguins eat [b]krill[/b].", within="OptionList")
        await user.presses("enter")
        await user.sees("called Biscuit", within="SourceView .cited")
        assert "replaced in 1987" in user.bold() and "Biscuit" not in user.bold()
        await user.presses("escape")
        await user.sends("The lamp was replaced in 1978, after a storm.")
        await user.sees("1 claim: 1 unverified")
        await user.presses("escape")
        await user.sees_no("Against note")
        assert not user.chat.questions and not user.draft


@journey
async def test_a_check_without_documents_says_how_to_get_some():
    async with opened() as user:
        await user.chooses("Check a text")
        await user.is_told("Ctrl+O adds a file")


@journey
async def test_the_careful_switch_shows_and_outlasts_the_chat():
    async with opened() as user:
        await user.presses("f4")
        await user.sees("careful", within="#top")
        await user.presses("ctrl+n")
        await user.waits_for_rest()
        assert user.chat.careful
        await user.presses("f4")
        await user.sees_no("careful", within="#top")
