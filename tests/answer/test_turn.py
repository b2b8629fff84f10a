import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kpedge import Cancelled, KpedgeError, Piece, Progress, Workspace
from kpedge.runtime.prompt import Prompts
from tests import tiny
from tests.support import HANDBOOK, NOTE, TOPICS, long_text, state_files


def test_a_document_is_read_once_and_cited(real_workspace, events):
    first = real_workspace.ask("How long does the crossing take?", HANDBOOK, max_tokens=32)
    assert "95" in first.text
    assert first.text == "".join(event.text for event in events if isinstance(event, Piece))
    assert first.sources[0].location == "Getting there, lines 5-7"
    assert first.usage.restored_tokens == 0

    events.clear()
    second = real_workspace.ask("How many beds does the cottage have?", HANDBOOK, max_tokens=32)
    assert "nine beds" in second.sources[0].text
    assert second.usage.restored_tokens > 600 > 100 > second.usage.prefilled_tokens
    assert not any(isinstance(event, Progress) for event in events)
    assert real_workspace.packs() == []


@pytest.mark.parametrize("flash", ["on", "off"])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_restored_answers_equal_uncached_ones_in_every_family(tiny_models, note, family, flash):
    with Workspace(model=tiny_models[family]) as workspace:
        workspace.configure("flash_attention", flash)
        workspace.add(note)
        for question in ("Who is Biscuit?", "When was the lamp replaced?"):
            restored = workspace.ask(question, max_tokens=20, temperature=1, seed=3)
            read = workspace.ask(question, max_tokens=20, temperature=1, seed=3, cache=False)
            assert restored.text == read.text
            assert restored.usage.restored_tokens == workspace.packs()[0].tokens > tiny.WINDOW
            assert restored.usage.restored_tokens + restored.usage.prefilled_tokens == read.usage.prefilled_tokens


def test_restored_answers_equal_uncached_ones_on_xquad(real_workspace, write, data):
    with (data / "xquad_en.jsonl").open(encoding="utf-8") as lines:
        article = json.loads(next(lines))
    path = write("article.txt", article["paragraphs"][1])
    real_workspace.add(path)
    for row in [row for row in article["questions"] if row["paragraph"] == 1][:3]:
        restored, read = (real_workspace.ask(row["question"], max_tokens=16, cache=cache) for cache in (True, False))
        assert restored.text == read.text and restored.usage.restored_tokens > 0


def test_no_cache_stores_nothing(workspace, note, home):
    workspace.ask("Who?", note, cache=False, max_tokens=1)
    assert not (home / "cache").exists()


def test_instructions_change_the_prompt_but_not_the_state(workspace, note, home):
    workspace.ask("Who?", note, max_tokens=1)
    plain = workspace.ask("Who?", note, max_tokens=1).usage
    instructed = workspace.ask("Who?", note, max_tokens=1, system="Answer in French.").usage
    assert instructed.restored_tokens == plain.restored_tokens
    assert instructed.prefilled_tokens > plain.prefilled_tokens
    assert len(state_files(home)) == 1


def test_two_banks_are_never_joined(workspace, events, note, write):
    alone = workspace.ask("Who is Biscuit?", note, max_tokens=16, temperature=1, seed=0, cache=False)
    workspace.add(note, write("other.txt", long_text()))
    workspace.ask("What about the walrus?", max_tokens=16)
    after = workspace.ask("Who is Biscuit?", max_tokens=16, temperature=1, seed=0)
    assert after.text == alone.text
    assert after.usage.restored_tokens + after.usage.prefilled_tokens == alone.usage.prefilled_tokens


@pytest.mark.parametrize(("family", "reuses"), [("qwen3", True), ("gemma3", False), ("lfm2", False)])
def test_a_prefix_that_the_prompt_does_not_start_with_is_cut_only_if_safe(
    tiny_models, note, monkeypatch, family, reuses
):
    true_prefix = Prompts.prefix
    with Workspace(model=tiny_models[family]) as workspace:
        expected = workspace.ask("Who?", note, max_tokens=4, cache=False)
        monkeypatch.setattr(Prompts, "prefix", lambda self, bank: [*true_prefix(self, bank), 7])
        workspace.ask("Who?", note, max_tokens=1)
        answer = workspace.ask("Who?", note, max_tokens=4)
    assert answer.text == expected.text
    assert (answer.usage.restored_tokens > 0) == reuses


def test_a_long_file_becomes_banks_and_only_the_one_asked_about_is_read(workspace, events, write, home):
    workspace.configure("bank_tokens", 600)
    path = write("long.txt", long_text())
    answer = workspace.ask("What is the number of the quartz?", path, max_tokens=1)
    assert "quartz" in answer.sources[0].text
    assert len(state_files(home)) == 1
    for topic in TOPICS:
        assert topic in workspace.ask(f"And the {topic}?", path, max_tokens=1).sources[0].text


def test_a_question_that_matches_nothing_says_so(workspace, events, note, write):
    workspace.configure("bank_tokens", 600)
    workspace.add(note, write("long.txt", long_text()))
    answer = workspace.ask("Xylophone?")
    assert (answer.found, answer.sources) == (False, [])
    assert not workspace.ask("Xylophone?", packs=["long"]).found
    assert workspace.ask("Xylophone?", note.with_name("long.txt"), max_tokens=1).sources
    assert "from its start" in events.notices


def test_nothing_is_cut_silently_when_the_context_is_small(tmp_path, events, write):
    with Workspace(model=tiny.write(tmp_path / "short.gguf", context=512), on_event=events) as workspace:
        workspace.add(write("long.txt", long_text()))
        assert workspace.show("long", text=True).files[0].text == long_text()
        assert workspace.ask("The comet?").finish_reason == "length"
        assert "context is full" in events.notices
        with pytest.raises(KpedgeError, match=r"The question has .* room for"):
            workspace.ask("The comet? " * 100)


def test_a_bank_made_for_a_longer_context_is_refused(workspace, tmp_path, write):
    workspace.add(write("long.txt", long_text()), lazy=True)
    with (
        Workspace(model=tiny.write(tmp_path / "short.gguf", context=512)) as short,
        pytest.raises(KpedgeError, match="can see 512"),
    ):
        short.ask("The walrus?", cache=False)


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        (" \n", {}, "empty"),
        ("Who?", {"max_tokens": 0}, "max_tokens"),
        ("Who?", {"temperature": float("nan")}, "temperature"),
        ("Who?", {"packs": ["missing"]}, "no pack 'missing'"),
    ],
)
def test_a_bad_request_fails_before_a_model_is_needed(question, options, message):
    with Workspace(model="smollm2-1.7b") as workspace, pytest.raises(KpedgeError, match=message):
        workspace.ask(question, **options)


def test_a_bad_file_fails_before_a_model_is_needed(write):
    with Workspace(model="smollm2-1.7b") as workspace, pytest.raises(KpedgeError, match=r"bad\.pdf is damaged"):
        workspace.ask("Who?", write("bad.pdf", "%PDF-1.4"))


@pytest.mark.parametrize("moment", [Progress, Piece])
def test_cancel_then_retry_gives_the_usual_answer(workspace, note, moment):
    expected = workspace.ask("Who?", note, max_tokens=16, temperature=1, seed=0, cache=False)
    armed = [True]

    def cancel_from_another_thread(event):
        if isinstance(event, moment) and getattr(event, "unit", "tokens") == "tokens" and armed and armed.pop():
            thread = threading.Thread(target=other.cancel)
            thread.start()
            thread.join()

    with Workspace(on_event=cancel_from_another_thread) as other:
        with pytest.raises(Cancelled):
            other.ask("Who?", note, max_tokens=16, temperature=1, seed=0)
        other.cancel()
        assert other.ask("Who?", note, max_tokens=16, temperature=1, seed=0).text == expected.text


def test_threads_that_share_a_workspace_get_their_own_answers(workspace, write):
    paths = [write(f"{topic}.txt", f"{topic}. {NOTE}") for topic in TOPICS]

    def ask(path):
        return workspace.ask("Who?", path, max_tokens=8, temperature=1, seed=0).text

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, paths)) == list(map(ask, paths))
