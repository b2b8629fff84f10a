"""A mail or a mailbox as one document. Each message and each attachment is a part of it."""

import contextlib
import dataclasses
import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import xxhash

from kpedge.documents import formats, limits, reading, scans, secrets
from kpedge.documents.document import TRAIL_SEPARATOR, Document, Trail, normalize
from kpedge.documents.draft import Block, Draft, require_room
from kpedge.documents.mail import mime, parts, quotes
from kpedge.documents.mail.message import Attachment, Message
from kpedge.documents.source import SourceFile, no_style_sheet
from kpedge.errors import DocumentError
from kpedge.units import format_size

# A smaller picture is a logo or an icon. One that is shown within the text must be larger to be a photo or a scan.
_LOGO_BYTES, _INLINE_LOGO_BYTES = 5_000, 30_000
_MAX_NOTICES = 10
_SECRET = "seems to hold keys or passwords. Save it as a file, and name that, to read it."


@dataclass(frozen=True)
class _Letter:
    """A message without its attachments, as it waits for the rest of its thread."""

    subject: str
    header: str
    paragraphs: list[quotes.Paragraph]
    part: str
    date: str
    source: SourceFile


def read(source: SourceFile) -> Document:
    kind = formats.identify(source, source.name)
    reader = _Reader(source, kind)
    reader.add_file(source, kind, 0)
    return reader.finish()


class _Reader:
    """Of a mailbox, it leaves out each mail or attachment that holds a secret. A single mail is judged as a file."""

    def __init__(self, source: SourceFile, kind: str) -> None:
        self._source = source
        self._kind = kind
        self._found: list[_Letter | Document] = []
        self._threads: dict[str, quotes.Thread] = defaultdict(quotes.Thread)
        self._attached: set[bytes] = set()
        self._size = 0
        self._failures = 0
        self._without_ocr = 0

    def add_file(self, source: SourceFile, kind: str, depth: int) -> None:
        """`depth` counts the mails that the file lies within."""
        if kind == "mbox":
            self._add_mailbox(source, depth)
        elif kind == "eml":
            self._add(mime.eml(source), source, depth)
        else:
            from kpedge.documents.mail import outlook

            self._add(outlook.msg(source), source, depth)

    def finish(self) -> Document:
        written = [self._write(each) if isinstance(each, _Letter) else each for each in self._found]
        if self._failures > _MAX_NOTICES:
            more = self._failures - _MAX_NOTICES
            self._source.notice(f"has {more:,} more attachment(s) or message(s) that were left out.")
        document = parts.joined(self._source, self._kind, list(filter(None, written)))
        document = dataclasses.replace(document, unread=document.unread + self._without_ocr)
        if self._kind != "mbox" and isinstance(letter := self._found[0], _Letter):
            return dataclasses.replace(document, title=_printable(letter.subject), date=letter.date)
        return document

    def _add_mailbox(self, source: SourceFile, depth: int) -> None:
        for number, data in enumerate(mime.mailbox(source), 1):
            inner = dataclasses.replace(source, name=f"{source.name}{TRAIL_SEPARATOR}message {number:,}")
            with self._tolerating(inner):
                if data is None:
                    limit = format_size(limits.MESSAGE_BYTES)
                    raise inner.refusal(f"is larger than {limit}, the limit for one mail. Save its attachments.")
                if not mime.is_deleted(mail := mime.parse(data)):
                    self._add(mime.message(mail, inner), inner, depth, is_part=True)
            require_room(self._source, self._size)

    def _add(self, message: Message, source: SourceFile, depth: int, is_part: bool = False) -> None:
        if depth > limits.MAIL_DEPTH:
            raise source.refusal(f"lies within more than {limits.MAIL_DEPTH} mails, the limit. Save it, and add that.")
        if message.is_encrypted:
            raise source.refusal("is encrypted or sealed. Open it in your mail program, and print it to a PDF.")
        attachments = [each for each in message.attachments if not _is_logo(each)]
        part = _short(message.subject or "(no subject)") if depth or is_part else ""
        date = message.sent.date().isoformat() if message.sent else ""
        paragraphs = list(_paragraphs(message, source))
        self._threads[quotes.topic(message.subject)].learn(paragraphs)
        self._found.append(_Letter(message.subject, _header(message, attachments), paragraphs, part, date, source))
        self._size += sum(len(each.block.text) for each in paragraphs if not each.depth)
        for attachment in attachments:
            inner = dataclasses.replace(source, name=f"{source.name}{TRAIL_SEPARATOR}{_name(attachment)}")
            with self._tolerating(inner):
                if isinstance(attachment.content, Message):
                    self._add(attachment.content, inner, depth + 1)
                else:
                    file, size = io.BytesIO(attachment.content), len(attachment.content)
                    self._attach(dataclasses.replace(inner, file=file, size=size), attachment, part, date, depth)
            require_room(self._source, self._size)

    def _attach(self, source: SourceFile, attachment: Attachment, within: str, date: str, depth: int) -> None:
        assert isinstance(attachment.content, bytes)
        # A file that goes back and forth in a thread is read once.
        if (digest := xxhash.xxh3_128_digest(attachment.content)) in self._attached:
            return
        self._attached.add(digest)
        if (kind := formats.identify(source, attachment.name)) in formats.MAIL:
            self.add_file(source, kind, depth + 1)
            return
        document = self._read_attached(source, attachment.name)
        name = _name(attachment)
        self._found.append(parts.attached(document, name, f"{within}{TRAIL_SEPARATOR}{name}" if within else name, date))
        self._size += len(document.text)

    def _read_attached(self, source: SourceFile, name: str) -> Document:
        if self._kind != "mbox":
            return reading.read(source, name, None)
        if secrets.is_named_like_one(name):
            raise source.refusal(_SECRET)
        # What OCR finds is remembered only once it has turned out to be no secret.
        recognized: dict[str, str] = {}
        held_back = dataclasses.replace(source.scans, store=recognized.__setitem__)
        try:
            attached = dataclasses.replace(source, scans=held_back, style_sheet=no_style_sheet)
            document = reading.read(attached, name, None)
            if secrets.holds_one(name, document.kind, document.text):
                recognized.clear()
                raise source.refusal(_SECRET)
            return document
        finally:
            for key, result in recognized.items():
                source.scans.store(key, result)

    @contextlib.contextmanager
    def _tolerating(self, source: SourceFile) -> Iterator[None]:
        """What cannot be read is named, and the rest goes on."""
        try:
            with reading.refusing_damage(source, "a document"):
                yield
        except scans.NoTextError:
            pass  # A photo.
        except DocumentError as error:
            self._without_ocr += isinstance(error, scans.NoOcrError)
            self._leave_out(source, error.reason)

    def _leave_out(self, source: SourceFile, reason: str) -> None:
        self._failures += 1
        if self._failures <= _MAX_NOTICES:
            source.notice(f"was left out: it {reason}")

    def _write(self, letter: _Letter) -> Document | None:
        self._source.reporter.check()
        draft = Draft(self._source)
        draft.add([Block(letter.subject or letter.part, level=1), Block(letter.header)])
        draft.add(self._threads[quotes.topic(letter.subject)].without_repeats(letter.paragraphs))
        document = draft.finish("eml")
        if self._kind == "mbox" and secrets.holds_one("", document.kind, document.text):
            self._leave_out(letter.source, _SECRET)
            return None
        return parts.placed(document, letter.part, letter.date)


def _paragraphs(message: Message, source: SourceFile) -> Iterator[quotes.Paragraph]:
    for forms in message.bodies:
        for body in forms:
            if found := quotes.paragraphs(body, message.subject, source):
                yield from found
                break


def _header(message: Message, attachments: list[Attachment]) -> str:
    sent = message.sent
    fields = {
        **message.people,
        "Date": f"{sent:%A} {sent.day} {sent:%B %Y, %H:%M}" if sent else "",
        "Attachments": ", ".join(map(_name, attachments)),
    }
    return "\n".join(f"{name}: {value}" for name, value in fields.items() if value)


def _is_logo(attachment: Attachment) -> bool:
    content = attachment.content
    if isinstance(content, Message):
        return False
    if attachment.is_inline and attachment.name.lower().endswith((".gif", ".svg", ".bmp", ".ico", ".emz", ".wmz")):
        return True
    is_small = len(content) < (_INLINE_LOGO_BYTES if attachment.is_inline else _LOGO_BYTES)
    return is_small and formats.by_signature(content) == "image"


def _name(attachment: Attachment) -> str:
    if isinstance(attachment.content, Message):
        return _short(attachment.content.subject or attachment.name or "(no subject)")
    return _printable(attachment.name)


def _short(subject: str) -> str:
    """As its heading reads."""
    trail = Trail()
    trail.enter(1, _printable(subject))
    return str(trail)


def _printable(name: str) -> str:
    """A sender's control characters could drive a terminal."""
    return normalize("".join(filter(str.isprintable, name)))
