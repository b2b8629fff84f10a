"""Tells the user which files of a folder were left out, and why."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePath

from kpedge.documents.folders import Listing
from kpedge.documents.scans import INSTALL
from kpedge.events import Reporter
from kpedge.store.record import LeftOut

_NAMED, _NAMED_SECRETS, _NAMED_PICTURES = 10, 100, 3

_REASONS = {
    LeftOut.SECRET: "file(s) that seem to hold keys or passwords: {}. Name one to read it.",
    LeftOut.LINK: "link(s) that lead out of the folder: {}. Name one to read it.",
    LeftOut.EMPTY: "empty file(s): {}.",
    LeftOut.PICTURE: "picture(s) with no text: {}.",
    LeftOut.SCAN: f"picture(s), whose text only OCR can read. {INSTALL}",
    LeftOut.REMOVED: "file(s) that you removed: {}. Name one to bring it back.",
}


def tell(
    reporter: Reporter, left_out: Mapping[str, str], listings: Sequence[Listing], stored: Iterable[tuple[str, str]]
) -> None:
    """`left_out` has a reason for each path. What is `stored` all the same, by pack and path, was named by the user."""
    reasons, named = dict(left_out), {path for _, path in stored}
    for listing in listings:
        reasons |= dict.fromkeys(listing.secrets, LeftOut.SECRET) | dict.fromkeys(listing.links, LeftOut.LINK)

    def say(paths: Iterable[str], sentence: str, most: int = _NAMED) -> None:
        if found := sorted(set(paths) - named):
            reporter.notice(f"Left out {len(found):,} {sentence.format(names(found, most))}")

    for reason, sentence in _REASONS.items():
        most = {LeftOut.SECRET: _NAMED_SECRETS, LeftOut.PICTURE: _NAMED_PICTURES}.get(reason, _NAMED)
        say((path for path in reasons if reasons[path] == reason), sentence, most)
    say(
        (path for listing in listings for path in listing.ignored),
        "document(s) or folder(s) that git ignores: {}. Name one to read it.",
    )
    say(
        (path for listing in listings for path in listing.placeholders),
        "file(s) that are only in the cloud: {}. Download them to read them.",
    )
    if others := {path for listing in listings for path in listing.others} - named:
        kinds = {PurePath(path).suffix.lower() or PurePath(path).name for path in others}
        reporter.notice(f"Left out {len(others):,} other file(s) ({names(sorted(kinds))}). Name one to read it.")


def names(paths: Collection[str], most: int = _NAMED) -> str:
    """Such as "a.pdf, b.pdf and 3 more"."""
    shown = ", ".join(PurePath(path).name or path for path in list(paths)[:most])
    return f"{shown} and {len(paths) - most:,} more" if len(paths) > most else shown
