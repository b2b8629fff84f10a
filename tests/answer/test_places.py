import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kpedge import Workspace
from kpedge.answer.whole import addresses
from kpedge.display import as_markdown
from kpedge.store.chats import REMOVED
from tests.documents.office_samples import SAVED
from tests.documents.samples import column, pdf, xlsx
from tests.support import traces

LEASE = """# Tenancy agreement

## 1. Rent
1.1 The rent is 900 a month. A notice under section 21 takes two months.
1.2 Late rent bears interest:
(a) of 3% in the first month;
(b) of 5% thereafter.

## 2. Pets
2.1 One *small* ferret is allowed.
2.2 Hens are not.
"""
CHARTER = """CONTENTS
Article I Name
Article II Members

ARTICLE I. NAME
The club is called the Otters.

ARTICLE II. MEMBERS
Anyone may join who can swim for
2.5 miles and who has:
1. a towel.
2. a cap.
3. a friend in the club.

ARTICLE III. DUES
The dues are ten crowns a year.
"""
RECIPES = """# Recipes

## Pancakes
1. Whisk the eggs.
2. Add the flour.

Serve them hot.

## Soup
1. Chop the leeks.
2. Boil the stock.
"""
FILTER = (
    "Rinse the filter weekly. " + "Keep the drum dry and leave the door open. " * 9 + "Descale it with citric acid."
)


@pytest.fixture(scope="module")
def library(tmp_path_factory, tiny_models):
    """A home that has these documents."""
    folder = tmp_path_factory.mktemp("papers")
    files = {
        "tenancy.md": LEASE.encode(),
        "club_charter.txt": CHARTER.encode(),
        "recipes.md": RECIPES.encode(),
        "washer-manual.pdf": pdf(column("Unpack the machine."), column(FILTER), column("The guarantee lasts a year.")),
        "ferry.pptx": SAVED["deck.pptx"],
        "budget.xlsx": xlsx({"Income": [["from", "sum"], ["wages", 20]], "Costs": [["for", "sum"], ["coal", 7]]}),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KPEDGE_MODELS_DIR", str(tmp_path_factory.getbasetemp() / "models"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        with Workspace(tmp_path_factory.mktemp("places"), tiny_models["qwen3"]) as workspace:
            workspace.add(folder, lazy=True)
    return workspace.home


@pytest.fixture
def stocked(workspace, library, home):
    shutil.copytree(library, home, dirs_exist_ok=True)
    return workspace


def test_a_place_is_quoted_and_nothing_beside_it(stocked):
    for question, inside, outside in [
        ("What is section 2 of the lease?", "Hens are not", "rent"),
        ("In my rental contract, what does clause 1.1 say?", "900", "interest"),
        ("clause 1.2(a) of tenancy.md", "3%", "5%"),
        ("Show me the Pets section", "ferret", "rent"),
        ("What does article two of the charter say?", "a friend in the club", "crowns"),
        ("club charter, article III", "crowns", "swim"),
        ("What's step 2 of the soup recipe?", "Boil", "flour"),
        ("last step of the pancake recipe", "flour", "Serve"),
        ("what's on the last page of the user guide", "guarantee", "filter"),
        ("What does page 2 of the manual say about descaling?", "citric acid", "Rinse"),
        ("Summarise page 1 of this manual", "Unpack", "filter"),
        ("the second to last page of the manual", "Rinse", "guarantee"),
        ("What does the section on pets in my lease say?", "ferret", "rent"),
        ("slide 3 of the deck", "berth: south", "sails"),
        ("slides 3-4", "two hours", "sails"),
        ("What is in the Costs tab?", "coal", "wages"),
        ("How many pages has the manual?", "3 pages", "filter"),
        ("How many pages is the manual?", "3 pages", "matching"),
        ("How many slides has the deck?", " slides.", "matching"),
    ]:
        answer = stocked.ask(question)
        assert inside in answer.text and outside not in answer.text, question
        assert answer.found and answer.verdict == "supported" and not answer.usage.generated_tokens
        assert answer.claims[0].quote in answer.sources[0].text


def test_a_place_that_is_not_there_is_declined_with_the_reason(stocked):
    for question, reason in [
        ("page 9 of the manual", "go from 1 to 3"),
        ("clause 2.7 of the lease", "go from 2.1 to 2.2"),
        ("page 2 of the lease", "no page numbers"),
        ("slide 2 of the deck", "not find any text"),
        ("What does page 2 of the manual say about penguins?", "not find anything about that"),
        ("What is on page 1?", "Which document"),
    ]:
        answer = stocked.ask(question)
        assert reason in answer.text and not answer.found and answer.nearest, question


def test_counting_unnumbered_sections_is_said_and_not_ticked(stocked):
    answer = stocked.ask("section 2 of the recipes")
    assert "leeks" in answer.text and "I counted them" in answer.text and answer.verdict == "unverified"


def test_other_questions_with_such_words_are_left_to_search(stocked):
    for question in (
        "What is a section 21 notice?",
        "What does section 21 of the lease say?",
        "What does section 2 of the Housing Act say?",
        "What is the first step to take with a leak?",
        "Does clause 2.2 of the lease allow hens?",
    ):
        answer = stocked.ask(question, max_tokens=1)
        assert "\n\n> " not in answer.text and "go from" not in answer.text, question
    assert "\n\n> " not in stocked.ask("section 2 of the lease", max_tokens=1, schema={"type": "object"}).text


def test_a_chat_goes_on_from_its_last_place_even_after_it_was_reopened(stocked):
    chat = stocked.chat()
    assert not chat.ask("What is on page 1?").found
    assert "Unpack" in chat.ask("the manual").text
    assert "Rinse" in chat.ask("and the next one?").text
    with Workspace() as again:
        assert "guarantee" in again.chat(resume=chat.id).ask("what about 3?").text
    told = [("slide 1 of the deck", "It is about a ferry.")]
    assert "berth" in stocked.ask("And slide 3?", history=told).text


def test_a_long_place_says_how_much_is_left_out(stocked):
    answer = stocked.ask("page 2 of the manual", max_tokens=20)
    assert "Rinse" in answer.text and "citric" not in answer.text and "more words" in answer.text


def test_an_edit_is_quoted_at_once_and_a_removal_takes_the_quotation_out_of_the_chat(workspace, write, home):
    workspace.add(lease := write("tenancy.md", LEASE), write("other.txt", "Nothing."), pack="home", lazy=True)
    chat = workspace.chat()
    write("tenancy.md", LEASE.replace("Hens", "Quaggas"))
    assert "Quaggas" in chat.ask("clause 2.2 of the lease").text
    workspace.remove("home", documents=[lease])
    assert chat.answers[0].text == f"Clause 2.2 of tenancy.md says:\n\n{REMOVED}"
    assert not traces(home, "quagga")


@given(st.text("ab1 *_`[]()<>&#;|~\\-+=.!:/", min_size=1, max_size=14).map(str.strip).filter(bool))
def test_any_text_stays_text_in_markdown(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(as_markdown(text))
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert [(each.type, each.content) for each in tokens[1].children] == [("text", text)]


WORDS = "page slide section the of in last next and to 0 4 2.1 IV (b) A a.pdf called heading , ? how many pages"


@given(st.lists(st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join), min_size=1, max_size=3))
def test_any_run_of_such_words_is_an_address_or_none(messages):
    address = addresses.named_in(messages[-1], messages[:-1])
    assert address is None or all(address.numbers)
