"""`kpedge shrink`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kpedge.cli.options import in_workspace, model_option
from kpedge.cli.screen import Screen
from kpedge.display import shrunk

if TYPE_CHECKING:
    from kpedge import Workspace


@click.command()
@click.argument("name")
@click.option("--method", type=click.Choice(["quantize", "compact"]), help="Each can follow the other.")
@click.option("--ratio", type=float, metavar="R", help="About how many times smaller.  [default: as before, or 2]")
@click.option("--undo", is_flag=True, help="Read the full states again from the text.")
@model_option
@in_workspace
def shrink(
    workspace: Workspace, screen: Screen, name: str, method: str | None, ratio: float | None, undo: bool
) -> None:
    """Make a pack's states smaller, and show how often its answers stay the same. The text is kept.

    \b
    quantize  fewer bits for each number; quick. R is 2, 2.5 or 4.
    compact   fewer cells, so answers come sooner too; slow. R is 1.25 to 64.

    Running it again continues an interrupted run, and shrinks the banks that have changed since.
    """
    if undo == (method is not None) or (undo and ratio is not None):
        raise click.UsageError("Give either --method or --undo.")
    done = workspace.shrink(name, method=method, ratio=ratio, undo=undo)
    screen.result(done, [shrunk(done)])
