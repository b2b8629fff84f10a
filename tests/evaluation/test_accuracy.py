import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import KpedgeError, Workspace
from kpedge.evaluation import accuracy, invented, metrics, questions
from kpedge.evaluation.questions import Case
from tests.support import kpedge

TEXT = st.text(st.sampled_from("ab é한🦆,;|\"'[]\\"), min_size=1).map(str.strip).filter(bool)


@given(rows=st.lists(st.tuples(TEXT, st.lists(TEXT, max_size=3)), min_size=1, max_size=4), as_csv=st.booleans())
def test_a_file_gives_back_what_was_written(rows, as_csv):
    table = io.StringIO()
    csv.writer(table).writerows([("question", "answers"), *((text, json.dumps(answers)) for text, answers in rows)])
    lines = "\n".join(json.dumps({"question": text, "answers": answers}) for text, answers in rows)
    assert questions.parse("f", table.getvalue() if as_csv else lines) == [Case(*row) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "Question;Answer\nWhen?;1987 | later",
        "question,answers\nWhen?,\"['1987', 'later']\"",
        '{"question": "When?", "answer": [1987, "later"]}',
        '{"question": "When?", "answers": [{"text": "1987"}, {"text": "later"}]}',
        '[{"question": "When?", "answers": {"text": ["1987", "later"]}}]',
    ],
)
def test_answers_are_read_as_people_write_them(text):
    assert questions.parse("f", text) == [Case("When?", ["1987", "later"])]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("question,answers\nWhen?,\n", {}, "no answers in line 2"),
        ('{"answers": ["a"]}', {}, "no question in line 1"),
        ("q,a\n1,2", {}, "columns question and answers"),
        ("question,answers\nWhen?,1987", {}, "no packs"),
        ("question,answers\nWhen?,1987", {"packs": ["absent"]}, "no pack 'absent'"),
        ("question,answers\nWhen?,1987", {"calibrate": True}, "needs 20 questions"),
        ("question,answers\nWhen?,1987", {"limit": 0}, "limit"),
    ],
)
def test_bad_input_is_refused_before_the_model_runs(write, content, options, message):
    with pytest.raises(KpedgeError, match=message):
        Workspace(model="absent.gguf").evaluate(write("questions.csv", content), **options)


@pytest.mark.parametrize(
    ("answer", "expected", "right"),
    [
        ("It has nine beds.", "9 bed", True),
        ("Kaidu's grandfather was Ögedei.", "the ogedei", True),
        ("It holds 14,000 litres.", "14000", True),
        ("It opened in 1994.", "4", False),
        ("灯塔建于1902年。", "1902年", True),
        ("The grade was A.", "A", True),
        ("It was a B.", "A", False),
        ("Vitamin C", "Vitamin A", False),
        ("It is in C#.", "C++", False),
        ("No, it is closed.", "no", True),
        ("3명입니다", "3명", True),
    ],
)
def test_an_answer_is_right_if_it_has_the_expected_words(answer, expected, right):
    assert metrics.contains(answer, expected) == right


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1, max_size=20))
def test_auroc_and_intervals_follow_their_definitions(sample):
    wins = [(a > b) + (a == b) / 2 for a, good in sample if good for b, other in sample if not other]
    assert metrics.auroc(*zip(*sample, strict=True)) == (pytest.approx(sum(wins) / len(wins)) if wins else None)
    low, high = metrics.interval(hits := sum(good for _, good in sample), len(sample))
    assert 0 <= low <= hits / len(sample) + 1e-9 and hits / len(sample) - 1e-9 <= high <= 1


def test_the_command_scores_questions_and_lists_the_misses(real_workspace, smollm, note, write):
    real_workspace.add(note)
    rows = "What is the cat called?,Biscuit\nWhen was the lamp replaced?,1066\nUnasked?,x"
    done = kpedge("eval", write("q.csv", f"question,answers\n{rows}"), "--limit", 2, "--model", smollm["Q8_0"])
    assert done.returncode == 0 and "1 of 2" in done.stdout and "uncalibrated" in done.stdout
    assert done.stdout.startswith("Missed: When was the lamp replaced?\n  expected  1066\n")


def test_calibrating_on_invented_facts_changes_later_answers_and_leaves_no_pack(workspace, note, home, monkeypatch):
    monkeypatch.setattr(accuracy, "ANSWER_TOKENS", 12)
    monkeypatch.setattr(accuracy, "_LEAST_ANSWERS", 4)
    monkeypatch.setattr(invented, "_TOWNS", 1)
    before = workspace.ask("What is the cat called?", note, max_tokens=12)
    found = workspace.evaluate(limit=12, calibrate=True)  # A tiny model gets all of them wrong.
    after = Workspace().ask("What is the cat called?", note, max_tokens=12)
    assert (before.calibrated, found.calibrated, after.calibrated) == (False, True, True)
    assert after.confidence < before.confidence and after.text == before.text
    assert len(found.misses) == found.questions - found.right
    assert workspace.packs() == [] and not list(home.glob(".eval-*"))


def test_each_invented_answer_is_in_the_text():
    text, cases = invented.gazetteer()
    assert all(answer in text for case in cases for answer in case.answers)
    assert len({case.question for case in cases}) == len(cases) >= 100
