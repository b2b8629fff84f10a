"""Questions as people in a hurry type them."""

import pytest

from kpedge.text import languages, shorthand


@pytest.mark.parametrize("question", ["van mot due", "price per sack", "son birthday"])
def test_a_word_that_english_shares_makes_no_question_foreign(question):
    assert languages.may_be_english(question)


def test_short_forms_are_spelled_out_only_where_they_can_mean_nothing_else():
    assert shorthand.spelled_out("r we insured for 9 ppl") == "are we insured for 9 people"
    assert shorthand.spelled_out("policy no?") == "policy number?"
    for text in ("is the policy no longer valid", "can r read my-ppl.csv", "h&r the firm"):
        assert shorthand.spelled_out(text) == text


@pytest.fixture
def source(workspace, write, tmp_path):
    """The name of the file that answers."""

    def asking(files, question, *history):
        for name, text in files.items():
            write(f"papers/{name}", text)
        workspace.add(tmp_path / "papers", lazy=True)
        return workspace.ask(question, history=history or None, max_tokens=1).sources[0].path.rpartition("/")[2]

    return asking


def test_one_firms_quote_does_not_answer_for_another(source):
    files = {
        "quote Alder.txt": "This offer is from Alder Joinery. Delivery takes ten weeks.",
        "quote Birch doors.txt": "This offer is from Birch and Sons. The lead time for the doors is six weeks.",
    }
    assert source(files, "alder lead time for doors") == "quote Alder.txt"
    assert source(files, "lead time for doors") == "quote Birch doors.txt"


def test_a_question_with_no_subject_is_about_the_answer_before(source):
    files = {"tax.txt": "Corporation tax is £700, due by 1 May.", "rent.txt": "Rent due. It is due when it falls due."}
    assert source(files, "due when", ("corporation tax how much", "£700.")) == "tax.txt"


def test_a_pronoun_stands_for_the_person_of_the_last_answer(source):
    files = {"rules.txt": "The first aider is Ann Lee.", "team.txt": "The number of Ann Lee is 555 0100."}
    assert source(files, "whats her number", ("whos the first aider", "Ann Lee.")) == "team.txt"
