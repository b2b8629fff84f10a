import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpedge import KpedgeError
from kpedge.events import Reporter
from kpedge.store import pairs
from kpedge.store.pairs import Pair

TEXT = st.text(st.sampled_from("ab é한,;\t|\"'\n{}[]\\\u2028"), min_size=1).map(str.strip).filter(bool)
PAIRS = st.lists(st.tuples(TEXT, TEXT).filter(lambda pair: pair[0] != pair[1]), min_size=1, max_size=5)


@given(rows=PAIRS, separator=st.sampled_from(",;\t"))
def test_csv_gives_back_what_was_written(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([("positive", "negative"), *rows])
    assert pairs.parse("f", text.getvalue()) == [Pair(*row) for row in rows]


@given(rows=PAIRS, array=st.booleans())
def test_json_gives_back_what_was_written(rows, array):
    records = [{"negative": negative, "positive": positive} for positive, negative in rows]
    lines = "\n\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    assert pairs.parse("f", json.dumps(records, indent=2) if array else lines) == [Pair(*row) for row in rows]


@given(
    text=st.text(st.sampled_from('{}[]":,\n1 \\')), header=st.sampled_from(["", "positive,negative\n", '{"positive":'])
)
def test_any_text_is_read_or_refused(text, header):
    try:
        assert pairs.parse("f", header + text)
    except KpedgeError as error:
        assert str(error).startswith("f ")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spreadsheets_csv_is_read(write, encoding):
    text = 'sep=;\r\nMy style;;;\r\nid;Negative ;POSITIVE;Prompt\r\n1;Café, then;"if x:\r\n    pass";Why?\r\n;;;\r\n'
    found = pairs.read(write("pairs.csv", text.encode(encoding)), Reporter())
    assert found == [Pair("if x:\n    pass", "Café, then", "Why?")]


@pytest.mark.parametrize(
    "text",
    [
        "[Draft] pairs\npositive,negative\na,b\n\ufeffpositive,negative\nc,d\n",
        "| positive | negative |\n| --- | :-- |\n| a | b |\n| c | d |\n",
        '{"positive": "a", "negative": "b"}\n\ufeff{"positive": "c", "negative": "d"}',
    ],
)
def test_titles_rules_and_the_seams_of_joined_files_are_no_pairs(text):
    assert pairs.parse("f", text) == [Pair("a", "b"), Pair("c", "d")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("good,bad\na,b", "no header that names both columns"),
        ("positive,negative\n", "no pairs"),
        ("positive,negative\na,b\nc,\n", "no negative example in line 3"),
        ("positive,negative\nYes, sir,yep\n", "more cells in line 2"),
        ('positive,negative\na,"b\nc,d\n', "quot"),
        ("positive,negative,\nYes, sir,yep\n", "more cells in line 2"),
        ("positive,negative,positive,negative\na,b,c,d", "two columns of one name"),
        ('{"chosen": "a", "rejected": "b"}', "fields chosen, rejected in line 1"),
        ("positive,negative\na,a\n", "same text"),
        ('{"positive": "a", "negative": "b"}\n{"positive": "a" "negative"}', "broken JSON in the pair at line 2"),
        ('{"positive": 1, "negative": "b"}', "not text in line 1"),
        ('["a", "b"]', "no JSON object"),
        (b"PK\3\4....", "Save the pairs as CSV"),
        pytest.param("positive,negative\n" + "a,b\n" * (pairs.MAX_PAIRS + 1), "over 10,000 pairs", id="too many"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(write, content, message):
    with pytest.raises(KpedgeError, match=message):
        pairs.read(write("pairs.csv", content), Reporter())
