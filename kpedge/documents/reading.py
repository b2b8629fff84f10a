"""Gives an open file to the reader of its kind."""

import contextlib
import dataclasses
import errno
import importlib
from collections.abc import Iterator
from pathlib import PurePath

from kpedge.documents import dates, formats, limits
from kpedge.documents.document import TRAIL_SEPARATOR, Document
from kpedge.documents.names import STANDARD_INPUT, printable
from kpedge.documents.source import SourceFile
from kpedge.errors import KpedgeError
from kpedge.units import format_size

# Each has `read(source)`, and is imported with its libraries when a file needs it.
_READERS = {
    "pdf": "pdf.reader",
    "docx": "docx",
    "xlsx": "xlsx",
    "epub": "epub",
    "html": "html",
    "markdown": "markdown",
    "csv": "delimited",
    "pptx": "slides.pptx",
    "ppt": "slides.ppt",
    "odp": "slides.odp",
    "image": "image",
    **dict.fromkeys(("xls", "xlsb", "ods"), "sheets"),
    **dict.fromkeys(("odt", "rtf", "doc"), "office.reader"),
    **dict.fromkeys(formats.MAIL, "mail.reader"),
}
# By `Document.kind`. Raise one when its reader gives another result, and `sync` reads those files again.
VERSIONS = {"facts": 0, "code": 0, "text": 1, **dict.fromkeys(_READERS, 1)}
# A heading or a date further in than this many characters belongs to a part of the document, not to the whole.
_HEAD = 600
_TABLES = ("csv", "xlsx", "xls", "xlsb", "ods")


def size_limit(kind: str) -> int:
    if kind in formats.ARCHIVES:
        return limits.ARCHIVE_BYTES
    if kind in ("doc", "xls", "ppt", "rtf", "msg"):
        return limits.OLD_OFFICE_BYTES
    own = {
        "pdf": limits.PDF_BYTES,
        "image": limits.IMAGE_BYTES,
        "eml": limits.MESSAGE_BYTES,
        "mbox": limits.MAILBOX_BYTES,
    }
    return own.get(kind, limits.TEXT_BYTES)


def read(source: SourceFile, file_name: str, wanted: str | None) -> Document:
    """The text is empty only if pictures still wait for OCR."""
    if not source.size:
        raise source.refusal("is empty. Put some text in it, or leave it out.")
    with refusing_damage(source, "a document"):
        kind = formats.identify(source, file_name)
    if wanted and kind in formats.TEXTS:
        kind = kind if wanted == "facts" and kind in ("csv", "html") else wanted
    with refusing_damage(source, kind.upper()):
        document = _convert(source, kind)
    if not document.text.strip() and not document.unread:
        raise source.refusal("is empty: it holds no text. Put some text in it, or leave it out.")
    stem = "" if file_name == STANDARD_INPUT else printable(PurePath(file_name).stem)
    title = document.title or _first_heading(document) or stem
    date = document.date or dates.in_name(stem) or _opening_date(document)
    if wanted == "facts":
        return Document(document.path, document.text, "facts", title=title, date=date, unread=document.unread)
    return dataclasses.replace(document, title=title, date=date)


@contextlib.contextmanager
def refusing_damage(source: SourceFile, read_as: str) -> Iterator[None]:
    """Turns whatever a parser raises into a `DocumentError`."""
    try:
        yield
    except (KpedgeError, ImportError):
        raise
    except MemoryError as error:
        raise source.refusal("does not fit in the memory that is free. Split it.") from error
    except Exception as error:
        # On a damaged file the parsers raise nearly anything, even an OSError for a seek to before its start.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise source.refusal(
            f"is damaged, and cannot be read as {read_as}. Get a new copy, or open it and save it again."
        ) from error


def _convert(source: SourceFile, kind: str) -> Document:
    if source.size > (limit := size_limit(kind)):
        raise source.refusal(f"is larger than {format_size(limit)}, the limit for one file of its kind. Split it.")
    if kind not in _READERS:
        return Document(source.name, source.text(), kind)
    document: Document = importlib.import_module(f"kpedge.documents.{_READERS[kind]}").read(source)
    return document


def _first_heading(document: Document) -> str:
    for section in document.sections:
        # A sheet's name, such as "Sheet1", is no title, nor is the first subject in a mailbox.
        if section.start > _HEAD or document.kind in (*_TABLES, "mbox"):
            break
        if section.heading:
            return section.heading.rpartition(TRAIL_SEPARATOR)[2]
    return ""


def _opening_date(document: Document) -> str:
    """The dates in rows, facts and code are data, and a mailbox has no one date."""
    if document.kind in (*_TABLES, "facts", "code", "mbox"):
        return ""
    return dates.in_head(document.text, _HEAD)
