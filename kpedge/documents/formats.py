"""Decides what a file is: by its content where that is unmistakable, and otherwise by its name."""

import re
import zipfile
from pathlib import PurePath

from kpedge.documents.source import SourceFile

_SUFFIXES = {
    "pdf": "pdf",
    "docx": "docx docm dotx",
    "doc": "doc dot",
    "odt": "odt ott",
    "rtf": "rtf",
    "xlsx": "xlsx xlsm xltx",
    "xls": "xls",
    "xlsb": "xlsb",
    "ods": "ods",
    "pptx": "pptx pptm ppsx ppsm potx",
    "ppt": "ppt pps",
    "odp": "odp otp",
    "eml": "eml emlx",
    "mbox": "mbox",
    "msg": "msg",
    "image": "jpg jpeg png tif tiff heic heif webp",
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
    "mbox": "mbox",
}
_SAVE_AS = {
    "DOCX or PDF": "pages wpd wps hwp hwpx",
    "XLSX or CSV": "numbers",
    "PDF": "xps djvu",
    "EPUB": "mobi azw azw3",
    "MBOX or EML": "pst ost olm",
}
_KIND_BY_SUFFIX = {f".{suffix}": kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_KIND_BY_NAME = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_WAY_OUT = {f".{suffix}": target for target, suffixes in _SAVE_AS.items() for suffix in suffixes.split()}
# Written by programs for programs.
_GENERATED = (".min.js", ".min.css", "-lock.json", "-lock.yaml")

TEXTS = {"text", "code", "markdown", "csv", "html"}
ARCHIVES = {"docx", "xlsx", "xlsb", "pptx", "odt", "ods", "odp", "epub"}
SLIDES = {"pptx", "ppt", "odp"}
MAIL = {"eml", "mbox", "msg"}
# Programs export plain text under these names, so that Office opens it.
_TEXT_IN_DISGUISE = {"doc": "text", "rtf": "text", "msg": "text", "xls": "csv"}

HEAD_BYTES = 4096
_PDF_HEAD_BYTES = 1024
_MAIL_HEADERS = rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*+)*?(?i:received|return-path|delivered-to|message-id|mime-version):"
# "docx" stands for any ZIP archive, and "doc" for any of Office's compound files.
_SIGNATURES = {
    "pdf": rb"(?:\xef\xbb\xbf)?\s*%PDF-",
    "docx": rb"PK\x03\x04",
    "doc": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "rtf": rb"(?:\xef\xbb\xbf)?\s*\{\\rtf",
    "image": rb"(?s)\xff\xd8\xff|\x89PNG\r\n|II[*+]\0|MM\0[*+]|RIFF....WEBP|\0...ftyp(?:hei[cxms]|hev[cx]|mif1|msf1)",
    "mbox": rb"(?:\xef\xbb\xbf)?From \S* .*\d:\d\d.*\n[!-9;-~]+:",
    "eml": rb"(?:\xef\xbb\xbf)?" + _MAIL_HEADERS,
    "html": rb"(?i)(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+html|html[\s>])",
}
_MEMBERS = {
    "docx": r"word/document\d*\.xml",
    "xlsx": r"xl/workbook\.xml",
    "xlsb": r"xl/workbook\.bin",
    "pptx": r"ppt/presentation\.xml",
    "epub": r"meta-inf/container\.xml",
}
_OPEN_DOCUMENTS = {b"opendocument.text": "odt", b"opendocument.spreadsheet": "ods", b"opendocument.presentation": "odp"}
_STREAMS = {
    "WordDocument": "doc",
    "PowerPoint Document": "ppt",
    "Workbook": "xls",
    "Book": "xls",
    "__properties_version1.0": "msg",
}
LOCKED = "is locked with a password. Open it, and save a copy without the password."
CUT_SHORT = "ends too early, and was read as far as it goes. Get a new copy to add the rest."


def is_document(file_name: str) -> bool:
    """Whether a file of this name in a folder is read, or at least named as one that cannot be."""
    name = PurePath(file_name.lower())
    return (by_name(file_name) is not None or name.suffix in _WAY_OUT) and not name.name.endswith(_GENERATED)


def is_archive(head: bytes) -> bool:
    return by_signature(head) == "docx"


def by_name(file_name: str) -> str | None:
    name = PurePath(file_name.lower())
    return _KIND_BY_NAME.get(name.name) or _KIND_BY_SUFFIX.get(name.suffix)


def by_signature(head: bytes) -> str:
    """The kind that a file's first bytes suggest."""
    for kind, pattern in _SIGNATURES.items():
        if re.match(pattern, head[:HEAD_BYTES]):
            return kind
    return "text"


def identify(source: SourceFile, file_name: str) -> str:
    """The kind of document. Raises if it is none that can be read."""
    named, suffix = by_name(file_name), PurePath(file_name.lower()).suffix
    source.file.seek(0)
    head = source.file.read(HEAD_BYTES)
    signed = by_signature(head)
    if kind := _by_content(source, signed, named):
        return kind
    if named == "pdf" and b"%PDF-" in head[:_PDF_HEAD_BYTES]:
        return "pdf"
    if suffix in _WAY_OUT:
        raise source.refusal(f"is a {suffix} file, a format that kpedge does not read. Save it as {_WAY_OUT[suffix]}.")
    if named in _TEXT_IN_DISGUISE and signed == "text" and not head.startswith(b"<?xml"):
        return _TEXT_IN_DISGUISE[named]
    if named and named not in (*TEXTS, "eml", "mbox"):
        raise source.refusal(
            f"is damaged, or is not the {suffix[1:].upper()} file that its name says. "
            "Get a new copy, or correct its name."
        )
    if signed == "doc":
        raise source.refusal("is damaged, or in an Office format that kpedge does not read. Save it as DOCX or PDF.")
    if signed == "docx":
        raise source.refusal("is a ZIP archive, not a document. Unpack it, and add the folder.")
    return named or "text"


def _by_content(source: SourceFile, signed: str, named: str | None) -> str | None:
    if signed == "docx":
        return _archive_kind(source)
    if signed == "doc":
        return _compound_file_kind(source)
    if signed == "html":
        # Exports named .xls or .doc, and failed downloads, are often web pages.
        return None if named in ("markdown", "code", "pdf", "image", *ARCHIVES) else signed
    if signed in MAIL:
        # A note may start as a mail does, and a single mail as a mailbox does.
        return None if named in ("markdown", "code", "csv", "eml") else signed
    return None if signed == "text" else signed


def _archive_kind(source: SourceFile) -> str | None:
    try:
        archive = zipfile.ZipFile(source.file)
    except zipfile.BadZipFile:
        return None
    names = archive.namelist()
    for kind, pattern in _MEMBERS.items():
        if any(re.fullmatch(pattern, name.lower()) for name in names):
            return kind
    if "mimetype" not in names:
        return None
    with archive.open("mimetype") as file:
        media_type = file.read(HEAD_BYTES)
    for mark, kind in _OPEN_DOCUMENTS.items():
        if mark in media_type:
            if "encrypted-package" in names or _manifest_has_keys(archive):
                raise source.refusal(LOCKED)
            return kind
    return None


def _manifest_has_keys(archive: zipfile.ZipFile) -> bool:
    if "META-INF/manifest.xml" not in archive.namelist():
        return False
    with archive.open("META-INF/manifest.xml") as file:
        return b"encryption-data" in file.read(1 << 20)


def _compound_file_kind(source: SourceFile) -> str | None:
    import olefile

    try:
        container = olefile.OleFileIO(source.file)
    except (OSError, ValueError):
        return None
    # Office wraps an encrypted DOCX, XLSX or PPTX in the container of its old formats.
    if container.exists("EncryptedPackage"):
        raise source.refusal(LOCKED)
    return next((kind for stream, kind in _STREAMS.items() if container.exists(stream)), None)
