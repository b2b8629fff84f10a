"""The commands that search, inspect and remove packs."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from kpedge.cli.options import in_workspace, model_option, pack_option
from kpedge.cli.screen import Screen, table
from kpedge.display import count, one_line, shortened
from kpedge.units import format_size

if TYPE_CHECKING:
    from kpedge import Workspace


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


COMMANDS = (search, list_packs, show, rename, remove, pin, verify)
