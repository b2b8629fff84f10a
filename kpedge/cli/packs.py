"""The commands that make, inspect and remove packs."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from kpedge.cli.options import in_workspace, model_option, pack_option
from kpedge.cli.screen import Screen, count, one_line, table
from kpedge.storage import format_size

if TYPE_CHECKING:
    from kpedge import Workspace


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--text", metavar="FACT", help="Add one fact.")
@click.option("--facts", metavar="FILE", help="Add a file of facts, one a line.")
@click.option("--pack", metavar="NAME", help="The pack to add to.  [default: the file's or folder's name]")
@click.option("--lazy", is_flag=True, help="Store and index the text; read a bank when it is first asked about.")
@model_option
@in_workspace
def add(workspace: Workspace, screen: Screen, paths: tuple[str, ...], **options: Any) -> None:
    """Read text and Markdown files, or folders of them, into a pack.

    Running it again continues an interrupted run, and takes in files that have changed.
    """
    if not paths and options["text"] is None and options["facts"] is None:
        raise click.UsageError("Give a PATH, --text or --facts.")
    added = workspace.add(*paths, **options)
    summary = f"Added {count(added.documents, 'document')} to {', '.join(added.packs)}"
    screen.result(
        added, [f"{summary}: {count(added.banks, 'bank')}, {added.banks_built:,} read now."] if added.packs else []
    )
    for problem in added.skipped:
        screen.error(f"{problem.path} {problem.reason}")
    if added.skipped:
        sys.exit(1)


@click.command()
@click.argument("query")
@pack_option
@click.option("-k", type=click.IntRange(min=1), default=5, metavar="N", help="How many passages.  [default: 5]")
@in_workspace
def search(workspace: Workspace, screen: Screen, query: str, packs: tuple[str, ...], k: int) -> None:
    """Find passages by keywords."""
    hits = workspace.search(query, packs=packs or None, k=k)
    screen.result(hits, (f"{one_line(f'{hit.path}, {hit.location} ({hit.pack})')}\n{hit.text}\n" for hit in hits))
    if not hits:
        screen.note("No passage has any of those words.")


@click.command("list")
@model_option
@in_workspace
def list_packs(workspace: Workspace, screen: Screen) -> None:
    """List the packs, and how much of each the model has read."""
    packs = workspace.packs()
    rows = [
        (p.name, f"{p.documents:,}", f"{p.tokens:,}", f"{p.banks_ready:,} of {p.banks:,}", format_size(p.state_bytes))
        for p in packs
    ]
    screen.result(
        packs, table([("Pack", "Documents", "Tokens", "Banks ready", "States"), *rows], range(1, 5)) if rows else []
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
        rows = [(file.path, f"{file.tokens:,}", f"{file.banks_ready:,} of {file.banks:,}") for file in pack.files]
        heading = f"{pack.name}: {count(pack.documents, 'document')}, {format_size(pack.state_bytes)} of states\n"
        lines = [heading, *table([("Document", "Tokens", "Banks ready"), *rows], (1, 2))]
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
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@in_workspace
def remove(workspace: Workspace, screen: Screen, name: str, yes: bool) -> None:
    """Remove a pack and its states. Your files are left alone."""
    if not yes:
        pack = workspace.show(name)
        click.echo(f"Remove {one_line(pack.name)} ({count(pack.documents, 'document')})? [y/N] ", nl=False, err=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            screen.error("Nothing was removed. Answer y, or pass --yes.")
            sys.exit(1)
    workspace.remove(name)
    screen.result({"removed": name}, [f"Removed {name}."])


@click.command()
@click.argument("name", required=False)
@in_workspace
def verify(workspace: Workspace, screen: Screen, name: str | None) -> None:
    """Check the stored text and states for damage. Changes nothing."""
    found = workspace.verify(name)
    verdict = f"{len(found.damaged):,} damaged" if found.damaged else "no damage"
    summary = f"Checked {count(found.banks_checked, 'bank')} and {count(found.states_checked, 'state')}: {verdict}."
    screen.result(found, [*(one_line(f"{problem.path} {problem.reason}") for problem in found.damaged), summary])
    if found.damaged:
        sys.exit(1)


COMMANDS = (add, search, list_packs, show, rename, remove, verify)
