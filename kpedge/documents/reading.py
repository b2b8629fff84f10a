"""Gives an open file to the reader of its kind."""

import errno
import importlib

from kpedge.documents import formats, limits
from kpedge.documents.document import Document
from kpedge.documents.source import Source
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
}


def size_limit(kind: str) -> int:
    return (
        limits.PDF_BYTES if kind == "pdf" else limits.ARCHIVE_BYTES if kind in formats.ARCHIVES else limits.TEXT_BYTES
    )


def read(source: Source, file_name: str, wanted: str | None) -> Document:
    if not source.size:
        raise source.refusal("is empty. Put some text in it, or leave it out.")
    kind = "document"
    try:
        kind = formats.identify(source, file_name)
        if wanted and kind != "pdf" and kind not in formats.ARCHIVES:
            kind = kind if wanted == "facts" and kind in ("csv", "html") else wanted
        document = _convert(source, kind)
    except (KpedgeError, ImportError):
        raise
    except MemoryError as error:
        raise source.refusal("does not fit in the memory that is free. Split it.") from error
    except Exception as error:
        # On a damaged file the parsers raise nearly anything, even an OSError for a seek to before its start.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise source.refusal(
            f"is damaged, and cannot be read as {kind.upper()}. Get a new copy, or open it and save it again."
        ) from error
    if not document.text.strip():
        raise source.refusal("is empty: it holds no text. Put some text in it, or leave it out.")
    return Document(document.path, document.text, "facts") if wanted == "facts" else document


def _convert(source: Source, kind: str) -> Document:
    if source.size > (limit := size_limit(kind)):
        raise source.refusal(f"is larger than {format_size(limit)}, the limit for one file of its kind. Split it.")
    if kind not in _READERS:
        return Document(source.name, source.text(), kind)
    document: Document = importlib.import_module(f"kpedge.documents.{_READERS[kind]}").read(source)
    return document
