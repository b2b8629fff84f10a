import pytest

from kpedge.documents import passages
from tests.documents.office_samples import SAVED

LETTERS = ["letter.odt", "letter.rtf", "letter.doc"]
# The letter also has a struck 900 and 14, a doubly struck 100, a tracked deletion of 30, hidden text and a comment.
LETTER = """# Mooring terms

The rent is €950, and the deposit €200.

Notice is 60 days.[1] A tank holds 10³ litres.

[1] In writing, to Zoë in Київ.

## Berths

1. Tie up.
  - Use two ropes.
2. Pay.

port: Aden; berth: north; fee: 12
port: Aden; berth: south; fee: 15

"""


@pytest.mark.parametrize("name", LETTERS)
def test_a_letter_reads_as_it_is_shown(read, name):
    document = read(name, SAVED[name])
    assert document.text.startswith(LETTER) and document.kind == name[-3:]
    assert sorted(document.text.removeprefix(LETTER).split("\n\n")) == [
        "End.",
        "Gate code 4417",
        "Harbour Office, Quay 4",
    ]
    assert [passage.location for passage in passages.split(document)] == ["Mooring terms", "Berths"]


def test_without_styles_a_short_bold_line_is_a_heading(read):
    rtf = rb"{\rtf1 {\b Terms}\par {\b Fee}\par {\b Pay on time.}\par See C:\\v\\deleted, and \'a3{\i 5}.\par}"
    assert read("a.rtf", rtf).text == "# Terms\n\n## Fee\n\nPay on time.\n\nSee C:\\v\\deleted, and £5."


def test_plain_text_under_an_office_name_is_read_as_text(read):
    assert read("export.xls", "port\tfee\nAden\t12\n").text == "port: Aden; fee: 12"
    assert read("note.doc", "It sails daily.").text == "It sails daily."


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_rtf_may_hold_letters_that_are_not_escaped(read, encoding):
    assert read("a.rtf", r"{\rtf1\ansi Zoë pays €5 for 2½ hours.}".encode(encoding)).text == "Zoë pays €5 for 2½ hours."
