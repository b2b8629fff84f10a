"""Numbered invoices from one form. The chat model is a random one, so whatever is right was worked out by code."""

import pytest

INVOICES = {
    101: ("4 March 2025", "12.00", "£120.50"),
    117: ("2 April 2025", "12.00", "£1,300.00"),
    140: ("6 May 2025", "13.50", "£79.25"),
}


def invoice(number, date, price, total):
    return f"Invoice no: {number}\nDate: {date}\n\nA bale of straw costs £{price}.\n\nTotal due: {total}\n"


@pytest.fixture
def ask(workspace, write, tmp_path):
    def asking(question, **others):
        for number, parts in INVOICES.items():
            write(f"papers/Fenwick_{number}.txt", invoice(number, *parts))
        for name, text in others.items():
            write(f"papers/{name}.txt", text)
        workspace.add(tmp_path / "papers", lazy=True)
        return workspace.ask(question, max_tokens=1)

    return asking


def test_the_totals_of_a_firms_invoices_are_added_and_shown(ask):
    terms = "Terms\n\nEach invoice is due in a month. The total credit is £900."
    answer = ask("how much have fenwick billed us altogether", Fenwick_terms=terms, Other_5=invoice(5, *INVOICES[101]))
    assert (answer.calculation.value, answer.calculation.rows, answer.verdict) == (1499.75, 3, "supported")
    assert "| 2 April 2025 | £1,300.00 |" in answer.text
    assert ask("total of the fenwick invoices since april").calculation.value == 1379.25
    assert ask("how much have we paid fenwick").verdict == "unverified"


@pytest.mark.parametrize("question", ["total of the fenwick invoice", "total fenwick 117", "total vat from fenwick"])
def test_one_invoice_or_a_part_of_each_is_not_the_sum_of_all(ask, question):
    assert ask(question).calculation is None


def test_a_paper_of_another_form_costs_the_tick_and_another_currency_the_sum(ask):
    question = "total of the fenwick invoices"
    assert ask(question, Fenwick_reminder=invoice(140, "9 June 2025", "1", "£79.25")).verdict == "unverified"
    assert not ask(question, Fenwick_150=invoice(150, "9 July 2025", "1", "€80.00")).found


def test_the_current_price_is_that_of_the_newest_invoice(ask):
    assert ask("current cost of a bale of straw").text.startswith("£13.50 (as of 6 May 2025).")
    assert "as of" not in ask("total due on invoice 101").text


def test_an_invoice_is_known_by_its_month_and_not_by_a_month_in_it(ask):
    march = invoice(90, "3 March 2025", "11.00", "£5.00") + "The total due on this invoice is payable in April."
    assert ask("total due on the april invoice", Fenwick_90=march).sources[0].path.endswith("_117.txt")
