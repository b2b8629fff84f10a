import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.documents import passages
from kpedge.documents.document import Section
from kpedge.documents.files import Document
from kpedge.documents.passages import Passage

PIECES = ["# Title\n", "\n", "\n\n", "    ", "\t", "}", "word ", "A sentence. " * 30, "x" * 700, "```\n", "---\n"]
PIECES += ["| a | b |\n", "|-|-|\n", "[[a|b]]", "a separator at the end\x1c", "\u2028", "\xa0", "한국어" * 40]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@given(texts, st.sampled_from(["text", "markdown", "facts", "code", "html"]))
def test_passages_hold_all_of_the_text_at_its_lines(text, kind):
    found = passages.split(Document("file", text, kind))
    for each in (found, [half for passage in found for half in passages.halve(passage)]):
        assert passages.join(each).rstrip() == text.rstrip()
        assert all(passage.text.split("\n")[0] in text.split("\n")[passage.line - 1] for passage in each)
    assert passages.join(found) == text.rstrip() and all(passage.location for passage in found)


@given(texts)
def test_reading_markdown_keeps_the_number_of_lines(read, text):
    assert read("a.md", f"Start.\n\n{text}").text.count("\n") == text.count("\n") + 2


def test_a_paragraph_that_fits_is_whole_and_a_title_goes_with_it():
    short, long = "It sails daily. " * 11 + "End.", "It is blue. " * 90 + "End."
    found = passages.split(Document("file", f"{short}\n\nThe colour of the ferry\n\n{long}", "text"))
    assert [each.text for each in found] == [short, f"The colour of the ferry\n\n{long}"]


@pytest.mark.parametrize("piece", ["A sentence. ", "a line\n", "x"])
def test_a_text_without_paragraphs_is_cut_to_size(piece):
    text = piece * (120_000 // len(piece))
    found = passages.split(Document("file", text, "text"))
    assert passages.join(found) == text.rstrip() and max(len(each.text) for each in found) <= 2000


@pytest.mark.parametrize("name", ["boats.py", "Makefile"])
def test_code_is_cut_between_definitions_and_keeps_its_indentation(read, name):
    method = "    def sail(self):\n" + "        self.row()\n" * 10 + "\n" + "        self.rest()\n" * 10
    found = passages.split(read(name, "class Boat:\n\n" + "\n".join([method] * 5)))
    assert [each.text for each in found[1:]] == [method.rstrip()] * 4
    assert found[1].location == "lines 26-47"


def test_halves_keep_their_page_and_unit():
    halves = passages.halve(Passage("\n", "One two. Three four.", "H", 7, 3, "none"))
    assert len(halves) > 1 and {(each.location, each.unit, each.heading) for each in halves} == {("p. 3", "none", "H")}


def test_a_passage_says_which_part_it_is_from_and_that_it_was_recognized():
    sections = (Section(0, 0, page=1, ocr=True), Section(6, 6, page=2, part="quote.pdf", date="2025-03-04"))
    found = passages.split(Document("file", "One.\n\nTwo.", "eml", sections))
    assert [(each.location, each.date) for each in found] == [("p. 1, by OCR", ""), ("quote.pdf, p. 2", "2025-03-04")]
