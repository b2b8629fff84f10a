"""The chat model is scripted, and the helper models are real."""

import pytest

from kpedge import Notice, Piece, Workspace
from tests import tiny
from tests.support import traces

ISLAND = """The supply boat leaves Port Ansel on Tuesday. The crossing takes 95 minutes. It does not sail in a storm.

The cottage has nine beds. The tank holds 14,000 litres. Dr. Ada Quill built the cottage in 1887."""


@pytest.fixture
def ask(helpers, write, tmp_path, events):
    def asked(question, *reply, objects=True, **options):
        """A model that `objects` wants another word behind the quotation mark that opens the reader's answer."""
        objection = ['"', "Otherwise"] * objects
        model = tiny.write(tmp_path / "scripted.gguf", script=["Ċ", *reply, "<|im_end|>", *objection])
        with Workspace(model=model, on_event=events) as workspace:
            answer = workspace.ask(question, write("island.txt", ISLAND), **options)
        assert answer.text == "".join(event.text for event in events if isinstance(event, Piece))
        return answer

    return asked


def test_the_readers_answer_comes_with_its_sentence_if_the_model_has_nothing_against_it(ask):
    answer = ask("how much does the tank hold", "Perhaps.", objects=False)
    assert answer.text == "14,000 litres. “The tank holds 14,000 litres.”"
    assert answer.verdict == "supported" and answer.claims[0].quote == "The tank holds 14,000 litres."


def test_a_slip_of_one_letter_is_mended_and_told(helpers, write, smollm, events):
    with Workspace(model=smollm["Q8_0"], on_event=events) as workspace:
        answer = workspace.ask("how long is the crosing", write("island.txt", ISLAND))
    assert "95 minutes" in answer.text and any("“crossing”" in each.text for each in events if isinstance(each, Notice))


def test_a_draft_has_done_all_the_reading_before_enter(helpers, write, workspace):
    workspace.add(write("island.txt", ISLAND))
    chat, question = workspace.chat(), "How long does the crossing take?"
    chat.prepare(question, typing=False)
    answer = chat.ask(question, max_tokens=24)
    assert answer.text == workspace.ask(question, max_tokens=24).text and answer.usage.prefilled_tokens == 0


def test_a_bank_with_no_state_costs_only_its_best_sentences(helpers, write, smollm):
    filler = "\n\n".join(f"Walk {number} leads past the old mill and up to the lighthouse." for number in range(40))
    with Workspace(model=smollm["Q8_0"]) as workspace:
        workspace.add(write("island.txt", f"{ISLAND}\n\n{filler}"), lazy=True)
        answer = workspace.ask("How long does the crossing take?")
    assert "95 minutes" in answer.text and answer.usage.restored_tokens == 0 and answer.usage.prefilled_tokens < 200


def test_a_written_answer_streams_and_has_one_verdict_that_its_confidence_agrees_with(ask, events):
    answer = ask("How long does the crossing take?", "The crossing lasts", " 95 minutes in all.", stop="Question:")
    assert sum(isinstance(event, Piece) for event in events) == 2
    assert answer.verdict == answer.claims[0].verdict == "supported" and answer.confidence >= 0.65
    assert answer.claims[0].quote == "The crossing takes 95 minutes." and not answer.nearest


def test_a_true_sentence_that_misses_the_question_gets_no_tick(ask):
    answer = ask("How long does the crossing take?", "The boat leaves Port Ansel on Tuesday.")
    assert answer.verdict == "unverified"


def test_a_wrong_answer_gives_way_to_the_documents_words_unseen(ask):
    answer = ask("How many beds does the cottage have?", "The cottage has ten beds.")
    assert answer.text == "The document says: “The cottage has nine beds.”" and answer.verdict == "unverified"


def test_a_streamed_answer_that_the_reader_disagrees_with_is_followed_by_the_documents_words(ask):
    answer = ask("Explain how many beds the cottage has.", "The cottage has ten beds.")
    assert answer.text.endswith("But the document says: “The cottage has nine beds.”")
    assert answer.verdict != "supported" and answer.confidence < 0.65


def test_a_fact_that_is_not_there_is_declined_unseen_though_its_subject_is(ask):
    answer = ask("How much does a ticket for the boat cost?", "A ticket costs 12 pounds.")
    assert not answer.found and "12 pounds" not in answer.text and answer.verdict is None
    assert not answer.sources and "supply boat" in answer.nearest[0].text


def test_a_model_that_finds_no_answer_has_not_found_one(ask):
    answer = ask("Does anyone cook, and who?", "I am sorry, the question is unanswerable from the text.")
    assert not answer.found and answer.claims is None


@pytest.mark.parametrize(
    ("question", "verdict"), [("Does the boat sail in a storm?", "No."), ("Does the boat leave on Tuesday?", "Yes.")]
)
def test_a_yes_or_no_agrees_with_its_rule_though_the_chat_model_has_no_view(ask, question, verdict):
    assert ask(question, "Perhaps.").text.startswith(f"{verdict} “")


def test_a_yes_that_no_other_model_has_confirmed_gets_no_tick(ask):
    answer = ask("Does the boat sail in a storm?", "Yes. ", "It does not sail", " in a storm!", stop="\n\n")
    assert answer.text.startswith("Yes.") and answer.verdict == "unverified"


def test_nothing_is_added_to_an_answer_that_has_a_stop_text(ask):
    assert ask("How many beds does the cottage have?", "There are ten.", stop="\n").text == "There are ten."


def test_a_chat_loses_what_it_has_quoted_from_a_removed_document(helpers, write, tmp_path, home):
    with Workspace(model=tiny.write(tmp_path / "scripted.gguf", script=["Ċ", "Perhaps.", "<|im_end|>"])) as workspace:
        workspace.add(write("island.txt", ISLAND))
        assert "“The tank holds" in workspace.chat().ask("How much does the tank hold?").text
        workspace.remove("island")
    saved = "".join(file.read_text() for file in (home / "chats").glob("*.json"))
    assert "14,000 litres" in saved and "tank holds" not in saved


def test_a_quoted_item_keeps_what_leads_up_to_its_list(helpers, write, tmp_path):
    rules = write("rules.txt", "It is forbidden to:\n- park in the yard after 6 pm\n- light a fire on the beach")
    with Workspace(model=tiny.write(tmp_path / "scripted.gguf", script=["Ċ", "Perhaps.", "<|im_end|>"])) as workspace:
        assert "forbidden to: light a fire on the beach" in workspace.ask("Where is a fire forbidden?", rules).text


@pytest.mark.parametrize(
    ("format", "text"), [("in one sentence", "“The cottage has nine beds.”"), ("in one word", "Nine")]
)
def test_a_format_takes_the_sentence_or_the_short_answer(ask, format, text):
    assert ask(f"How many beds does the cottage have? Answer {format}.", "Perhaps.", objects=False).text == text


def test_one_sentence_cannot_show_that_a_document_has_no_such_rule(helpers, write, workspace):
    terms = write("terms.txt", "The customer may transfer the licence to a provider, with thirty days' notice.")
    assert not workspace.ask("Does the contract limit a transfer of the licence?", terms).text.startswith("No")


def test_an_older_mail_in_the_same_bank_does_not_overrule_the_reader(helpers, write, tmp_path):
    said = {"10 Aug": "Your flour delivery day is Tuesday.", "20 Oct": "Your flour will come on Thursdays from now on."}
    mailbox = "".join(
        f"From mill Mon Aug 10 09:00:00 2026\nFrom: mill@example.org\n"
        f"Date: {day} 2026 09:00 +0000\nSubject: Note {number}\n\n{text}\n\n"
        for number, (day, text) in enumerate(said.items())
    )
    script = ["Ċ", "The flour delivery day is Tuesday.", "<|im_end|>", '"', "Otherwise"]
    with Workspace(model=tiny.write(tmp_path / "scripted.gguf", script=script)) as workspace:
        answer = workspace.ask("what day will the flour come", write("inbox.mbox", mailbox))
    assert "Thursdays" in answer.text and "Tuesday" not in answer.text


def test_a_models_excuse_for_a_question_that_matches_nothing_is_the_usual_refusal(ask):
    answer = ask("Whose piano?", "I do not have information about pianos.")
    assert answer.text.startswith("I could not find") and not answer.found


def test_a_list_that_was_quoted_whole_leaves_the_chat_with_its_document(helpers, write, workspace, home):
    file = write("packing.md", "Things to bring on the trip:\n- a quokka lamp\n- two wool blankets\n- a tin of tea\n")
    workspace.add(file, pack="trip", lazy=True)
    assert "quokka" in workspace.chat().ask("What things do I bring on the trip?").text
    workspace.remove("trip", documents=[file])
    assert not traces(home, "quokka")
