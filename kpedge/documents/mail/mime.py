"""EML files and mailboxes, which hold mail as it travels."""

import codecs
import contextlib
import datetime
import email
import email.errors
import email.message
import email.policy
import email.utils
import io
import mimetypes
import quopri
import re
from collections.abc import Iterator
from typing import IO

from kpedge.documents import encoding, formats, limits
from kpedge.documents.draft import squeezed
from kpedge.documents.mail.message import Attachment, Body, Message
from kpedge.documents.source import SourceFile

PEOPLE = ("From", "To", "Cc", "Bcc")
_SEPARATOR = re.compile(rb"(?:\xef\xbb\xbf)?From \S* .*\d:\d\d.*\b\d{4}\b")
_BODY_KINDS = {"text/plain": "text", "text/html": "html"}
_SIGNATURES = ("pkcs7-signature", "pgp-signature", "pgp-keys", "applefile")
_ENCRYPTED = ("encrypted", "pkcs7-mime")
_EXPUNGED = 0x0008


class _Policy(email.policy.Compat32):
    """The newer policies raise on malformed addresses, and lose letters that were sent without encoding."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value if value.isascii() else encoding.decode(value.encode(errors="surrogateescape"))[0] or ""


def eml(source: SourceFile) -> Message:
    data = _as_bytes(source).read().removeprefix(codecs.BOM_UTF8).lstrip()
    if length := re.match(rb"(\d+) *\r?\n", data):  # Apple Mail writes that first, and its own notes after the mail.
        data = data[length.end() :][: int(length[1])]
    return message(parse(data), source)


def mailbox(source: SourceFile) -> Iterator[bytes | None]:
    """Each message, or None for one that is past the limit."""
    file, advance = _as_bytes(source), source.progress(source.size, "bytes")
    lines: list[bytes] = []
    size = 0
    while True:
        line = file.readline(limits.MESSAGE_BYTES + 1)
        if line and not _SEPARATOR.match(line):
            if (size := size + len(line)) <= limits.MESSAGE_BYTES:
                lines.append(line[1:] if re.match(rb">+From ", line) else line)
            continue
        if size > limits.MESSAGE_BYTES:
            yield None
        elif data := b"".join(lines).lstrip():
            yield data
        advance(size + len(line))
        if not line:
            return
        lines, size = [], 0


def parse(data: bytes) -> email.message.Message:
    return email.message_from_bytes(data, policy=_Policy())


def is_deleted(mail: email.message.Message) -> bool:
    """Mail programs only mark what is deleted, until they compact the mailbox."""
    flags = re.fullmatch(r"[0-9a-fA-F]{4}", mail.get("X-Mozilla-Status", "").strip())
    return "D" in mail.get("X-Status", "") or bool(flags and int(flags[0], 16) & _EXPUNGED)


def message(mail: email.message.Message, source: SourceFile) -> Message:
    people = {name: ", ".join(map(_decoded, mail.get_all(name, ()))) for name in PEOPLE}
    is_encrypted = mail.get_content_subtype().removeprefix("x-") in _ENCRYPTED
    found = Message(_decoded(mail.get("Subject", "")), people, sent(mail), is_encrypted=is_encrypted)
    if any(isinstance(defect, email.errors.CloseBoundaryNotFoundDefect) for defect in mail.defects):
        source.notice(formats.CUT_SHORT)
    if not is_encrypted:
        found.bodies.extend(_bodies(mail, found.attachments, source))
    return found


def sent(mail: email.message.Message) -> datetime.datetime | None:
    """By the sender's own clock."""
    with contextlib.suppress(ValueError, OverflowError):
        return email.utils.parsedate_to_datetime(mail.get("Date", ""))
    return None


def text_of(data: bytes, charset: str | None, source: SourceFile) -> str:
    # ISO-2022-JP and its like are all ASCII bytes, and would pass for UTF-8.
    if charset and data.isascii():
        with contextlib.suppress(LookupError, ValueError):
            data = data.decode(charset).encode()
    return source.decode(data, charset)


def _as_bytes(source: SourceFile) -> IO[bytes]:
    """A copy, if an editor saved the file in UTF-16 or with the line ends of old Macs."""
    source.file.seek(0)
    head = source.file.read(1000)
    source.file.seek(0)
    if (b"\0" in head or b"\n" not in head) and source.size <= limits.MESSAGE_BYTES:
        return io.BytesIO(source.text().encode())
    return source.file


def _decoded(value: str) -> str:
    return squeezed(email.policy.default.header_factory("subject", squeezed(value)))


def _bodies(part: email.message.Message, attachments: list[Attachment], source: SourceFile) -> list[list[Body]]:
    """The texts in a part. All else in it goes to `attachments`."""
    media_type, name = part.get_content_type(), _decoded(part.get_filename() or "")
    content, is_encoded = part.get_payload(), _transfer_encoding(part) in ("base64", "quoted-printable")
    if isinstance(content, list) and media_type in ("message/rfc822", "message/global") and not is_encoded:
        attachments += [Attachment(name, message(each, source)) for each in content]  # type: ignore[arg-type]
    elif isinstance(content, list) and part.get_content_maintype() == "multipart":
        parts = [_bodies(each, attachments, source) for each in content]  # type: ignore[arg-type]
        if media_type == "multipart/alternative":
            return _best(parts)
        return [body for each in parts for body in each]
    elif not media_type.endswith(_SIGNATURES):
        data, is_attached = _payload(part), part.get_content_disposition() == "attachment"
        # A part that says it is multipart, and has no parts, is still text.
        kind = "text" if media_type.startswith("multipart/") else _BODY_KINDS.get(media_type)
        if kind and not name and not is_attached:
            text = text_of(data, part.get_content_charset(), source)
            return [[Body(kind, _unwrapped(text, part) if kind == "text" else text)]]
        name = name or f"attachment{mimetypes.MimeTypes().guess_extension(media_type) or ''}"
        if data:
            attachments.append(Attachment(name, data, is_inline=not is_attached or "Content-ID" in part))
    return []


def _best(alternatives: list[list[list[Body]]]) -> list[list[Body]]:
    """The last is the richest: only HTML shows what is struck through. The plain one stands by, in case it is blank."""
    filled = [each for each in alternatives if each]
    if len(filled) > 1 and all(len(each) == 1 for each in filled):
        return [sorted((form for each in filled for form in each[0]), key=lambda body: body.kind != "html")]
    return filled[-1] if filled else []


def _transfer_encoding(part: email.message.Message) -> str:
    return part.get("Content-Transfer-Encoding", "").strip().lower()


def _payload(part: email.message.Message) -> bytes:
    if part.is_multipart():
        # The parser took the content of message/… for a mail, though it is a report or was encoded.
        inner = "\n".join(each.as_string().lstrip("\n") for each in part.get_payload())  # type: ignore[union-attr]
        part.set_payload(inner)
    is_printable = _transfer_encoding(part) == "quoted-printable"
    if is_printable:
        del part["Content-Transfer-Encoding"]
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    # Space at a line's end was added on the way (RFC 2045), and the library would keep the break of "= ".
    return quopri.decodestring(re.sub(rb"=[ \t]+(?=\r?\n)", b"=", data)) if is_printable else data


def _unwrapped(text: str, part: email.message.Message) -> str:
    """With format=flowed (RFC 3676), a line that ends in a space goes on in the next one that is quoted alike."""
    if str(part.get_param("format", "")).lower() != "flowed":
        return text
    deletes_space = str(part.get_param("delsp", "")).lower() == "yes"
    pieces, open_marks = [], None
    for line in text.split("\n"):
        marks = line[: len(line) - len(line.lstrip(">"))]
        words = line[len(marks) :].removeprefix(" ")
        if marks != open_marks:
            pieces.append(f"\n{marks} " if marks else "\n")
        goes_on = words.endswith(" ") and words != "-- "
        pieces.append(words[:-1] if goes_on and deletes_space else words)
        open_marks = marks if goes_on else None
    return "".join(pieces)
