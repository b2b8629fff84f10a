import csv
import datetime
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.chart import BarChart

from kpedge.documents import cells, limits, passages
from tests.documents.samples import archive, members_of, xlsx

PLAIN = "port,depth,keeper\nKöln,4.5,Zoë\nBari,12,Jon\n"
LINES = ["port: Köln; depth: 4.5; keeper: Zoë", "port: Bari; depth: 12; keeper: Jon"]


def placed(document):
    return [(each.location, each.text) for each in passages.split(document)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.CSV", PLAIN.encode("utf-8-sig")),
        ("a.csv", PLAIN.replace("\n", "\r\n").encode("cp1252")),
        ("a.csv", PLAIN.replace(",", "\t").encode("utf-16")),
        ("a.tsv", PLAIN.replace(",", "\t")),
        ("a.csv", PLAIN.replace(",", ";")),
        ("a.csv", PLAIN.replace(",", ", ")),
        ("a.csv", "sep=;\n" + PLAIN.replace(",", ";")),
        ("a.csv", PLAIN.replace("\n", ",,\n") + ",,,,\n\n"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, name, content):
    assert placed(read(name, content)) == [("rows 2-3", "\n".join(LINES))]


def test_a_decimal_comma_is_no_separator(read):
    assert read("a.csv", "port;depth, m\nAden;4,5\nBari;1,25\n").text.startswith("port: Aden; depth, m: 4,5\n")
    assert read("a.csv", "depth\n4,5\n1,25\n").text == "depth: 4,5\ndepth: 1,25"


def test_titles_and_empty_rows_keep_the_row_numbers_true(read):
    document = read("a.csv", "Harbours,,\nExported:,today\n\n" + PLAIN.replace("Zoë\n", "Zoë\n,,\n"))
    assert placed(document) == [("rows 1-2", "Harbours\nExported: today"), ("row 5", LINES[0]), ("row 7", LINES[1])]


def test_a_first_row_of_data_names_no_columns(read):
    assert read("a.csv", "Aden,4.5\nBari,12\n").text == "Aden; 4.5\nBari; 12"
    assert read("a.csv", "port,2019,2020\nAden,4,5\n").text == "port: Aden; 2019: 4; 2020: 5"


def test_a_second_table_gets_its_own_names(read):
    text = read("a.csv", PLAIN + "\nFares\nticket,price\nSingle,3\n").text
    assert text.endswith("Fares\n\nticket: Single; price: 3")


@given(
    rows=st.lists(st.lists(st.text('ab ,;"\n|é', max_size=30), min_size=2, max_size=2), min_size=3, max_size=60),
    separator=st.sampled_from(",;\t"),
)
def test_every_row_is_one_line_at_its_number(read, rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([["id", "x", "y"], *([n, *row] for n, row in enumerate(rows, 2))])
    found = [half for each in passages.split(read("a.csv", file.getvalue())) for half in passages.halve(each)]
    starts = {each.line + n: line for each in reversed(found) for n, line in enumerate(each.text.split("\n"))}
    assert all(starts[number].startswith("id:") for number in range(2, len(rows) + 2))
    assert {each.unit for each in found} == {"row"}


def test_every_sheet_is_read_and_charts_are_passed_over(read):
    sheets = {"Ports": [["Depths"], [], ["port", "depth"], ["Aden", 4.5]], "Empty": [], "Fares": [["fare"], [3], [4]]}
    document = read("a.xlsx", xlsx(sheets, lambda book: book.create_chartsheet("Chart").add_chart(BarChart())))
    assert placed(document) == [
        ("Ports, row 1", "Depths"),
        ("Ports, row 4", "port: Aden; depth: 4.5"),
        ("Fares, rows 2-3", "fare: 3\nfare: 4"),
    ]
    assert document.text.startswith("# Ports\n") and "\n# Fares\n" in document.text


def test_merged_cells_reach_every_row_and_column(read):
    def merge(book):
        for cell_range in ("A1:A2", "B1:C1", "A3:A4"):
            book["S"].merge_cells(cell_range)

    rows = [["port", "boats"], [None, "in", "out"], ["Aden", 1, 2], [None, 3, 4]]
    assert placed(read("a.xlsx", xlsx({"S": rows}, merge))) == [
        ("S, rows 3-4", "port: Aden; boats in: 1; boats out: 2\nport: Aden; boats in: 3; boats out: 4")
    ]


def edited(old, new):
    members = members_of(xlsx({"S": [["a", "b"], [2, "=A2*2"]]}))
    sheet = members["xl/worksheets/sheet1.xml"].replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
    assert old in sheet
    return archive(members | {"xl/worksheets/sheet1.xml": sheet.replace(old, new)})


def test_a_formula_gives_its_saved_result_or_a_notice(read, events):
    assert read("a.xlsx", edited(b"<v></v>", b"<v>4</v>")).text.endswith("a: 2; b: 4") and not events.notices
    read("a.xlsx", edited(b"<v></v>", b"<v/>"))
    assert "formulas without saved results" in events.notices


@pytest.mark.parametrize("declared", [b"A1:XFD1048576", b"A1:A1"])
def test_a_wrong_declared_size_does_no_harm(read, declared):
    assert read("a.xlsx", edited(b"A1:B2", declared)).text == "# S\n\na; b\na: 2"


def test_a_sheet_of_huge_dimensions_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 50_000)
    assert "50,000 cells" in refusal("a.xlsx", xlsx({"S": [{"XFD": 1}] * 10}))


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (230.0, "General", "230"),
        (0.125, "0.0%", "12.5%"),
        (2.5, "0", "3"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (-1234.5, "#,##0.00_);[Red](#,##0.00)", "(1,234.50)"),
        (-3, "0;[Red]0", "-3"),
        (9.9, "#,##0.00\\ [$€-407]", "9.90 €"),
        (501, "00000", "00501"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (12345, "0.00E+00", "1.23E+04"),
        (0.75, "# ?/?", "0.75"),
        (0.75, "# ?/8", "0.75"),
        (12345678, "000-00-0000", "012-34-5678"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (1234567890, "000\\.000\\.000\\-00", "012.345.678-90"),
        (123, "00.00.00", "00.01.23"),
        (5550143, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "555-0143"),
        (2075550143, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(207) 555-0143"),
        (42, '"INV-"0000"/"00', "INV-0000/42"),
        (4.5, 'General" kg"', "4.5 kg"),
        (True, "General", "TRUE"),
        (datetime.datetime(2024, 3, 1), "d-mmm-yy", "2024-03-01"),
        (datetime.datetime(2024, 3, 1, 8, 59, 59, 999_000), "m/d/yy h:mm", "2024-03-01 09:00"),
        (datetime.timedelta(hours=26), "[h]:mm:ss", "26:00:00"),
    ],
)
def test_a_value_reads_as_its_cell_shows_it(value, number_format, expected):
    assert cells.shown(value, number_format) == expected


@given(st.floats() | st.integers(), st.text('0#?,.;%"\\[]$E+-_*() a', max_size=12))
def test_any_number_can_be_shown_in_any_format(value, number_format):
    assert cells.shown(value, number_format)


def test_a_missing_number_starts_no_table(read):
    text = read("a.csv", "name,age\nAnn,3\nDi,5\n\nBob,N/A\nCy,4\n").text
    assert text.endswith("name: Bob; age: N/A\nname: Cy; age: 4")


def test_a_stray_quote_takes_no_row_with_it(read):
    text = read("a.csv", 'item,size\nTV,"55 inch\nLamp,"small, red"\nBed,"large\n').text
    assert text == 'item: TV; size: "55 inch\nitem: Lamp; size: small, red\nitem: Bed; size: "large'


def test_space_after_a_closing_quote_does_not_cut_a_cell_of_two_lines(read):
    assert read("a.csv", 'note,size\n"one\ntwo" ,4\n').text == "note: one two; size: 4"
