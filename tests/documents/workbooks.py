"""Writes one workbook in each format, with the same cells to show and the same cells to leave out."""

import struct

from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from tests.documents import samples

# Row 3 is hidden and row 4 struck through. Column C is hidden, and A5:A6 are merged.
ROWS = [
    ["item", "cost", "margin", "share", "due"],
    ["Rent", 1234.5, 11, 0.125, 45352],
    ["Hid", 2],
    ["Old", 3],
    ["Bay 900950", 4],
    [None, 5],
]
TEXT = (
    "# Bills\n\nitem: Rent; cost: €1,234.50; share: 12.5%; due: 2024-03-01\n\n"
    "item: Bay 950; cost: €4.00\nitem: Bay 950; cost: €5.00"
)
_EUROS = '"€"#,##0.00'
# The number format and the font of each style, and the style of each column. The last style is struck through.
_STYLES, _BY_COLUMN, _STRUCK = [(0, 0), (164, 0), (165, 0), (14, 0), (0, 1)], [0, 1, 0, 2, 3], 4


def _cells(row):
    for column, value in enumerate(ROWS[row]):
        if value is not None:
            yield column, value, _STRUCK if row == 3 else _BY_COLUMN[column]


def xlsx():
    def edit(book):
        sheet = book["Bills"]
        for column, number_format in zip("BDE", (_EUROS, "0.0%", "mm-dd-yy"), strict=True):
            for cell in sheet[column]:
                cell.number_format = number_format
        sheet["A4"].font = sheet["B4"].font = Font(strike=True)
        sheet["A5"] = CellRichText("Bay ", TextBlock(InlineFont(strike=True), "900"), "950")
        sheet.row_dimensions[3].hidden = sheet.column_dimensions["C"].hidden = True
        sheet.merge_cells("A5:A6")
        book["Pay"].sheet_state = "veryHidden"

    return samples.xlsx({"Bills": ROWS, "Pay": [["secret"]]}, edit)


def strict():
    members = samples.members_of(xlsx())
    for old, new in [
        (b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"),
        (b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument"),
        (b't="n"><v>45352', b't="d"><v>2024-03-01'),
    ]:
        members = {name: data.replace(old, new) for name, data in members.items()}
    return samples.archive(members)


def xls(*, locked=False):
    """A BIFF8 stream, without the container that Excel puts around it."""

    def record(kind, layout="", *values, tail=b""):
        data = struct.pack(f"<{layout}", *values) + tail
        return struct.pack("<2H", kind, len(data)) + data

    def text(string, length="H"):
        return struct.pack(f"<{length}B", len(string), 1) + string.encode("utf-16-le")

    def stream(kind, *records):
        return record(0x809, "4H2I", 0x600, kind, 0, 1997, 0, 0) + b"".join(records) + record(0xA)

    def cell(row, column, value, style):
        if value == ROWS[4][0]:
            return record(0xFD, "3HI", row, column, style, 0)
        if isinstance(value, str):
            return record(0x204, "3H", row, column, style, tail=text(value))
        return record(0x203, "3Hd", row, column, style, value)

    bills = stream(
        0x10,
        record(0x7D, "6H", 2, 2, 9, 0, 1, 0),
        record(0x208, "6HI", 2, 0, 2, 255, 0, 0, 0x120),
        *(cell(row, *each) for row in range(len(ROWS)) for each in _cells(row)),
        record(0xE5, "5H", 1, 4, 5, 0, 0),
    )
    runs = struct.pack("<HBH", 10, 8, 2) + ROWS[4][0].encode() + struct.pack("<4H", 4, 1, 7, 0)

    def head(size):
        return stream(
            5,
            record(0x2F, "3H", 0, 0, 0) if locked else b"",
            *(record(0x31, "5H4B", 200, effects, 8, 400, 0, 0, 0, 0, 0, tail=text("A", "B")) for effects in (0, 8)),
            record(0x41E, "H", 164, tail=text(_EUROS)),
            record(0x41E, "H", 165, tail=text("0.0%")),
            *(record(0xE0, "3H14x", font, code, 0) for code, font in _STYLES),
            record(0x85, "I2B", size, 0, 0, tail=text("Bills", "B")),
            record(0x85, "I2B", size + len(bills), 1, 0, tail=text("Pay", "B")),
            record(0xFC, "2I", 1, 1, tail=runs),
        )

    return head(len(head(0))) + bills + stream(0x10, cell(0, 0, "secret", 0))


def xlsb():
    def record(kind, layout="", *values, tail=b""):
        data = struct.pack(f"<{layout}", *values) + tail
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data

    def text(string):
        return struct.pack("<I", len(string)) + string.encode("utf-16-le")

    def cell(column, value, style):
        if value == ROWS[4][0]:
            return record(7, "3I", column, style, 0)
        if isinstance(value, str):
            return record(6, "2I", column, style, tail=text(value))
        if isinstance(value, int):
            return record(2, "3I", column, style, value << 2 | 2)
        return record(5, "2Id", column, style, value)

    bills = record(60, "4IH", 2, 2, 9, 0, 1)
    for row in range(len(ROWS)):
        bills += record(0, "2IH3BI", row, 0, 300, 0, 0x10 * (row == 2), 0, 0)
        bills += b"".join(cell(*each) for each in _cells(row))
    styles = [
        record(44, "H", 164, tail=text(_EUROS)),
        record(44, "H", 165, tail=text("0.0%")),
        *(record(43, "3H", 200, effects, 400) for effects in (0, 8)),
        record(47, "3H", 0xFFFF, 0, 0),
        record(617, "I", len(_STYLES)),
        *(record(47, "3H", 0, code, font) for code, font in _STYLES),
    ]
    kinds = {"Bills": "worksheet", "Pay": "worksheet", "styles": "styles", "strings": "sharedStrings"}
    links = "".join(f'<Relationship Id="{name}" Type="/{kind}" Target="{name}.bin"/>' for name, kind in kinds.items())
    sheets = (record(156, "2I", state, 1, tail=text(name) * 2) for state, name in enumerate(("Bills", "Pay")))
    return samples.archive(
        {
            "xl/workbook.bin": b"".join(sheets),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{links}</Relationships>",
            "xl/styles.bin": b"".join(styles),
            "xl/strings.bin": record(19, "B", 1, tail=text(ROWS[4][0]) + struct.pack("<I4H", 2, 4, 1, 7, 0)),
            "xl/Bills.bin": bills + record(176, "4I", 4, 5, 0, 0),
            "xl/Pay.bin": record(0, "17x") + cell(0, "secret", 0),
        }
    )


def ods(*, locked=False, repeats=1):
    def cell(column, value, style):
        attributes, shown = 't:style-name="struck"' * (style == _STRUCK), value
        if value == ROWS[4][0]:
            attributes, shown = 't:number-rows-spanned="2"', 'Bay<x:s/><x:span x:style-name="struck">900</x:span>950'
        elif column == 4 and value != "due":
            attributes, shown = 'o:value-type="date" o:date-value="2024-03-01"', "01/03/24"
        elif not isinstance(value, str):
            attributes += f' o:value-type="{"percentage" if column == 3 else "float"}" o:value="{value}"'
            shown = f"{value:.1%}" if column == 3 else f"€{value:,.2f}"
        return (
            f"<t:table-cell {attributes}><o:annotation><x:p>Why?</x:p></o:annotation><x:p>{shown}</x:p></t:table-cell>"
        )

    rows = [
        f"<t:table-row {attributes}>{'<t:covered-table-cell/>' * (row == 5)}"
        + "".join(cell(*each) for each in _cells(row))
        + '<t:table-cell t:number-columns-repeated="16000"/></t:table-row>'
        for row, attributes in enumerate(
            ["", "", 't:visibility="collapse"', "", "", f't:number-rows-repeated="{repeats}"']
        )
    ]
    spaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for prefix, name in zip("otxs", ("office", "table", "text", "style"), strict=True)
    )
    content = f"""<o:document-content {spaces}><o:automatic-styles>
        <s:style s:name="struck"><s:text-properties s:text-line-through-style="solid"/></s:style>
        <s:style s:name="hidden"><s:table-properties t:display="false"/></s:style>
        </o:automatic-styles><o:body><o:spreadsheet>
        <t:table t:name="Pay" t:style-name="hidden"><t:table-row>{cell(0, "secret", 0)}</t:table-row></t:table>
        <t:table t:name="Bills"><t:table-column t:number-columns-repeated="2"/><t:table-column t:visibility="collapse"/>
        {"".join(rows)}<t:table-row t:number-rows-repeated="1048000"><t:table-cell/></t:table-row></t:table>
        </o:spreadsheet></o:body></o:document-content>"""
    manifest = f"<manifest>{'<encryption-data/>' * locked}</manifest>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return samples.archive({"mimetype": kind, "META-INF/manifest.xml": manifest, "content.xml": content})
