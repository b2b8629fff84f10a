"""Lists the documents in a folder, without opening any of them."""

import contextlib
import os
import stat
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from kpedge.documents import formats
from kpedge.documents.gitignore import Rules
from kpedge.documents.names import printable, unreadable
from kpedge.errors import DocumentError
from kpedge.events import Reporter

_MACOS_DATALESS = 0x40000000
_WINDOWS_IN_CLOUD = 0x1000 | 0x40000 | 0x400000  # Offline, recall on open, recall on data access.
_WINDOWS_HIDDEN = 0x2
_STUB = ".icloud"


@dataclass(frozen=True)
class Listing:
    """`files` are to be read. `errors` name the folders that could not be listed.

    `placeholders` are only in the cloud, and `others` are of kinds that are not documents.
    """

    files: list[Path]
    errors: list[DocumentError]
    placeholders: list[Path]
    others: list[Path]


def listing(folder: Path) -> Listing:
    folder = Path(os.path.realpath(folder))
    found = Listing([], [], [], [])
    # A link to a folder above would bring in everything beside this one.
    visited = set(folder.parents)
    waiting = deque([(folder, Rules.above(folder))])
    while waiting:
        current, rules = waiting.popleft()
        if (real := Path(os.path.realpath(current))) in visited:
            continue
        visited.add(real)
        try:
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        except OSError as error:
            found.errors.append(unreadable(printable(current), error))
            continue
        if any(entry.name == ".gitignore" for entry in entries) and not is_placeholder(current / ".gitignore"):
            rules = rules.within(current)
        for entry in entries:
            if _sort(entry, rules, found):
                # Links wait until last, so that a folder is listed under its own name if it can be.
                (waiting.append if entry.is_symlink() else waiting.appendleft)((Path(entry.path), rules))
    return Listing(sorted(found.files), found.errors, sorted(set(found.placeholders)), sorted(found.others))


def announce(listing: Listing, folder: Path, reporter: Reporter) -> None:
    if listing.others:
        kinds = printable(", ".join(sorted({path.suffix.lower() or path.name for path in listing.others})[:5]))
        reporter.notice(
            f"Left out {len(listing.others):,} other file(s) in {printable(folder)} ({kinds}). Name one to read it."
        )
    if listing.placeholders:
        reporter.notice(
            f"Left out {len(listing.placeholders):,} file(s) in {printable(folder)} that are only in the cloud, "
            f"such as {printable(listing.placeholders[0].name)}. Download them to read them."
        )


def is_placeholder(path: Path) -> bool:
    """Whether the file's content is only in the cloud, so that opening it would download it."""
    try:
        return _in_cloud(path.stat())
    except (OSError, ValueError):
        return os.path.lexists(path.parent / f".{path.name}{_STUB}")


def _in_cloud(status: os.stat_result) -> bool:
    return bool(getattr(status, "st_flags", 0) & _MACOS_DATALESS or _attributes(status) & _WINDOWS_IN_CLOUD)


def _attributes(status: os.stat_result | None) -> int:
    return getattr(status, "st_file_attributes", 0)


def _sort(entry: os.DirEntry[str], rules: Rules, found: Listing) -> bool:
    """Puts a file on the list that it belongs to. Returns whether it is a folder to look into."""
    path, status = Path(entry.path), None
    is_stub = entry.name.startswith(".") and entry.name.endswith(_STUB) and len(entry.name) > len(_STUB) + 2
    if is_stub:
        path = path.with_name(entry.name[1 : -len(_STUB)])
    if path.name.startswith((".", "~$")) or (is_stub and os.path.lexists(path)):
        return False
    with contextlib.suppress(OSError):  # A broken link is listed, so that reading it names the fault.
        status = path.stat()
    is_folder = status is not None and stat.S_ISDIR(status.st_mode)
    if _attributes(status) & _WINDOWS_HIDDEN or rules.ignore(path, is_folder):
        return False
    in_cloud = is_stub or (status is not None and _in_cloud(status))
    if is_folder and not in_cloud:
        return True
    if in_cloud and (is_folder or formats.is_document(path.name)):
        found.placeholders.append(path)
    elif formats.is_document(path.name) and (status is None or stat.S_ISREG(status.st_mode)):
        found.files.append(path)
    else:
        found.others.append(path)
    return False
