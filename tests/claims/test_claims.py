import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import KpedgeError
from kpedge.claims import marks, statements
from kpedge.documents.passages import Passage
from kpedge.store.packs import Excerpt
from kpedge.text.sentences import sentences

TEXT = st.text(st.sampled_from("aA1 .,?!\n。灯é\u0301-*`'\"·|:"), max_size=60)
ROW = "name: Ann Lee; dept: Sales; salary: 52000; bonus: 3000; room: 12"
DOGS = "Dogs are allowed in the office, but cats are not allowed."
FEES = "Die Gebühr wird am 3. Mai fällig. Die Miete wird am 1. Juni fällig."
WRAPPED = "The tower, begun in 1850, was finished and opened to the public in\n1887."


BOAT = "The supply boat leaves Port Ansel on Tuesday. The crossing takes 95 minutes. The boat does not sail in a storm."
BUILT = "Dr. Ada Quill built the cottage in 1887, and Tom Reed painted the lighthouse in 1902."
PAYS = "The owner pays the yard 565 pounds a month."

TRUE = [
    (BOAT, "According to the text, the crossing takes 95 minutes."),
    (BOAT, "The boat departs from Port Ansel on Tuesday."),
    (BUILT, "Ada Quill built the cottage."),
    ("The cottage has nine beds.", "The cottage has **9** beds."),
    ("The tank holds 14,000 litres.", "The tank holds 14000 litres."),
    (DOGS, "Yes, dogs are allowed in the office."),
    (ROW, "Ann Lee's salary is 52,000."),
    (WRAPPED, "The tower was finished and opened to the public in 1887."),
    (FEES, "Die Gebühr wird am 3. Mai fällig."),
    ("Parking is not provided.", "Parking is not provided."),
]
FALSE = [
    ("Visitors must never:\n- Light fires.\n- Feed the seals.", "Feed the seals."),
    (BOAT, "The crossing takes 59 minutes."),
    (BOAT, "The crossing takes 95 hours."),
    (BOAT, "The boat leaves Port Ansel on Friday."),
    (BOAT, "The boat sails in a storm."),
    (BUILT, "Tom Reed built the cottage."),
    (BUILT, "Ada Quill built the cottage in 1902."),
    (PAYS, "The yard pays the owner 565 pounds a month."),
    ("Sales fell by 4% in March.", "Sales rose by 4% in March."),
    ("Expenses are filed before the trip.", "Expenses are filed after the trip."),
    ("The fee is $50.", "The fee is €50."),
    (DOGS, "Dogs are not allowed in the office."),
    (ROW, "Ann Lee's salary is 3000."),
    (FEES, "Die Gebühr wird am 3. Juni fällig."),
    ("The password is blueberry42.", "The password is bluebird42."),
    ("Ann has hypertension.", "Ann has hyperthyroidism."),
    ("年假是十五天。", "年假是五十天。"),
    ("담당자는 김민수입니다.", "담당자는 김민지입니다."),
]


def test_a_truth_gets_its_tick_and_a_falsehood_of_the_same_words_does_not(helpers, workspace, write):
    def verdicts(cases):
        return {claim: workspace.check(claim, write("a.txt", passage)).verdict for passage, claim in cases}

    assert {claim: each for claim, each in verdicts(TRUE).items() if each != "supported"} == {}
    assert [claim for claim, each in verdicts(FALSE).items() if each == "supported"] == []


def test_each_claim_of_a_text_has_its_own_mark_and_passage(helpers, workspace, write):
    workspace.add(write("boat.txt", BOAT), write("house.txt", "The cottage has nine beds."), pack="island")
    checked = workspace.check("So:\n\n1. The cottage has nine beds.\n2. The boat sails in a storm.\n3. Puffins juggle.")
    assert [claim.verdict for claim in checked.claims] == ["supported", "contradicted", "unverified"]
    assert checked.verdict == "contradicted"
    assert [claim.quote for claim in checked.claims] == ["The cottage has nine beds.", BOAT.split(". ")[2], ""]
    assert [checked.sources[claim.source].path[-8:] for claim in checked.claims[:2]] == ["ouse.txt", "boat.txt"]


def test_a_pronoun_stands_for_the_subject_before_it(helpers, workspace, write):
    harbour = "The ferry leaves at noon. It has a café.\n\nThe museum is free. The guides speak Welsh. Dogs must wait."
    workspace.add(write("harbour.txt", f"{BOAT}\n\n{harbour}"), lazy=True)
    expected = {
        "The crossing takes 95 minutes. It is free.": "unverified",
        "The ferry leaves at noon. However, it's free.": "unverified",
        "The museum is free. It has a café.": "unverified",
        "Dogs must wait. They speak Welsh.": "unverified",
        "It is free.": "unverified",
        "The museum opens daily. It is old. It is free.": "supported",
        "The guides wear hats. They speak Welsh.": "supported",
        "The ferry leaves at noon. It has a café.": "supported",
        "It has a café.": "supported",
        "They speak Welsh.": "supported",
        "It takes 95 minutes to cross.": "supported",
        "The crossing is rough. It takes 59 minutes.": "contradicted",
    }
    last = {text: workspace.check(text).claims[-1] for text in expected}
    assert {text: claim.verdict for text, claim in last.items()} == expected
    assert all(text.endswith(claim.text) for text, claim in last.items())


def test_without_its_model_only_a_quotation_is_marked(workspace, write, events):
    checked = workspace.check(
        "The crossing takes 95 minutes. The trip lasts 95 minutes. The crossing takes 59 minutes.",
        write("boat.txt", BOAT),
    )
    assert [claim.verdict for claim in checked.claims] == ["supported", "unverified", "contradicted"]
    assert "word for word" in events.notices


@pytest.mark.parametrize(("text", "cause"), [(" ", "is empty"), ("The boat leaves.", "no documents")])
def test_there_must_be_a_text_and_a_document(workspace, text, cause):
    with pytest.raises(KpedgeError, match=cause):
        workspace.check(text)


@pytest.mark.parametrize(
    ("answer", "admits"),
    [
        ("I don't have enough information to answer.", True),
        ("The fee is not stated in the text.", True),
        ("Towels are not provided.", False),
    ],
)
def test_a_thing_that_is_not_provided_is_no_admission(answer, admits):
    assert statements.only_admits_ignorance(answer, []) is admits


def test_abbreviations_decimals_and_wrapped_lines_end_no_sentence():
    text = "Dr. J. Quill paid 1.5 million, e.g. to the U.S. Navy and\nits crew. Was it enough?\nname: Ada\nage: 3"
    assert [text[a:b][:6] for a, b in sentences(text)] == ["Dr. J.", "Was it", "name: ", "age: 3"]


@given(TEXT)
def test_sentences_and_claims_are_in_order_and_lose_no_word(text):
    spans = list(sentences(text))
    assert "".join("".join(text[a:b].split()) for a, b in spans) == "".join(text.split())
    assert all(one[1] <= two[0] for one, two in itertools.pairwise(statements.split(text)))


@given(claim=TEXT, passage=TEXT)
def test_any_text_can_be_marked(claim, passage):
    mark = marks.mark(claim, [(Excerpt("", "a", Passage("", passage, "", 1)), "a")], lambda *_: (0.9, 0.0))
    assert mark.quote in passage and (mark.excerpt or mark.verdict == "unverified")
