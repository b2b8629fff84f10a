import pytest

from kpedge.documents import passages
from tests.documents.samples import docx, epub, paragraph

ARTICLE = "The ferry sails at nine, whatever the weather, from the old stone pier at the end of Harbour Street."


def locations(document):
    return [(each.heading, each.location) for each in passages.split(document)]


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(text)}</w:tc>"


def word_table(*rows):
    return "<w:tbl>" + "".join(f"<w:tr>{''.join(row)}</w:tr>" for row in rows) + "</w:tbl>"


def test_word_headings_are_known_by_their_styles(read):
    styles = (
        '<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>'
        '<w:style w:styleId="Base"><w:name w:val="Base"/><w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>'
        '<w:style w:styleId="Own"><w:name w:val="Own"/><w:basedOn w:val="Base"/></w:style>'
    )
    headings = paragraph("Boats", '<w:pStyle w:val="berschrift1"/>') + paragraph("Ferry", '<w:pStyle w:val="Own"/>')
    document = read("a.docx", docx(paragraph("A preface.") + headings + paragraph("Daily."), styles=styles))
    assert document.text == "A preface.\n\n# Boats\n\n## Ferry\n\nDaily."
    assert locations(document) == [("", "at “A preface.”"), ("Boats › Ferry", "Ferry")]


def test_word_lists_are_numbered_as_on_the_page(read):
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:numFmt w:val="{style}"/><w:lvlText w:val="{label}"/></w:lvl>'
        for n, (style, label) in enumerate([("decimal", "%1."), ("lowerRoman", "%1(%2)"), ("bullet", "o")])
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    body = "".join(
        paragraph("x", f'<w:numPr><w:ilvl w:val="{n}"/><w:numId w:val="1"/></w:numPr>') for n in (0, 1, 1, 2, 0, 1)
    )
    assert read("a.docx", docx(body, numbering=numbering)).text == "1. x\n  1(i) x\n  1(ii) x\n    - x\n2. x\n  2(i) x"


def test_word_tables_keep_their_names_through_merged_cells(read):
    start, down, across = '<w:vMerge w:val="restart"/>', "<w:vMerge/>", '<w:gridSpan w:val="2"/>'
    table = word_table(
        [cell("Port", start), cell("Boats", across)],
        [cell("", down), cell("in"), cell("out")],
        [cell("Aden", start), cell("1"), cell("2")],
        [cell("", down), cell("closed", across)],
    )
    assert read("a.docx", docx(table)).text.split("\n") == [
        "Port: Aden; Boats in: 1; Boats out: 2",
        "Port: Aden; Boats in: closed; Boats out: closed",
    ]


def test_a_footnote_follows_its_paragraph_and_tracked_changes_are_accepted(read):
    changes = "<w:del><w:r><w:delText>ten</w:delText></w:r></w:del><w:ins><w:r><w:t>nine.</w:t></w:r></w:ins>"
    body = paragraph("It sails at ", after=changes + '<w:r><w:footnoteReference w:id="7"/></w:r>') + paragraph("End.")
    notes = f'<w:footnote w:id="7">{paragraph("Not on Sundays.")}</w:footnote>'
    assert read("a.docx", docx(body, footnotes=notes)).text == "It sails at nine.[1]\n\n[1] Not on Sundays.\n\nEnd."


def test_a_text_box_is_read_once(read):
    box = f"<w:txbxContent>{paragraph('Boxed.')}</w:txbxContent>"
    drawing = (
        f"<w:r><w:AlternateContent><w:Choice>{box}</w:Choice><w:Fallback>{box}</w:Fallback></w:AlternateContent></w:r>"
    )
    assert read("a.docx", docx(paragraph("Body.", after=drawing))).text == "Body.\n\nBoxed."


@pytest.mark.parametrize("wrapper", ["main", "div"])
def test_a_page_loses_its_menus_scripts_and_markup(read, wrapper):
    page = f"""<title>Site</title><style>p {{}}</style><header>Harbour Ltd</header><nav>Home</nav>
        <div class="top-menu"><a href=/a>About</a></div><div id="cookie-banner">We use cookies.</div>
        <{wrapper} class="has-sidebar"><h1>Ferry<a class="headerlink" href="#f">¶</a></h1><script>let x</script>
        <p>It is <b>un</b>sinkable<sup><a href="#1">[1]</a></sup>, says <a href="https://example.org">the
        yard</a>, with 10<sup>3</sup>&nbsp;rivets.<p hidden>Hidden.<p>{ARTICLE}</{wrapper}><footer>Imprint</footer>"""
    article = f"# Ferry\n\nIt is unsinkable, says the yard, with 10³ rivets.\n\n{ARTICLE}"
    assert read("a.html", page).text == f"Harbour Ltd\n\n{article}\n\nImprint"


def test_a_restaurants_menu_is_content(read):
    assert read("a.html", f'<p>{ARTICLE}<ul id="menu"><li>Soup<li>Fish</ul>').text.endswith("- Soup\n- Fish")


def test_lists_and_code_keep_their_shape(read):
    page = "<ol start=3><li>Board<ul><li>Mind the gap</ul><li><p>Sit</ol><pre>if late:\n    <i>run</i>()</pre>"
    assert read("a.html", page).text == "3. Board\n  - Mind the gap\n4. Sit\n\nif late:\n    run()"


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ("<tr><th>Port<th>Boats<tr><td rowspan=2>Aden<td>1<tr><td>2", "Port: Aden; Boats: 1\nPort: Aden; Boats: 2"),
        ("<tr><td>Port<td>Boats<tr><td colspan=2>North<tr><td>Aden<td>1", "North\nPort: Aden; Boats: 1"),
        ("<tr><th>Port<td>Aden<tr><th>Keeper<td>Mira", "Port: Aden\nKeeper: Mira"),
        ("<tr><td>Left<td><h1>Title</h1><tr><td>One<td>Two", "Left\n\n# Title\n\nOne\n\nTwo"),
    ],
)
def test_html_tables_keep_their_names(read, rows, text):
    assert read("a.html", f"<table>{rows}</table>").text == text


@pytest.mark.parametrize(("label", "encoding", "text"), [("koi8-r", "koi8_r", "Паром"), ("ISO-8859-1", "cp1252", "€5")])
def test_a_page_is_read_in_the_charset_that_it_declares(read, events, label, encoding, text):
    assert read("a.html", f'<meta charset="{label}"><p>{text}'.encode(encoding)).text == text
    assert read("a.html", f'<meta charset="{label}"><p>{text}').text == text and not events.notices


def test_a_page_without_headings_is_cited_by_its_title(read):
    assert locations(read("a.htm", "<title>Timetable</title>" + "<font>" * 3000 + "Nine.")) == [("Timetable",) * 2]


def test_a_book_is_read_in_the_order_of_its_spine(read):
    chapters = {"z.xhtml": "<p>To Ann.</p>", "b 1.xhtml": "<h2>Departure</h2><p>One.</p>", "a.xhtml": "<p>Two.</p>"}
    document = read("a.epub", epub(chapters, {"a.xhtml": "Arrival"}))
    assert document.text == "To Ann.\n\n## Departure\n\nOne.\n\n# Arrival\n\nTwo."
    assert [location for _, location in locations(document)] == ["The Book", "Departure", "Arrival"]


def test_drm_is_named_and_scrambled_fonts_are_not_drm(read, refusal):
    def book(name):
        return epub({"a.xhtml": "<p>One.</p>"}, encryption=f'<e><CipherReference URI="book/{name}"/></e>')

    assert "DRM" in refusal("a.epub", book("text/a.xhtml"))
    assert read("a.epub", book("font.otf")).text == "One."


def test_links_between_notes_read_as_words_except_in_code(read):
    note = "See [[Ferry]], [[Mira Holt|the keeper]], [[Fares#Child]] and `[[a]]`.\n\n```\nif [[x]]\n```\n"
    assert (
        read("a.md", note).text
        == "See Ferry, the keeper (Mira Holt), Fares, Child and `[[a]]`.\n\n```\nif [[x]]\n```\n"
    )


def test_a_long_markdown_table_keeps_its_names_and_line_numbers(read):
    rows = "".join(f"| [[Port {n}|P{n}]] | {n} |\n" for n in range(7, 300))
    found = passages.split(read("a.md", f"---\ntags: [sea]\n---\n# Ports\n| port | line |\n|--|--|\n{rows}\nEnd."))
    assert (found[0].text, found[0].heading) == ("---\ntags: [sea]\n---", "")
    lines = {each.line + n: line for each in found for n, line in enumerate(each.text.split("\n"))}
    assert all(lines[n] == f"port: P{n} (Port {n}); line: {n}" for n in range(7, 300)) and lines[301] == "End."


def test_a_markdown_row_with_too_many_cells_loses_none(read):
    assert read("a.md", "| a | b |\n|--|--|\n| 1 | 2 | 3 |\n").text.strip() == "a: 1; b: 2; 3"


def test_inserted_symbols_are_read(read):
    signs = [("Symbol", "F06D"), ("Symbol", "F02D"), ("Wingdings", "F0FC"), ("Arial", "00BD"), ("Webdings", "F021")]
    after = "".join(f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>' for font, code in signs)
    assert read("a.docx", docx(paragraph("5", after=after))).text == "5µ−✓½\ufffd"


def test_labels_and_values_are_not_taken_for_a_header_and_rows(read):
    pairs = [("Tenant", "Ann Lee"), ("Landlord", "Bob Ray"), ("Rent", "900")]
    page = "<table>" + "".join(f"<tr><td>{label}<td>{value}" for label, value in pairs)
    word = docx(word_table(*(map(cell, pair) for pair in pairs)))
    assert read("a.html", page).text == read("a.docx", word).text == "Tenant: Ann Lee\nLandlord: Bob Ray\nRent: 900"


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ('<section id="informed-consent"><h3>Informed consent</h3>Sign.</section>', "### Informed consent\n\nSign."),
        ('<div id="consent"><h3>Cookies</h3>Accept?</div>', ""),
        ("<p><label>Total</label> <del>$50</del> $40</p>", "Total $40"),
        ('<ol type="a"><li>x<li value="7">y<li>z</ol>', "a. x\ng. y\nh. z"),
        ("<p>It calls at:</p>\n<ul>" + "<li><a href=x>Aden</a>" * 3 + "</ul>", "It calls at:\n" + "\n- Aden" * 3),
    ],
)
def test_a_page_keeps_what_it_says(read, part, text):
    assert read("a.html", f"<p>{ARTICLE}</p>{part}").text == f"{ARTICLE}\n\n{text}".strip()


def test_an_index_is_no_link(read):
    assert read("a.md", text := 'Take x[[1]] or df[["a"]].').text == text
