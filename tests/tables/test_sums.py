"""Questions that are answered by computing over a table. The chat model takes no part, so the tiny one will do."""

import datetime
import sqlite3
from decimal import Decimal

import pytest

from kpedge import Progress, Workspace
from kpedge.errors import Cancelled
from tests.documents.samples import pdf, put, xlsx
from tests.support import ROOT

BANK = """Date,Category,Payee,Amount
02/04/2025,Groceries,Corner Market,-£20.10
15/04/2025,Restaurants,Noodle Barn,-£31.00
20/04/2025,Fuel,Total,-£50.00
28/04/2025,Salary,Harlow Freight,"£2,000.00"
03/05/2025,Groceries,Corner Market,-£0.20
09/05/2025,Restaurants,Noodle Barn,-£12.50
17/05/2025,Restaurants,Blue Heron,-£40.25
21/05/2025,Clothing,Threadbare,-£80.00
25/05/2025,Clothing,Threadbare,£30.00
28/05/2025,Salary,Harlow Freight,"£2,000.00"
01/06/2025,Groceries,Best Foods,-£7.00
07/06/2025,Restaurants,Blue Heron,-£18.00
12/06/2025,Fuel,Total,-£45.00
14/06/2025,Groceries,Corner Market,-£110.00
30/06/2025,Groceries,Corner Market,-£9.00
"""
STOCK = """Item,Category,Quantity,Unit price (EUR),Condition
Kiln,Equipment,1,900,Good
Wheel,Equipment,2,350,Needs repair
Sieve,Tools,4,6,Worn
Brush,Tools,10,2.5,Good
Wire,Tools,3,1,Needs repair
"""


@pytest.fixture
def ask(workspace, write):
    """Adds the files to a pack, and gives a function that asks it."""

    def adding(files):
        paths = [write(f"papers/{name}", content) for name, content in files.items()]
        workspace.add(paths[0].parent, lazy=True)
        return lambda question, **options: workspace.ask(question, max_tokens=1, **options)

    return adding


def values(asker, *questions):
    return [answer.calculation and answer.calculation.value for answer in map(asker, questions)]


def test_a_sum_says_what_was_computed_and_cites_its_rows(ask, workspace):
    answer = ask({"bank.csv": BANK})("What did restaurants cost us in May?")
    description = "Sum of Amount where Category is Restaurants, May 2025: 2 rows"
    assert answer.text == f"£52.75.\n\n{description} of bank.csv."
    assert vars(answer.calculation) == {"description": description, "value": 52.75, "rows": 2}
    assert (answer.found, answer.verdict, answer.usage.generated_tokens) == (True, "supported", 0)
    [source] = answer.sources
    assert source.location == "rows 7-8"
    assert source.text in [passage.text for passage in workspace.passages(source.path)]


def test_of_two_columns_the_one_in_the_questions_own_word_is_taken(ask):
    answer = ask({"team.csv": "Name,Hourly rate,Hours per week\nAnn,20,10\nBo,12,38\nCy,15,20\n"})(
        "who works the most hours"
    )
    assert answer.text.startswith("Bo: 38.") and answer.verdict == "supported"


def test_cheap_is_said_of_the_price_and_not_of_the_cost_to_make(ask):
    asker = ask({"menu.csv": "Dish,Cost (£),Price (£)\nSoup,1,6\nPie,4,5\nTart,2,9\n", "note.txt": "We open at ten."})
    assert values(asker, "cheapest dish", "most expensive thing we sell") == [5, 9]
    assert "I took the column Price (£), and not Cost (£)." in asker("cheapest dish").text


def test_an_apostrophe_may_be_left_out(ask):
    asker = ask({"orders.csv": "Customer,Qty,Paid\nAnn,1,yes\nBo,2,no\nCy,2,no\n"})
    assert values(asker, "who's not paid", "whos not paid") == [["Bo", "Cy"]] * 2


def test_a_table_without_dates_has_no_best_month(ask):
    takings = "Month,Shop,Online\nMay 2025,100,900\nJune 2025,300,5\nJuly 2025,200,7\n"
    asker = ask({"takings.csv": takings, "shop prices.csv": "Dish,Price\nSoup,6\nPie,5\nTart,9\n"})
    assert asker("best month for the shop").text.startswith("June 2025: 300.")


def test_each_operation_and_filter(ask):
    asker = ask({"bank.csv": BANK, "stock.csv": STOCK})
    expected = {
        "How much did we spend on groceries?": 146.30,
        "how much came in in May": 2030,
        "total spending in April": 101.10,
        "how much did we spend on clothing": 50,
        "how much did we spend at Best Foods": 7,
        "How many times did we pay Total?": 2,
        "average restaurants bill": 25.44,
        "what was our biggest payment": 110,
        "smallest groceries payment since May": 0.2,
        "which category did we spend the most on": "Groceries",
        "how many payments were between £40 and £80": 4,
        "what did we spend from 9 to 21 May, except clothing": 52.75,
        "how much did we spend on fuel and restaurants in June": 63,
        "how much do we spend on fuel a month": 31.67,
        "how much more did we spend on fuel in April than in June": 5,
        "in which months did we spend over £150": ["June 2025: £189.00"],
        "did we spend more than £100 on restaurants": 101.75,
        "when did we last pay Blue Heron": "7 June 2025",
        "how much did we spend on grocaries in April": 20.1,
        "how many different payees are there": 7,
        "what is the equipment worth": 1600,
        "how many tools do we have": 17,
        "which items need repair": ["Wheel", "Wire"],
    }
    assert dict(zip(expected, values(asker, *expected), strict=True)) == expected


def test_a_follow_up_changes_only_what_it_names(ask, workspace):
    asker, history = ask({"bank.csv": BANK}), []
    for question, value in [
        ("What did we spend on restaurants in May?", 52.75),
        ("and in June?", 18),
        ("what about groceries", 126),
        ("just Corner Market", 119),
        ("How many times was that?", 2),
        ("Can we get a dog?", None),
    ]:
        answer = asker(question, history=history)
        assert (answer.calculation and answer.calculation.value) == value, question
        history.append((question, answer.text))


def test_what_one_cell_or_the_document_itself_says_is_looked_up(ask):
    quote = "| Work | Price |\n|---|---|\n| Slates | £100 |\n| Labour | £300 |\n\nWith VAT, the total is £480.\n"
    asker = ask({"bank.csv": BANK, "stock.csv": STOCK, "roof.md": quote})
    questions = ["How many sieves are there?", "How much is fuel?", "What is the total price for the roof?"]
    questions += ["Who is Harlow Freight?", "Where is Noodle Barn?", "When is the last fuel payment?"]
    assert values(asker, *questions) == [None] * 6
    assert values(asker, "add up the prices for the roof") == [400]


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("How much did we spend on haircuts in total?", "nothing there for “haircuts”"),
        ("How much did we spend on books?", "nothing there for “books”"),
        ("What did we spend on fuel in October?", "runs from 2 April 2025 to 30 June 2025"),
        ("What percentage of our spending was fuel?", "I can give a total"),
    ],
)
def test_what_cannot_be_computed_gets_no_number(ask, question, cause):
    answer = ask({"bank.csv": BANK})(question)
    assert (answer.found, answer.calculation, answer.sources) == (False, None, [])
    assert cause in answer.text and answer.nearest


def test_a_state_that_the_table_words_otherwise_is_not_passed_over(ask):
    tasks = "Task,Status\n" + "".join(f"Job {name},{'Done' if name < 'c' else 'Open'}\n" for name in "abcde")
    assert values(ask({"tasks.csv": tasks}), "how many tasks are done", "how many tasks are finished") == [2, None]


def test_totals_subtotals_and_repeated_headers_are_no_rows(ask):
    rows = [["Item", "Cost"], ["Kitchen"], ["Taps", 40], ["Total Care polish", 5], ["Subtotal", 45], ["Item", "Cost"]]
    rows += [
        ["Garden"],
        ["Hose", 20],
        ["Rake", 10],
        ["Subtotal", 30],
        ["Total", 75],
        ["Prices are from the spring list"],
    ]
    asker = ask({"refit.xlsx": xlsx({"Refit": rows})})
    assert values(asker, "total cost of the refit", "total for the garden", "how many items are there") == [75, 30, 4]


def test_a_total_that_the_rows_do_not_give_is_pointed_out(ask):
    answer = ask({"fees.csv": "Name,Fee\nAda,10\nBo,20\nCy,40\nTotal,30\n"})("What is the total fee?")
    assert (answer.calculation.value, answer.verdict) == (70, "unverified")
    assert "own total is 30" in answer.text


def test_currencies_are_not_added_to_each_other(ask):
    asker = ask({"trip.csv": 'What;Cost\nHotel;"1.200,50 €"\nTrain;80,25 €\nCable car;64,00 CHF\n'})
    assert values(asker, "total cost of the trip") == [["€1,280.75", "64.00 CHF"]]


def test_cells_and_readings_in_doubt_are_named_and_get_no_tick(ask):
    log = "Date,Client,Fee\n01/03/2024,Ash,10\n02/03/2025,Ash,20\n05/03/2025,Ash,tbc\n07/04/2025,Elm,5\nsoon,Ash,9\n"
    answer = ask({"fees.csv": log})("total fees from Ash in March")
    assert (answer.calculation.value, answer.verdict) == (20, "unverified")
    for remark in ("latest year, 2025", "day first", "1 row with no number in Fee", "1 row with no date"):
        assert remark in answer.text


def test_sheets_and_files_with_the_same_columns_are_one_table(ask):
    header = ["Client", "Hours"]
    sheets = {"Jan": [header, ["Ash", 2], ["Elm", 1]], "Feb": [header, ["Ash", 4], ["Elm", 8], ["Total", 12]]}
    first = "Date,Payee,Amount\n2025-01-20,Oak,1\n2025-02-02,Oak,2\n2025-02-02,Oak,2\n"
    second = "Date,Payee,Amount,Note\n2025-02-02,Oak,2,\n2025-02-02,Oak,2,\n2025-03-09,Oak,16,late\n"
    asker = ask({"hours.xlsx": xlsx(sheets), "a.csv": first, "a copy.csv": first, "b.csv": second})
    questions = ["total hours for Ash", "how many hours in February", "how much did we pay Oak in total"]
    assert values(asker, *questions) == [6, 12, 21]


def test_sheets_that_list_the_same_things_are_not_added_up_unremarked(ask):
    plan, outcome = ([["Work", "Cost"], ["Roof", roof], ["Door", door]] for roof, door in ((1, 2), (4, 8)))
    asker = ask({"house.xlsx": xlsx({"Planned": plan, "Actual": outcome})})
    both, one = asker("total cost"), asker("total actual cost")
    assert (both.verdict, one.verdict, one.calculation.value) == ("unverified", "supported", 12)
    assert "Planned 3; Actual 12" in both.text


def test_files_beyond_those_that_search_weighs_are_included(ask):
    days = (datetime.date(2020, 1, 1) + datetime.timedelta(40 * number) for number in range(35))
    files = {f"card-{day}.csv": f"Date,Payee,Amount\n{day},Oak,1\n{day},Elm,5\n" for day in days}
    assert values(ask(files), "how much did we pay Oak altogether") == [35]


def test_a_table_goes_on_over_pages(ask):
    def lines(rows):
        return [put(cell, 50 + 150 * x, 100 + 14 * y) for y, row in enumerate(rows) for x, cell in enumerate(row)]

    rows = [(f"2025-03-{day:02}", "Oak" if day % 2 else "Elm", f"{day}.50") for day in range(1, 11)]
    answer = ask({"card.pdf": pdf(lines([("Date", "Payee", "Amount"), *rows[:5]]), lines(rows[5:]))})(
        "How much did we pay Oak in total?"
    )
    assert (answer.calculation.value, [source.page for source in answer.sources]) == (27.5, [1, 2])


def test_what_may_be_missing_is_said(ask):
    def hide(workbook):
        workbook["Fees"].row_dimensions[3].hidden = True

    fees = xlsx({"Fees": [["Name", "Fee"], ["Ada", 1], ["Bo", 2], ["Cy", 4], ["Di", 8]]}, hide)
    answer = ask({"fees.xlsx": fees, "more.xlsx": fees[:200]})("What is the total of the fees?")
    assert (answer.calculation.value, answer.verdict) == (13, "unverified")
    assert "1 empty or hidden row" in answer.text and "more.xlsx, which could not be read" in answer.text


def test_a_second_table_that_fits_is_named(ask):
    card = "When,Shop,Spent\n2025-05-02,Oak,3\n2025-05-03,Elm,4\n"
    answer = ask({"bank.csv": BANK, "card.csv": card})("How much did we pay in May in total?")
    assert "bank.csv" in answer.text and "card.csv" in answer.text and answer.verdict == "unverified"


def test_a_column_for_each_month_is_asked_like_dates(ask):
    budget = "Cost,Jan,Feb,Mar,Total\nKit,1,2,4,7\nBus,10,20,40,70\nTotal,11,22,44,77\n"
    assert values(ask({"club.csv": budget}), "total for the bus from February to March", "total costs") == [60, 77]


def test_a_long_list_says_how_many_more_there_are_and_cells_stay_text(ask):
    parts = "Part,Bin\n" + "".join(f"*Bolt {number}*,Red\n" for number in range(103)) + "Nut,Blue\n"
    answer = ask({"parts.csv": parts})("list the parts in the red bin")
    assert answer.text.startswith("- \\*Bolt 0\\*\n") and "\n- and 3 more\n" in answer.text
    assert answer.calculation.rows == 103


def test_a_changed_file_gives_the_new_sum(ask, write):
    asker = ask({"bank.csv": BANK})
    assert values(asker, "total spent on fuel") == [95]
    write("papers/bank.csv", BANK + "30/06/2025,Fuel,Total,-£1.00\n")
    assert values(asker, "total spent on fuel") == [96]


def test_a_file_that_is_asked_directly_needs_no_name(workspace, write):
    answer = workspace.ask("What is the total?", write("a.csv", "Name,Points\nAda,3\nBo,4\n"))
    assert (answer.calculation.value, answer.sources[0].pack) == (7, None)


def test_a_pack_that_was_stored_without_tables_is_computed_from_its_text(ask, workspace, home, tmp_path):
    ask({"bank.csv": BANK.replace("Corner Market", "Corner; Market")})
    with sqlite3.connect(home / "packs.sqlite") as database:
        database.executescript("DELETE FROM tables; UPDATE documents SET reader = 0")
    database.close()
    workspace.export_pack("papers", tmp_path / "old.kpack")
    with Workspace(tmp_path / "other") as other:
        other.import_pack(tmp_path / "old.kpack")
        for each in (workspace, other):
            assert each.ask("How much did we spend at Corner Market?").calculation.value == 139.3


def test_an_imported_pack_has_its_tables(workspace):
    workspace.import_pack(ROOT / "tests/fixtures/quay-1.kpack")
    assert workspace.ask("What is the average depth?").calculation.value == 5.5


def test_a_large_table_shows_progress_and_can_be_stopped(write, home):
    path = write("big.csv", "Name,Points\n" + "".join(f"Player {n},{Decimal(n) / 4}\n" for n in range(200)))
    seen = []

    def watch(event):
        if isinstance(event, Progress) and event.task == "Computing over tables":
            seen.append(event)
            if len(seen) == 1:
                workspace.cancel()

    with Workspace(on_event=watch) as workspace:
        workspace.add(path, lazy=True)
        with sqlite3.connect(home / "packs.sqlite") as database:  # As if it were that large.
            database.execute("UPDATE banks SET tokens = 5000000")
        database.close()
        with pytest.raises(Cancelled):
            workspace.ask("total points")
        assert workspace.ask("total points").calculation.value == 4975
    assert seen[-1].done == seen[-1].total


def test_a_value_is_found_by_the_questions_own_words(embedder, checkers, write):
    with Workspace() as workspace:
        workspace.add(write("bank.csv", BANK), lazy=True)
        answer = workspace.ask("What did eating out cost us in May?")
        assert (answer.calculation.value, answer.verdict) == (52.75, "unverified")
        assert "I took “eating out” to mean Restaurants." in answer.text
        assert not workspace.ask("How much did we spend on tents in total?").found
        workspace.add(write("christmas orders.csv", "Customer,Qty,Paid\nAnn,1,yes\nBo,2,no\nCy,2,no\n"), lazy=True)
        assert workspace.ask("who hasnt paid for their xmas order").calculation.value == ["Bo", "Cy"]
