import json

import pytest
from click.testing import CliRunner

from kpedge import Calculation, cli
from kpedge.display import verdict_parts

FILES = {
    "quotes/ash.txt": "Ash Roofing\n3 July 2025\n\nWe can mend the roof for 900.",
    "quotes/birch.md": "# Birch and Sons\n\n9 July 2025\n\nThe roof would cost 1,200.",
    "home/my_*notes*.md": "# Notes\n\nCall Thistle\nVets about the cat. Bring the documents for the visa.",
    "home/bank.csv": "payee,sum\nThistle Vets,40\nBakery,3\n",
    "home/garden.txt": "Pull up each thistle. The vets say that it harms the cat.",
    "mail/car.eml": "From: a@example.com\nSubject: Car\nDate: 1 Aug 2025 10:00 +0000\nMIME-Version: 1.0\n\nReady.",
}


@pytest.fixture
def stocked(workspace, write, tmp_path):
    for name, text in FILES.items():
        write(f"papers/{name}", text)
    workspace.add(tmp_path / "papers", lazy=True)
    return workspace


def names(answer):
    return sorted(path.rpartition("/")[2] for path in answer.calculation.value)


def test_a_list_of_files_is_whole_and_has_no_others(stocked):
    for question, expected in [
        ("Which documents mention Thistle Vets?", ["bank.csv", "my_*notes*.md"]),
        ("Do any of my files mention cats?", ["garden.txt", "my_*notes*.md"]),
        ("where is the bakery mentioned", ["bank.csv"]),
        ("which files mention visa or Birch", ["birch.md", "my_*notes*.md"]),
        ("wheres the doc about the visa", ["my_*notes*.md"]),
        ("List my quotes", ["ash.txt", "birch.md"]),
        ("What estimates do I have for the roof?", ["ash.txt", "birch.md"]),
        ("List all the roofing quotes I have", ["ash.txt", "birch.md"]),
        ("what's in the mail folder?", ["car.eml"]),
        ("Which spreadsheets have I got?", ["bank.csv"]),
        ("show me the documents from August 2025", ["car.eml"]),
    ]:
        answer = stocked.ask(question)
        assert names(answer) == expected, question
        assert answer.found and answer.verdict == "supported" and len(answer.sources) == len(expected)


def test_counts_formats_and_the_newest(stocked):
    assert stocked.ask("How many files are in the home folder?").calculation == Calculation("3 documents in home", 3, 3)
    assert "MD (2), TXT (2), CSV (1) and EML (1)" in stocked.ask("What kinds of files do I have?").text
    assert "birch.md, dated 9 July 2025" in stocked.ask("Which is the most recent quote?").text


def test_a_file_name_stays_text_and_the_claim_quotes_the_mention(stocked):
    answer = stocked.ask("Which files mention the visa?")
    assert answer.text == "1 document mentions “visa”: my\\_\\*notes\\*.md."
    assert answer.claims[0].text.endswith("my_*notes*.md.") and "for the visa" in answer.claims[0].quote


def test_what_no_document_mentions_is_declined(stocked):
    answer = stocked.ask("Which documents mention Zanzibar?")
    assert not answer.found and "any of the 6 documents" in answer.text


def test_questions_about_what_the_documents_say_are_left_to_search(stocked):
    for question in (
        "Which documents do I need to bring?",
        "List the documents for the visa",
        "How many cats do I have?",
        "How many columns has the spreadsheet?",
        "How many payees has bank.csv?",
        "How many roofs is the quote?",
        "Which quotes include the roof?",
        "Show me the quote",
        "Show me this",
        "What is the latest estimate?",
    ):
        answer = stocked.ask(question, max_tokens=1)
        assert not (answer.calculation and "document" in answer.calculation.description), question


def test_what_code_has_worked_out_is_not_called_uncalibrated(stocked):
    for question in ("How many quotes do I have?", "What does line 1 of ash.txt say?"):
        assert verdict_parts(stocked.ask(question)) == ["✓ supported", "very likely right"]


def test_follow_ups_keep_the_files_or_the_wish_and_are_saved_whole(stocked):
    chat = stocked.chat()
    assert chat.ask("How many quotes do I have?").calculation.value == 2
    assert names(chat.ask("List them")) == ["ash.txt", "birch.md"]
    assert "ash.txt" in chat.ask("Which one is the oldest?").text
    assert chat.ask("How many files are in that folder?").calculation.value == 2
    assert chat.ask("and in the home folder?").calculation.value == 3
    chat.ask("Which files mention Birch?")
    assert names(chat.ask("What about the bakery?")) == ["bank.csv"]
    assert stocked.chat(resume=chat.id).answers == chat.answers


def test_a_long_list_says_how_many_more_there_are_and_which_files_are_unread(workspace, write, tmp_path):
    for number in range(53):
        write(f"many/{number}.txt", f"Walrus {number}.")
    write("many/broken.pdf", "This is no PDF.")
    workspace.add(tmp_path / "many", lazy=True)
    answer = workspace.ask("Which files mention a walrus?")
    assert answer.text.startswith("53 documents") and answer.text.count("\n- ") == 50 and "And 3 more" in answer.text
    assert "broken.pdf" in answer.text and len(answer.calculation.value) == 53


def test_the_command_prints_the_answer_alone_and_its_calculation_as_json(stocked):
    piped, whole = (
        CliRunner().invoke(cli.kpedge, ["ask", "Which quote is the oldest?", *more]) for more in ([], ["--json"])
    )
    fields = json.loads(whole.stdout)
    assert piped.stdout == f"{fields['answer']}\n" and fields["calculation"]["rows"] == 2
    assert piped.stderr.startswith("= The oldest of 2 documents") and "· computed ·" in piped.stderr


def test_a_paper_that_only_speaks_of_quotes_is_no_quote(workspace, write):
    files = [write(f"{name}.txt", f"Quote for the roof\n\n{name} asks 900 euros.") for name in ("alder", "birch")]
    workspace.add(*files, write("minutes.txt", "We have two quotes for the roof."), pack="roof", lazy=True)
    assert workspace.ask("How many quotes do I have?").calculation.value == 2
