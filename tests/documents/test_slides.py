import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge.documents import passages
from tests.documents.office_samples import SAVED, pptx, text_box

DECKS = ["deck.pptx", "deck.odp", "deck.ppt"]


@pytest.mark.parametrize("name", DECKS)
def test_a_deck_is_cited_by_slide_with_its_notes_and_without_hidden_slides(read, events, name):
    document = read(name, SAVED[name])
    slides = {passage.location: passage.text for passage in passages.split(document)}
    assert list(slides) == ["slide 1", "slide 3", "slide 4", "slide 5"] and document.title == "Ferry plan"
    assert slides["slide 1"].startswith("# Ferry plan\n\n- It sails daily\n- Fare")
    assert slides["slide 1"].endswith("Speaker notes: Thank Zoë in Київ.")
    assert slides["slide 3"] == "# Fees\n\nport: Aden; berth: north; fee: 12\nport: Aden; berth: south; fee: 15"
    assert slides["slide 4"].split("\n\n") == ["# Routes", "West", "one hour", "East", "two hours", "Last line"]
    assert "Secret" not in document.text and "1 hidden slide" in events.notices


@pytest.mark.parametrize(("name", "row"), [("deck.pptx", "25%; bikes: 75%"), ("deck.odp", "0.25; bikes: 0.75")])
def test_charts_are_read_and_struck_text_is_not(read, name, row):
    text = read(name, SAVED[name]).text
    assert f"Chart: Share\n\nMay; cars: {row}" in text and "Fare: €950" in text


def test_a_chart_that_cannot_be_read_is_named(read, events):
    read("deck.ppt", SAVED["deck.ppt"])
    assert "1 chart(s)" in events.notices


@given(st.permutations(range(6)), st.sampled_from([(60, 12), (22, 40)]))
def test_captions_stay_with_their_figures_whatever_the_order_of_drawing(read, order, steps):
    (across, down), is_wide = steps, steps[0] > steps[1]
    places = [(n // 2 * across, n % 2 * down) if is_wide else (n % 2 * across, n // 2 * down) for n in range(6)]
    text = read("a.ppsx", pptx("".join(text_box(f"box{n}", *places[n]) for n in order))).text
    assert text.split() == [f"box{n}" for n in range(6)]


def test_lists_keep_their_numbers_and_raised_digits_stay_raised(read):
    item = '<a:p><a:pPr><a:buAutoNum type="alphaLcPeriod" startAt="2"/></a:pPr><a:r><a:t>10</a:t></a:r>{}</a:p>'
    raised = '<a:r><a:rPr baseline="30000"/><a:t>3</a:t></a:r>'
    assert read("a.pptx", pptx(text_box(item.format("") + item.format(raised)))).text == "b. 10\nc. 10³"


def test_smart_art_is_an_outline(read):
    points = "".join(f'<pt modelId="{name}"><t><p><r><t>{name}</t></r></p></t></pt>' for name in ("Mate", "Ann", "Bo"))
    links = '<cxn srcId="0" destId="Bo" srcOrd="1"/><cxn srcId="0" destId="Ann"/><cxn srcId="Ann" destId="Mate"/>'
    data = f'<d><ptLst><pt modelId="0" type="doc"/>{points}</ptLst><cxnLst>{links}</cxnLst></d>'
    frame = '<p:graphicFrame><a:relIds r:dm="data"/></p:graphicFrame>'
    assert read("a.pptx", pptx(frame, data=data)).text == "- Ann\n  - Mate\n- Bo"


def test_a_chart_shows_dates_as_dates(read):
    cache = '<numCache><formatCode>{}</formatCode><pt idx="0"><v>{}</v></pt></numCache>'.format
    chart = f"<c><ser><cat>{cache('m/d/yyyy', 45720)}</cat><val>{cache('General', 0.1 + 0.2)}</val></ser></c>"
    frame = '<p:graphicFrame><a:chart r:id="chart"/></p:graphicFrame>'
    assert read("a.pptx", pptx(frame, chart=chart)).text == "2025-03-04; 0.3"
