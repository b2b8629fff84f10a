import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.answer.appraiser import Appraiser
from kpedge.answer.plan import Plan
from kpedge.claims import claims, leads, words
from kpedge.claims.calibration import Calibration
from kpedge.claims.judging import Step, Written
from kpedge.documents.passages import Passage
from kpedge.store.packs import Excerpt

PASSAGES = [
    "The supply boat, the Marigold, leaves Port Ansel on Tuesday. The crossing takes 95 minutes. The boat does not "
    "sail in a storm.",
    "The cottage has nine beds. The tank holds 14,000 litres. Dr. Ada Quill built the cottage in 1887, and Tom Reed "
    "painted the lighthouse in 1902.",
    "Der Leuchtturm ist 31 Meter hoch und wurde von der Marine gebaut.",
    "灯塔建于1902年，高31米。",
]
SEEN = [Excerpt("island", "/island.md", Passage("", text, "", line)) for line, text in enumerate(PASSAGES, 1)]
TEXT = st.text(st.sampled_from("aA1 .,?!\n。灯é\u0301-*`'\"·|:"), max_size=60)


def appraiser(question, calibration=None):
    return Appraiser(question, Plan("bank", seen=SEEN), "", calibration)


def appraise(question, answer, entropy=0.3, calibration=None):
    steps = [Step(end, entropy, entropy / 2) for end in range(1, len(answer) + 1)]
    return appraiser(question, calibration).appraise(Written(answer, steps))


@pytest.mark.parametrize(
    ("question", "answer", "verdict", "quoted"),
    [
        ("How long is the crossing?", "According to the text, the crossing takes 95 minutes.", "supported", "95"),
        ("How long is the crossing?", "The crossing takes 59 minutes.", "contradicted", "95 minutes"),
        ("How many beds has the cottage?", "The cottage has **9** beds.", "supported", "nine beds"),
        ("How many beds has the cottage?", "The cottage has ten beds.", "contradicted", "nine"),
        ("How much does the tank hold?", "It holds 14000 litres.", "supported", "14,000"),
        ("How much does the tank hold?", "The tank holds 14 litres.", "contradicted", "14,000"),
        ("When does the boat leave?", "The boat leaves Port Ansel on Friday.", "contradicted", "Tuesday"),
        ("Who built the cottage?", "Ada Quill built the cottage.", "supported", "Ada Quill"),
        ("Who built the cottage?", "Eve Stone built the cottage.", "contradicted", "Quill"),
        ("Who built the cottage?", "Tom Reed built the cottage.", "unverified", "cottage"),
        ("When was the cottage built?", "Ada Quill built the cottage in 1902.", "unverified", "1887"),
        ("Does the boat sail in a storm?", "No, the boat does not sail in a storm.", "supported", "storm"),
        ("Does the boat sail in a storm?", "The boat sails in a storm.", "contradicted", "not sail"),
        ("How many beds had the cottage in 1950?", "In 1950, the cottage had nine beds.", "unverified", "nine"),
        ("Who cooks in the cottage?", "The crossing takes 95 minutes.", "unverified", "95"),
        ("How many litres does the tank hold?", "The tank holds 14,000 litres.", "supported", "14,000"),
        ("How many litres does the fuel drum hold?", "The fuel drum holds 14,000 litres.", "unverified", "14,000"),
        ("Wie hoch ist der Leuchtturm?", "Der Leuchtturm ist 31 Meter hoch.", "supported", "31 Meter"),
        ("Wie hoch ist der Leuchtturm?", "Der Leuchtturm ist 13 Meter hoch.", "contradicted", "31 Meter"),
        ("How high is the Leuchtturm?", "The Leuchtturm is 102 Meter and it was that.", "unverified", "Meter"),
        ("灯塔高多少米？", "灯塔高31米。", "supported", "31"),
    ],
)
def test_a_claim_is_compared_with_its_passage(question, answer, verdict, quoted):
    said = appraise(question, answer)
    [claim] = said.claims
    assert claim.verdict == verdict and claim.confidence == said.confidence
    assert quoted in claim.quote and claim.quote in said.sources[claim.source].text


ROW = "name: Ann Lee; dept: Sales; salary: 52000; bonus: 3000; room: 12"
DOGS = "Dogs are allowed in the office, but cats are not allowed."
FEES = "Die Gebühr wird am 3. Mai fällig. Die Miete wird am 1. Juni fällig."
WRAPPED = "The tower, begun in 1850, was finished and opened to the public in\n1887."


@pytest.mark.parametrize(
    ("passage", "answer", "verdict"),
    [
        ("Expenses are filed before the trip.", "Expenses are filed after the trip.", "unverified"),
        ("The fee is $50.", "The fee is €50.", "unverified"),
        (DOGS, "Yes, dogs are allowed in the office.", "supported"),
        (DOGS, "No, dogs are allowed in the office.", "supported"),
        (DOGS, "Dogs are not allowed in the office.", "contradicted"),
        ("Employees get 25 days of leave.", "Employees get twenty-five days of leave, not 30.", "supported"),
        ("It opens at 09:00, and costs 12.50.", "It opens at 9:00, and costs 12.5.", "supported"),
        ("The shop closes at 17:00.", "The shop closes at 5 PM.", "unverified"),
        (ROW, "Ann Lee's salary is 52,000.", "supported"),
        (ROW, "Ann Lee's salary is 3000.", "contradicted"),
        (WRAPPED, "The tower was finished and opened to the public in 1887.", "supported"),
        (FEES, "Die Gebühr wird am 3. Juni fällig.", "contradicted"),
        ("Der Urlaub wird vom Vorgesetzten genehmigt.", "Der Urlaub wird vom Chef genehmigt.", "unverified"),
        ("The password is blueberry42.", "The password is bluebird42.", "contradicted"),
        ("Ann has hypertension.", "Ann has hyperthyroidism.", "unverified"),
        ("年假是十五天。", "年假是五十天。", "contradicted"),
        ("담당자는 김민수입니다.", "담당자는 김민지입니다.", "unverified"),
        ("Parking is not provided.", "Parking is not provided.", "supported"),
    ],
)
def test_the_same_words_are_not_always_the_same_fact(passage, answer, verdict):
    plan = Plan("bank", seen=[Excerpt("", "a", Passage("", passage, "", 1))])
    said = Appraiser("Tell me about Ann.", plan, "", None).appraise(Written(answer, []))
    assert [claim.verdict for claim in said.claims] == [verdict]


@pytest.mark.parametrize(
    ("answer", "doubted"),
    [
        ("The cottage has a red roof.", True),
        ("The text does not say.", False),
        ("Es hat neun Betten und ist da.", False),
    ],
)
def test_a_refusal_or_another_language_is_not_tried_again(answer, doubted):
    assert appraiser("How many beds has the cottage?").is_in_doubt(Written(answer, []), 0) == doubted


def test_each_claim_of_a_long_answer_has_its_own_verdict_and_confidence():
    answer = "So:\n\n1. The cottage has nine beds.\n2. The tank holds 500 litres.\n3. Puffins juggle.\n```\nx\n```"
    found = appraise("Describe the island.", answer).claims
    assert [(claim.text[:8], claim.verdict) for claim in found] == [
        ("The cott", "supported"),
        ("The tank", "contradicted"),
        ("Puffins ", "unverified"),
    ]
    assert found[0].confidence > 0.65 > 0.35 > max(found[1].confidence, found[2].confidence)
    assert (found[2].source, found[2].quote) == (None, "")


def test_doubt_and_a_missed_question_lower_the_confidence():
    question, answer = "How long is the crossing?", "The crossing takes 95 minutes."
    sure = appraise(question, answer).confidence
    assert sure > appraise(question, answer, entropy=4).confidence > appraise(question, question).confidence
    assert appraise(question, answer, calibration=Calibration(1, -2)).confidence < sure


def test_a_model_that_finds_no_answer_has_not_found_one():
    assert not appraise("Who cooks?", "The text does not mention who cooks.").found
    assert appraise("Who cooks?", "The text does not mention a cook. The cottage has nine beds.").found


def test_cues_lead_up_to_the_fact():
    asked = appraiser("When was the lighthouse painted?")
    numbers = leads.sentences(asked.scene, asked.cues, 1, 0)
    assert "painted the lighthouse" in asked.scene.text(numbers[0])
    assert leads.starts(asked.scene, asked.cues, 1, 0)[0].endswith("Tom Reed painted the lighthouse in 1902")


def test_abbreviations_decimals_and_wrapped_lines_end_no_sentence():
    text = "Dr. J. Quill paid 1.5 million, e.g. to the U.S. Navy and\nits crew. Was it enough?\nname: Ada\nage: 3"
    assert [text[a:b][:6] for a, b in words.sentences(text)] == ["Dr. J.", "Was it", "name: ", "age: 3"]


@given(TEXT)
def test_sentences_and_claims_are_in_order_and_lose_no_word(text):
    spans = list(words.sentences(text))
    assert "".join("".join(text[a:b].split()) for a, b in spans) == "".join(text.split())
    assert all(one[1] <= two[0] for one, two in itertools.pairwise(claims.split(text)))


@given(question=TEXT, answer=TEXT, passage=TEXT)
def test_any_text_can_be_appraised(question, answer, passage):
    plan = Plan("bank", seen=[Excerpt("", "a", Passage("", passage, "", 1))])
    asked = Appraiser(question, plan, "", None)
    said = asked.appraise(Written(answer, []))
    assert not asked.cues or sum(cue.chance for cue in asked.cues) == pytest.approx(1)
    assert all(claim.text in answer and claim.quote in passage and 0 < claim.confidence < 1 for claim in said.claims)
