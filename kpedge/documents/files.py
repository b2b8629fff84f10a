"""Opens a file, and gives it to its reader."""

import contextlib
import dataclasses
import functools
import io
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import xxhash

from kpedge.documents import folders, formats, limits, page_files, reading
from kpedge.documents.document import Document, normalize
from kpedge.documents.names import STANDARD_INPUT, name_of, printable, unreadable
from kpedge.documents.scans import NoOcrError, NoTextError, Scans
from kpedge.documents.source import SourceFile
from kpedge.errors import DocumentError
from kpedge.events import Reporter
from kpedge.storage import expand

__all__ = [
    "STANDARD_INPUT",
    "Document",
    "NoOcrError",
    "NoTextError",
    "Scans",
    "attempt",
    "attempt_content",
    "name_of",
    "normalize",
    "opened",
    "printable",
]

_PIPE_CHUNK = 1 << 20
# These have no parser that could crash, and are not worth a process.
_PLAIN = ("text", "code", "markdown", "csv")
# ZIP and Office's compound files: even telling their kind takes a parser.
_CONTAINERS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


def attempt(
    path: str | os.PathLike[str],
    reporter: Reporter,
    kind: str | None = None,
    password: str | None = None,
    *,
    scans: Scans | None = None,
    isolated: bool = True,
) -> Document | DocumentError:
    """`kind` says how to read a text file, whatever its name. With "facts", each line of any document is a fact.

    Without `scans`, OCR runs now and nothing is remembered. Without `isolated`, parsers run in this process.
    """
    try:
        with opened(path, reporter) as source:
            source = dataclasses.replace(source, password=password, scans=scans or Scans())
            if path != STANDARD_INPUT:
                source = dataclasses.replace(source, style_sheet=functools.partial(_style_sheet, expand(path)))
            document = _read(source, Path(path).name, kind, isolated)
    except DocumentError as error:
        return error
    if path == STANDARD_INPUT:
        # Named for its content, so that in a pack one piped text does not replace another.
        return dataclasses.replace(document, path=f"stdin:{xxhash.xxh3_64_hexdigest(document.text.encode())[:12]}")
    return document


def attempt_content(
    name: str,
    content: bytes | IO[bytes],
    reporter: Reporter,
    password: str | None = None,
    *,
    scans: Scans | None = None,
) -> Document | DocumentError:
    """A document that is no file here. `name` only says what it is called, and hints at its format."""
    try:
        with contextlib.ExitStack() as own:
            file = io.BytesIO(content) if isinstance(content, bytes) else content
            file = file if file.seekable() else own.enter_context(_spool(file, reporter))
            source = SourceFile(name, file, file.seek(0, os.SEEK_END), reporter, password, scans or Scans())
            return _read(source, Path(name).name, None, isolated=True)
    except OSError as error:
        return unreadable(name, error)
    except DocumentError as error:
        return error


@contextlib.contextmanager
def opened(path: str | os.PathLike[str], reporter: Reporter) -> Iterator[SourceFile]:
    """A file, a pipe or standard input. The system's errors become a `DocumentError`."""
    if path == "":
        raise DocumentError("An empty path", "names no file. Write . for the current folder.")
    reporter.check()
    name = "Standard input" if path == STANDARD_INPUT else name_of(path)
    try:
        with _spool(sys.stdin.buffer, reporter) if path == STANDARD_INPUT else _open(expand(path), reporter) as file:
            yield SourceFile(name, file, file.seek(0, os.SEEK_END), reporter)
    except OSError as error:
        raise unreadable(name, error) from error


def _read(source: SourceFile, file_name: str, kind: str | None, isolated: bool) -> Document:
    if not isolated or _is_plain(source, file_name):
        return reading.read(source, file_name, kind)
    from kpedge.documents import isolation

    return isolation.read(source, file_name, kind)


def _is_plain(source: SourceFile, file_name: str) -> bool:
    source.file.seek(0)
    is_container = source.file.read(4) in _CONTAINERS
    return not source.size or (not is_container and formats.identify(source, file_name) in _PLAIN)


def _style_sheet(page: Path, address: str) -> bytes:
    with contextlib.suppress(OSError):
        if (path := page_files.style_sheet(page, address)) and not folders.is_placeholder(path):
            return path.read_bytes()
    return b""


def _open(path: Path, reporter: Reporter) -> IO[bytes]:
    if folders.is_placeholder(path):
        raise DocumentError(name_of(path), "is only in the cloud. Download it, and try again.")
    mode = path.stat().st_mode
    if stat.S_ISFIFO(mode):
        # As from `<(command)`. A plain open would wait for ever for a pipe that has no writer.
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
            os.set_blocking(pipe.fileno(), True)
            return _spool(pipe, reporter)
    if not stat.S_ISREG(mode):
        raise DocumentError(name_of(path), f"is a {'folder' if stat.S_ISDIR(mode) else 'device'}. Name a file.")
    return path.open("rb")


def _spool(pipe: IO[bytes], reporter: Reporter) -> IO[bytes]:
    """A copy that can be read out of order. It stops just past the limit, so an endless pipe is refused."""
    copy = tempfile.SpooledTemporaryFile(limits.TEXT_BYTES + 2 * _PIPE_CHUNK)  # noqa: SIM115 (the caller closes it)
    chunk = pipe.read(_PIPE_CHUNK)
    limit = reading.size_limit(formats.by_signature(chunk))
    while chunk and copy.tell() <= limit:
        copy.write(chunk)
        reporter.check()
        chunk = pipe.read(_PIPE_CHUNK)
    return copy
