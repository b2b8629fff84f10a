"""Samples of slides, mail and the older office formats.

tests/fixtures/office.zip has a letter, which LibreOffice 7.4 saved as ODT, RTF and DOC, and a deck, which python-pptx
wrote and LibreOffice saved as ODP and PPT.
"""

import struct
from email.message import EmailMessage
from pathlib import Path

from tests.documents.samples import archive, members_of

SAVED = members_of((Path(__file__).parents[1] / "fixtures" / "office.zip").read_bytes())
_END, _FREE = 0xFFFFFFFE, 0xFFFFFFFF
_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def mail(body="It sails daily.", subject="Ferry", html=None, attachments=(), date="4 Mar 2025 23:30 -0800"):
    """An attachment is a name and its bytes, or another mail."""
    message = EmailMessage()
    for name, value in (
        ("From", "Zoë <zoe@example.com>"),
        ("To", "bo@example.com"),
        ("Subject", subject),
        ("Date", date),
    ):
        message[name] = value
    if body is None:
        message.set_content(html, subtype="html")
    else:
        message.set_content(body)
        if html:
            message.add_alternative(html, subtype="html")
    for each in attachments:
        if isinstance(each, EmailMessage):
            message.add_attachment(each)
        else:
            message.add_attachment(each[1], "application", "octet-stream", filename=each[0])
    return message


def mailbox(*messages):
    return b"".join(b"From zoe@example.com Tue Mar  4 23:30:00 2025\n" + bytes(each) + b"\n" for each in messages)


def pptx(shapes, **parts):
    """One slide. Each of `parts` is referred to by its name."""
    spaces = f'xmlns:p="urn:p" xmlns:a="urn:a" xmlns:r="{_RELATIONSHIPS}"'
    links = "".join(f'<Relationship Id="{name}" Target="{name}.xml"/>' for name in parts)
    return archive(
        {
            "ppt/presentation.xml": f'<p:presentation {spaces}><p:sldIdLst><p:sldId r:id="a" id="256"/></p:sldIdLst>'
            "</p:presentation>",
            "ppt/_rels/presentation.xml.rels": '<R><Relationship Id="a" Target="/ppt/slide.xml"/></R>',
            "ppt/slide.xml": f"<p:sld {spaces}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:sld>",
            "ppt/_rels/slide.xml.rels": f"<R>{links}</R>",
            **{f"ppt/{name}.xml": content for name, content in parts.items()},
        }
    )


def text_box(text, x=0, y=0, width=20, height=10):
    place = f'<p:spPr><a:xfrm><a:off x="{x}" y="{y}"/><a:ext cx="{width}" cy="{height}"/></a:xfrm></p:spPr>'
    paragraphs = text if text.startswith("<") else f"<a:p><a:r><a:t>{text}</a:t></a:r></a:p>"
    return f"<p:sp>{place}<p:txBody>{paragraphs}</p:txBody></p:sp>"


def properties(header, values, **storages):
    """A storage of an MSG file. `values` has texts, bytes and numbers, by the id of their property."""
    streams = {"__properties_version1.0": bytes(header), **storages}
    for key, value in values.items():
        if isinstance(value, int):
            streams["__properties_version1.0"] += struct.pack("<HH4xQ", 3, key, value)
        elif isinstance(value, str):
            streams[f"__substg1.0_{key:04X}001F"] = value.encode("utf-16-le")
        else:
            streams[f"__substg1.0_{key:04X}0102"] = value
    return streams


def compound_file(tree):
    """Office's old container. `tree` has storages as dictionaries, and streams of under 4,096 bytes."""
    entries, small, small_table = [], bytearray(), []

    def chain(table, size, sector):
        start, count = len(table), -(-size // sector)
        table += [*range(start + 1, start + count), _END][:count]
        return start if count else _END

    def add(name, content):
        index, entry = len(entries), {"name": name, "next": _FREE, "child": _FREE, "start": _END, "size": 0}
        entries.append(entry)
        if isinstance(content, bytes):
            entry |= {"type": 2, "start": chain(small_table, len(content), 64), "size": len(content)}
            small.extend(content + bytes(-len(content) % 64))
            return index
        entry["type"] = 1 if index else 5
        for child in [add(*each) for each in content.items()]:
            entries[child]["next"], entry["child"] = entry["child"], child
        return index

    add("Root Entry", tree)
    table = [0xFFFFFFFD]
    entries[0] |= {"start": chain(table, len(small), 512), "size": len(small)}
    small_start, directory_start = chain(table, 4 * len(small_table), 512), chain(table, 128 * len(entries), 512)
    directory = b"".join(
        struct.pack("<64sHBB", each["name"].encode("utf-16-le"), 2 * len(each["name"]) + 2, each["type"], 1)
        + struct.pack("<3I36xIQ", _FREE, each["next"], each["child"], each["start"], each["size"])
        for each in entries
    )
    counts = (1, directory_start, 0, 4096, small_start, -(-len(small_table) // 128), _END, 0, 0)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H10x9I", 0x3E, 3, 0xFFFE, 9, 6, *counts)
    numbers = (struct.pack(f"<{len(each)}I", *each) for each in (table, small_table))
    parts = [(header, b"\xff"), (next(numbers), b"\xff"), (small, b"\0"), (next(numbers), b"\xff"), (directory, b"\0")]
    return b"".join(part + filler * (-len(part) % 512) for part, filler in parts)


def msg(values=None):
    inner = properties(24, {0x0037: "Tides", 0x1000: "High water is at six."})
    return compound_file(
        properties(
            32,
            {0x0037: "Ferry", 0x0C1A: "Zoë", 0x0C1F: "/O=HARBOUR/CN=ZOE", 0x5D01: "zoe@example.com"}
            | {0x0039: 133_855_560_000_000_000, 0x1000: "It sails daily."}
            | (values or {}),
            **{
                "__recip_version1.0_#00000000": properties(8, {0x3001: "Bo", 0x39FE: "bo@example.com", 0x0C15: 2}),
                "__attach_version1.0_#00000000": properties(8, {0x3707: "fees.csv", 0x3701: b"port,fee\nAden,12\n"}),
                "__attach_version1.0_#00000001": properties(8, {}, **{"__substg1.0_3701000D": inner}),
            },
        )
    )
