"""Writes small documents, byte by byte where no declared library can."""

import hashlib
import io
import textwrap
import zipfile

import openpyxl

# Courier, so that a letter is 0.6 of the font's size wide.
_FONT = b"<</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding<</BaseEncoding/WinAnsiEncoding/Differences[1/fi]>>>>"
_PADDING = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")
SCAN = b"q 612 0 0 792 0 0 cm BI /W 2 /H 2 /BPC 8 /CS /G ID abcd EI Q"
WORD = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
)


def put(text, x=50, y=50, size=10):
    """Draws a line, `y` points from the top of the page."""
    letters = text.replace("ﬁ", "\x01").encode("cp1252").hex()
    return f"BT /F {size} Tf {x} {792 - y} Td <{letters}> Tj ET".encode()


def column(text, x=50, y=100, width=38):
    return [put(line, x, y + 12 * index) for index, line in enumerate(textwrap.wrap(text, width))]


def pdf(*pages, outline=(), password=None, rotate=0):
    """A page is a list of drawing commands. `outline` has titles and pages. An empty password only restricts."""
    first_bookmark = 5 + 2 * len(pages)
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    key, trailer = (None, "") if password is None else _encryption(password)
    objects = [
        b"<</Type/Catalog/Pages 2 0 R/Outlines 4 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>".encode(),
        _FONT,
        f"<</First {first_bookmark} 0 R>>".encode() if outline else b"<<>>",
    ]
    for page in pages:
        number, content = len(objects) + 2, b"\n".join(page)
        if key:
            content = _rc4(hashlib.md5(key + number.to_bytes(3, "little") + b"\0\0").digest()[:10], content)
        box = f"/MediaBox[0 0 612 792]/Rotate {rotate}"
        objects.append(
            f"<</Type/Page/Parent 2 0 R{box}/Resources<</Font<</F 3 0 R>>>>/Contents {number} 0 R>>".encode()
        )
        objects.append(b"<</Length %d>>stream\n%s\nendstream" % (len(content), content))
    for index, (title, page) in enumerate(outline, 1):
        following = f"/Next {first_bookmark + index} 0 R" if index < len(outline) else ""
        objects.append(f"<</Title({title})/Parent 4 0 R/Dest[{3 + 2 * page} 0 R/Fit]{following}>>".encode())
    data, table = bytearray(b"%PDF-1.4\n"), "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{table}trailer<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(data)}\n%%EOF"
    return bytes(data) + end.encode()


def _encryption(password):
    """The key and the trailer's entries for revision 2 of the standard security handler, with copying forbidden."""
    padded, identifier, permissions = (password.encode() + _PADDING)[:32], b"0123456789abcdef", -64
    owner = _rc4(hashlib.md5((b"owner" + _PADDING)[:32]).digest()[:5], padded)
    key = hashlib.md5(padded + owner + permissions.to_bytes(4, "little", signed=True) + identifier).digest()[:5]
    entries = f"/Filter/Standard/V 1/R 2/P {permissions}/O<{owner.hex()}>/U<{_rc4(key, _PADDING).hex()}>"
    return key, f"/Encrypt<<{entries}>>/ID[<{identifier.hex()}><{identifier.hex()}>]"


def _rc4(key, data):
    box, j = list(range(256)), 0
    for i in range(256):
        j = (j + box[i] + key[i % len(key)]) % 256
        box[i], box[j] = box[j], box[i]
    result, j = bytearray(), 0
    for position, byte in enumerate(data, 1):
        i = position % 256
        j = (j + box[i]) % 256
        box[i], box[j] = box[j], box[i]
        result.append(byte ^ box[(box[i] + box[j]) % 256])
    return bytes(result)


def archive(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        return {name: file.read(name) for name in file.namelist()}


def paragraph(text, properties="", after=""):
    return f"<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{text}</w:t></w:r>{after}</w:p>"


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(body, linked=None, **parts):
    """`linked` has further files of the folder word/, which the body refers to by their names."""
    members = {f"word/{name}.xml": f"<w:{name} {WORD}>{content}</w:{name}>" for name, content in parts.items()}
    members |= {f"word/{name}": content for name, content in (linked or {}).items()}
    links = "".join(f'<Relationship Id="{name[5:]}" Target="{name[5:]}"/>' for name in members)
    members["word/_rels/document.xml.rels"] = f"<Relationships>{links}</Relationships>"
    return archive({"word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>", **members})


def epub(chapters, titles=None, **extra):
    """`chapters` has the body of each file in reading order. They are stored and listed in the reverse order."""
    items = "".join(
        f'<item id="{index}" href="text/{name.replace(" ", "%20")}" media-type="application/xhtml+xml"/>'
        for index, name in reversed(list(enumerate(chapters)))
    )
    spine = "".join(f'<itemref idref="{index}"/>' for index in range(len(chapters)))
    points = "".join(
        f'<navPoint><navLabel><text>{title}</text></navLabel><content src="text/{name}#top"/></navPoint>'
        for name, title in (titles or {}).items()
    )
    return archive(
        {
            "META-INF/container.xml": '<container><rootfile full-path="book/a.opf"/></container>',
            "book/a.opf": '<package xmlns="http://www.idpf.org/2007/opf"><metadata><title>The Book</title></metadata>'
            f'<manifest>{items}<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/></manifest>'
            f"<spine>{spine}</spine></package>",
            "book/toc.ncx": f"<ncx><navMap>{points}</navMap></ncx>",
            **{
                f"book/text/{name}": f"<html><head><title/></head><body>{body}</body></html>"
                for name, body in reversed(chapters.items())
            },
            **{f"META-INF/{name}.xml": content for name, content in extra.items()},
        }
    )


def xlsx(sheets, edit=lambda workbook: None):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(workbook)
    data = io.BytesIO()
    workbook.save(data)
    return data.getvalue()
