"""Word files say what stands on their pages."""

import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.documents.samples import archive, docx, members_of, paragraph, run

STRUCK, UP, BOLD = "<w:strike/>", '<w:vertAlign w:val="superscript"/>', "<w:b/>"
STYLES = (
    f'<w:style w:styleId="Gone"><w:rPr>{STRUCK}</w:rPr></w:style>'
    '<w:style w:styleId="Old"><w:basedOn w:val="Gone"/></w:style>'
    '<w:style w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>'
)
DELETED = "<w:del><w:r><w:delText>4</w:delText></w:r></w:del>"


def line(*runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(runs)}</w:p>"


def field(data):
    return f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        ([run("Rent "), run("900", STRUCK), run("950")], "Rent 950"),
        ([run("Flat 2"), run("900", "<w:dstrike/>"), run("950")], "Flat 2 950"),
        ([run("£"), run("900", STRUCK), run("950"), run(" net", STRUCK), run(".")], "£950."),
        ([run("900,"), run(" 920, ", STRUCK), run("950")], "900, 950"),
        ([run("900", '<w:rStyle w:val="Old"/>'), run("950")], "950"),
        ([run("950", '<w:rStyle w:val="Old"/><w:strike w:val="0"/>')], "950"),
        ([run("950", f"<w:rPrChange><w:rPr>{STRUCK}</w:rPr></w:rPrChange>")], "950"),
        ([run("Rent"), run(" (we would take 800)", '<w:rStyle w:val="Secret"/>')], "Rent"),
        ([run("1"), DELETED, f"<w:ins>{run('5')}</w:ins>"], "15"),
        (
            [run("10"), run("-", UP), run("3", UP), run(" or 2"), run("n", UP), run(", 1"), run("st", UP)],
            "10⁻³ or 2^n, 1st",
        ),
        ([run("1"), run("1", UP), run("/"), run("2", '<w:vertAlign w:val="subscript"/>')], "1 1/2"),
        ([run("5 "), run("m", '<w:rFonts w:ascii="Symbol"/>'), run("g")], "5 µg"),
        ([run("\uf0fe", '<w:rFonts w:ascii="Wingdings"/>'), run(" Nuts")], "☑ Nuts"),
        ([field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'), run("Nuts")], "[x] Nuts"),
        ([field('<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'), run("Milk")], "[ ] Milk"),
        ([field('<w:ddList><w:result w:val="1"/><w:listEntry w:val="A"/><w:listEntry w:val="B"/></w:ddList>')], "B"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_line_reads_as_it_is_shown(read, runs, text):
    assert read("a.docx", docx(line(*runs), styles=STYLES)).text == text


def test_a_paragraphs_style_strikes_it_and_its_footnote(read):
    struck = line(run("900"), '<w:r><w:footnoteReference w:id="2"/></w:r>', properties='<w:pStyle w:val="Old"/>')
    notes = f'<w:footnote w:id="2">{paragraph("Net.")}</w:footnote>'
    assert read("a.docx", docx(struck + paragraph("950"), styles=STYLES, footnotes=notes)).text == "950"


def test_the_headers_and_footers_that_pages_show_are_read_once(read):
    number = line(run("Page "), f'<w:fldSimple w:instr="PAGE">{run("2")}</w:fldSimple>')
    parts = {
        "top": paragraph("Invoice 117"),
        "unused": paragraph("Draft"),
        "bottom": paragraph("0113 496 0000") + number,
    }
    section = (
        '<w:sectPr><w:headerReference w:type="default" r:id="top.xml"/><w:footerReference r:id="bottom.xml"/>'
        '<w:headerReference w:type="first" r:id="unused.xml"/></w:sectPr>'
    )
    body = paragraph("Terms", '<w:pStyle w:val="Heading1"/>') + paragraph("Pay.", section) + section
    document = read("a.docx", docx(body, **parts))
    assert document.text == "Invoice 117\n\n# Terms\n\nPay.\n\n0113 496 0000"
    assert document.sections[-1].heading == ""
    assert "Draft" in read("a.docx", docx(body.replace("</w:sectPr>", "<w:titlePg/></w:sectPr>"), **parts)).text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<p>Rent: <s>€900</s> €950</p>"),
        ("a.txt", "Rent: €950".encode("utf-16")),
        ("a.docx", docx(paragraph("Rent: €950"))),
        (
            "a.mht",
            "MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html; "
            "charset=windows-1252\nContent-Transfer-Encoding: quoted-printable\n\n<p>Rent: =809=\n50</p>\n--b--\n",
        ),
    ],
    ids=["html", "text", "word", "mht"],
)
def test_an_embedded_file_is_read_in_its_place(read, name, content):
    body = f'{paragraph("Cover")}<w:altChunk r:id="{name}"/>{paragraph("Signed")}'
    assert read("a.docx", docx(body, {name: content})).text == "Cover\n\nRent: €950\n\nSigned"


def test_what_cannot_be_read_is_named(read, events):
    body = line(run("Sales"), "<w:r><w:drawing><w:chart/></w:drawing></w:r>") + '<w:altChunk r:id="a.bin"/>'
    assert read("a.docx", docx(body, {"a.bin": bytes(range(32)) * 9})).text == "Sales"
    assert "1 chart" in events.notices and "embedded part" in events.notices


def test_the_words_of_a_diagram_are_read(read):
    body = line(run("Steps"), '<w:r><w:drawing><w:relIds r:dm="data.xml"/></w:drawing></w:r>')
    assert read("a.docx", docx(body, data=f"<w:pt><w:t>{paragraph('Apply')}</w:t></w:pt>")).text == "Steps\n\nApply"


def test_the_strict_form_reads_the_same(read):
    usual = members_of(docx(line(run("900", '<w:strike w:val="true"/>'), run("950"))))
    old, new = b"schemas.openxmlformats.org/wordprocessingml/2006", b"purl.oclc.org/ooxml/wordprocessingml"
    assert read("a.docx", archive({name: data.replace(old, new) for name, data in usual.items()})).text == "950"


def test_the_title_on_the_page_comes_before_that_in_the_properties(read):
    def title(body):
        properties = {"docProps/core.xml": "<core><title>Template</title></core>"}
        return read("a.docx", archive(members_of(docx(body)) | properties)).title

    assert (title(paragraph("Lease", '<w:pStyle w:val="Title"/>')), title(paragraph("Lease"))) == ("Lease", "Template")


def test_a_bold_first_row_is_a_header_and_bold_labels_are_none(read):
    def table(*rows):
        cells = [
            "".join(f"<w:tc>{line(run(each, BOLD * each.isupper()))}</w:tc>" for each in row.split()) for row in rows
        ]
        return read("a.docx", docx(f"<w:tbl><w:tr>{'</w:tr><w:tr>'.join(cells)}</w:tr></w:tbl>")).text

    assert table("WHO 10KM CLUB", "ann 41 york") == "WHO: ann; 10KM: 41; CLUB: york"
    assert "NAME: CITY" not in table("NAME ann ROLE cook", "CITY york AGE 41")


def level(depth, style, label, more=""):
    return f'<w:lvl w:ilvl="{depth}">{more}<w:numFmt w:val="{style}"/><w:lvlText w:val="{label}"/></w:lvl>'


def item(depth=0, text="x", more=""):
    return paragraph(text, f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>{more}')


@pytest.fixture
def labels(read):
    def labels_of(body, definition, others="", styles=""):
        numbering = (
            f'<w:abstractNum w:abstractNumId="0">{definition}</w:abstractNum>{others}'
            '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
        )
        return re.findall(r"(\S+) x", read("a.docx", docx(body, numbering=numbering, styles=styles)).text)

    return labels_of


@pytest.mark.parametrize(
    ("style", "start", "label"),
    [
        *(
            ("chineseCounting", 12, "十二"),
            ("chineseCountingThousand", 105, "一百零五"),
            ("japaneseCounting", 110, "百十"),
        ),
        *(("ordinal", 22, "22nd"), ("ordinalText", 12, "Twelfth"), ("cardinalText", 40, "Forty"), ("ganada", 2, "나")),
        *(("decimalZero", 7, "07"), ("upperLetter", 28, "BB"), ("russianLower", 3, "в"), ("upperRoman", 49, "XLIX")),
    ],
)
def test_a_number_is_written_as_word_writes_it(labels, style, start, label):
    assert labels(item(), level(0, style, "%1", f'<w:start w:val="{start}"/>')) == [label]


def test_legal_numbering_has_only_digits(labels):
    definition = level(0, "upperRoman", "%1") + level(1, "decimalZero", "%1.%2", "<w:isLgl/>")
    assert labels(item() + item() + item(1), definition) == ["I", "II", "2.01"]


def test_a_level_that_never_restarts_counts_on(labels):
    definition = level(0, "decimal", "%1") + level(1, "decimal", "%1/%2", '<w:lvlRestart w:val="0"/>')
    assert labels(item(1) + item() + item(1), definition) == ["1/1", "2", "2/2"]


def test_a_list_takes_its_numbers_from_its_list_style(labels):
    linked = f'<w:abstractNum w:abstractNumId="5"><w:styleLink w:val="L"/>{level(0, "decimal", "%1.")}</w:abstractNum>'
    assert labels(item() * 2, '<w:numStyleLink w:val="L"/>', linked) == ["1.", "2."]


def test_a_paragraphs_style_can_choose_its_level(labels):
    styles = '<w:style w:styleId="Sub"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
    definition = level(0, "decimal", "%1") + level(1, "decimal", "%1.%2", '<w:pStyle w:val="Sub"/>')
    assert labels(item() + paragraph("x", '<w:pStyle w:val="Sub"/>'), definition, styles=styles) == ["1", "1.1"]


@pytest.mark.parametrize(("mark", "last"), [("<w:del/>", "2"), ("<w:vanish/>", "2"), (STRUCK, "3")])
def test_a_deleted_or_hidden_clause_has_no_number_and_a_struck_one_keeps_it(labels, mark, last):
    body = item() + item(text="", more=f"<w:rPr>{mark}</w:rPr>") + item()
    assert labels(body, level(0, "decimal", "%1")) == ["1", last]


def formula(name, **parts):
    return f"<m:{name}>" + "".join(f"<m:{tag}>{inner}</m:{tag}>" for tag, inner in parts.items()) + f"</m:{name}>"


def letters(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (letters("2") + formula("f", num=letters("1"), den=letters("4")), "2 1/4"),
        (formula("f", num=letters("1"), den=letters("2")) + letters("mv"), "(1/2)mv"),
        (formula("sSup", e=letters("x"), sup=letters("2")) + letters("y"), "x^2 y"),
        (formula("rad", deg=letters("3"), e=letters("a+b")), "(a+b)^(1/3)"),
        (formula("nary", sub=letters("0"), sup=letters("T"), e=letters("v dt")), "∫_0^T v dt"),
        (formula("func", fName=letters("sin"), e=letters("2x")), "sin(2x)"),
    ],
    ids=lambda value: value if "<" not in value else "",
)
def test_an_equation_keeps_its_meaning(read, markup, text):
    assert read("a.docx", docx(line(f"<m:oMath>{markup}</m:oMath>"))).text == text


def combined(parts):
    def combine(kind, left, right):
        (a, x), (b, y) = left, right
        return {
            "sum": (a + letters("+") + b, x + y),
            "fraction": (formula("f", num=a, den=b), x / y),
            "root": (formula("rad", e=a), math.sqrt(x)),
            "square": (formula("sSup", e=a, sup=letters("2")), x**2),
        }[kind]

    return st.builds(combine, st.sampled_from(["sum", "fraction", "root", "square"]), parts, parts)


@given(st.recursive(st.integers(1, 30).map(lambda n: (letters(n), n)), combined, max_leaves=6))
def test_an_equation_keeps_its_value(read, equation):
    text = read("a.docx", docx(line(f"<m:oMath>{equation[0]}</m:oMath>"))).text
    python = re.sub(r"√(\d+)", r"√(\1)", text).replace("√", "sqrt").replace("^", "**")
    assert eval(python, {"sqrt": math.sqrt}) == pytest.approx(equation[1])
