"""The parsers and the arithmetic, on made-up cells and questions."""

import calendar
import contextlib
import datetime
import statistics
from decimal import Decimal
from fractions import Fraction

from hypothesis import example, given, settings
from hypothesis import strategies as st

from kpedge.documents.datatable import Table
from kpedge.tables import figures, interpreter, mentions, outcome, parts, periods, report, request
from kpedge.tables.cells import Cells
from kpedge.tables.conditions import UnreadError
from kpedge.tables.frames import Frame
from kpedge.tables.guesses import Judges
from kpedge.tables.periods import Day
from kpedge.tables.query import Operation
from kpedge.tables.sense import Sense

TODAY = datetime.date(2026, 1, 14)
CENTS = st.integers(-(10**14), 10**14)
DATES = st.dates(datetime.date(1990, 1, 1), datetime.date(2060, 12, 31))
SWAPPED = str.maketrans(",.", ".,")
STYLES = [
    lambda amount: f"{amount:f}",
    lambda amount: f"{'-' * (amount < 0)}£{abs(amount):,f}",
    lambda amount: f"(${-amount:,f})" if amount < 0 else f"${amount:,f}",
    lambda amount: f"{amount:,f} €".translate(SWAPPED),
    lambda amount: f"CHF {amount:,f}".replace(",", "'"),
    lambda amount: f"{amount:,f} kg".replace(",", " ").replace(".", ","),
    lambda amount: f"{abs(amount):,f}{'-' * (amount < 0)}",
    lambda amount: f"{abs(amount):,f}{' CR' * (amount < 0)}",
]


def frame_of(columns, rows):
    text = "\n".join("\t".join(map(str, (number, *row))) for number, row in enumerate(rows, 2))
    part = parts.of_table(Table("", None, columns, len(columns), text), is_spreadsheet=True)
    return part and Frame([(parts.Origin(1, "a.csv", "csv"), part)])


def computed(question, frame):
    sense = Sense(mentions.find(request.parse(question, TODAY), frame))
    query = interpreter.interpret(sense, Judges(), is_chosen=True)
    return query, query and outcome.compute(query)


def period_in(text):
    [(_, _, period)] = periods.find(text.lower(), TODAY)
    return period


def day(date):
    return Day(date.year, date.month, date.day)


@given(st.lists(CENTS, min_size=1, max_size=12), st.sampled_from(STYLES))
def test_amounts_are_read_exactly_however_they_are_written(cents, style):
    amounts = [Decimal(each).scaleb(-2) for each in cents]
    assert Cells("Amount", list(map(style, amounts))).amounts[0] == amounts


@given(
    st.lists(DATES, max_size=8),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%a %d/%m/%Y %H:%M"]),
)
def test_dates_are_read_in_the_order_that_one_of_them_shows(dates, form):
    dates.append(datetime.date(2025, 3, 28))
    cells = Cells("Date", [date.strftime(form) for date in dates])
    assert (cells.days, cells.assumed) == (list(map(day, dates)), {})


@given(DATES, st.integers(0, 400), st.integers(-3, 403), st.sampled_from(["%d %B %Y", "%b %d, %Y", "%Y-%m-%d"]))
def test_a_range_holds_its_days_and_no_others(first, length, offset, form):
    last, other = first + datetime.timedelta(length), first + datetime.timedelta(offset)
    start, end = first.strftime(form), last.strftime(form)
    assert period_in(f"between {start} and {end}").holds(day(other)) == (first <= other <= last)
    assert period_in(f"since {start}").holds(day(other)) == (other >= first)
    assert period_in(f"before {end}").holds(day(other)) == (other < last)


@given(DATES, st.integers(1, 12), st.integers(0, 11))
def test_months_go_round_the_year(date, first, more):
    names = [calendar.month_name[(first + step - 1) % 12 + 1] for step in (0, more)]
    period = period_in(f"from {names[0]} to {names[1]}")
    assert period.holds(day(date)) == ((date.month - first) % 12 <= more)
    assert period_in(f"Q{(date.month + 2) // 3} {date.year}").holds(day(date))


def test_periods_that_depend_on_today():
    said = ["last month", "this year", "last quarter", "last week", "the past 7 days", "May last year", "yesterday"]
    assert [str(period_in(text)) for text in said] == [
        "December 2025",
        "2026",
        "October 2025 to December 2025",
        "5 January 2026 to 11 January 2026",
        "8 January 2026 to 14 January 2026",
        "May 2025",
        "13 January 2026",
    ]


@given(st.lists(st.integers(-(10**40), 10**40), min_size=1, max_size=9))
def test_a_sum_is_exact_and_a_mean_is_within_half_a_cent(cents):
    numbers = [Decimal(f"{each}E-2") for each in cents]
    total, mean = (figures.of(each, numbers, "£", is_money=True) for each in (Operation.SUM, Operation.MEAN))
    assert Fraction(str(total).replace("£", "").replace(",", "")) == Fraction(sum(cents), 100)
    assert abs(Fraction(mean.rounded) - Fraction(sum(cents), 100 * len(cents))) <= Fraction(1, 200)


@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from(["Oak", "Elm"]), st.integers(1, 10**7)), max_size=12))
def test_a_filtered_sum_is_that_of_its_rows_with_or_without_a_total_row(entries):
    entries += [(2, "Oak", 1), (2, "Oak", 7), (1, "Elm", 3)]
    rows = [(f"2025-0{month}-09", payee, Decimal(cents).scaleb(-2)) for month, payee, cents in entries]
    expected = sum(cents for month, payee, cents in entries if (month, payee) == (2, "Oak"))
    for table in (rows, [*rows, ("Total", "", sum(row[2] for row in rows))]):
        frame = frame_of(("Date", "Payee", "Amount"), table)
        assert computed("total paid to Oak in February", frame)[1].value == expected / 100
        assert computed("how many rows are there", frame)[1].value == len(rows)


@given(st.lists(st.integers(1, 10**7), min_size=4, max_size=12, unique=True), st.integers(1, 10**5))
def test_extremes_medians_bounds_and_groups_agree_with_plain_arithmetic(cents, bound):
    amounts = [Decimal(each).scaleb(-2) for each in cents]
    rows = [(f"2025-03-{at + 1:02}", ("Oak", "Elm")[at % 2], amount) for at, amount in enumerate(amounts)]
    frame = frame_of(("Date", "Payee", "Amount"), rows)

    def value(question):
        return computed(question, frame)[1].value

    assert (value("biggest payment"), value("smallest payment")) == (max(cents) / 100, min(cents) / 100)
    assert abs(value("median amount") * 100 - statistics.median(cents)) < 0.51
    assert value(f"how many payments were over £{bound}") == sum(amount > bound for amount in amounts)
    if (oak := sum(cents[::2])) != (elm := sum(cents[1::2])):
        assert value("which payee did we pay the most") == ("Oak" if oak > elm else "Elm")


PIECES = """
    how_many how_much total average median most least top 3 0 which who what when list last first oldest cheapest
    not except by per each a_month weekly day year more over_5 between_1_and_2 in_May 30_February since_2024
    last_year Q2 weekend Mondays did_we_spend came_in different Oak and Elm amount qty price payee date paid items
    people worth unpaid are out
"""
CELLS = [
    "",
    "Oak",
    "Elm",
    "Total",
    "yes",
    "-3",
    "0",
    "1,250",
    "€2",
    "7:30",
    "2 kg",
    "2025-05-31",
    "29 Feb",
    "May",
    "n/a",
]
NAMES = ["Date", "Payee", "Amount", "Qty", "Price", "Paid", "Jan", "Feb", "Paid in", "Paid out", "Year", ""]


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4))
    kinds = [draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3)) for _ in names]
    return tuple(names), draw(st.lists(st.tuples(*map(st.sampled_from, kinds)), min_size=1, max_size=5))


@settings(max_examples=150)
@given(tables(), st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=5))
@example((("Date", "Year", "Amount"), [("29 Feb", "2025", "1"), ("3 May", "2025", "2")]), ["total", "Mondays"])
def test_any_question_about_any_table_is_answered_or_left_alone(table, pieces):
    question = " ".join(pieces).replace("_", " ")
    with contextlib.suppress(UnreadError):
        query, result = computed(question, frame) if (frame := frame_of(*table)) else (None, None)
        if query:
            assert report.answer(query, result) and report.no_rows(query, result)
