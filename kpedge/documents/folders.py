"""Lists the documents in a folder, without opening any of them."""

import contextlib
import os
import stat
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from kpedge.documents import formats, ignored, page_files, secrets
from kpedge.documents.names import printable, unreadable
from kpedge.errors import DocumentError

_MACOS_DATALESS = 0x40000000
_WINDOWS_IN_CLOUD = 0x1000 | 0x40000 | 0x400000  # Offline, recall on open, recall on data access.
_WINDOWS_HIDDEN = 0x2
_STUB = ".icloud"
# The mark of a home of kpedge's own, whose chats would otherwise become documents.
_HOME = "packs.sqlite"


@dataclass(frozen=True)
class Listing:
    """What a folder holds, by printable paths. `files` are to be read, and have their status unless a link is broken.

    `errors` name the folders that could not be listed. `placeholders` are only in the cloud, `secrets` are named like
    files of keys, `links` lead out of the folder, `ignored` are documents and folders that git leaves out, and `others`
    are of kinds that are not documents, or are parts of a saved web page.
    """

    files: dict[str, os.stat_result | None] = field(default_factory=dict)
    errors: list[DocumentError] = field(default_factory=list)
    placeholders: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)


def listing(folder: Path, known: Container[str] = ()) -> Listing:
    """It is quicker if it is told the paths that are `known` to be documents."""
    root, found = os.path.realpath(folder), Listing()
    waiting = [(root, ignored.spared_from_above(Path(root)), False)]
    while waiting:
        current, spared, is_of_page = waiting.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(current)}
        except OSError as error:
            found.errors.append(unreadable(printable(current), error))
            continue
        if _HOME in entries and current != root:
            continue
        has_rules = ".gitignore" in entries and entries[".gitignore"].is_file()
        if ".git" in entries or (has_rules and spared is None):
            spared = ignored.spared(current, is_repository=".git" in entries)
        if has_rules and spared is not None:
            spared = ignored.narrowed(spared, Path(current), Path(current))
        inner = []
        for name in sorted(entries):
            entry = entries[name]
            if is_of_page and page_files.is_part_of_page(name) and not entry.is_dir():
                found.others.append(printable(entry.path))
            elif _sort(entry, root, spared, known, found):
                inner.append((entry.path, spared, is_of_page or page_files.is_folder_of_page(name, entries)))
        waiting += reversed(inner)
    return found


def is_placeholder(path: Path) -> bool:
    """Whether the file's content is only in the cloud, so that opening it would download it."""
    try:
        return _in_cloud(path.stat())
    except (OSError, ValueError):
        return os.path.lexists(path.parent / f".{path.name}{_STUB}")


def _in_cloud(status: os.stat_result | None) -> bool:
    return bool(getattr(status, "st_flags", 0) & _MACOS_DATALESS or _attributes(status) & _WINDOWS_IN_CLOUD)


def _attributes(status: os.stat_result | None) -> int:
    return getattr(status, "st_file_attributes", 0)


def _sort(entry: os.DirEntry[str], root: str, spared: set[str] | None, known: Container[str], found: Listing) -> bool:
    """Puts a file on the list that it belongs to. Returns whether it is a folder to look into."""
    name, path, status = entry.name, printable(entry.path), None
    if name.startswith((".", "~$")):
        _sort_hidden(entry, found)
        return False
    with contextlib.suppress(OSError):  # A broken link is listed, so that reading it names the fault.
        status = os.stat(entry.path)  # noqa: PTH116 (a Path for each file would triple the time)
    if _attributes(status) & _WINDOWS_HIDDEN:
        return False
    is_folder = status is not None and stat.S_ISDIR(status.st_mode)
    is_document = not is_folder and (path in known or formats.is_document(name))
    is_link = entry.is_symlink() or bool(getattr(status, "st_reparse_tag", 0) and is_folder)  # Or a junction.
    target = os.path.realpath(entry.path) if is_link else entry.path
    if spared is not None and not ignored.has(spared, entry.path):
        if is_folder or is_document:
            found.ignored.append(path)
    elif is_link and not Path(target).is_relative_to(root):
        found.links.append(path)
    elif _in_cloud(status) and (is_folder or is_document):
        found.placeholders.append(path)
    elif is_folder:
        return target == entry.path  # Otherwise it is listed under its own name.
    elif path not in known and any(map(secrets.is_named_like_one, {name, target.rpartition(os.sep)[2]})):
        found.secrets.append(path)
    elif is_document and (status is None or stat.S_ISREG(status.st_mode)):
        found.files[path] = status
    else:
        found.others.append(path)
    return False


def _sort_hidden(entry: os.DirEntry[str], found: Listing) -> None:
    """iCloud leaves a hidden stub in place of a file."""
    if secrets.is_named_like_one(entry.name) and not entry.is_dir():
        found.secrets.append(printable(entry.path))
    elif entry.name.endswith(_STUB) and len(entry.name) > len(_STUB) + 2:
        path = Path(entry.path).with_name(entry.name[1 : -len(_STUB)])
        if not os.path.lexists(path) and (not path.suffix or formats.is_document(path.name)):
            found.placeholders.append(printable(path))
