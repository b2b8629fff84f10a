import threading

import pytest

from kpedge import Cancelled, KpedgeError, Progress, Workspace
from kpedge.engine import backend
from kpedge.engine.context import Context
from tests import tiny
from tests.support import HANDBOOK, long_text, state_files

QUESTIONS = ["What number has the comet?", "And the walrus?", "Thanks!", "What number has the saffron?"]


@pytest.fixture
def read(monkeypatch):
    """The length of every batch that the engine reads."""
    lengths, decode = [], Context._decode

    def counted(context, tokens, outputs):
        decode(context, tokens, outputs)
        lengths.append(len(tokens))

    monkeypatch.setattr(Context, "_decode", counted)
    return lengths


def type_in(chat, question):
    """With a slip that is mended."""
    drafts = [question[:end] for end in range(4, len(question), 5)]
    for number, draft in enumerate([*drafts, question[:-3] + " violin orchard", question[:-3]]):
        chat.prepare(draft, typing=number % 3 > 0)
    chat.prepare(question)


def seen(answer):
    return answer.text, answer.sources, answer.usage.restored_tokens + answer.usage.prefilled_tokens


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_prepared_chat_gives_the_same_answers_with_nothing_left_to_read(tiny_models, write, family):
    with Workspace(model=tiny_models[family]) as workspace:
        workspace.add(write("long.txt", long_text()))
        plain, prepared = workspace.chat(), workspace.chat()
        for question in QUESTIONS:
            expected = plain.ask(question, max_tokens=8)
            type_in(prepared, question)
            answer = prepared.ask(question, max_tokens=8)
            assert seen(answer) == seen(expected)
            assert answer.usage.prefilled_tokens == 0 < expected.usage.prefilled_tokens


def test_a_draft_is_completed_and_a_wrong_guess_costs_only_the_rest(real_workspace, note, read):
    real_workspace.add(note)
    question = "What is the name of the cat that belongs to the keeper of the lighthouse?"
    expected, chat = real_workspace.chat().ask(question, max_tokens=12), real_workspace.chat()
    chat.prepare(question.removesuffix("ghthouse?"), typing=True)
    read.clear()
    chat.prepare(question.removesuffix("se?"), typing=True)
    assert not read
    answer = chat.ask(question, max_tokens=12)
    assert seen(answer) == seen(expected) and answer.usage.prefilled_tokens == 0

    chat = real_workspace.chat()
    chat.prepare(question.replace("lighthouse?", "harb"), typing=True)
    answer = chat.ask(question, max_tokens=12)
    assert seen(answer) == seen(expected)
    assert backend.has_gpu() or 0 < answer.usage.prefilled_tokens < expected.usage.prefilled_tokens


@pytest.mark.parametrize("packs", [None, []])
def test_a_draft_follows_the_styles(workspace, note, packs):
    workspace.add(note)
    workspace.calibrate_style("formal")
    expected = workspace.chat(packs=packs, styles={"formal": 1}).ask("Who is Biscuit?", max_tokens=8)
    for drafted, left in (({"formal": 1}, False), ({"formal": 0.5}, True), ({}, True)):
        chat = workspace.chat(packs=packs, styles=drafted)
        chat.prepare("Who is Biscuit?")
        chat.styles = {"formal": 1}
        answer = chat.ask("Who is Biscuit?", max_tokens=8)
        assert seen(answer) == seen(expected) and bool(answer.usage.prefilled_tokens) == left


def test_a_draft_says_nothing_and_stores_nothing(workspace, write, home, events, read):
    file = write("long.txt", long_text())
    workspace.add(file, lazy=True)
    workspace.load()
    chat, stored = workspace.chat(styles={"concise": 1}), (home / "packs.sqlite").read_bytes()
    events.clear()
    read.clear()
    chat.prepare(QUESTIONS[0])
    assert not read and not any(style.calibrated for style in workspace.styles())
    chat.styles = {}
    for draft in ("", " ", "x" * 2_000_000, "comet " * 5000, "Summarise this", "Who composed Turandot?", *QUESTIONS):
        chat.prepare(draft)
    file.write_text("The comet has gone.")
    chat.prepare(QUESTIONS[0])
    assert read and list(events) == [] and workspace.chats() == []
    assert not list((home / "cache").rglob("*")) and (home / "packs.sqlite").read_bytes() == stored
    assert chat.ask(QUESTIONS[0], max_tokens=1).sources[0].text == "The comet has gone."


def test_a_bank_without_a_state_is_read_a_batch_for_each_key(workspace, write, home, read):
    workspace.add(write("short.txt", long_text(["comet"]) * 3), lazy=True)
    expected = workspace.ask(QUESTIONS[0], max_tokens=8, cache=False)
    chat, batch = workspace.chat(), max(read)
    for _ in range(2):
        read.clear()
        chat.prepare(QUESTIONS[0], typing=True)
        assert sum(read) <= batch
    chat.prepare(QUESTIONS[0])
    read.clear()
    assert seen(chat.ask(QUESTIONS[0], max_tokens=8)) == seen(expected)
    assert sum(read) <= expected.usage.prefilled_tokens - batch + 8 and len(state_files(home)) == 1


def test_other_work_in_between_costs_only_the_head_start(workspace, note):
    workspace.add(note)
    expected, chat = workspace.ask("Who is Biscuit?", max_tokens=8), workspace.chat()
    chat.prepare("Who is Biscuit?")
    workspace.ask("Hello", packs=[], max_tokens=2)
    assert (
        answer := chat.ask("Who is Biscuit?", max_tokens=8)
    ).usage == expected.usage and answer.text == expected.text


def test_a_question_stops_the_work_on_an_older_draft(real_workspace, read, monkeypatch):
    chat, begun, begin = real_workspace.chat(packs=[]), threading.Event(), Context.begin
    real_workspace.load()
    monkeypatch.setattr(Context, "begin", lambda self, cells: (begin(self, cells), begun.set()))
    read.clear()
    thread = threading.Thread(target=chat.prepare, args=[HANDBOOK.read_text() * 8])
    thread.start()
    assert begun.wait(60)
    assert chat.ask("Hello", max_tokens=1).usage.generated_tokens == 1
    thread.join()
    assert sum(read) < 5000


def test_a_stopped_build_goes_on_inside_its_bank(write, home, tmp_path, read):
    def stop(event):
        if isinstance(event, Progress) and event.task.startswith("Reading") and event.done and not stopped:
            stopped.append(event.done)
            workspace.cancel()

    stopped, file = [], write("short.txt", long_text(["comet"]) * 3)
    with Workspace(on_event=stop) as workspace, Workspace(tmp_path / "other") as other:
        with pytest.raises(Cancelled):
            workspace.add(file)
        workspace.ask("Hello", packs=[], max_tokens=1)
        workspace.load()
        read.clear()
        workspace.sync()
        assert sum(read) == workspace.packs()[0].tokens - stopped[0]
        other.add(file)
    assert state_files(home)[0].read_bytes() == state_files(tmp_path / "other")[0].read_bytes()


def test_a_retry_takes_the_place_of_the_last_answer_once_it_is_whole(workspace, note):
    workspace.add(note)
    chat = workspace.chat()
    with pytest.raises(KpedgeError, match="no answer to try again"):
        chat.retry()
    first, second = (chat.ask(question, max_tokens=8) for question in ("Who is Biscuit?", "And the lamp?"))
    for _ in chat.retry(temperature=2, seed=1):
        break
    assert chat.answers == [first, second]
    assert "".join(chat.retry(max_tokens=8, temperature=0)) == second.text
    other = "".join(chat.retry(max_tokens=8, temperature=2, seed=1))
    assert other != second.text
    assert [answer.text for answer in workspace.chat(resume=chat.id).answers] == [first.text, other]


def test_packs_can_change_between_two_turns(workspace, note, write):
    workspace.add(note, write("lease.txt", "The rent is 900 euros a month."))
    chat = workspace.chat(packs=["note"])
    chat.ask("Who is Biscuit?", max_tokens=1)
    chat.packs = ["lease"]
    assert chat.ask("What is the rent?", max_tokens=1).sources[0].pack == "lease"
    assert workspace.chat(resume=chat.id).packs == ["lease"]
    assert [len(workspace.chats(words)) for words in ("RENT biscuit", "rent walrus")] == [1, 0]
