"""`kpedge add` and `kpedge sync`."""

from __future__ import annotations

import queue
import sys
from typing import TYPE_CHECKING, Any

import click

from kpedge.cli.models import offer_found
from kpedge.cli.options import in_workspace, model_option
from kpedge.cli.screen import Screen
from kpedge.display import count, one_line
from kpedge.errors import KpedgeError

if TYPE_CHECKING:
    from kpedge import Workspace
    from kpedge.results import Problem, Synced


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--text", metavar="FACT", help="Add one fact.")
@click.option("--facts", metavar="FILE", help="Add a file of facts, one a line.")
@click.option("--pack", metavar="NAME", help="The pack to add to.  [default: the path's name, or facts]")
@click.option("--password", metavar="P", help="Opens locked PDFs. It is not stored, but their text is.")
@click.option("--lazy", is_flag=True, help="Store and index the text; read only the banks that are asked about.")
@model_option
@in_workspace
def add(workspace: Workspace, screen: Screen, paths: tuple[str, ...], **options: Any) -> None:
    """Read files or folders into a pack.

    It reads PDF; Word, OpenDocument and RTF; PowerPoint; Excel and CSV; mail (EML, MSG, MBOX); HTML, EPUB, Markdown,
    text and code; and by OCR scans and photos (JPEG, PNG, TIFF, HEIC, WebP).
    Of a folder, it leaves out keys, passwords and what git ignores.
    The text can be searched at once; embeddings and states follow. Running it again continues an interrupted run.
    """
    if not paths and options["text"] is None and options["facts"] is None:
        raise click.UsageError("Give a PATH, --text or --facts.")
    offer_found(workspace, screen)
    added = workspace.add(*paths, **options)
    summary = f"Added {count(added.documents, 'document')} to {', '.join(added.packs)}"
    screen.result(
        added, [f"{summary}: {count(added.banks, 'bank')}, {added.banks_built:,} read now."] if added.packs else []
    )
    _report_skipped(screen, added.skipped)
    if added.skipped:
        sys.exit(1)


@click.command()
@click.argument("name", required=False)
@click.option("--watch", is_flag=True, help="Go on following the files as they change, until Ctrl-C.")
@model_option
@in_workspace
def sync(workspace: Workspace, screen: Screen, name: str | None, watch: bool) -> None:
    """Follow added, edited, moved and deleted files. A folder that is missing altogether deletes nothing."""
    done = workspace.sync(name)
    _report_synced(screen, done)
    if watch:
        _watch(workspace, screen, name)
    elif done.skipped:
        sys.exit(1)


def _watch(workspace: Workspace, screen: Screen, name: str | None) -> None:
    due = queue.SimpleQueue[str]()
    with workspace.watch(due.put, name):
        screen.note("Watching for changes. Ctrl-C stops.")
        while True:
            try:
                packs = [due.get(timeout=1)]  # On Windows, Ctrl-C does not end a wait.
            except queue.Empty:
                continue
            while not due.empty():
                packs.append(due.get())
            for pack in dict.fromkeys(packs):
                try:
                    done = workspace.sync(pack)
                except KpedgeError as error:
                    screen.error(str(error))
                    continue
                if done.added or done.changed or done.moved or done.removed or done.skipped:
                    _report_synced(screen, done)


def _report_synced(screen: Screen, done: Synced) -> None:
    counts = {"added": done.added, "changed": done.changed, "moved": done.moved, "removed": done.removed}
    changes = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number) or "no file has changed"
    lines = [f"Synced {count(len(done.packs), 'pack')}: {changes}; {count(done.banks_built, 'bank')} read."]
    if done.unshrunk:
        lines.append("These banks need shrinking again; repeat `kpedge shrink NAME --method METHOD`:")
        lines += (one_line(f"  {each.pack}: {each.path}, bank {each.bank}") for each in done.unshrunk)
    screen.result(done, lines)
    _report_skipped(screen, done.skipped)


def _report_skipped(screen: Screen, skipped: list[Problem]) -> None:
    for problem in skipped:
        screen.error(f"{problem.path} {problem.reason}")


COMMANDS = (add, sync)
