import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpedge import KpedgeError, Workspace
from kpedge.claims.entailment import judge
from kpedge.engine.checkers import Entailment, SpanReader
from kpedge.engine.reranker import Reranker

TEXT = (
    "Café 😀 rules:\n\nThe  owner pays the yard £1,250 by 3 March 2024. Zoë Müller signs it's   form; the lift isn't "
    "included."
)


@pytest.fixture(scope="module")
def reader(checker_files):
    with contextlib.closing(SpanReader(checker_files[0], 1)) as opened:
        yield opened


@pytest.fixture(scope="module")
def entailment(checker_files):
    with contextlib.closing(Entailment(checker_files[1], 1)) as opened:
        yield opened


# The numbers here and below are those of the published weights, in 32 bits.
@pytest.mark.parametrize(
    ("question", "answer", "margin"),
    [("How much does the owner pay?", "£1,250", 5.7), ("Who signs?", "Zoë Müller", 1.4)],
)
def test_the_reader_finds_the_published_models_answer(reader, question, answer, margin):
    start, end, found = reader.read(question, TEXT)[0]
    assert (TEXT[start:end], found) == (answer, pytest.approx(margin, abs=1))


def test_the_reader_says_when_there_is_no_answer(reader):
    assert reader.read("What colour is the boat?", TEXT)[0].margin < -3
    assert reader.read("Who?", "") == []


def test_an_answer_ends_with_a_whole_word(reader):
    text = "sourdough: Bake at 245 °C for 20 minutes, with the 32kW burner."
    assert all(not text[end : end + 1].isalnum() for _, end, _ in reader.read("What is the oven temp?", text))


def test_the_reader_reads_beyond_its_window(reader):
    text = "It rained all day. " * 110 + "The gate code is 4471."
    assert text[slice(*reader.read("What is the gate code?", text)[0][:2])] == "4471"


@settings(max_examples=15)
@given(st.text("aé😀\ud800\0 \n", max_size=5))
def test_a_span_is_in_characters_whatever_stands_before_it(reader, before):
    text = f"{before} The code is 4471."
    assert text[slice(*reader.read("What is the code?", text)[0][:2])] == "4471"


@pytest.mark.parametrize(
    ("hypothesis", "chances"),
    [("The owner pays £1,250.", (0.98, 0)), ("The lift is included.", (0, 0.99)), ("Zoë is tall.", (0, 0))],
)
def test_chances_are_those_of_the_published_model(entailment, hypothesis, chances):
    assert entailment.chances(TEXT, hypothesis) == pytest.approx(chances, abs=0.03)


def test_a_claim_too_long_to_read_whole_is_not_judged(entailment):
    assert entailment.chances("It rained.", "It rained. " * 100) == (0, 0)


def test_the_names_of_control_tokens_stay_text(reader):
    text = "The closing tag is </s> and the opening tag is <s>. The code is 4471."
    assert text[slice(*reader.read("What is the code?", text)[0][:2])] == "4471"  # A control token has no characters.


def test_a_model_of_another_kind_is_refused(checker_files, tiny_models):
    reader, entailment = checker_files
    for kind, path in [(SpanReader, entailment), (SpanReader, tiny_models["qwen3"]), (Entailment, reader)]:
        with pytest.raises(KpedgeError, match=r"is not an? (reader|entailment model)"):
            kind(path, 1)
    with pytest.raises(KpedgeError, match="not a reranker"):
        Reranker(entailment, 1)


def test_checkers_are_listed_and_cannot_chat():
    assert [each.name for each in Workspace().models() if each.kind == "checker"] == [
        "squad-reader",
        "minilm-entailment",
    ]
    with pytest.raises(KpedgeError, match="a checker, which is for checking and cannot chat"):
        Workspace().use_model("squad-reader")


PROGRAMMES = (
    "Programme: Eco; Temperature (°C): 50; Duration (min): 215\nProgramme: Quick; Temperature (°C): 45; "
    "Duration (min): 30"
)
LEASE = "The tenant must not sublet the flat. The landlord repairs the boiler. The tenant pays for water."
# A premise, claims that it supports, and claims that it does not.
CASES = [
    (
        "The owner pays the yard.",
        ["The yard is paid by the owner."],
        ["The yard pays the owner.", "The owner is paid by the yard."],
    ),
    (
        LEASE,
        ["Subletting the flat is forbidden.", "The boiler is repaired by the landlord."],
        ["The tenant must sublet the flat.", "The tenant repairs the boiler.", "The landlord pays for water."],
    ),
    (
        "Tips from guests may be kept by the waiter.",
        ["The waiter can keep tips."],
        ["Tips from the waiter may be kept by guests."],
    ),
    (
        "Revenue rose by 12% in 2023, while costs fell by 3%.",
        ["Revenue grew 12 percent in 2023."],
        ["Revenue fell by 12% in 2023.", "Revenue rose by 3%.", "Profit rose by 12% in 2023."],
    ),
    (
        "A plan is made within 72 hours, for £2 million.",
        ["The plan costs £2,000,000."],
        ["A plan is made within 72 days.", "A plan is made for $2 million."],
    ),
    (
        PROGRAMMES,
        ["Eco takes 215 minutes."],
        ["Eco takes 50 minutes.", "Eco takes 30 minutes.", "Quick takes 215 minutes."],
    ),
    (
        "name: Ann Lee; room: 12; extension: 340; manager: Bob Ray; started: 2021-03-04",
        ["Ann Lee's manager is Bob Ray.", "Ann Lee started on 4 March 2021."],
        ["Ann Lee's extension is 12.", "Bob Ray is in room 12.", "Ann Lee started on 3 April 2021."],
    ),
    (
        "4.2 Haustiere sind im Haus nicht gestattet.",
        ["“Haustiere sind im Haus  nicht gestattet.”"],
        ["Haustiere sind im Haus gestattet.", "Haustiere sind nicht gestattet."],
    ),
    ("Penyewa membayar sewa kepada pemilik setiap bulan.", [], ["Penyewa membayar sewa setiap bulan."]),
]


@pytest.mark.parametrize(("premise", "supported", "others"), CASES)
def test_only_what_the_premise_says_is_supported(entailment, premise, supported, others):
    claims = supported + others
    assert [claim for claim in claims if judge(claim, premise, entailment.chances) == "supported"] == supported


def test_only_a_claim_about_the_same_thing_is_contradicted(entailment):
    assert judge("The tenant must sublet the flat.", LEASE, entailment.chances) == "contradicted"
    assert judge("The moon is made of cheese.", LEASE, entailment.chances) == "unverified"


def test_the_label_says_which_document_it_is(entailment):
    claim, premise = "The excess in the 2024 policy is £150.", "The excess is £150."
    assert judge(claim, premise, entailment.chances, "2024 policy") == "supported"
    assert judge(claim, premise, entailment.chances, "2025 policy") != "supported"
