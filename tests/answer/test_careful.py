import json
import math

import pytest

from kpedge import Cancelled, Piece, Workspace
from kpedge.answer import careful
from kpedge.answer.appraiser import Appraiser
from kpedge.answer.writer import Writer
from kpedge.claims import calibration
from tests import tiny

QUESTION = "When was the lamp replaced?"


@pytest.fixture
def doubting(monkeypatch):
    """Every answer is in doubt, and the last attempt wins."""
    monkeypatch.setattr(Appraiser, "is_in_doubt", lambda *_: True)
    monkeypatch.setattr(careful, "_ENOUGH", math.inf)
    monkeypatch.setattr(careful, "_merit", lambda _, attempt: attempt.is_retry + attempt.cued)


def test_a_confident_answer_is_checked_and_costs_nothing_extra(real_workspace, note):
    real_workspace.add(note)
    plain, checked = (real_workspace.ask(QUESTION, careful=each) for each in (False, True))
    assert (plain.text, plain.usage, plain.claims) == (checked.text, checked.usage, checked.claims)
    assert plain.claims[0].verdict == "supported" and "1987" in plain.claims[0].quote and plain.confidence > 0.65


def test_only_a_question_gets_a_confidence_without_packs(real_workspace):
    asked, greeted = (real_workspace.ask(text, packs=[], max_tokens=12) for text in ("Who wrote Hamlet?", "Hello"))
    assert 0 < asked.confidence < 1 and asked.claims is greeted.claims is greeted.confidence is None


def test_a_chat_streams_and_remembers_only_the_chosen_attempt(real_workspace, note, doubting):
    real_workspace.add(note)
    chat = real_workspace.chat()
    chat.careful = True
    streamed = "".join(chat.stream(QUESTION, max_tokens=48))
    [answer] = chat.answers
    assert streamed == answer.text and "lamp was replaced in 1987" in streamed and not answer.exact
    assert answer.usage.prefilled_tokens > real_workspace.ask(QUESTION, max_tokens=48).usage.prefilled_tokens + 20

    resumed = real_workspace.chat(resume=chat.id)
    assert resumed.careful and resumed.answers == [answer]
    chat.careful = False
    assert "Biscuit" in chat.ask("What is the cat called?", max_tokens=24).text


def test_a_cued_answer_does_not_claim_the_model_s_calibration(real_workspace, note, doubting, monkeypatch):
    monkeypatch.setattr(calibration, "load", lambda *_: calibration.Calibration(2.0, 1.0))
    plain, cued = (real_workspace.ask(QUESTION, note, careful=each, max_tokens=48) for each in (False, True))
    assert plain.calibrated and cued.confidence and not cued.calibrated


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_an_attempt_sees_its_own_prompt_and_nothing_of_the_one_before(tiny_models, note, doubting, monkeypatch, family):
    seen, write = [], Writer._write

    def watch(writer, plan, prefill, given):
        seen.append(([*prefill.prompt, *given], prefill.llm.context.logits()))
        return write(writer, plan, prefill, given)

    monkeypatch.setattr(Writer, "_write", watch)
    with Workspace(model=tiny_models[family]) as workspace:
        workspace.ask(QUESTION, note, careful=True, max_tokens=48)
        context = workspace._loader.load().context
        assert len(seen) > 2
        for tokens, logits in seen:
            context.begin(len(tokens))
            context.read(tokens)
            assert context.logits() == pytest.approx(logits, abs=0.05)


def test_a_long_answer_is_not_held_back_to_its_end(note, doubting):
    pieces = []

    def hear(event):
        if isinstance(event, Piece):
            pieces.append(event.text)
            workspace.cancel()

    with Workspace(on_event=hear) as workspace:
        with pytest.raises(Cancelled):
            workspace.ask(QUESTION, note, careful=True, max_tokens=400)
        assert workspace._loader.load().context.position < 400 + careful.HELD_TOKENS and pieces


def test_questions_about_an_absent_article_are_declined(embedder, workspace, data, write):
    rows = [json.loads(line) for line in (data / "xquad_en.jsonl").read_text(encoding="utf-8").splitlines()]
    workspace.add(*(write(f"{n}.txt", "\n\n".join(row["paragraphs"])) for n, row in enumerate(rows[:6])), lazy=True)
    found = [
        [workspace.ask(each["question"], max_tokens=1).found for each in row["questions"][:8]]
        for row in (rows[1], rows[7])
    ]
    assert sum(found[0]) >= 7 and sum(found[1]) <= 2
