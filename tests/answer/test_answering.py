import pytest

from kpedge.answer import phrases
from kpedge.answer.phrases import FollowUp, Need
from kpedge.engine.tuning import Speed
from kpedge.runtime.chat_model import ChatModel
from tests.support import NOTE, TOPICS, long_text, state_files

COMET = "What is the number of the comet?"


def test_a_miss_is_answered_from_passages_and_the_second_builds_the_bank(workspace, write, home):
    workspace.configure("bank_tokens", 3000)
    workspace.add(write("long.txt", long_text()), lazy=True)
    whole = workspace.ask(COMET, cache=False, max_tokens=1).usage.prefilled_tokens
    miss = workspace.ask(COMET, max_tokens=1)
    assert "comet" in miss.sources[0].text and miss.usage.prefilled_tokens < whole * 0.6 and not state_files(home)
    assert workspace.ask("And the walrus?", max_tokens=1).usage.restored_tokens == 0 and len(state_files(home)) == 1
    assert workspace.ask(COMET, max_tokens=1).usage.restored_tokens == workspace.packs()[0].tokens


def test_without_room_for_a_state_every_question_is_answered_from_passages(workspace, write):
    workspace.configure("bank_tokens", 3000)
    workspace.configure("disk_budget", "1KB")
    workspace.add(write("long.txt", long_text()))
    assert len({workspace.ask(COMET, max_tokens=1).usage for _ in range(3)}) == 1


def test_a_short_bank_is_built_at_the_first_question(workspace, note, home):
    workspace.add(note, lazy=True)
    workspace.ask("Who is Biscuit?", max_tokens=1)
    assert len(state_files(home)) == 1


@pytest.mark.parametrize("reading", [5.0, 5000.0])
def test_a_question_that_spans_banks_reads_the_same_on_any_machine(workspace, write, monkeypatch, reading):
    monkeypatch.setattr(ChatModel, "speed", lambda *_, **__: Speed(reading, 10.0))
    workspace.add(
        write("a.txt", "The Aldous mill opened in 1840."), write("b.txt", "The Brantley forge opened in 1902.")
    )
    question = "Which is older, Aldous mill or Brantley forge?"
    answer = workspace.ask(question, max_tokens=8, temperature=1, seed=0)
    assert len({source.path for source in answer.sources}) == 2 and answer.usage.restored_tokens
    assert workspace.ask(question, max_tokens=8, temperature=1, seed=0, cache=False).text == answer.text
    assert len(workspace.ask("When did the Aldous mill open?", max_tokens=1).sources) == 1


def test_a_summary_visits_every_bank_and_evicts_nothing(workspace, events, note, write, home):
    workspace.add(note)
    [kept] = state_files(home)
    workspace.configure("disk_budget", f"{kept.stat().st_size * 4}B")
    workspace.configure("bank_tokens", 500)
    workspace.add(write("things.txt", long_text([f"{topic}{n}" for topic in TOPICS for n in "ab"])), lazy=True)
    events.clear()
    answer = workspace.ask("Summarise this inventory", packs=["things"], max_tokens=4)
    assert events[0].text.startswith("Summarising things.txt visits all 16 banks, and takes about")
    assert len({source.location for source in answer.sources}) == 16
    assert kept.exists() and events.total("Merging") == 16


def test_a_summary_is_of_the_document_that_is_named(workspace, events, note, write):
    workspace.add(note, write("harbour_rules.txt", "Boats moor on the left."))
    assert workspace.ask("Give me a summary of the harbour rules", max_tokens=1).sources[0].pack == "harbour_rules"
    assert not workspace.ask("Summarise this").found and "Say which document" in events.notices


@pytest.mark.parametrize(
    "message", ["Hello!", "안녕하세요", "Thanks a lot", "Write a haiku about autumn rain", "What is 12 * 7?"]
)
def test_a_message_that_needs_no_document_gets_an_ordinary_answer(workspace, note, write, message):
    workspace.add(note, write("other.txt", "Hello is what we say. It will rain on 7 May."))
    answer = workspace.ask(message, max_tokens=6, temperature=1, seed=0)
    assert answer.found and answer.sources == []
    assert answer.text == workspace.ask(message, packs=[], max_tokens=6, temperature=1, seed=0).text


def test_a_task_about_a_document_uses_it(workspace, note, write):
    workspace.add(note, write("long.txt", long_text()))
    assert (
        workspace.ask("Write a poem about Biscuit, the lighthouse keeper's cat", max_tokens=1).sources[0].text == NOTE
    )


def test_a_calculation_about_a_document_uses_it(workspace, note, write):
    workspace.add(note, write("lease.txt", "The rent is 900 euros a month."))
    assert workspace.ask("Calculate the rent for a year", max_tokens=1).sources[0].pack == "lease"


@pytest.mark.parametrize(
    ("need", "messages"),
    [
        (Need.NONE, ["hi there", "Good morning, how are you?", "OK, thank you!", "Danke schön", "你好", "Привет!"]),
        (Need.NONE, ["Hi, how is your day?", "What can you help me with?", "2+2", "Summarise your last answer"]),
        (
            Need.IF_PLAIN,
            ["Please translate 'dog' into French", "Tell me a joke", "시를 써 줘", "Thanks, that was useful"],
        ),
        (Need.IF_MATCHED, ["Convert 5 miles to km", "Could you calculate the rent?"]),
        (Need.ALWAYS, ["Hi, when is the review?", "Who is Nice?", "Great Britain", "Thanksgiving", "?", "2019-2020"]),
        (
            Need.ALWAYS,
            ["Who wrote it?", "Tell me about Warsaw", "Writers of the north", "Correct voltage for the pump?"],
        ),
    ],
)
def test_a_message_needs_the_documents_more_or_less(need, messages):
    assert {text: phrases.need(text)[0] for text in messages} == dict.fromkeys(messages, need)


@pytest.mark.parametrize(
    ("subject", "messages"),
    [
        ([], ["Summarize this document.", "tl;dr", "What’s this about?", "Give me a short summary in 3 bullet points"]),
        ([], ["Summarise this in 100 words", "Can you summarise it in German?", "What are the main points?"]),
        ([], ["이 문서를 요약해 줘", "总结一下这篇文章", "Fasse das Dokument zusammen", "Resume este documento"]),
        (["page", "12"], ["Summarise page 12", "What are the key points on page 12?"]),
        (
            None,
            ["Who wrote the Summary for Policymakers?", "When was the ferry resumed?", "Who has to write a summary?"],
        ),
    ],
)
def test_a_request_for_a_summary_is_told_from_a_question(subject, messages):
    assert {text: phrases.summary_subject(text) for text in messages} == dict.fromkeys(messages, subject)


@pytest.mark.parametrize(
    ("follow_up", "messages"),
    [
        (FollowUp.WHOLLY, ["Why?", "When did he die?", "How long is it?", "Tell me more"]),
        (FollowUp.CHANGES, ["and in 2019?", "What about adoption?", "那2019年呢？"]),
        (FollowUp.PARTLY, ["How long does it take to boil an egg?", "And who won the World Cup?"]),
        (FollowUp.NOT, ["What is photosynthesis?", "Who founded Warsaw?", "Name the river that crosses Paris."]),
    ],
)
def test_a_follow_up_is_told_from_a_new_question(follow_up, messages):
    assert {text: phrases.follow_up(text) for text in messages} == dict.fromkeys(messages, follow_up)
