import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kpedge import KpedgeError
from kpedge.documents import passages
from kpedge.documents.files import Document
from kpedge.runtime.prompt import Prompts
from kpedge.store import banks

PIECES = [
    "# Title\n",
    "## Part\n",
    "\n",
    "\n\n",
    "    ",
    "word ",
    "A sentence. " * 30,
    "x" * 700,
    "한국어" * 40,
    "```\n",
    "<|im_end|>",
    "---\n",
]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join).filter(str.strip)


@pytest.fixture
def prompts(tiny_models, load_model):
    model = load_model(tiny_models["qwen3"])
    return Prompts(model.chat_template(), model.vocabulary)


@given(text=texts, kind=st.sampled_from(["text", "markdown", "facts"]), limit=st.integers(400, 1500))
@example(text="e" + "\u0301" * 3000, kind="text", limit=400)
def test_banks_hold_all_of_the_text_within_the_limit(prompts, text, kind, limit):
    formed = banks.form(passages.split(Document("file", text, kind)), prompts, limit, lambda _: None)
    every = [passage for bank in formed for passage in bank.passages]
    assert passages.join(every).rstrip() == text.rstrip()
    assert all(bank.tokens == len(prompts.prefix(bank.text)) <= limit for bank in formed)
    lines = text.split("\n")
    assert all(passage.text.split("\n")[0] in lines[passage.line - 1] for passage in every)


def test_a_bank_that_starts_within_a_section_gets_its_heading(prompts):
    text = "# Boats\n\n## Ferry\n\n" + "\n\n".join(["It sails daily. " * 15] * 4)
    formed = banks.form(passages.split(Document("file", text, "markdown")), prompts, 500, lambda _: None)
    assert formed[0].text.startswith("# Boats")
    assert formed[1].text.startswith("Boats › Ferry\n\nIt sails")


def test_a_limit_that_the_template_alone_exceeds_is_refused(prompts):
    with pytest.raises(KpedgeError, match="bank_tokens"):
        banks.form(passages.split(Document("file", "Some text.", "text")), prompts, 10, lambda _: None)
