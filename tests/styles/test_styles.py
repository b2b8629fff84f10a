"""Styles through the workspace and the commands."""

import hashlib
import json
import shutil

import numpy as np
import pytest

from kpedge import Cancelled, KpedgeError, Progress, Workspace
from kpedge.styles.probes import Probes, loops
from tests import tiny
from tests.support import PAIRS, ROOT, flip, kpedge, state_files

STRONG = {"loud": 10}


def fitting(events):
    return any(isinstance(event, Progress) and event.task.startswith("Fitting") for event in events)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_style_changes_the_answer_and_neither_the_prompt_nor_the_stored_state(
    loud, tiny_models, family, note, home, logits
):
    with Workspace(model=tiny_models[family]) as workspace:
        first = workspace.ask("Who?", note, styles={"loud": 1}, max_tokens=1)
        stored = [path.read_bytes() for path in state_files(home)]
        plain, zero, styled, _, _, _ = (
            workspace.ask("Who?", note, styles=styles, cache=cache, max_tokens=1)
            for styles, cache in [
                (None, True),
                ({"loud": 0}, True),
                ({"loud": 1}, True),
                ({"loud": -1}, True),
                ({"loud": 1}, False),
                (None, False),
            ]
        )
    built, unsteered, at_zero, restored, opposite, uncached, fresh = logits
    assert np.array_equal(built, restored) and np.array_equal(built, uncached)
    assert np.array_equal(unsteered, at_zero) and np.array_equal(unsteered, fresh)
    assert not any(np.allclose(*two, atol=0.02) for two in [(restored, unsteered), (restored, opposite)])
    assert (first.exact, plain.exact, zero.exact, styled.exact) == (False, True, True, False)
    assert styled.usage == plain.usage and styled.usage.restored_tokens
    assert stored and [path.read_bytes() for path in state_files(home)] == stored


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_style_works_with_no_pack(loud, tiny_models, family, logits):
    with Workspace(model=tiny_models[family]) as workspace:
        plain, styled = (workspace.ask("Who?", packs=[], styles=each, max_tokens=1) for each in (None, {"loud": 1}))
    assert styled.usage == plain.usage and not np.allclose(*logits, atol=0.02)


def test_a_converted_state_is_stored_without_the_style(loud, workspace, note, logits):
    for switch, styles in (("on", None), ("off", STRONG), ("off", None)):
        workspace.configure("flash_attention", switch)
        workspace.ask("Who?", note, styles=styles, max_tokens=1)
    assert np.allclose(logits[0], logits[2], atol=0.05) and not np.allclose(logits[0], logits[1], atol=0.05)


@pytest.mark.parametrize("packs", [["note"], []])
def test_the_style_of_a_chat_changes_without_reading_again_and_leaves_no_trace(loud, workspace, note, packs, logits):
    workspace.add(note)
    chat = workspace.chat(packs=packs)
    for styles in ({}, STRONG, {"loud": -10}, {}):
        chat.styles = styles
        chat.ask("Who is Biscuit?", max_tokens=1)
    first, second, third, last = (answer.usage for answer in chat.answers)
    assert [answer.exact for answer in chat.answers] == [True, False, False, True]
    assert third.restored_tokens > second.restored_tokens >= first.restored_tokens + first.prefilled_tokens - 1
    assert last.restored_tokens == first.restored_tokens

    unstyled = workspace.chat(resume=chat.id)
    for each in (chat, unstyled):
        each.ask("And the lamp?", max_tokens=1)
    assert np.allclose(logits[-2], logits[-1], atol=0.02)


def test_a_style_is_added_to_a_chat_only_once_even_if_a_turn_is_stopped(loud, workspace, note, logits):
    workspace.add(note)
    for stopped in ([], [{"loud": -3}, STRONG, STRONG]):
        chat = workspace.chat(packs=["note"])
        chat.ask("Who is Biscuit?", max_tokens=1)
        for chat.styles in stopped:
            stream = chat.stream("And the lamp?")
            next(stream)
            stream.close()
        chat.styles = STRONG
        chat.ask("And the lamp?", max_tokens=1)
    assert np.allclose(logits[1], logits[-1], atol=0.05) and not np.allclose(logits[1], logits[3], atol=0.05)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_style_does_not_fade_as_a_chat_goes_on(loud, tiny_models, family, logits):
    with Workspace(model=tiny_models[family]) as workspace:
        moved = []
        for turns in (0, 5):
            for styles in ({}, {"loud": 1}):
                chat = workspace.chat(packs=[])
                for _ in range(turns):
                    chat.ask("Tell me more about it.", max_tokens=1)
                chat.styles = styles
                chat.ask("Who?", max_tokens=1)
            moved.append(np.linalg.norm(logits[-1] - logits[-2 - turns]))
    early, late = moved
    assert late > early / 2 > 0


def test_a_style_that_fails_every_check_says_so(workspace, write, events, monkeypatch):
    monkeypatch.setattr(Probes, "is_fluent", lambda *_: False)
    workspace.make_style("loud", write("pairs.csv", PAIRS))
    assert "no strength of loud above 0 passed the checks" in events.notices


def test_a_fit_that_cannot_be_saved_lasts_while_the_model_is_loaded(workspace, write, events):
    write("home/styles/.lock/in-the-way", "")
    for expected in (True, False):
        events.clear()
        workspace.ask("Who?", packs=[], styles={"concise": 1}, max_tokens=1)
        assert fitting(events) == ("was not saved" in events.notices) == expected


def test_a_saved_chat_keeps_its_styles_while_they_exist(loud, workspace, events):
    chat = workspace.chat(packs=[], styles={"loud": 0.5})
    chat.ask("Who?", max_tokens=1)
    assert workspace.chat(resume=chat.id).styles == {"loud": 0.5}
    assert workspace.chat(resume=chat.id, styles={}).styles == {}
    workspace.remove_style("loud")
    assert workspace.chat(resume=chat.id).styles == {} and "has been removed" in events.notices


def test_a_style_is_remade_for_another_model_and_then_kept(loud, tmp_path, events):
    with Workspace(model=tiny.write(tmp_path / "other.gguf", seed=1), on_event=events) as workspace:
        assert not any(style.calibrated for style in workspace.styles())
        for expected in (True, False):
            events.clear()
            workspace.ask("Who?", packs=[], styles={"Loud": 1}, max_tokens=1)
            assert fitting(events) == expected
        assert [style.name for style in workspace.styles() if style.calibrated] == ["loud"]


def test_a_damaged_fit_is_made_again_and_damaged_pairs_are_reported(loud, workspace, home, events):
    before = workspace.styles()
    for path in (home / "styles").glob("fit-*"):
        flip(path, 200)
    workspace.ask("Who?", packs=[], styles={"loud": 1}, max_tokens=1)
    assert fitting(events) and workspace.styles() == before
    flip(home / "styles/style-loud.json", -40)
    assert "style-loud.json" in workspace.verify().damaged[0].path
    with pytest.raises(KpedgeError, match="not a readable style"):
        workspace.ask("Who?", styles={"loud": 1})
    workspace.remove_style("loud")
    assert not list((home / "styles").glob("*.json"))


def test_a_stopped_make_leaves_the_old_style(loud, write):
    def stop(event):
        if isinstance(event, Progress) and event.task.startswith("Fitting") and event.done:
            workspace.cancel()

    with Workspace(on_event=stop) as workspace:
        before = workspace.styles()
        with pytest.raises(Cancelled):
            workspace.make_style("loud", write("other.csv", "positive,negative\na,b\n"))
        assert workspace.styles() == before


def test_a_style_of_the_users_hides_a_built_in_one_until_it_is_removed(loud, workspace, write):
    assert not workspace.make_style("Formal", write("pairs.csv", PAIRS)).built_in
    assert [style.pairs for style in workspace.styles() if style.name.lower() == "formal"] == [2]
    workspace.remove_style("formal")
    with pytest.raises(KpedgeError, match="built in"):
        workspace.remove_style("formal")


@pytest.mark.parametrize(
    ("styles", "message"),
    [
        ({"pirate": 1}, "no style 'pirate'. Choose from casual, concise, defensive-code, formal"),
        ({"../formal": 1}, "cannot name a style"),
        ({"formal": float("nan")}, "cannot be nan"),
        ({"formal": 11}, "at most ±10"),
        ({"formal": "1"}, "cannot be '1'"),
        ({"formal": 1, "Formal": 1}, "named twice"),
        (["formal"], "maps names to strengths"),
    ],
)
def test_a_wrong_style_fails_before_the_model_is_needed(styles, message):
    with Workspace(model="no-such-model.gguf") as workspace:
        for call in (lambda: workspace.ask("Who?", styles=styles), lambda: workspace.chat(styles=styles)):
            with pytest.raises(KpedgeError, match=message):
                call()


def test_a_wrong_path_fails_before_a_style_is_fitted(workspace, events):
    with pytest.raises(KpedgeError, match="does not exist"):
        workspace.ask("Who?", "missing.txt", styles={"formal": 1})
    assert not fitting(events)


def test_a_model_with_no_values_is_refused(tmp_path, note):
    with Workspace(model=tiny.write(tmp_path / "mamba.gguf", "mamba")) as workspace:
        assert workspace.ask("Who?", note, max_tokens=1).exact
        with pytest.raises(KpedgeError, match=r"Styles do not work with mamba\.gguf.*no attention values.*--system"):
            workspace.ask("Who?", note, styles={"formal": 1})


def test_the_commands_make_list_and_use_styles_and_warn(loud):
    made = kpedge("style", "make", "noisy", "--pairs", "-", "--json", input=PAIRS)
    listed = json.loads(kpedge("style", "list", "--json").stdout)
    assert json.loads(made.stdout) == listed[-1] and listed[-1]["alpha"] > 0
    done = kpedge("ask", "Who?", "--no-packs", "--style", "loud=2", "--style", "noisy=2", "--max-tokens", 1, "--json")
    assert not json.loads(done.stdout)["exact"]
    assert "is past the safe range" in done.stderr and "are loud=1, noisy=1" in done.stderr
    assert kpedge("ask", "Who?", "--style", "loud=very").returncode == 2


@pytest.fixture
def kept_fit(smollm, home):
    """Fitting a real model takes a minute. So the fit is kept beside it, until the code that makes it changes."""
    parts = ("styles/*.py", "engine/*.py", "kv/*.py", "runtime/*.py", "store/styles.py", "store/built_in_styles/*")
    sources = [file for part in parts for file in ROOT.glob(f"kpedge/{part}")] + [*ROOT.glob("native/src/*")]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(sources))).hexdigest()
    (kept := smollm["Q8_0"].with_name("fits") / digest).mkdir(parents=True, exist_ok=True)
    shutil.copytree(kept, home / "styles")
    yield
    shutil.copytree(home / "styles", kept, dirs_exist_ok=True)


def test_a_real_model_turns_formal_or_plain_and_keeps_its_facts(kept_fit, real_workspace, note):
    def ask(question, *paths, strength):
        return real_workspace.ask(question, *paths, packs=[], styles={"formal": strength}, max_tokens=40).text

    questions = ("What is a volcano?", "Why do we sleep?", "How can I get fit?")
    plain, formal = ([ask(question, strength=strength).split() for question in questions] for strength in (-1, 1))
    plain_letters, formal_letters = (
        np.mean([len(word) for words in side for word in words]) for side in (plain, formal)
    )
    assert formal_letters > plain_letters * 1.05
    assert not any(map(loops, formal))
    assert "Biscuit" in ask("What is the cat called?", note, strength=1)


@pytest.mark.parametrize("styles", [{}, {"loud": 0.3}])
def test_a_draft_under_another_style_leaves_no_trace_in_the_chat(loud, workspace, note, logits, styles):
    workspace.add(note)
    for drafted in (False, True):
        chat = workspace.chat()
        chat.ask("Who is Biscuit?", max_tokens=4)
        if drafted:
            chat.styles = STRONG
            chat.prepare("Which lamp?")
        chat.styles = styles
        chat.ask("Which lamp?", max_tokens=1)
    assert np.array_equal(logits[1], logits[3])
