import pytest

from kpedge import KpedgeError, Workspace
from tests import tiny
from tests.support import HANDBOOK, long_text


def test_earlier_turns_but_the_last_are_not_read_again(real_workspace, note):
    real_workspace.add(HANDBOOK)
    chat = real_workspace.chat()
    pieces = list(chat.stream("How long does the crossing take?", max_tokens=24))
    assert "".join(pieces) == chat.answers[0].text and "95" in chat.answers[0].text
    real_workspace.ask("Who?", note, max_tokens=1)
    assert chat.ask("Thanks!", max_tokens=2).sources == []
    beds, boat = (chat.ask(question, max_tokens=8).usage for question in ("How many beds?", "When is the boat?"))
    assert boat.restored_tokens > beds.restored_tokens + chat.answers[0].usage.generated_tokens > 700


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_resumed_chat_goes_on_as_the_live_one_does(tiny_models, note, family):
    with Workspace(model=tiny_models[family]) as workspace:
        workspace.add(note)
        live = workspace.chat(packs=["note"], system="Be brief.")
        live.ask("Who is Biscuit?", max_tokens=4)
        resumed = workspace.chat(resume=live.id)
        assert (resumed.questions, resumed.answers) == (live.questions, live.answers)
        one, other = (chat.ask("And the lamp?", max_tokens=1) for chat in (live, resumed))
        assert one.text == other.text
        assert (
            one.usage.restored_tokens + one.usage.prefilled_tokens
            == other.usage.restored_tokens + other.usage.prefilled_tokens
        )
        assert [(chat.title, chat.turns) for chat in workspace.chats()] == [("Who is Biscuit?", 3)]


@pytest.mark.parametrize("embedding_model", ["off", "auto"])
def test_a_follow_up_is_routed_with_its_context(embedder, workspace, write, embedding_model):
    workspace.configure("embedding_model", embedding_model)
    workspace.add(write("lease.txt", "The rent is 900 euros a month."), pack="all")
    for name, subject in {
        "a": "Rainfall in Bergen",
        "b": "Revenue of the bakery",
        "c": "Attendance at the zoo",
    }.items():
        for year in (2018, 2019):
            workspace.add(write(f"{name}{year}.txt", f"{subject} was high in {year}."), pack="all")
    chat = workspace.chat()
    turns = {
        "What was the revenue of the bakery in 2018?": "Revenue of the bakery was high in 2018.",
        "and in 2019?": "Revenue of the bakery was high in 2019.",
        "Why?": "Revenue of the bakery was high in 2019.",
        "What was the rainfall in 2018?": "Rainfall in Bergen was high in 2018.",
        "And the rent?": "The rent is 900 euros a month.",
    }
    assert [chat.ask(question, max_tokens=1).sources[0].text for question in turns] == list(turns.values())
    for question in ("Who composed Turandot?", "How long does it take to boil an egg?", "And who won the World Cup?"):
        assert not chat.ask(question, max_tokens=1).found
    assert workspace.chat(resume=chat.id).ask("Summarise this", max_tokens=1).sources[0].path.endswith("lease.txt")


def test_a_saved_chat_follows_its_pack_when_that_is_renamed(workspace, note):
    workspace.add(note)
    chat = workspace.chat(packs=["note"])
    chat.ask("Who is Biscuit?", max_tokens=1)
    workspace.rename("note", "cats")
    assert workspace.chat(resume=chat.id).ask("And the lamp?", max_tokens=1).sources[0].pack == "cats"


def test_the_oldest_turns_go_when_the_context_fills(tmp_path, events, note):
    with Workspace(model=tiny.write(tmp_path / "short.gguf", context=768), on_event=events) as workspace:
        workspace.add(note)
        chat = workspace.chat()
        for _ in range(14):
            usage = chat.ask("Who is Biscuit?", max_tokens=8).usage
            assert usage.restored_tokens + usage.prefilled_tokens + 8 <= 768
        assert "no longer sees the oldest" in events.notices and workspace.chats()[0].turns == 14


def test_leaving_the_loop_stops_the_turn_and_frees_the_model(workspace, write):
    workspace.add(write("long.txt", long_text()))
    chat = workspace.chat()
    for _ in chat.stream("The comet?", temperature=1, seed=0):
        with pytest.raises(KpedgeError, match="busy on this thread"):
            workspace.ask("The walrus?")
        break
    assert chat.answers == workspace.chats() == []
    assert chat.ask("The comet?", max_tokens=4).text == workspace.ask("The comet?", max_tokens=4).text


def test_the_evidence_of_an_earlier_turn_is_not_in_the_next_prompt(workspace, write):
    workspace.add(
        write("a.txt", "The Aldous mill opened in 1840."), write("b.txt", "The Brantley forge opened in 1902.")
    )
    chat, first = workspace.chat(), "Which is older, Aldous mill or Brantley forge?"
    assert len(chat.ask(first, max_tokens=1).sources) == 2
    live = chat.ask("When did the Aldous mill open?", max_tokens=1).usage
    told = workspace.ask(chat.questions[1], history=[(first, chat.answers[0].text)], max_tokens=1).usage
    assert live.restored_tokens + live.prefilled_tokens == told.restored_tokens + told.prefilled_tokens


def test_a_chat_can_be_removed_and_a_damaged_one_hides_no_other(workspace, events, home):
    chats = [workspace.chat(packs=[]) for _ in range(2)]
    for chat in chats:
        chat.ask("Hello", max_tokens=1)
    (home / f"chats/{chats[0].id}.json").write_text("{")
    assert [chat.id for chat in workspace.chats()] == [chats[1].id] and "not a readable chat" in events.notices
    assert [each.path for each in workspace.verify().damaged] == [str(home / f"chats/{chats[0].id}.json")]
    workspace.remove_chat(chats[1].id)
    for id in (chats[1].id, "../settings"):
        with pytest.raises(KpedgeError, match="There is no chat"):
            workspace.chat(resume=id)


def test_closing_the_workspace_ends_a_stream_that_was_left_unfinished(workspace):
    chat = workspace.chat(packs=[])
    with pytest.raises(ZeroDivisionError), workspace:
        next(stream := chat.stream("Hello", max_tokens=8))
        raise ZeroDivisionError
    assert list(stream) == chat.answers == [] and chat.ask("Hello", max_tokens=1).usage.generated_tokens


@pytest.mark.parametrize("history", [[{"role": "user", "content": "Hello"}], ["Hi"], [("Who?", 1)], [("Who?",)]])
def test_a_history_that_is_not_pairs_of_texts_is_refused(workspace, history):
    with pytest.raises(KpedgeError, match="pairs of texts"):
        workspace.ask("Hello", history=history)


def test_a_turn_that_could_not_be_saved_is_saved_with_the_next(workspace, monkeypatch, events):
    def fail(*_, **__):
        raise KpedgeError("The disk is full.")

    chat = workspace.chat(packs=[])
    chat.ask("one", max_tokens=1)
    with monkeypatch.context() as patch:
        patch.setattr("kpedge.store.chats.append", fail)
        chat.ask("two", max_tokens=1)
    chat.ask("three", max_tokens=1)
    assert "not saved" in events.notices and workspace.chat(resume=chat.id).questions == ["one", "two", "three"]
