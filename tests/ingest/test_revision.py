import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpedge.documents import passages
from kpedge.documents.files import Document
from kpedge.ingest import revision
from kpedge.store import banks

LIMIT = 1500


class Letters:
    largest_bank = LIMIT
    text_tokens = staticmethod(len)

    def bank_tokens(self, text):
        return len(text) + 50


def paragraph(pick, most):
    return " ".join(f"w{pick.randrange(10**6)}." for _ in range(pick.randint(1, most)))


def cut(paragraphs, separator, kind, earlier=()):
    text = separator.join(paragraphs)
    formed = revision.revise(passages.split(Document("file", text, kind)), earlier, Letters(), LIMIT, lambda _: None)
    assert "".join(passages.join(bank.passages) for bank in formed) == text
    assert all(bank.tokens == banks.make(bank.passages, Letters()).tokens <= LIMIT for bank in formed)
    lines = text.split("\n")
    assert all(each.text.partition("\n")[0] in lines[each.line - 1] for bank in formed for each in bank.passages)
    return formed


@pytest.mark.parametrize(
    ("separator", "kind"), [("\n\n", "text"), ("\n", "text"), ("\n\n", "markdown"), ("\n\n", "code")]
)
@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), most=st.sampled_from([3, 12, 80]))
def test_editing_one_paragraph_changes_at_most_two_banks(separator, kind, seed, most):
    pick = random.Random(seed)
    paragraphs = [paragraph(pick, most) for _ in range(6000 // most // 4)]
    if kind == "markdown":
        paragraphs[::9] = [f"## Part {number}" for number in range(len(paragraphs[::9]))]
    before = cut(paragraphs, separator, kind)
    for _ in range(4):
        at = pick.choice([number for number, text in enumerate(paragraphs) if not text.startswith("#")])
        new, old = paragraph(pick, 60), paragraphs[at]
        grown = [[f"{old} {new}"], [f"{new} {old}"]] if len(old) < 700 else []
        paragraphs[at : at + 1] = pick.choice([[new], [], [old, new], [new, old], *grown])
        after = cut(paragraphs, separator, kind, before)
        assert len({bank.digest for bank in after} - {bank.digest for bank in before}) <= 2
        before = after


def test_entries_added_to_a_journal_fill_its_last_bank():
    entries, formed = [], []
    for day in range(60):
        entries.append(f"On day {day} it rained again, and nobody came.")
        formed = cut(entries, "\n\n", "text", formed)
    assert len(formed) == 2


def test_a_document_a_little_over_the_limit_makes_two_even_banks():
    first, second = cut([f"{number} " + "word " * 49 + "end." for number in range(6)], "\n\n", "text")
    assert len(first.passages) == len(second.passages)
