"""Decides what a file is: by its content where that is unmistakable, and otherwise by its name."""

import re
import zipfile
from pathlib import PurePath

from kpedge.documents.source import Source

_SUFFIXES = {
    "pdf": "pdf",
    "docx": "docx docm dotx",
    "xlsx": "xlsx xlsm xltx",
    "epub": "epub",
    "html": "html htm xhtml",
    "markdown": "md markdown mdown mdx mkd qmd rmd",
    "csv": "csv tsv",
    "text": "txt text rst org adoc asciidoc tex bib log srt vtt",
    "code": (
        "asm bash bat c cc cfg cjs clj cmake conf cpp cs css cu cuh cxx dart el elm erl ex exs f90 fish fs go gradle "
        "graphql groovy h hh hpp hs ini java jl js json jsonl jsx kt kts less lisp lua m mjs mk ml mm nim nix php pl "
        "pm properties proto ps1 py pyi pyx r rb rs s scala scm scss sh sol sql sv svelte swift tcl tf toml ts tsx v "
        "vb vhd vim vue xml yaml yml zig zsh"
    ),
}
_NAMES = {
    "text": "readme license licence copying notice authors changelog changes contributing install news todo",
    "code": "makefile gnumakefile dockerfile containerfile justfile rakefile gemfile jenkinsfile cmakelists.txt go.mod",
}
_SAVE_AS = {
    "DOCX or PDF": "doc dot odt rtf pages wpd wps hwp hwpx",
    "XLSX or CSV": "xls xlsb ods numbers",
    "PDF": "ppt pptx pps ppsx odp xps djvu",
    "EPUB": "mobi azw azw3",
}
_KIND_BY_SUFFIX = {f".{suffix}": kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_KIND_BY_NAME = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_WAY_OUT = {f".{suffix}": target for target, suffixes in _SAVE_AS.items() for suffix in suffixes.split()}
# Written by programs for programs.
_GENERATED = (".min.js", ".min.css", "-lock.json", "-lock.yaml")

ARCHIVES = {"docx", "xlsx", "epub"}
HEAD_BYTES = 1024
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+html|html[\s>])", re.IGNORECASE)


def is_document(file_name: str) -> bool:
    """Whether a file of this name in a folder is read, or at least named as one that cannot be."""
    name = PurePath(file_name.lower())
    return (_named_kind(name) is not None or name.suffix in _WAY_OUT) and not name.name.endswith(_GENERATED)


def is_pdf(head: bytes) -> bool:
    return head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-")


def is_archive(head: bytes) -> bool:
    return head.startswith(b"PK\3\4")


def identify(source: Source, file_name: str) -> str:
    """The kind of document. Raises if it is none that can be read."""
    name = PurePath(file_name.lower())
    named = _named_kind(name)
    source.file.seek(0)
    head = source.file.read(HEAD_BYTES)
    if is_pdf(head) or (named == "pdf" and b"%PDF-" in head):
        return "pdf"
    if is_archive(head) and (kind := _archive_kind(source)):
        return kind
    # Exports named .xls or .doc, and failed downloads, are often web pages.
    if _HTML.match(head) and named not in ("markdown", "code", "pdf", *ARCHIVES):
        return "html"
    if name.suffix in _WAY_OUT:
        way_out = _WAY_OUT[name.suffix]
        raise source.refusal(f"is a {name.suffix} file, a format that kpedge does not read. Save it as {way_out}.")
    if head.startswith(_COMPOUND_FILE):
        raise source.refusal(_compound_file_reason(source))
    if head.startswith(b"{\\rtf"):
        raise source.refusal("is in RTF, a format that kpedge does not read. Save it as DOCX or PDF.")
    if named == "pdf" or named in ARCHIVES:
        raise source.refusal(
            f"is damaged, or is not the {named.upper()} file that its name says. Get a new copy, or correct its name."
        )
    if is_archive(head):
        raise source.refusal("is a ZIP archive, not a document. Unpack it, and add the folder.")
    return named or "text"


def _named_kind(name: PurePath) -> str | None:
    return _KIND_BY_NAME.get(name.name) or _KIND_BY_SUFFIX.get(name.suffix)


def _archive_kind(source: Source) -> str | None:
    try:
        names = [name.lower() for name in zipfile.ZipFile(source.file).namelist()]
    except zipfile.BadZipFile:
        return None
    for kind, pattern in (
        ("docx", r"word/document\d*\.xml"),
        ("xlsx", r"xl/workbook\.xml"),
        ("epub", r"meta-inf/container\.xml"),
    ):
        if any(re.fullmatch(pattern, name) for name in names):
            return kind
    return None


def _compound_file_reason(source: Source) -> str:
    """Office wraps an encrypted file in the container of its old formats, under this name."""
    marker, rest = "EncryptedPackage".encode("utf-16-le"), b""
    source.file.seek(0)
    while chunk := source.file.read(1 << 20):
        if marker in rest + chunk:
            return "is locked with a password. Open it in Office, and save a copy without the password."
        rest = chunk[-len(marker) :]
        source.reporter.check()
    return "is in an old Office format, or locked with a password. Save it as DOCX or XLSX, without a password."
