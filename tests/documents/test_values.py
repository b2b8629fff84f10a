import csv
import dataclasses
import io
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.documents.datatable import Cell, Table
from tests.documents.samples import xlsx


@pytest.fixture
def column(read):
    def values(*texts, beside="x"):
        file = io.StringIO()
        csv.writer(file, delimiter="\t").writerows([("value", "note"), *((text, beside) for text in texts)])
        (table,) = read("a.tsv", file.getvalue()).tables
        return table.column(0)

    return values


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234", "5.50"], ["1234", "5.5"]),
        (["1,234", "5,50"], ["1.234", "5.5"]),
        (["1.234", "1.000.000"], ["1234", "1000000"]),
        (["1,234", "5,678"], [None, None]),
        (["1,234", "5.5", "5,5"], [None, "5.5", "5.5"]),
        (["£1,234", "£5,678"], ["1234", "5678"]),
        (["1,234", "950"], ["1234", "950"]),
        (["0.125", "1.250"], ["0.125", "1.25"]),
        (["1 234,5", "1'234.5", "1,23,456"], ["1234.5", "1234.5", "123456"]),
        (["-3", "−3", "(3)", "3-", "-$3", "$-3", "$(3)", "(3 €)", "3,- €", "+3"], ["-3"] * 8 + ["3"] * 2),
        (["1.5E+3", ".5", "0"], ["1500", "0.5", "0"]),
        (["00501", "555-0143", "3 boats", "", "n/a", "1.2.10", "(3"], [None] * 7),
    ],
)
def test_a_column_decides_how_its_numbers_are_read(column, texts, expected):
    assert [cell.value for cell in column(*texts)] == [each and Decimal(each) for each in expected]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["01/02/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["01/02/24", "02/13/24 9:30 PM"], [date(2024, 1, 2), date(2024, 2, 13)]),
        (["01/02/2024", "03/03/2024"], [None, date(2024, 3, 3)]),
        (["1.2.2024", "2024-02-01T09:00:00Z", "2024年2月1日"], [date(2024, 2, 1)] * 3),
        (["1 Feb 2024", "Thu, February 1st, 2024", "01-Feb-24", "1. Februar 2024"], [date(2024, 2, 1)] * 4),
        (["30 Feb 2024", "1 Feb", "1 Jui 2024"], [None] * 3),
    ],
)
def test_a_column_decides_how_its_dates_are_read(column, texts, expected):
    assert [cell.value for cell in column(*texts)] == expected


def test_other_columns_settle_an_ambiguous_one(column):
    assert column("1.234", "5.678", beside="0,5")[0].value == 1234
    assert column("01/02/2024", "03/04/2024", beside="12/31/2024")[0].value == date(2024, 1, 2)


def test_a_value_keeps_its_currency_or_percent_sign(column):
    found = column("£3.50", "3,50 EUR", "12.5%", "US$ 4", "4.00 DR")
    assert [cell.unit for cell in found] == ["£", "EUR", "%", "US$", "DR"] and found[2].value == Decimal("12.5")


CELL = st.from_regex(r'[a-zé][a-z ,;"\'|]{0,8}[a-z"]', fullmatch=True).map(lambda text: " ".join(text.split()))


@given(
    rows=st.lists(st.tuples(CELL, st.integers(0, 999).map(str), CELL), min_size=1, max_size=6),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_any_cells_come_back_however_a_csv_file_was_written(read, rows, delimiter, quoting, line_end):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    writer.writerows([("Port", "Depth", "Note"), *rows])
    (table,) = read("a.csv", file.getvalue().encode()).tables
    assert table.columns == ("Port", "Depth", "Note")
    assert [tuple(cell.text for cell in table.column(at)) for at in range(3)] == list(zip(*rows, strict=True))


@given(
    numbers=st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=5),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    negative=st.sampled_from(["-{}", "({})", "{}-"]),
)
def test_amounts_come_back_however_they_were_written(column, numbers, marks, negative):
    texts = [f"{abs(number):,}".translate(str.maketrans(",.", marks)) for number in numbers]
    signed = [negative.format(text) if number < 0 else text for number, text in zip(numbers, texts, strict=True)]
    assert [cell.value for cell in column(*signed)] == numbers


def test_a_sheet_gives_the_stored_value_and_counts_a_merged_one_once(read):
    def edit(book):
        sheet = book["Bills"]
        sheet["A2"].number_format, sheet["B2"].number_format = '"€"#,##0', "0%"
        sheet.merge_cells("A2:A3")

    rows = [["cost", "share", "due"], [1234.567, 0.125, date(2024, 3, 1)], [None, "0,5", "soon"]]
    (table,) = read("a.xlsx", xlsx({"Bills": rows}, edit)).tables
    assert (table.heading, table.columns) == ("Bills", ("cost", "share", "due"))
    assert list(table.rows()) == [
        (2, (("€1,235", Decimal("1234.567"), "€"), ("13%", 12.5, "%"), ("2024-03-01", date(2024, 3, 1), ""))),
        (3, (Cell("€1,235"), Cell("0,5", Decimal("0.5")), Cell("soon"))),
    ]


def test_a_percent_sign_that_is_only_text_scales_nothing(read):
    def edit(book):
        book["S"]["A2"].number_format = '0"%"'

    assert read("a.xlsx", xlsx({"S": [["share"], [12]]}, edit)).tables[0].column(0) == [("12%", 12, "%")]


def test_each_table_of_a_page_has_its_heading_and_only_evident_names(read):
    page = "<h1>Fares</h1><table><tr><th>Ticket<th>Price<tr><td>Day<td>3</table>"
    document = read("a.html", page + "<h1>Words</h1><table><tr><td>fox<td>renard<tr><td>owl<td>hibou</table>")
    found = [(table.heading, table.columns, table.texts(1)) for table in document.tables]
    assert found == [("Fares", ("Ticket", "Price"), ["3"]), ("Words", (), ["renard", "hibou"])]
    assert document.digest == dataclasses.replace(document, tables=()).digest


def test_a_stored_table_opens():
    stored = '[1,"Fares",2,["ticket","price"],2,"2\\tDay\\t£4\\n5\\tYear","\\t\\t3.5\\n\\t"]'
    table = Table.from_json(stored)
    assert (table.numbers, table.column(1)) == ([2, 5], [Cell("£4", Decimal("3.5"), "£"), Cell("")])
    assert table.to_json() == stored
