"""`kpedge check`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from kpedge.cli.options import in_workspace, pack_option
from kpedge.cli.screen import Screen
from kpedge.display import MARKS, one_line, place, shortened, tally
from kpedge.errors import KpedgeError
from kpedge.units import format_size

if TYPE_CHECKING:
    from kpedge import Checked, Workspace

_MAX_BYTES = 8_000_000
_QUOTE = 400


@click.command()
@click.argument("text")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@pack_option
@in_workspace
def check(workspace: Workspace, screen: Screen, text: str, paths: tuple[str, ...], packs: tuple[str, ...]) -> None:
    """Mark each claim of a text against files, or against your packs.

    TEXT is the text itself, or - for standard input. A claim is ✓ supported, ⚠ unverified or ✗ contradicted, and
    is shown with the words that bear on it. The exit status is 1 if one is contradicted.
    """
    if packs and paths:
        raise click.UsageError("--pack cannot be combined with PATH.")
    if text == "-" and "-" in paths:
        raise click.UsageError("Standard input can be the TEXT or a PATH, but not both.")
    if text != "-" and os.path.isfile(text):  # noqa: PTH113 (it never raises)
        raise click.UsageError("TEXT is the text itself, and comes first. To check a file's: kpedge check - < FILE")
    checked = workspace.check(_piped(screen) if text == "-" else text, *paths, packs=packs or None)
    screen.result(checked, _lines(checked))
    if checked.verdict == "contradicted":
        sys.exit(1)


def _piped(screen: Screen) -> str:
    from kpedge.documents import encoding

    if len(data := sys.stdin.buffer.read(_MAX_BYTES + 1)) > _MAX_BYTES:
        raise KpedgeError(f"Standard input is over {format_size(_MAX_BYTES)}. Check it in parts.")
    text, doubt = encoding.decode(data)
    if text is None:
        raise KpedgeError("Standard input is not plain text. Copy the text out of the file, and give that.")
    if doubt:
        screen.note(f"Standard input {doubt}.")
    return text


def _lines(checked: Checked) -> Iterator[str]:
    for claim in checked.claims:
        yield f"{MARKS[claim.verdict]} {one_line(claim.text)}"
        if claim.source is None:
            yield "  No passage bears on it."
        else:
            yield f"  “{shortened(claim.quote, _QUOTE)}” · {one_line(place(checked.sources[claim.source]))}"
    yield f"\n{' · '.join(tally(checked))}"
