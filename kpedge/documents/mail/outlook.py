"""Outlook's MSG files. The numbers are the ids of properties in [MS-OXPROPS]."""

import datetime
import re
import struct
from typing import Any

import olefile

from kpedge.documents.draft import squeezed
from kpedge.documents.mail import mime
from kpedge.documents.mail.message import Attachment, Body, Message
from kpedge.documents.source import SourceFile

_CLASS, _SUBJECT, _HEADERS, _SUBMITTED, _DELIVERED = 0x001A, 0x0037, 0x007D, 0x0039, 0x0E06
_SENDER_NAME, _SENDER_ADDRESSES = 0x0C1A, (0x5D01, 0x0C1F)
_NAME, _ADDRESSES, _RECIPIENT_TYPE = 0x3001, (0x39FE, 0x3003), 0x0C15
_BODY, _RTF, _HTML, _HTML_CODE_PAGE, _CODE_PAGE = 0x1000, 0x1009, 0x1013, 0x3FDE, 0x3FFD
_DATA, _FILE_NAMES, _MEDIA_TYPE, _CONTENT_ID = 0x3701, (0x3707, 0x3704, 0x3001), 0x370E, 0x3712
_UNICODE, _EIGHT_BIT, _BINARY, _OBJECT = 0x001F, 0x001E, 0x0102, 0x000D
# The bytes before the list of properties.
_TOP_HEADER, _EMBEDDED_HEADER, _CHILD_HEADER = 32, 24, 8
_ROLES = {1: "To", 2: "Cc", 3: "Bcc"}
# The code pages that Python does not know as "cp" and their number.
_CHARSETS = {
    20127: "ascii",
    20866: "koi8-r",
    21866: "koi8-u",
    51932: "euc-jp",
    51949: "cp949",
    54936: "gb18030",
    **dict.fromkeys((50220, 50221, 50222), "iso2022-jp-ext"),
    **{28590 + number: f"iso8859-{number}" for number in range(1, 16)},
}


class _Storage:
    """The properties of a message, a recipient or an attachment."""

    def __init__(self, container: olefile.OleFileIO, entry: Any, path: str, header: int) -> None:
        self._container, self._entry, self._path = container, entry, path
        listed = container.openstream(f"{path}__properties_version1.0").read()[header:]
        whole = listed[: len(listed) // 16 * 16]
        self.numbers: dict[int, int] = {key: value for _, key, value in struct.iter_unpack("<HH4xQ", whole)}

    def data(self, key: int, data_type: int = _BINARY) -> bytes:
        name = f"{self._path}__substg1.0_{key:04X}{data_type:04X}"
        if not self._container.exists(name):
            return b""
        data: bytes = self._container.openstream(name).read()
        if len(data) < self._container.get_size(name):
            raise ValueError("the file is cut short")
        return data

    def children(self, prefix: str, header: int = _CHILD_HEADER) -> list["_Storage"]:
        entries = sorted((kid for kid in self._entry.kids if kid.name.startswith(prefix)), key=lambda kid: kid.name)
        paths = ((entry, f"{self._path}{entry.name}/") for entry in entries)
        # An embedded picture or spreadsheet is a storage too, and has no properties.
        return [
            _Storage(self._container, entry, path, header)
            for entry, path in paths
            if self._container.exists(f"{path}__properties_version1.0")
        ]

    def charset(self, key: int) -> str | None:
        page = self.numbers.get(key, 0) & 0xFFFFFFFF
        return _CHARSETS.get(page, f"cp{page}") if page else None


def msg(source: SourceFile) -> Message:
    container = olefile.OleFileIO(source.file)
    return _message(_Storage(container, container.root, "", _TOP_HEADER), source)


def _message(storage: _Storage, source: SourceFile) -> Message:
    charset = storage.charset(_CODE_PAGE) or storage.charset(_HTML_CODE_PAGE)

    def text(owner: _Storage, *keys: int) -> str:
        """The first of these properties that is there."""
        for key in keys:
            if wide := owner.data(key, _UNICODE):
                return wide.decode("utf-16-le", "replace").rstrip("\0")
            if narrow := owner.data(key, _EIGHT_BIT).rstrip(b"\0"):
                return mime.text_of(narrow, charset, source)
        return ""

    people: dict[str, list[str]] = {name: [] for name in mime.PEOPLE}
    people["From"].append(_person(text(storage, _SENDER_NAME), text(storage, *_SENDER_ADDRESSES)))
    for each in storage.children("__recip_version1.0_"):
        role = _ROLES.get(each.numbers.get(_RECIPIENT_TYPE, 1) & 0xF, "To")
        people[role].append(_person(text(each, _NAME), text(each, *_ADDRESSES)))
    sent = mime.sent(mime.parse(text(storage, _HEADERS).encode())) or _time(storage)
    subject, named = squeezed(text(storage, _SUBJECT)), {role: ", ".join(names) for role, names in people.items()}

    attached = storage.children("__attach_version1.0_")
    if "smime" in text(storage, _CLASS).lower() and attached:
        # A signed or encrypted mail is kept as it travelled, in its one attachment.
        data = attached[0].data(_DATA)
        if "pkcs7-mime" in text(attached[0], _MEDIA_TYPE) or data.startswith(b"0"):
            return Message(subject, named, sent, is_encrypted=True)
        inner = mime.message(mime.parse(data), source)
        return Message(subject, named, sent, inner.bodies, inner.attachments)

    html = mime.text_of(storage.data(_HTML).rstrip(b"\0"), storage.charset(_HTML_CODE_PAGE), source)
    found = Message(subject, named, sent, [_forms(html or text(storage, _HTML), text(storage, _BODY), storage)])
    for each in attached:
        name = squeezed(text(each, *_FILE_NAMES))
        for embedded in each.children(f"__substg1.0_{_DATA:04X}{_OBJECT:04X}", _EMBEDDED_HEADER):
            found.attachments.append(Attachment(name, _message(embedded, source)))
        if data := each.data(_DATA):
            found.attachments.append(Attachment(name or "attachment", data, bool(text(each, _CONTENT_ID))))
    return found


def _forms(html: str, plain: str, storage: _Storage) -> list[Body]:
    if html or not (packed := storage.data(_RTF)):
        return [Body("html", html), Body("text", plain)]
    import compressed_rtf

    rtf = compressed_rtf.decompress(packed).decode("latin-1")
    forms = [Body("text", plain), Body("rtf", rtf)]
    # The plain text is Outlook's own rendering, and right unless there is a table or something is struck through.
    return forms[::-1] if re.search(r"\\(?:strike|trowd)", rtf) else forms


def _person(name: str, address: str) -> str:
    """An address within an Exchange server, which has no @, tells a reader nothing."""
    name = squeezed(name)
    return f"{name} <{address}>".strip() if "@" in address and address != name.strip("'") else name


def _time(storage: _Storage) -> datetime.datetime | None:
    ticks = storage.numbers.get(_SUBMITTED) or storage.numbers.get(_DELIVERED)
    start = datetime.datetime(1601, 1, 1, tzinfo=datetime.UTC)
    return start + datetime.timedelta(microseconds=ticks // 10) if ticks else None
