"""Which row names the columns. In these tables "/" ends a row."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.styles import Font

from tests.documents.samples import xlsx


@pytest.fixture
def lines(read):
    return lambda table: [line for line in read("a.csv", table.replace("/", "\n")).text.split("\n") if line]


@pytest.mark.parametrize(
    "table",
    [
        "fox,renard/owl,hibou/hare,lièvre",
        "Mira Holt,Aden,pilot/Jon Ames,Bari,cook/Li Wei,Cork,mate",
        "Name,Mira Holt/Office,Aden/Grade,Senior",
        "Tenant,Mira Holt/Rent,900/Deposit,1200",
        "Role,Manager/Office,Aden/Team,Night",
        "Name,Mira Holt,Team,Night/Phone,0113 496,Office,Aden",
        "Mira,mira@example.org/Jon,jon@example.org",
        "2024-01-02,Bakery,card/2024-01-03,Garage,cash",
        "Exported from Tidal/Exported on 2024-01-02",
        "A-100,Bolt/A-101,Nut/A-102,Pin",
        "Flour,a pinch/Sugar,200 g/Butter,100 g",
        "Mira,3/Jon,4/Li,absent/Zoë,5/Al,6",
        "Mira,3,4/Jon,Absent,Ill/Li,1,2/Al,5,6",
        "port,keeper/1,Aden,Mira/2,Bari,Jon",
    ],
)
def test_rows_stand_as_they_are_without_an_evident_header(lines, table):
    assert lines(table) == table.replace(",", "; ").split("/")


@pytest.mark.parametrize(
    ("table", "last"),
    [
        ("Vessel,Berths/Swan,4/Tern,6", "Vessel: Tern; Berths: 6"),
        ("Vessel,Launched/Swan,3 May 1999/Tern,9 June 2004", "Vessel: Tern; Launched: 9 June 2004"),
        ("Country,Capital/Peru,Lima/Mali,Bamako", "Country: Mali; Capital: Bamako"),
        ("vessel,harbour/Swan,Aden/Tern,Bari", "vessel: Tern; harbour: Bari"),
        ("Field,Description/name,Who/date,When", "Field: date; Description: When"),
        ("Hull,Rig/" + "Wood,Sloop/Steel,Ketch/" * 3, "Hull: Steel; Rig: Ketch"),
        (",Mon,Tue/Mira,Desk,Till/Jon,Till,Desk", "Jon; Mon: Till; Tue: Desk"),
        ("Item,Price/Tea,free/Cake,3/Bun,2/Pie,4", "Item: Pie; Price: 4"),
        ("Item,Weight,Price/,kg,EUR/Tea,1,2/Rice,3,4", "Item: Rice; Weight kg: 3; Price EUR: 4"),
        (
            ",In,,Out,/port,am,pm,am,pm/Aden,1,2,3,4/Bari,5,6,7,8",
            "port: Bari; In am: 5; In pm: 6; Out am: 7; Out pm: 8",
        ),
        (",In,In,Out/port,am,pm,am/Aden,1,2,3/Bari,5,6,7", "port: Bari; In am: 5; In pm: 6; Out am: 7"),
        ("name,city/Mira,Aden/Jon,Bari//vessel,hull/Swan,Wood/Tern,Steel", "vessel: Tern; hull: Steel"),
        ("Name,City/Mira,Aden/Jon,Bari//Li,Cork/Zoë,Köln", "Name: Zoë; City: Köln"),
    ],
)
def test_an_evident_header_labels_each_row(lines, table, last):
    assert lines(table)[-1] == last


@pytest.mark.parametrize("gap", ["/", "//"])
@pytest.mark.parametrize("details", ["Holder,Mira Holt,Bank,Tidal", "Account,1234,Sort code,20-30-40", "Export,March"])
def test_details_above_a_table_are_not_its_header(lines, details, gap):
    found = lines(f"{details}{gap}Booked,Shop,Debit,Left/2024-01-02,Bakery,3,97/2024-01-03,Garage,4,93")
    assert found[0] == details.replace(",", "; ")
    assert found[-1] == "Booked: 2024-01-03; Shop: Garage; Debit: 4; Left: 93"


def test_bold_type_settles_a_header_of_words(read):
    def embolden(book):
        for cell in book["S"][1]:
            cell.font = Font(bold=True)

    sheets = {"S": [["Vessel", "Harbour"], ["Swan", "Aden"]]}
    assert read("a.xlsx", xlsx(sheets)).text.endswith("Vessel; Harbour\nSwan; Aden")
    assert read("a.xlsx", xlsx(sheets, embolden)).text.endswith("Vessel: Swan; Harbour: Aden")


def test_a_caption_in_markdowns_header_row_names_no_column(read):
    table = "| | Year ended | |\n|-|-|-|\n| | 2019 | 2018 |\n| Fares | 5 | 6 |\n| Fuel | 7 | 8 |\n"
    text = read("a.md", table).text
    assert text.startswith("Year ended\n") and text.endswith("Fuel; 2019: 7; 2018: 8\n")


def test_a_sections_title_is_no_part_of_the_header(read):
    rows = ["INCOME<td colspan=2>2021", "Fares:<td><td>", "Day<td>$<td>160", "COSTS<td><td>", "Fuel<td><td>57"]
    text = read("a.html", "<table>" + "".join(f"<tr><td>{row}" for row in rows)).text
    assert text == "INCOME; 2021\nFares:\nDay; 2021: $160\nCOSTS\nFuel; 2021: 57"


CELLS = st.sampled_from(["", "", "", "name", "Date", "Aden", "Mira Holt", "4", "2020", "$", "2024-01-02", "a:", "N.A."])


@given(st.lists(st.lists(CELLS, min_size=1, max_size=5), min_size=1, max_size=9))
def test_no_cell_is_lost_whatever_is_taken_for_the_header(read, rows):
    text = read("a.csv", "sep=,\n" + "\n".join(map(",".join, rows)) + "\nend").text
    assert all(cell.rstrip(":") in text for row in rows for cell in row)
