import io
import itertools
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.documents import files, passages
from kpedge.documents.pdf import pages
from kpedge.errors import Cancelled
from kpedge.events import Progress, Reporter
from tests.documents.samples import SCAN, column, pdf, put

TABLE = [("Port", "Boats", "Keeper"), ("Aden", "12", "Mira Holt"), ("Bari", "7", "Jon Ames"), ("Cork", "31", "Li Wei")]
TABLE_TEXT = (
    "Port: Aden; Boats: 12; Keeper: Mira Holt\nPort: Bari; Boats: 7; Keeper: Jon Ames\n"
    "Port: Cork; Boats: 31; Keeper: Li Wei"
)


def prose(name, words=50):
    return " ".join(f"{name}{index}" for index in range(words)).capitalize() + "."


def table(rows, lefts, y):
    return [put(text, x, y + 14 * n) for n, row in enumerate(rows) for text, x in zip(row, lefts, strict=True)]


def flat(document):
    return " ".join(document.text.split())


def interleaved(columns):
    return [line for lines in itertools.zip_longest(*columns) for line in lines if line]


@given(lengths=st.lists(st.integers(20, 120), min_size=2, max_size=3), order=st.integers(0, 20), drop=st.integers(0, 6))
def test_columns_are_read_in_order_however_they_were_drawn(read, lengths, order, drop):
    texts = [prose(name, length) for name, length in zip(("ant", "bee", "cow"), lengths, strict=False)]
    pitch = 520 // len(texts)
    columns = [column(text, 50 + pitch * n, 100 + drop * n, pitch // 6 - 2) for n, text in enumerate(texts)]
    title, foot = (
        "A Title That Runs Across All Of The Columns",
        "Printed in the harbour office, for use on the ferries.",
    )
    page = [
        put(title, 90, 60, 16),
        *(interleaved(columns) if order else itertools.chain(*columns)),
        put(foot, 150, 740),
    ]
    if order > 1:
        random.Random(order).shuffle(page)
    assert flat(read("a.pdf", pdf(page))) == " ".join([title, *texts, foot])


def test_a_running_head_and_a_page_number_stay_out_of_the_columns(read):
    columns = [column(prose("ant")), column(prose("bee"), 320)]
    page = [put("Harbour News", 50, 40), put("Spring issue", 470, 40), *interleaved(columns), put("1", 296, 760)]
    assert flat(read("a.pdf", pdf(page))) == f"Harbour News Spring issue {prose('ant')} {prose('bee')}"


@pytest.mark.parametrize("arrange", [interleaved, lambda columns: list(itertools.chain(*columns))])
def test_a_table_between_columns_keeps_its_rows(read, arrange):
    above = arrange([column(prose("ant")), column(prose("bee"), 320)])
    below = arrange([column(prose("cow"), y=320), column(prose("doe"), 320, 320)])
    text = read("a.pdf", pdf([*above, *table(TABLE, (50, 200, 320), 230), *below])).text
    assert text == "\n\n".join([prose("ant"), prose("bee"), TABLE_TEXT, prose("cow"), prose("doe")])


def test_a_title_between_two_sets_of_columns_divides_them(read):
    above = interleaved([column(prose("ant")), column(prose("bee"), 320)])
    below = interleaved([column(prose("cow"), y=250), column(prose("doe"), 320, 250)])
    document = read("a.pdf", pdf([*above, put("Second part", 50, 225, 14), *below]))
    assert flat(document) == " ".join([prose("ant"), prose("bee"), "Second part", prose("cow"), prose("doe")])


def test_a_heading_below_the_columns_comes_after_them(read):
    columns = interleaved([column(prose("ant")), column(prose("bee"), 320)])
    document = read("a.pdf", pdf([*columns, put("Fares", y=215), *column(prose("cow"), y=228, width=85)]))
    assert flat(document) == " ".join([prose("ant"), prose("bee"), "Fares", prose("cow")])


def test_a_table_drawn_by_columns_keeps_its_rows(read):
    cells = table(TABLE, (50, 200, 320), 100)
    assert read("a.pdf", pdf(cells[0::3] + cells[1::3] + cells[2::3])).text == TABLE_TEXT


def test_short_lines_drawn_a_column_at_a_time_are_no_table(read):
    document = read("a.pdf", pdf(column(prose("ant", 18), width=15) + column(prose("bee", 18), 320, width=15)))
    assert flat(document) == f"{prose('ant', 18)} {prose('bee', 18)}"


def test_an_exponent_stays_one(read):
    assert read("a.pdf", pdf([put("It is 10"), put("3", 98, 46, 7), put("metres.", 108)])).text == "It is 10³ metres."


def test_cells_that_hold_sentences_are_not_taken_for_columns(read):
    page = table([("Fault", "Remedy")], (50, 320), 80)
    for n in range(4):
        page += column(prose(f"f{n}x", 9), 50, 100 + 45 * n) + column(prose(f"r{n}x", 16), 320, 100 + 45 * n)
    rows = [f"Fault: {prose(f'f{n}x', 9)}; Remedy: {prose(f'r{n}x', 16)}" for n in range(4)]
    assert read("a.pdf", pdf(page)).text.split("\n") == rows


def test_a_page_on_its_side_reads_the_same(read):
    page = interleaved([column(prose("ant")), column(prose("bee"), 320)])
    turned = pdf([b"q 0 0.7 -0.7 0 600 0 cm", *page, b"Q"], rotate=90)
    assert read("a.pdf", turned).text == read("b.pdf", pdf(page)).text


def test_broken_words_and_ligatures_are_mended(read):
    lines = [
        "The ﬁrst ferry is a twin-hull vessel for pas-",
        "sengers. It is a self-",
        "righting twin-",
        "hull of the Anglo-",
    ]
    page = [put(line, y=100 + 12 * n) for n, line in enumerate([*lines, "Irish line."])]
    expected = (
        "The first ferry is a twin-hull vessel for passengers. It is a self-righting twin-hull of the Anglo-Irish line."
    )
    assert flat(read("a.pdf", pdf(page))) == expected


def test_a_passage_is_a_paragraph_on_one_page_under_its_bookmark(read):
    first = [put("1 Boats", y=70, size=14), *column(prose("ant")), *column(prose("bee"), y=240), put("Fares", y=400)]
    document = read("a.pdf", pdf(first, [], column(prose("cow")), outline=[("Boats", 1), ("Fares", 1)]))
    assert [(each.text, each.heading, each.location) for each in passages.split(document)] == [
        (f"# 1 Boats\n\n{prose('ant')}", "1 Boats", "p. 1"),
        (prose("bee"), "1 Boats", "p. 1"),
        ("# Fares", "Fares", "p. 1"),
        (prose("cow"), "Fares", "p. 3"),
    ]


def test_the_digest_follows_the_pages(read):
    one, other = read("a.pdf", pdf([put("Hello")], [])), read("a.pdf", pdf([], [put("Hello")]))
    assert one.text == other.text and one.digest != other.digest


def test_a_missing_password_and_a_wrong_one_are_told_apart(read, refusal):
    locked = pdf([put("Secret.")], password="sesame")
    assert "locked with a password" in refusal("a.pdf", locked)
    assert "password is wrong" in refusal("a.pdf", locked, password="barley")
    assert read("a.pdf", locked, password="sesame").text == "Secret."


@pytest.mark.parametrize("password", [None, "for another file"])
def test_a_pdf_that_only_restricts_copying_opens(read, password):
    assert read("a.pdf", pdf([put("Open.")], password=""), password=password).text == "Open."


@pytest.mark.parametrize("stamp", [[], [put("Scanned by an app", y=780)]])
def test_without_ocr_a_scan_is_refused_with_the_way_out(refusal, stamp, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    reason = refusal("a.pdf", pdf([SCAN, *stamp], [], [SCAN, *stamp]))
    assert "scanned" in reason and "no text layer" in reason and "pip install '.[ocr]'" in reason


def test_without_ocr_scanned_pages_are_named_and_blank_ones_are_not(read, events, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    read("a.pdf", pdf([put("Text.")], [SCAN], [SCAN], [], [SCAN], [SCAN, *column(prose("ocr"))]))
    assert "on pages 2-3, 5 (" in events.notices


def test_a_pdf_is_known_by_its_content(read, monkeypatch):
    content = pdf([put("Piped.")])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert files.attempt("-", Reporter()).text == read("a.txt", content).text == "Piped."


def test_a_long_pdf_shows_progress_and_can_be_cancelled(write):
    def cancel_halfway(event):
        reporter.cancelled.value = isinstance(event, Progress) and event.done == 20

    reporter = Reporter(cancel_halfway)
    with pytest.raises(Cancelled):
        files.attempt(write("a.pdf", pdf(*[[put("Text.")]] * 40)), reporter)


def test_threads_read_large_pdfs_side_by_side(write, monkeypatch):
    monkeypatch.setattr(pages, "_BYTES_PER_OPENING", 3000)
    path = write("a.pdf", pdf(*[column(prose("ant"))] * 10))
    with ThreadPoolExecutor(4) as pool:
        texts = set(pool.map(lambda _: files.attempt(path, Reporter(), isolated=False).text, range(8)))
    assert texts == {"\n\n".join([prose("ant")] * 10)}


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 30), st.integers(1, 9), st.sampled_from([6, 10, 20]))))
def test_no_layout_loses_a_word(read, places):
    lines = {(x, y): (" ".join(f"w{x}x{y}y{n}z" for n in range(count)), size) for x, y, count, size in places}
    page = [put("Start."), *(put(text, x * 45, 80 + y * 13, size) for (x, y), (text, size) in lines.items())]
    text = read("a.pdf", pdf(page)).text
    assert all(word in text for line, _ in lines.values() for word in line.split())
