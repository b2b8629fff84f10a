"""What a PDF says with more than its letters: strikes, ticks, fields, and tables that run over a page."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.documents.samples import pdf, put

SENTENCE = "The fee is 900950 euros a night."
ROWS = [("Aden", "12", "80.50"), ("Bari", "7", "33.00"), ("Cork", "31", "52.10")]
MORE = [("Deal", "4", "9.00"), ("Elba", "", "61.25")]
MORE_TEXT = "Port: Deal; Boats: 4; Fees: 9.00\nPort: Elba; Fees: 61.25"


def with_objects(data, *objects, page="", catalog="", trailer="", resources=""):
    """Adds objects from number 90 on, and entries that refer to them. A reader finds them without the index."""
    added = "".join(f"{number} 0 obj\n{body}\nendobj\n" for number, body in enumerate(objects, 90))
    for old, new in (
        ("/Type/Page/", f"{page}/Type/Page/"),
        ("/Type/Catalog", f"{catalog}/Type/Catalog"),
        ("/Root", f"{trailer}/Root"),
        ("/Font<<", f"/Font<<{resources}"),
        ("\nxref\n", f"\n{added}xref\n"),
    ):
        data = data.replace(old.encode(), new.encode())
    return data


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>stream\n{content}\nendstream"


def line(first, end, height=3, y=50):
    """Along the letters from `first` up to `end` of what `put` draws, `height` points above their baseline."""
    return f"{50 + 6 * first} {792 - y + height} m {50 + 6 * end} {792 - y + height} l S".encode()


def table(rows, y=100):
    cells = ((text, x, y + 16 * n) for n, row in enumerate(rows) for text, x in zip(row, (50, 200, 320), strict=False))
    return [put(*cell) for cell in cells if cell[0]]


def form(page, *fields, needs_appearances=False):
    references = " ".join(f"{90 + index} 0 R" for index in range(len(fields)))
    widgets = [f"<</Type/Annot/Subtype/Widget/F 4/T(f{index}){field}>>" for index, field in enumerate(fields)]
    settings = f"/DA(/F 10 Tf 0 g)/DR<</Font<</F 3 0 R>>>>/NeedAppearances {str(needs_appearances).lower()}"
    catalog = f"/AcroForm<</Fields[{references}]{settings}>>"
    return with_objects(pdf(page), *widgets, page=f"/Annots[{references}]", catalog=catalog)


def box(x, state):
    return f"/FT/Btn/Rect[{x} 740 {x + 10} 750]/AS/{state}/V/{state}"


@pytest.mark.parametrize(
    "strike",
    [
        [line(11, 14)],
        [b"116 744.6 18 0.6 re f"],
        [line(11, 14, 2), line(11, 14, 4)],
        [b"50 700 m 300 700 l 116 745 m 134 745 l S"],
        [b"q 2 0 0 2 100 700 cm 8 22.5 m 17 22.5 l S Q"],
    ],
    ids=["line", "bar", "double", "one path", "scaled"],
)
def test_struck_letters_are_left_out(read, strike):
    assert read("a.pdf", pdf([put(SENTENCE), *strike])).text == "The fee is 950 euros a night."


def test_a_strike_is_found_on_a_page_on_its_side(read):
    page = [b"q 0 0.7 -0.7 0 600 0 cm", put(SENTENCE), line(11, 14), b"Q"]
    assert read("a.pdf", pdf(page, rotate=90)).text == "The fee is 950 euros a night."


def test_an_annotation_strikes_text_out_and_a_highlight_does_not(read):
    for subtype, expected in (("StrikeOut", "The fee is 950 euros a night."), ("Highlight", SENTENCE)):
        note = f"<</Subtype/{subtype}/Rect[116 739 134 751]/QuadPoints[116 751 134 751 116 739 134 739]>>"
        assert read("a.pdf", with_objects(pdf([put(SENTENCE)]), note, page="/Annots[90 0 R]")).text == expected


@pytest.mark.parametrize(
    "drawing",
    [
        [line(11, 14, -1)],
        [line(11, 14, 0.5)],
        [line(11, 14, 8)],
        [line(-5, 80)],
        [line(-2, 36), line(-2, 36, y=70)],
        [line(n, n + 10) for n in range(-10, 80, 10)],
        [b"1 1 0 rg 116 740 18 10 re f"],
        [b"1 G", line(11, 14)],
    ],
    ids=["underline", "baseline", "overline", "rule", "ruled paper", "rule by cells", "highlight", "white"],
)
def test_other_lines_strike_nothing(read, drawing):
    assert read("a.pdf", pdf([put(SENTENCE), *drawing])).text == SENTENCE


@given(first=st.integers(0, 11), count=st.integers(1, 11))
def test_the_words_around_a_strike_stay_one_sentence(read, first, count):
    words = [f"w{index:02}" for index in range(23)]
    page = [put(" ".join(words)), line(4 * first, 4 * (first + count) - 1)]
    assert read("a.pdf", pdf(page)).text == " ".join(words[:first] + words[first + count :])


def test_a_tick_stands_with_its_label_on_either_side(read):
    before = form([put("Nuts", 65), put("Milk", 125)], box(50, "Off"), box(110, "Yes"))
    after = form([put("Nuts", 50), put("Milk", 110)], box(77, "Yes"), box(137, "Off"))
    assert read("a.pdf", before).text == "[ ] Nuts [x] Milk"
    assert read("a.pdf", after).text == "Nuts [x] Milk [ ]"


@pytest.mark.parametrize("needs_appearances", [False, True])
@pytest.mark.parametrize(
    "field",
    ["/FT/Tx/V(AB12)", f"/FT/Tx/V(AB12)/Ff {1 << 24}/MaxLen 4", "/FT/Ch/Opt[(XY34)(AB12)]/V(AB12)"],
    ids=["text", "comb", "list"],
)
def test_a_value_is_read_though_the_form_does_not_draw_it(read, field, needs_appearances):
    content = form([put("Code:")], f"{field}/Rect[90 738 190 752]", needs_appearances=needs_appearances)
    assert read("a.pdf", content).text == "Code: AB12"


def test_text_typed_onto_a_page_is_read(read):
    note = "<</Subtype/FreeText/F 4/Rect[90 738 190 752]/AP<</N 91 0 R>>>>"
    look = stream("BT /F 10 Tf 0 4 Td (Ann Lee) Tj ET", "/Subtype/Form/BBox[0 0 100 14]/Resources<</Font<</F 3 0 R>>>>")
    assert read("a.pdf", with_objects(pdf([put("Name:")]), note, look, page="/Annots[90 0 R]")).text == "Name: Ann Lee"


@pytest.mark.parametrize("head", [[], [put("Harbour accounts, page 2", y=40)]])
@pytest.mark.parametrize("repeated", [[], [("Port", "Boats", "Fees")]])
def test_a_table_keeps_its_names_on_later_pages(read, head, repeated):
    first = [*table([("Port", "Boats", "Fees"), *ROWS]), put("Page 1 of 3", y=760)]
    later = [*head, *table([*repeated, *MORE])]
    assert read("a.pdf", pdf(first, later, later)).text.count(MORE_TEXT) == 2


@pytest.mark.parametrize(
    "later",
    [
        table([("Town", "Cars", "Tolls"), *ROWS]),
        [put("Next year", y=70, size=14), *table(MORE)],
        [b"1 0 0 1 70 0 cm", *table(MORE)],
    ],
    ids=["new names", "heading", "other columns"],
)
def test_another_table_gets_no_names_from_the_page_before(read, later):
    document = read("a.pdf", pdf(table([("Port", "Boats", "Fees"), *ROWS]), later))
    assert document.text.count("Port") == len(ROWS)


def test_labels_and_values_get_no_header(read):
    rows = [("Name", "Ann Lee"), ("Team", "Sales"), ("Office", "Leeds")]
    assert read("a.pdf", pdf(table(rows))).text == "Name: Ann Lee\nTeam: Sales\nOffice: Leeds"


def test_the_lines_of_a_receipt_stay_rows(read):
    rows = [("Milch", "1,29 A"), ("Brot", "3,50 A"), ("Seife", "2,10 B")]
    assert read("a.pdf", pdf(table(rows))).text == "Milch 1,29 A\nBrot 3,50 A\nSeife 2,10 B"


@pytest.mark.parametrize("ligature", ["06440627", "FEFB"])
def test_an_arabic_ligature_keeps_the_order_of_its_letters(read, ligature):
    letters = stream(f"3 beginbfchar <61> <0633> <62> <{ligature}> <63> <0645> endbfchar")
    font = "<</Type/Font/Subtype/Type1/BaseFont/Courier/ToUnicode 91 0 R>>"
    content = with_objects(pdf([b"BT /A 10 Tf 50 700 Td (cba) Tj ET"]), font, letters, resources="/A 90 0 R")
    assert read("a.pdf", content).text == "سلام"


@pytest.mark.parametrize(
    ("stated", "title"),
    [("Harbour Rules", "Harbour Rules"), ("Microsoft Word - harbour rules", None), ("Letter template", None)],
)
def test_a_title_counts_if_the_text_bears_it_out(read, stated, title):
    content = with_objects(pdf([put("The harbour rules of 2025")]), f"<</Title({stated})>>", trailer="/Info 90 0 R")
    found = read("a.pdf", content).title
    assert found == title if title else found != stated


def grid(xs, ys):
    level = [f"{xs[0]} {792 - y} m {xs[-1]} {792 - y} l S".encode() for y in ys]
    return level + [f"{x} {792 - ys[0]} m {x} {792 - ys[-1]} l S".encode() for x in xs]


def test_the_lines_of_a_ruled_table_tell_its_cells_on_every_page(read):
    first = [
        *grid((50, 100, 200, 240), (90, 104, 130, 144)),
        *(put(text, x, 100) for text, x in (("Port", 62), ("Notice", 132), ("Boats", 204))),
        *(put("Aden", 52, 120), put("Closed in winter", 102, 114), put("and at night", 102, 126), put("12", 202, 120)),
        *(put(text, x, 140) for text, x in (("Bari", 52), ("Open", 102), ("7", 202))),
    ]
    second = [*grid((50, 100, 200, 240), (50, 64)), put("Cork", 52, 60), put("31", 202, 60)]
    lines = read("a.pdf", pdf(first, second)).text.split("\n")
    assert lines[:2] == [
        "Port: Aden; Notice: Closed in winter and at night; Boats: 12",
        "Port: Bari; Notice: Open; Boats: 7",
    ]
    assert lines[-1] == "Port: Cork; Boats: 31"


def test_rows_with_no_line_between_them_stay_rows(read):
    page = [*table([("Port", "Boats", "Fees"), *ROWS]), *grid((45, 190, 310, 400), (88, 104, 156))]
    assert read("a.pdf", pdf(page)).text.split("\n")[1] == "Port: Bari; Boats: 7; Fees: 33.00"


def test_printed_ticks_stay_with_their_labels(read):
    font = "<</Type/Font/Subtype/Type1/BaseFont/ZapfDingbats>>"
    ticks = b"BT /Z 10 Tf 50 742 Td (4) Tj 45 0 Td (8) Tj ET"
    content = with_objects(pdf([ticks, put("Nuts", 63), put("Milk", 108)]), font, resources="/Z 90 0 R")
    assert read("a.pdf", content).text.split() in (["✓", "Nuts", "✗", "Milk"], ["✔", "Nuts", "✘", "Milk"])
