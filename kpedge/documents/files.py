"""Finds the files that a path means, and reads each as text."""

import os
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import xxhash

from kpedge.documents import encoding
from kpedge.errors import DocumentError
from kpedge.events import Reporter
from kpedge.storage import expand, format_size

STANDARD_INPUT = "-"
MAX_BYTES = 100_000_000

_MARKDOWN = {".md", ".markdown", ".mdown", ".mdx"}
_TEXT = {".txt", ".text", ".rst", ".org", ".adoc"}
_OTHER_DOCUMENTS = {".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub", ".xls", ".xlsx", ".ppt", ".pptx", ".pages"}

Kind = Literal["text", "markdown", "facts"]


@dataclass(frozen=True)
class Document:
    path: str
    text: str
    kind: Kind

    @property
    def digest(self) -> str:
        return xxhash.xxh3_128_hexdigest(f"{self.kind}\n{self.text}".encode())


def find(path: str | os.PathLike[str], reporter: Reporter) -> Iterator[Document | DocumentError]:
    """The file, or the text and Markdown files in the folder; in place of each that cannot be read, the reason."""
    if path == "":
        yield DocumentError("An empty path", "names no file. Write . for the current folder.")
        return
    if path == STANDARD_INPUT or not os.path.isdir(expand(path)):  # noqa: PTH112 (it never raises)
        yield attempt(path, reporter)
        return
    folder = expand(path).resolve()
    documents, others = 0, []
    for file in _walk(folder):
        if isinstance(file, DocumentError) or file.suffix.lower() in _MARKDOWN | _TEXT | _OTHER_DOCUMENTS:
            documents += 1
            yield file if isinstance(file, DocumentError) else attempt(file, reporter)
        else:
            others.append(file.suffix.lower() or file.name)
    if not documents:
        yield DocumentError(printable(folder), "holds no text or Markdown files. Name a file to read it as text.")
    elif others:
        kinds = printable(", ".join(sorted(set(others))[:5]))
        reporter.notice(
            f"Left out {len(others):,} other file(s) in {printable(folder)} ({kinds}). Name one to read it."
        )


def read_all(paths: Sequence[str | os.PathLike[str]], reporter: Reporter) -> list[Document]:
    """Raises for a path that gives no document. A bad file in a folder that has good ones gets a notice."""
    documents: dict[str, Document] = {}
    for path in paths:
        found = list(find(path, reporter))
        errors = [each for each in found if isinstance(each, DocumentError)]
        if len(errors) == len(found):
            raise errors[0]
        for error in errors:
            reporter.notice(f"Skipped: {error}")
        documents |= {each.path: each for each in found if isinstance(each, Document)}
    return list(documents.values())


def attempt(path: str | os.PathLike[str], reporter: Reporter, kind: Kind | None = None) -> Document | DocumentError:
    try:
        return (
            _read_standard_input(kind, reporter) if path == STANDARD_INPUT else _read_file(expand(path), kind, reporter)
        )
    except DocumentError as error:
        return error


def printable(text: str | os.PathLike[str]) -> str:
    """Names and arguments can hold bytes that are not UTF-8."""
    return os.fspath(text).encode(errors="backslashreplace").decode()


def normalize(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def _walk(folder: Path) -> Iterator[Path | DocumentError]:
    errors: list[OSError] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=errors.append, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
    yield from (_unreadable(printable(error.filename), error) for error in errors)


def _read_file(path: Path, kind: Kind | None, reporter: Reporter) -> Document:
    name, suffix = printable(os.path.realpath(path.parent) / Path(path.name)), path.suffix.lower()
    try:
        with path.open("rb") as file:
            if suffix in _OTHER_DOCUMENTS:
                raise DocumentError(name, f"is a {suffix} file, and kpedge reads text and Markdown. Save it as text.")
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _unreadable(name, error) from error
    return Document(name, _decode(name, data, reporter), kind or ("markdown" if suffix in _MARKDOWN else "text"))


def _read_standard_input(kind: Kind | None, reporter: Reporter) -> Document:
    text = _decode("Standard input", sys.stdin.buffer.read(MAX_BYTES + 1), reporter)
    # Named for its content, so that in a pack one piped text does not replace another.
    return Document(f"stdin:{xxhash.xxh3_64_hexdigest(text.encode())[:12]}", text, kind or "text")


def _unreadable(name: str, error: OSError) -> DocumentError:
    if isinstance(error, FileNotFoundError):
        return DocumentError(name, "does not exist. Check the path.")
    return DocumentError(name, f"cannot be read ({error.strerror}). Check the path and its permissions.")


def _decode(name: str, data: bytes, reporter: Reporter) -> str:
    if len(data) > MAX_BYTES:
        raise DocumentError(name, f"is larger than {format_size(MAX_BYTES)}, the limit for one file. Split it.")
    if data.startswith(b"%PDF-"):
        raise DocumentError(name, "is a PDF, and kpedge reads text and Markdown. Save it as text.")
    text, doubt = encoding.decode(data)
    if text is None or "\0" in text:
        raise DocumentError(name, "is not text, or is in an unknown encoding. Save it as UTF-8 text.")
    text = normalize(text.removeprefix("\ufeff"))
    if not text.strip():
        raise DocumentError(name, "is empty. Put some text in it, or leave it out.")
    if doubt:
        reporter.notice(f"{name} {doubt}. If its letters come out wrong, save it as UTF-8.")
    return text
