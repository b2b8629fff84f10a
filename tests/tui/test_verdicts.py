from kpedge import Claim, Source
from kpedge.answer.appraiser import Appraisal, Appraiser
from tests.support import NOTE
from tests.tui.user import journey, opened


def highlighted(user):
    strips = user.app.screen._compositor.render_strips()
    return " ".join(part.text for strip in strips for part in strip if part.style and part.style.bold)


@journey
async def test_claims_show_their_marks_and_their_words_in_the_source(stock, note, monkeypatch):
    stock(note)
    claims = [
        Claim("The cat is Biscuit.", "supported", 0, "called Biscuit", 0.9),
        Claim("It was [b]1978[/b].", "contradicted", 0, "replaced in 1987", 0.1),
    ]
    said = Appraisal(True, [Source("note", str(note), None, "line 1", NOTE)], 0.9, claims)
    monkeypatch.setattr(Appraiser, "appraise", lambda *_, **__: said)  # A tiny model writes no words.
    async with opened() as user:
        await user.asks("Who is Biscuit?")
        await user.sees("very likely right (uncalibrated)", "✓ The cat is Biscuit.", "✗ It was [b]1978[/b].")
        assert "called Biscuit" in highlighted(user) and "storm" not in highlighted(user)
        await user.presses("ctrl+s")
        await user.sees("after a storm", within="SourceView .cited")
        assert "called Biscuit" in highlighted(user) and "storm" not in highlighted(user)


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
