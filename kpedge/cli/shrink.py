"""`kpedge shrink`."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

import click

from kpedge import display
from kpedge.cli.options import in_workspace, model_option
from kpedge.cli.screen import Screen, table
from kpedge.results import Advice
from kpedge.units import format_size, format_time

if TYPE_CHECKING:
    from kpedge import Workspace


@click.command()
@click.argument("name")
@click.option(
    "--method",
    type=click.Choice(["quantize", "compact", "cartridge", "lora"]),
    help="Without one, kpedge chooses the steps for --ratio. Without either, it only advises.",
)
@click.option(
    "--ratio",
    type=float,
    metavar="R",
    help="About how many times smaller.  [default: as before, or 2; 8 for a cartridge]",
)
@click.option("--undo", is_flag=True, help="Read the full states again from the text.")
@model_option
@in_workspace
def shrink(
    workspace: Workspace, screen: Screen, name: str, method: str | None, ratio: float | None, undo: bool
) -> None:
    """Make a pack's states smaller, and show how often its answers stay the same. The text is kept.

    \b
    quantize   fewer bits for each number; quick. R is 2, 2.5 or 4.
    compact    fewer cells; slow. R is 1.25 to 64.
    cartridge  compacted and then trained, for a high R. Needs kpedge[train].
    lora       a trained adapter in place of all states. Needs kpedge[train].

    Running it again continues an interrupted run, and shrinks the banks that have changed since.
    """
    if undo and (method or ratio is not None):
        raise click.UsageError("Give --ratio, --method or both; or --undo; or none of them, for advice.")
    if method or undo or ratio is not None:
        done = workspace.shrink(name, method=method, ratio=ratio, undo=undo)
        screen.result(done, [display.shrunk(done)])
    else:
        advice = workspace.advise(name)
        screen.result(advice, _advice(advice))


def _advice(advice: Advice) -> list[str]:
    lines = [
        f"{advice.pack}: {advice.documents:,} document(s), about {format_size(int(advice.bytes.value))} of states."
    ]
    if options := advice.options:
        first = options[0]
        rows = [
            ("Way", "Size", "Time", "Points lost", ""),
            ("", f"({first.bytes.source})", f"({first.seconds.source})", f"({first.points.source})", ""),
            *(
                (
                    each.title,
                    format_size(int(each.bytes.value)),
                    format_time(each.seconds.value),
                    f"{each.points.value:g}",
                    each.study,
                )
                for each in options
            ),
        ]
        lines += ["", *table(rows, (1, 2, 3)), ""]
    lines.append(display.advised(advice))
    for step in advice.recommended.steps if advice.recommended else ():
        ratio = f" --ratio {step.ratio:g}" if step.ratio else ""
        lines.append(f"  kpedge shrink {shlex.quote(advice.pack)} --method {step.method}{ratio}")
    return lines
