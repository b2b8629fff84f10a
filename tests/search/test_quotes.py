from hypothesis import given
from hypothesis import strategies as st

from kpedge.search import quotes


def parts(text):
    return [quotes.words_at(text, span) for span in quotes.spans(text)]


def test_a_clause_keeps_its_number_and_loses_its_heading():
    text = "## Pets\n\n4. Dogs are not permitted on the\npremises. One cat may be kept in the house."
    assert parts(text) == ["4. Dogs are not permitted on the premises.", "One cat may be kept in the house."]


def test_a_list_stays_whole_with_what_leads_up_to_it():
    text = "Each child brings these to the camp:\n- boots\n- a hat\n- lunch\n\nThe coach leaves at nine in the morning."
    assert parts(text)[0] == "Each child brings these to the camp:\n- boots\n- a hat\n- lunch"
    assert len(parts(text)) == 2


def test_a_title_or_a_question_goes_with_what_follows_it():
    text = (
        "Viewing your payment details online\n\nHow do I see what I was paid?\n\nLog in, and select Payment Activity."
    )
    assert len(parts(text)) == 1


def test_an_item_alone_keeps_what_leads_up_to_its_list_and_no_list_crosses_a_heading():
    text = "Visitors must never do these:\n- Feed the seals on the beach\n- Light fires on the dunes\n# Other\n- Swim"
    alone = [quotes.words_at(text, span) for span in quotes.spans(text, lists=False)]
    assert "Visitors must never do these:\n- Light fires on the dunes" in alone
    assert parts(text)[1] == "- Swim"


def test_a_short_field_with_its_value_stands_alone():
    assert parts("Total: £90\nPayment is due by 4 October.") == ["Total: £90", "Payment is due by 4 October."]


def test_each_row_stands_alone():
    rows = ["Programme: Eco; Minutes: 215; Litres: 9.5", "Programme: Glass; Minutes: 85; Litres: 11.0"]
    assert parts("\n".join(rows)) == rows


def test_a_long_row_keeps_the_columns_that_are_asked_for():
    row = "Programme: Eco; Minutes: 215; Water (litres): 9.5; Energy (kWh): 0.8"
    assert quotes.named_cells(row, "How much water does Eco use?") == "Programme: Eco; Water (litres): 9.5"
    assert not quotes.named_cells(row, "How long does Eco take?")


def test_a_german_date_ends_no_sentence():
    assert len(parts("Die Anzahlung ist bis zum 25. Februar fällig. Der Rest wird im Sommer bezahlt.")) == 2


@given(st.text("ab .!?-1\né好。", min_size=1, max_size=200).filter(str.strip))
def test_spans_are_in_order_and_lose_no_letter(text):
    spans = quotes.spans(text)
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
    assert "".join("".join(text[a:b] for a, b in spans).split()) == "".join(text.split())
