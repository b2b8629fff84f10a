"""The chat model is a random one, so whatever is right here was worked out by code."""

import datetime
import itertools
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import Progress, Workspace
from kpedge.answer.whole.figures import figures
from kpedge.claims.units import Measure
from kpedge.errors import Cancelled


def offer(firm, price, terms="Our guarantee lasts 5 years."):
    return f"{firm}\n\nWe are glad to quote for new slates on the roof of your garage.\n\n{price}\n\n{terms}\n"


@pytest.fixture
def ask(workspace, write, tmp_path):
    def asked(question, history=None, **texts):
        for firm, (price, *terms) in texts.items():
            write(f"papers/quotes/{firm}.txt", offer(firm.title(), price, *terms))
        if texts:
            write("papers/soup.txt", "Lentil soup is the quickest. It takes 20 minutes, and costs £2.")
            workspace.add(tmp_path / "papers", lazy=True)
        return workspace.ask(question, history=history, max_tokens=2)

    return asked


THREE = {
    "ambler": (
        "Slates: £900\nLabour: £1,500\nThe total is £2,400.",
        "Our guarantee lasts 10 years. The deposit is £200.",
    ),
    "brook": ("The total is £1,950.", "Our guarantee lasts 18 months. We take no deposit."),
    "corran": ("It comes to £2,100 in all.", "Our guarantee lasts 5 years."),
}


def test_the_verdict_comes_first_and_each_row_has_its_source(ask, events):
    answer = ask("Which of the three quotes is cheapest?", **THREE)
    verdict, table = answer.text.split("\n\n")
    assert verdict == "Brook is the cheapest: £1,950. Next is Corran with £2,100, a difference of £150."
    assert table.splitlines()[4] == "| Ambler | £2,400 | quotes/ambler.txt |"
    assert (answer.verdict, answer.calculation.value, answer.calculation.rows) == ("supported", "Brook", 3)
    assert "£1,950" in answer.sources[0].text and len(answer.sources) == 3
    assert events.total("Comparing") == 3

    assert ask("How much dearer is Ambler than Brook?").calculation.value == 450
    assert ask("Is Ambler cheaper than Corran?").text.startswith("No. Corran is cheaper")
    assert ask("Which firm has the shortest warranty?").calculation.value == "Brook"
    assert ask("Which roof quote has the longest guarantee?").calculation.value == "Ambler"
    assert ask("Which of the four quotes is cheapest?").verdict == "unverified"


def test_a_missing_value_is_named_and_costs_the_tick(ask):
    answer = ask("Which quote has the biggest deposit?", **THREE)
    assert "I found no figure for Corran" in answer.text and "| Brook | none |" in answer.text
    assert (answer.verdict, answer.calculation.rows) == ("unverified", 2)
    assert not ask("Which quote has the cheapest scaffolding?").found


def test_a_follow_up_is_about_the_documents_that_were_compared(ask):
    first = ask(question := "Which is cheaper, Ambler or Brook?", **THREE)
    answer = ask("And the guarantee?", [(question, first.text)])
    assert answer.calculation.value == ["Ambler: 10 years (120 months)", "Brook: 18 months"]


@pytest.mark.parametrize(
    ("ambler", "brook", "cheaper", "said", "verdict"),
    [
        ("The total is £1,000 plus VAT at 20%.", "The total is £1,100 including VAT.", "Brook", "£1,200", "supported"),
        ("The total is £1,000 plus VAT.", "The total is £1,100 including VAT.", "Ambler", "before tax", "unverified"),
        ("The price is £30 a month.", "The price is £340 per year.", "Brook", "£28.33 per month", "supported"),
        ("The total is €1.000,00.", "The total is £900.", None, "different currencies", "unverified"),
        ("The price is £30 per hour.", "The price is £200 per day.", None, "per day and per hour", "unverified"),
    ],
)
def test_unlike_prices_are_never_compared_in_silence(ask, ambler, brook, cheaper, said, verdict):
    answer = ask("Which quote is cheaper?", ambler=(ambler,), brook=(brook,))
    assert said in answer.text.partition("\n")[0] and answer.verdict == verdict
    assert answer.calculation.value == cheaper if cheaper else "cheaper" not in answer.text


def test_questions_within_one_document_are_left_alone(ask):
    assert not ask("Which soup is the quickest?", **THREE).calculation
    assert not ask("What is the total from Ambler?").calculation


def test_a_name_stays_text_in_the_table(workspace, write):
    paths = [write(f"{name}.txt", offer("Quote", f"The total is £{sum}.")) for name, sum in (("a[1](x)", 5), ("b", 6))]
    assert r"| a[1\](x).txt |" in workspace.ask("Which is cheapest?", *paths).text


def test_two_editions_are_compared_sentence_by_sentence(workspace, write, tmp_path):
    text = "Club rules\n\nDogs stay outside. The locker fee is {}. Boats are washed after use. Lights go off at {}."
    write("club/2024/rules.txt", text.format("£20", "9 pm"))
    write("club/2025/rules.txt", text.format("£26", "9 pm"))
    workspace.add(tmp_path / "club", lazy=True)
    changed = workspace.ask("What changed between the 2024 and 2025 rules?")
    assert changed.calculation.value == ["The locker fee is: £20 → £26"]
    assert workspace.ask("Did the locker fee go down from 2024 to 2025?").text.startswith(
        "No. The locker fee went up by £6"
    )


def test_a_comparison_can_be_stopped(write):
    def stop(event):
        if isinstance(event, Progress) and event.task.startswith("Comparing"):
            workspace.cancel()

    paths = [write(f"{firm}.txt", offer(firm, *texts)) for firm, texts in THREE.items()]
    with Workspace(on_event=stop) as workspace, pytest.raises(Cancelled):
        workspace.ask("Which is cheapest?", *paths)


@given(
    st.integers(1, 10**11),
    st.sampled_from([(",", ".", "£{}"), (".", ",", "{} €"), (" ", ",", "{} EUR"), ("", ".", "${}")]),
)
def test_money_is_read_however_it_is_grouped(cents, form):
    grouping, point, frame = form
    written = frame.format(f"{cents // 100:,}".replace(",", grouping) + f"{point}{cents % 100:02}")
    [figure] = figures(f"Total: {written}, thanks.")
    assert (figure.text, figure.measure, figure.amount) == (written, Measure.MONEY, Fraction(cents, 100))


@given(st.dates(datetime.date(1990, 1, 1), datetime.date(2090, 1, 1)), st.integers(1, 200))
def test_a_day_without_a_year_lies_after_its_text(written, ahead):
    day = written + datetime.timedelta(days=ahead)
    [figure] = figures(f"We come on {day.day} {day:%B}.", written.isoformat())
    assert figure.amount == day.toordinal()


@given(st.text("0123456789.,:-/ £€%kmMayper½٣", max_size=30))
def test_figures_lie_in_their_text_and_apart(text):
    found = figures(text)
    assert all(text[each.start : each.end] == each.text for each in found)
    assert all(one.start < other.start for one, other in itertools.pairwise(found))
