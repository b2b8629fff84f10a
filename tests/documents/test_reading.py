import os

import pytest

from kpedge.documents import files, passages
from kpedge.documents.files import Document
from kpedge.events import Progress, Reporter

WESTERN = "The café’s crème brûlée costs €4.50 — “a bargain”, said Zoë.\nIt opens at nine.\n"
KOREAN = "연차 휴가는 일 년에 스무 날입니다. 신청은 인사팀에 하세요.\n회의는 월요일 아침에 있습니다.\n"
SAVED = [
    *(
        (WESTERN, encoding)
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    ),
    ("Price: £5\n", "cp1252"),
    ("Die Tür öffnet um neun. Größe: 5 m².\n", "cp1252"),
    ("El niño llegó mañana. ¿Dónde está?\n", "cp1252"),
    ("Ежегодный отпуск длится двадцать восемь дней. Заявление подают заранее.\n", "cp1251"),
    ("Η ετήσια άδεια διαρκεί είκοσι ημέρες. Η αίτηση γίνεται στο γραφείο.\n", "cp1253"),
    (KOREAN, "cp949"),
    (KOREAN, "utf-16"),
    ("员工每年有二十天的年假。请提前向人事部门提出申请。\n", "gb18030"),
    ("年次休暇は一年に二十日です。申請は人事部に出してください。\n", "cp932"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("text", "encoding"), SAVED)
def test_a_file_reads_the_same_however_it_was_saved(write, text, encoding, newline):
    assert files.attempt(write("file.txt", text.replace("\n", newline).encode(encoding)), Reporter()).text == text


def test_a_guessed_encoding_is_named_and_one_stray_byte_spoils_nothing_else(write, events):
    assert files.attempt(write("a.txt", WESTERN.encode() + b"20\xb0C"), Reporter(events)).text == WESTERN + "20\ufffdC"
    files.attempt(write("b.txt", WESTERN.encode("cp1252")), Reporter(events))
    assert "1 broken character" in events.notices and "read as cp1252" in events.notices


def test_an_empty_path_or_a_tilde_is_one_bad_file(workspace, note):
    added = workspace.add("", "~$report.docx", note, lazy=True)
    assert (added.documents, len(added.skipped)) == (1, 2)


def test_a_file_name_that_is_not_utf8_can_be_stored(workspace, write):
    try:
        path = write(os.fsdecode(b"caf\xe9.txt"), "Open daily.")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert workspace.add(path, lazy=True).documents == 1


def test_a_passage_knows_its_headings_and_lines():
    text = "---\ntitle: x\n---\n# One\n\n## Two\n\nBody.\n\n```\n# code\n```\n\nThree\n=====\nEnd."
    found = passages.split(Document("file.md", text, "markdown"))
    assert [(passage.heading, passage.location) for passage in found] == [
        ("", "lines 1-3"),
        ("One › Two", "Two, lines 4-12"),
        ("Three", "Three, lines 14-16"),
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Umowa została podpisana w Łodzi, a żółta łódź odpłynęła.", "cp1250"),
        ("Loď odjíždí v devět hodin a přístav je otevřen všem.", "cp1250"),
        ("Le bac part à neuf heures, près de la rivière, et coûte 3 €.", "cp1252"),
        ("Færgen sejler til øen klokken ni og laster 40 m³ træ.", "cp1252"),
    ],
)
def test_central_and_western_european_code_pages_are_told_apart(read, text, encoding):
    assert read("a.txt", text.encode(encoding)).text == text


@pytest.mark.parametrize(
    ("name", "opening"),
    [("a.csv", "note\n"), ("a.mbox", "From ann Mon Jan  5 09:00:00 2026\nFrom: ann@example.org\nSubject: Notes\n\n")],
)
def test_the_progress_of_a_long_file_reaches_its_total(read, events, name, opening):
    read(name, opening + ("The boat leaves at nine. " * 40 + "\n") * 1100)
    last = [event for event in events if isinstance(event, Progress)][-1]
    assert last.done == last.total > 1_000_000


def test_a_log_is_read_past_the_hole_that_a_crash_left(read, events):
    assert read("a.log", b"started\n" + bytes(64) + b"again").text == "started\nagain"
    assert "zero bytes" in events.notices
