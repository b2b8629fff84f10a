"""Web pages, books and Markdown say what a reader of them sees."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.documents.samples import archive, epub, members_of

OPENING = "The ferry sails at nine, whatever the weather, from the old stone pier at the end of Harbour Street."
LINKS = "<ul>" + "<li><a href=/a>Our fleet</a>" * 9 + "</ul>"


@pytest.fixture
def page(read):
    def text_of(markup, css=""):
        text = read("a.html", f"<!doctype html><style>{css}</style><main><p>{OPENING}</p>{markup}").text
        return text.removeprefix(OPENING).strip()

    return text_of


@pytest.mark.parametrize(
    ("markup", "css", "text"),
    [
        ("Stay <s>14</s>21 days", "", "Stay 21 days"),
        ("Berth 7<strike>30</strike>45", "", "Berth 7 45"),
        ("$<del>49</del>29", "", "$29"),
        ("1<del>4</del><ins>5</ins> days", "", "15 days"),
        ("<b style='TEXT-DECORATION: red line-through'>49</b>29", "", "29"),
        (
            "<p class=price><span class=was>49</span> 29",
            ".price > .was, .x::after { text-decoration-line: line-through }",
            "29",
        ),
        ("<b class='a b'>29</b>", "b.b { text-decoration: none } .a { text-decoration: line-through }", "29"),
        ("<b class=a>29</b>", "@media print { .a { display: none } } .a:hover { text-decoration: line-through }", "29"),
        ("<b class=a>49</b>29", "@media screen { .a { text-decoration: line-through } }", "29"),
        ("<h2><s>Old</s> New</h2><pre><s>49</s>29</pre>", "", "## New\n\n29"),
        ("<ol><li class=line-through>Dogs<li>Cats</ol>", "", "2. Cats"),
        (
            "<table><tr><th>a<th>b<th>c<tr><td>1<td class=x>2<td>3<tr><td>4<td>5<td>6</table>",
            ".x { text-decoration: line-through }",
            "a: 1; c: 3\na: 4; b: 5; c: 6",
        ),
    ],
)
def test_struck_text_is_left_out(page, markup, css, text):
    assert page(markup, css) == text


@pytest.mark.parametrize(
    ("markup", "is_read"),
    [
        ("<div><button>Refunds</button><div style='display:none'>14 days</div></div>", True),
        ("<p>How long?</p><p hidden>14 days</p><p>More", True),
        ("<a href='#two'>Two</a><p>One</p><div id=two class=off>14 days</div>", True),
        ("<div class='accordion-body off'>14 days</div>", True),
        ("<details><summary>Refunds</summary>14 days</details>", True),
        ("<h3>Refunds</h3><div class=off>14 days</div><h3>Post</h3><div class=off>3 days</div>", True),
        ("<p class=off>14 days</p>", False),
        ("<h2>Refunds</h2><p hidden>14 days</p><p>None.", False),
        (f"<p style='visibility:hidden'>14 days {OPENING * 3}</p>", False),
        ("<input type=hidden value='14 days'><input type=password value='14 days'>", False),
    ],
)
def test_what_a_click_unfolds_is_read_and_other_hidden_text_is_not(page, markup, is_read):
    assert ("14 days" in page(markup, ".off { display: none }")) == is_read


def test_around_the_main_part_only_menus_are_left_out(page):
    rest = (
        f"</main><section><h2>Note</h2>Not in January.</section><div>{LINKS}</div><footer>{LINKS}<p>0113 496</footer>"
    )
    assert page(rest) == "## Note\n\nNot in January.\n\n0113 496"


@pytest.mark.parametrize(
    ("markup", "css", "text"),
    [
        ("<p class=row><b>Qty</b><b>2</b><b>15.00</b>", ".row { display: flex }", "Qty 2 15.00"),
        ("<p class=row><span>Total:</span><span>$</span><span>15</span>", ".row { display: grid }", "Total: $15"),
        ("<div class=elsewhere><span>Qty</span><span>2</span><span>15.00</span></div>", "", "Qty 2 15.00"),
        ("<p>Row 2<span style='float:right'>15.00</span>", "", "Row 2 15.00"),
        ("<p><span>1</span><span>5 un</span><span>its</span>", "", "15 units"),
        ("<p><span style='float:left'>O</span>nce", "", "Once"),
        ("1<sup>1</sup>&frasl;<sub>2</sub>, H<sub>2</sub>O, 101<sub>2</sub>", "", "1 1/2, H2O, 101₂"),
        (
            "10<span class=up>3</span>, 10<sup>2.5</sup>, 2<sup>nd</sup>",
            ".up { vertical-align: super }",
            "10³, 10^(2.5), 2nd",
        ),
        (
            "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><msqrt><mn>2</mn></msqrt></mfrac></math>",
            "",
            "(a+b)/(√2)",
        ),
        ("<input type=radio checked>Yes<input type=radio>No", "", "[x] Yes [ ] No"),
        ("Name<input value=Ann>Week<select><option>1<option selected>2</select>", "", "Name Ann Week 2"),
        ("<ul><li><img alt=no> Pets<li><i class='fa fa-check'></i> Parking</ul>", "", "- no Pets\n- ✓ Parking"),
        (
            "<table><tr><th>a<th>b<tr><td>Backups<td> <span><svg><title>yes</title></svg></span></table>",
            "",
            "a: Backups; b: yes",
        ),
        ("<p>Sail <img alt='A boat in the evening sun'> today", "", "Sail today"),
        ("<ol reversed><li>x<li>y</ol>", "ol { list-style-type: upper-roman }", "II. x\nI. y"),
    ],
)
def test_values_read_as_they_are_shown(page, markup, css, text):
    assert page(markup, css) == text


@pytest.mark.parametrize(
    ("head", "date"),
    [
        ("<meta property=article:published_time content=2024-03-01T09:00:00Z>", "2024-03-01"),
        ('<script type="application/ld+json">{"datePublished": "2024-03-01"}</script>', "2024-03-01"),
        ("<meta name=DC.date content=2024-02-31>", ""),
        ("<time pubdate datetime=2024-03-01></time><time pubdate datetime=2024-04-01></time>", ""),
    ],
)
def test_a_page_knows_its_title_and_date(read, head, date):
    document = read("a.html", f"<title> Ferry\ntimes </title>{head}<p>Nine.")
    assert (document.title, document.date) == ("Ferry times", date)


def test_a_book_follows_its_style_sheet_and_knows_its_title_and_date(read):
    chapter = '<link rel="stylesheet" href="../a.css"/><p><span class="was">49</span>29<span hidden="">1</span></p>'
    members = members_of(epub({"a.xhtml": chapter})) | {"book/a.css": ".was { text-decoration: line-through }"}
    dates = b'<date event="modification">2020-01-01</date><date>1999-05-04</date></metadata>'
    members["book/a.opf"] = members["book/a.opf"].replace(b"</metadata>", dates)
    document = read("a.epub", archive(members))
    assert (document.text, document.title, document.date) == ("29", "The Book", "1999-05-04")


@pytest.mark.parametrize(
    ("note", "text"),
    [
        ("Rent ~~900~~950, flat 2~~a~~3, <s>Monday</s> Tuesday ~~too~~.", "Rent 950, flat 2 3, Tuesday."),
        ("One ~~two\nthree~~ four\n<!-- five\n\nsix -->\nseven", "One \n four\n\n\n\nseven"),
        ("| a | b |\n|-|-|\n| ~~1~~ 2 | ~~3~~ |\n| 4 | 5 |", "\n\na: 2\na: 4; b: 5"),
        *((same, same) for same in ("`~~a~~`", "~~~\n~~a~~\n~~~", "~5 to ~6, a ~~ b ~~ c", r"\~~a~~", "~~a\n\nb~~")),
    ],
)
def test_markdown_loses_struck_text_and_comments_but_no_line(read, note, text):
    assert read("a.md", note).text == text


@given(st.lists(st.sampled_from(["~~", "a", "1", " ", "\n", "`", "<s>", "</s>", "<!--", "-->", "# ", "|", "> ", "."])))
def test_markdown_keeps_its_line_numbers(read, pieces):
    note = f"Start\n\n{''.join(pieces)}\n\nEnd"
    assert read("a.md", note).text.count("\n") == note.count("\n")


@pytest.mark.parametrize(
    "front", ['---\ntitle: "Ferry"\ndate: 2024-03-01\n---', "+++\ntitle = 'Ferry'\ndate = 2024-03-01\n+++"]
)
def test_a_note_knows_its_title_and_date(read, front):
    document = read("a.md", f"{front}\nNine.")
    assert (document.title, document.date) == ("Ferry", "2024-03-01")


RENT = "<p>The rent is <span class=old>900</span> 950 euros.<p class=draft>Not agreed."
RULES = ".old { text-decoration: line-through } .draft { display: none }"


@pytest.mark.parametrize(
    ("head", "isolated"),
    [
        ("<link rel=stylesheet href='./my page_files/s.css'>", True),
        ("<link rel=StyleSheet href='my%20page_files/s.css?v=2'>", False),
        ("<link rel=stylesheet href='my page_files/all.css'>", False),
        ("<style>@import url('my page_files/s.css') screen;</style>", False),
    ],
)
def test_a_pages_own_style_sheets_count(read, write, head, isolated):
    write("my page_files/s.css", RULES.encode("utf-8-sig"))
    write("my page_files/all.css", "@import 'all.css'; @import url(s.css);")
    assert read("my page.html", head + RENT, isolated=isolated).text == "The rent is 950 euros."


def test_only_regular_files_in_the_pages_folder_are_style_sheets(read, write, tmp_path):
    outside = write("s.css", RULES)
    write("site/print.css", RULES)
    (tmp_path / "site/link.css").symlink_to(outside)
    os.mkfifo(tmp_path / "site/pipe.css")
    addresses = ["../s.css", "%2e%2e/s.css", outside, outside.as_uri(), "link.css", "pipe.css", "gone.css", "%00", ""]
    head = "".join(f"<link rel=stylesheet href='{address}'>" for address in addresses)
    head += "<style>@import '../s.css'; @import 'print.css' print;</style>"
    assert read("site/a.html", head + RENT).text == "The rent is 900 950 euros.\n\nNot agreed."
