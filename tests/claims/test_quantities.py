import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.claims.entailment import judge
from kpedge.claims.quantities import quantities

SPELLINGS = [
    ("£{}", "GBP {}", "{} pounds"),
    ("${}", "US${}", "{} dollars"),
    ("{} kg", "{} kilos", "{} kilograms"),
    ("{} hours", "{} hrs", "a {}-hour wait"),
    ("{} days", "{} working days"),
    ("{} °C", "{} Celsius"),
    ("{}%", "{} per cent"),
]


def credulous(premise, hypothesis):
    return 1.0, 0.0


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        ("£1.5m", "1,500,000 pounds", True),
        ("eleven-minute", "11 min", True),
        ("8 pm", "20:00", True),
        ("55 km/h", "55 kilometres an hour", True),
        ("12 per cent", "12%", True),
        ("6.30 am", "6.30 pm", False),
        ("£3 per hour", "£3 per half hour", False),
        ("£565 a week", "£565 per calendar month", False),
        ("15 feet", "15 metres", False),
        ("5 million", "5 billion", False),
        ("-12 °C", "12 °C", False),
    ],
)
def test_quantities_agree_by_value_unit_and_rate(one, other, agree):
    (first,), (second,) = quantities(one), quantities(other)
    assert first.agrees_with(second) == agree


@given(st.integers(2, 10**7), st.integers(2, 10**7))
def test_no_model_can_pass_another_number(claimed, stated):
    verdict = judge(f"It costs £{claimed:,}.", f"The price is {stated} pounds.", credulous)
    assert (verdict == "supported") == (claimed == stated)


PIECES = [
    "the",
    "is",
    "by",
    "paid",
    "Ann Lee",
    "1.2.3",
    "5",
    "٣",
    "½",
    "£",
    " million",
    "pm",
    ": ",
    "; ",
    ".",
    "\n",
    " ",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join)


@given(TEXTS, TEXTS)
def test_any_text_gets_a_verdict_and_nothing_supports_nothing(claim, premise):
    assert judge(claim, premise, credulous) in ("supported", "unverified")
    assert judge(claim, "", credulous) == judge("", premise, credulous) == "unverified"


@given(st.integers(2, 999), st.sampled_from(SPELLINGS), st.sampled_from(SPELLINGS), st.sampled_from(["", " million"]))
def test_a_number_agrees_with_itself_in_any_spelling_of_its_unit_and_in_no_other_unit(number, ours, theirs, scale):
    value = number * 10**6 if scale else number
    for one, other in itertools.product(ours, theirs):
        [first], [second] = quantities(one.format(f"{number}{scale}")), quantities(other.format(f"{value:,}"))
        assert first.agrees_with(second) == (ours == theirs)
