"""The commands that make, inspect and remove packs."""

from __future__ import annotations

import queue
import sys
from typing import TYPE_CHECKING, Any

import click

from kpedge.cli.models import offer_found
from kpedge.cli.options import in_workspace, model_option, pack_option
from kpedge.cli.screen import Screen, table
from kpedge.display import count, one_line, shortened
from kpedge.errors import KpedgeError
from kpedge.units import format_size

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


@click.command()
@click.argument("query")
@pack_option
@click.option("-k", type=click.IntRange(min=1), default=5, metavar="N", help="How many passages.  [default: 5]")
@in_workspace
def search(workspace: Workspace, screen: Screen, query: str, packs: tuple[str, ...], k: int) -> None:
    """Find passages by keywords and by meaning."""
    hits = workspace.search(query, packs=packs or None, k=k)
    screen.result(hits, (f"{one_line(f'{hit.path}, {hit.location} ({hit.pack})')}\n{hit.text}\n" for hit in hits))
    if not hits:
        screen.note("No passage matches.")


@click.command("list")
@model_option
@in_workspace
def list_packs(workspace: Workspace, screen: Screen) -> None:
    """List the packs, and how much of each the model has read."""
    packs = workspace.packs()
    rows = [
        (
            p.name,
            f"{p.documents:,}",
            f"{p.tokens:,}",
            f"{p.banks_ready:,} of {p.banks:,}",
            format_size(p.state_bytes),
            p.method,
        )
        for p in packs
    ]
    screen.result(
        packs,
        table([("Pack", "Documents", "Tokens", "Banks ready", "States", "Method"), *rows], range(1, 5)) if rows else [],
    )
    if not packs and not screen.as_json:
        screen.note("There are no packs yet. Make one with `kpedge add PATH`.")


@click.command()
@click.argument("name")
@click.option("--text", is_flag=True, help="Print the stored text.")
@model_option
@in_workspace
def show(workspace: Workspace, screen: Screen, name: str, text: bool) -> None:
    """List the documents in a pack."""
    pack = workspace.show(name, text=text)
    if text:
        lines = [f"==> {one_line(file.path)} <==\n{file.text}\n" for file in pack.files]
    else:
        rows = [
            (
                file.path,
                shortened(file.title, 40),
                file.date or "",
                f"{file.tokens:,}",
                f"{file.banks_ready:,} of {file.banks:,}",
            )
            for file in pack.files
        ]
        states = f"{format_size(pack.state_bytes)} of states{', pinned' * pack.pinned}"
        heading = f"{pack.name}: {count(pack.documents, 'document')}, {states}\n"
        lines = [heading, *table([("Document", "Title", "Date", "Tokens", "Banks ready"), *rows], (3, 4))]
    screen.result(pack, lines)


@click.command()
@click.argument("old")
@click.argument("new")
@in_workspace
def rename(workspace: Workspace, screen: Screen, old: str, new: str) -> None:
    """Rename a pack."""
    workspace.rename(old, new)
    screen.result({"old": old, "new": new}, [f"Renamed {old} to {new}."])


@click.command()
@click.argument("name")
@click.option("--document", "documents", metavar="PATH", multiple=True, help="Only this document. Can be repeated.")
@click.option("--fact", "facts", metavar="TEXT", multiple=True, help="Only this fact. Can be repeated.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@in_workspace
def remove(
    workspace: Workspace, screen: Screen, name: str, documents: tuple[str, ...], facts: tuple[str, ...], yes: bool
) -> None:
    """Remove a pack, or some documents or facts, with all that was made from them. Your files are left alone."""
    parts = " and ".join([*documents, *[count(len(facts), "fact")] * bool(facts)])
    if not yes:
        pack = workspace.show(name)
        what = (
            f"{parts} from {pack.name}" if documents or facts else f"{pack.name} ({count(pack.documents, 'document')})"
        )
        click.echo(f"Remove {one_line(what)}? [y/N] ", nl=False, err=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            screen.error("Nothing was removed. Answer y, or pass --yes.")
            sys.exit(1)
    workspace.remove(name, documents=documents, facts=facts)
    line = f"Removed {parts} from {name}." if parts else f"Removed {name}."
    screen.result({"removed": name, "documents": documents, "facts": facts}, [one_line(line)])


@click.command()
@click.argument("name")
@click.option("--off", is_flag=True, help="Let them go again.")
@in_workspace
def pin(workspace: Workspace, screen: Screen, name: str, off: bool) -> None:
    """Keep a pack's states when others have to go for the disk budget."""
    workspace.pin(name, on=not off)
    screen.result({"pack": name, "pinned": not off}, [f"{'Unpinned' if off else 'Pinned'} {name}."])


@click.command()
@click.argument("name", required=False)
@click.option("--deep", is_flag=True, help="Also read each bank again, and compare the result with its state.")
@model_option
@in_workspace
def verify(workspace: Workspace, screen: Screen, name: str | None, deep: bool) -> None:
    """Check the stored text and states for damage. Changes nothing."""
    found = workspace.verify(name, deep=deep)
    verdict = f"{len(found.damaged):,} damaged" if found.damaged else "no damage"
    states = count(found.states_checked, "state") + f", of which {found.states_recomputed:,} against their text" * deep
    summary = f"Checked {count(found.banks_checked, 'bank')} and {states}: {verdict}."
    screen.result(found, [*(one_line(f"{problem.path} {problem.reason}") for problem in found.damaged), summary])
    if found.damaged:
        sys.exit(1)


def _report_skipped(screen: Screen, skipped: list[Problem]) -> None:
    for problem in skipped:
        screen.error(f"{problem.path} {problem.reason}")


COMMANDS = (add, sync, search, list_packs, show, rename, remove, pin, verify)
