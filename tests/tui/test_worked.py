from hypothesis import given
from hypothesis import strategies as st

from kpedge import Source
from kpedge.tui import rows
from tests.support import traces
from tests.tui.user import journey, opened

BANK = """Date,Category,Payee,Amount
2025-03-01,Feed,Quaggas,40.00
2025-03-02,Food,Bakery,3.50

2025-03-04,Feed,[b]Oats|*Hay*,2.25
2025-03-05,Food,Dairy,1.10
"""
WORDS = st.text("ab 1£,.|*:", min_size=1, max_size=6).filter(lambda text: text == text.strip() and ": " not in text)


@journey
async def test_a_sum_shows_its_own_rows_and_loses_them_with_their_document(stock, write, note, home):
    stock(write("bank.csv", BANK), note, pack="home", lazy=True)
    async with opened() as user:
        await user.sees("2 documents", within="PackPanel")
        await user.asks("What is the total amount for Feed?")
        await user.sees("42.25", "2025-03-01 Quaggas 40.00 2025-03-04 [b]Oats|*Hay* 2.25", within="Exchange")
        assert "Bakery" not in user.text() and "tok/s" not in user.text()
        await user.presses("ctrl+s")
        await user.sees("Row Date Category Payee Amount", "3 2025-03-02 Food Bakery 3.50", "6 2025-03-05 Food Dairy")
        assert "Quaggas" in user.bold() and "Bakery" not in user.bold()
        await user.presses("escape", "tab", "x")
        await user.sees("Documents in home", "bank.csv")
        await user.presses("enter")
        await user.sees("Remove bank.csv?")
        await user.presses("y")
        await user.sees_no("Quaggas")
        await user.sees("42.25", "removed", within="Exchange")
    assert not traces(home, "quagga")


@journey
async def test_a_sheet_with_a_column_for_each_month_shows_the_summed_ones_and_stays_a_table(stock, write):
    budget = "Cost,Jan,Feb,Mar,Apr,May,Jun,Jul\nKit,1,2,3,4,5,6,7\nBus,10,20,30,40,50,60,70\n"
    stock(write("budget.csv", budget), pack="club", lazy=True)
    async with opened() as user:
        await user.asks("total costs from April to July")
        await user.sees("242", "Cost Apr May Jun Jul", "Bus 40 50 60 70", within="Exchange")
        await user.presses("ctrl+s")
        await user.sees("Row Cost Jan Feb Mar Apr May Jun Jul", "3 Bus 10 20 30 40 50 60 70")


@given(st.lists(st.dictionaries(st.sampled_from(["Date", "Net sum", "To"]), WORDS, min_size=2), min_size=1, max_size=4))
def test_the_lines_of_a_sheet_give_their_cells_and_numbers_back(table):
    text = "\n".join("; ".join(f"{name}: {cell}" for name, cell in cells.items()) for cells in table)
    found = rows.rows_of(Source("p", "a.xlsx", None, f"rows 1-2, rows 7-{6 + len(table)}", text))
    assert [(row.number, row.cells) for row in found] == list(enumerate(table, 7))


@journey
async def test_a_heading_is_shown_without_its_marks_and_a_comment_with_them(stock, write):
    terms = write("terms.md", "# Terms\n\n## 1. Fees\nThe fee is ten.\n\n## 2. Pets\nOne cat is allowed.")
    stock(terms, write("tool.py", "# walrus counter\ncount = 1\n"), pack="docs", lazy=True)
    async with opened() as user:
        await user.asks("section 9 of the terms")
        await user.sees("The nearest passages:", "One cat is allowed.")
        assert "#" not in user.text()
        await user.presses("ctrl+s")
        await user.sees("1. Fees", "2. Pets", within="SourceView VerticalScroll")
        assert "#" not in user.text()
        await user.presses("escape")
        await user.asks("Which files mention a walrus?")
        await user.presses("ctrl+s")
        await user.sees("# walrus counter", within="SourceView .cited")
