import datetime
import io
import json
import re
from decimal import Decimal

import pytest
from openpyxl.worksheet.table import Table

from kpedge.documents import limits, passages, sheets, xlsx
from kpedge.documents.source import SourceFile
from kpedge.errors import DocumentError
from kpedge.events import Reporter
from tests.documents import samples, workbooks


def source(content, events=None):
    return SourceFile("book", io.BytesIO(content), len(content), Reporter(events))


@pytest.mark.parametrize(
    ("reader", "content"),
    [
        (xlsx, workbooks.xlsx),
        (xlsx, workbooks.strict),
        *((sheets, each) for each in (workbooks.xls, workbooks.xlsb, workbooks.ods)),
    ],
)
def test_every_kind_of_workbook_gives_what_its_reader_sees(events, reader, content):
    document = reader.read(source(content(), events))
    assert document.text == workbooks.TEXT
    assert [each.location for each in passages.split(document)] == ["Bills, row 2", "Bills, rows 5-6"]
    assert all(each in events.notices for each in ("hidden sheets", "hidden rows", "hidden columns", "struck-through"))
    _, cells = next(document.tables[0].rows())
    assert [cell[1:] for cell in cells[1:]] == [(Decimal("1234.5"), "€"), (12.5, "%"), (datetime.date(2024, 3, 1), "")]


@pytest.mark.parametrize("content", [workbooks.xls, workbooks.ods])
def test_a_locked_workbook_is_refused(content):
    with pytest.raises(DocumentError, match="locked with a password"):
        sheets.read(source(content(locked=True)))


def test_repeated_rows_count_against_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 1000)
    with pytest.raises(DocumentError, match="1,000 cells"):
        sheets.read(source(workbooks.ods(repeats=10**12)))


@pytest.mark.parametrize("in_table", [False, True])
def test_rows_that_a_filter_hides_are_read(read, in_table):
    def edit(book):
        sheet = book["S"]
        sheet.auto_filter.ref = "A1:B3"
        sheet.auto_filter.add_filter_column(1, ["Wood"])
        sheet.row_dimensions[3].hidden = True
        if in_table:
            sheet.add_table(Table(displayName="T", ref="A1:B3", autoFilter=sheet.auto_filter))
            sheet.auto_filter = type(sheet.auto_filter)()

    rows = [["Vessel", "Hull"], ["Swan", "Wood"], ["Tern", "Steel"]]
    assert read("a.xlsx", samples.xlsx({"S": rows}, edit)).text.endswith("Vessel: Tern; Hull: Steel")


def test_a_workbook_with_nothing_visible_says_so(refusal):
    def hide(book):
        book["Pay"].sheet_state = "hidden"

    assert "nothing but hidden sheets" in refusal("a.xlsx", samples.xlsx({"S": [], "Pay": [["secret"]]}, hide))


@pytest.mark.parametrize(("code", "from_1904", "day"), [(31, 0, "2024-03-01"), (57, 1, "2028-03-02")])
def test_a_date_in_a_local_format_or_calendar_is_a_date(read, code, from_1904, day):
    members = samples.members_of(workbooks.xlsx())
    members["xl/styles.xml"] = members["xl/styles.xml"].replace(b'numFmtId="14"', b'numFmtId="%d"' % code)
    book = members["xl/workbook.xml"].replace(b"<workbookPr", b'<workbookPr date1904="%d" ' % from_1904, 1)
    assert f"due: {day}" in read("a.xlsx", samples.archive(members | {"xl/workbook.xml": book})).text


def test_sheets_that_are_easily_misread_meet_their_patterns(read, data):
    folder = data / "misread"
    for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        if name.endswith((".csv", ".xlsx")):
            text = read(name, (folder / name).read_bytes()).text
            assert all(re.search(each, text, re.I | re.M) for each in expected["must"]), name
            assert not any(re.search(each, text, re.I | re.M) for each in expected["must_not"]), name
