import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    "written",
    [
        *("4 March 2025", "Tuesday, March 4th, 2025", "4th of March, 2025", "04-MAR-2025", "2025-03-04T09:00"),
        *("Köln, den 4. März 2025", "le 4 mars 2025", "4 de marzo de 2025", "4 de março de 2025", "4 maart 2025"),
        *("4 марта 2025 г.", "4 marca 2025", "2025年3月4日", "2025년 3월 4일", "2025. 3. 4."),
        *("04/03/2025, due 25/03/2025", "03/04/2025, due 03/25/2025"),
    ],
)
def test_the_date_in_a_documents_head_is_its_date(read, written):
    assert read("a.txt", f"Harbour Office\n{written}\n\nPay by 9 May 2026.").date == "2025-03-04"


@pytest.mark.parametrize(
    "text",
    [
        *("03/04/2025, due 9 May 2025", "04.03.2025", "03/04/2025, 25/03/2025, 03/25/2025", "March 2025"),
        *("31 February 2025", "Version 1.14.3.2025", "Order 20250304", "12 marks 2025", "Ahoy. " * 200 + "4 May 2025"),
    ],
)
def test_no_date_is_guessed(read, text):
    assert read("a.txt", text).date == ""


@given(
    st.dates(datetime.date(1970, 1, 1), datetime.date(2099, 12, 31)),
    st.sampled_from(["minutes-%Y-%m-%d", "%Y_%m_%d notes", "SCAN_%Y%m%d_0930", "bill %d %b %Y", "%B %d, %Y"]),
)
def test_the_date_in_a_files_name_comes_first(read, date, name):
    assert read(f"{date:{name}}.txt", "Since 9 May 1960.").date == date.isoformat()


@given(st.dates(datetime.date(1970, 1, 1), datetime.date(2099, 12, 31)), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y"]))
def test_a_date_in_figures_is_right_or_left_empty(read, date, form):
    is_plain = date.day > 12 or date.day == date.month
    assert read("a.txt", f"{date:{form}}").date == (date.isoformat() if is_plain else "")


def test_a_title_is_the_opening_heading_or_the_files_name(read):
    assert read("a.md", "# Ferry times\n\nIt sails daily.").title == "Ferry times"
    assert read("notes.v2.md", "It sails daily. " * 50 + "\n\n# Appendix\n\nNone.").title == "notes.v2"


def test_the_rows_of_a_table_do_not_date_it(read):
    document = read("bank.csv", "day,sum\n2025-03-04,12\n")
    assert (document.title, document.date) == ("bank", "")
