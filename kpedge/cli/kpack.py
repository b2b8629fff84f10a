"""`kpedge export` and `kpedge import`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kpedge.cli.options import in_workspace, model_option
from kpedge.cli.screen import Screen
from kpedge.display import count
from kpedge.units import format_size

if TYPE_CHECKING:
    from kpedge import Workspace


@click.command()
@click.argument("name")
@click.option("--output", "-o", metavar="FILE", required=True, help="The .kpack file to write.")
@click.option("--text-only", is_flag=True, help="Leave out the states: a small file, read again where it is imported.")
@click.option("--style", "styles", metavar="NAME", multiple=True, help="Include this style, for C. Can be repeated.")
@model_option
@in_workspace
def export(
    workspace: Workspace, screen: Screen, name: str, output: str, text_only: bool, styles: tuple[str, ...]
) -> None:
    """Write a pack to one file, so that another machine need not read it."""
    done = workspace.export_pack(name, output, text_only=text_only, styles=styles)
    contents = f"{count(done.documents, 'document')}, {count(done.states, 'state')}, {format_size(done.size_bytes)}"
    screen.result(done, [f"Exported {done.pack} to {done.path}: {contents}."])


@click.command("import")
@click.argument("source")
@click.option("--pack", metavar="NAME", help="The new pack's name.  [default: the name it was exported with]")
@model_option
@in_workspace
def import_pack(workspace: Workspace, screen: Screen, source: str, pack: str | None) -> None:
    """Make a pack from a .kpack file, or from hf:OWNER/REPO/FILE.

    With the model that it was made with, it answers at once. With another, it is read from its text.
    """
    done = workspace.import_pack(source, pack=pack)
    states = f"{count(done.states, 'state')} from the file, {done.banks_built:,} read now"
    screen.result(
        done, [f"Imported {done.pack}: {count(done.documents, 'document')}, {count(done.banks, 'bank')}; {states}."]
    )


COMMANDS = (export, import_pack)
