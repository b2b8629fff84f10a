"""`kpedge style`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kpedge.cli.options import in_workspace, model_option
from kpedge.cli.screen import Screen, table
from kpedge.display import count

if TYPE_CHECKING:
    from kpedge import Workspace
    from kpedge.results import StyleInfo


@click.group()
def style() -> None:
    """List, make and remove styles.

    A style changes the manner of an answer, and adds nothing to the prompt: kpedge ask QUESTION --style concise
    """


@style.command("list")
@model_option
@in_workspace
def list_styles(workspace: Workspace, screen: Screen) -> None:
    """List the styles, and how they fit the model in use."""
    styles = workspace.styles()
    rows = [(each.name, "built in" if each.built_in else "yours", f"{each.pairs:,}", _fit(each)) for each in styles]
    screen.result(styles, table([("Style", "Kind", "Pairs", "On this model"), *rows], (2,)))


@style.command()
@click.argument("name")
@click.option("--pairs", metavar="FILE", required=True, help="JSON Lines or CSV; - is standard input.")
@model_option
@in_workspace
def make(workspace: Workspace, screen: Screen, name: str, pairs: str) -> None:
    """Make a style from contrasting examples.

    FILE has a dozen or so pairs of short answers, in the columns positive (with the style) and negative (the same
    answer without it). An optional column, prompt, has what they answer.
    """
    made = workspace.make_style(name, pairs)
    screen.result(made, [f"Made {made.name} from {count(made.pairs, 'pair')}: {_fit(made)}."])


@style.command()
@click.argument("name")
@model_option
@in_workspace
def calibrate(workspace: Workspace, screen: Screen, name: str) -> None:
    """Fit a style to the model now. Its first use does that too."""
    fitted = workspace.calibrate_style(name)
    screen.result(fitted, [f"Fitted {fitted.name}: {_fit(fitted)}."])


@style.command()
@click.argument("name")
@in_workspace
def remove(workspace: Workspace, screen: Screen, name: str) -> None:
    """Remove a style that you made."""
    workspace.remove_style(name)
    screen.result({"removed": name}, [f"Removed {name}."])


def _fit(info: StyleInfo) -> str:
    if not info.layers:
        return "fitted on first use"
    return f"α from -{info.negative_alpha:g} to {info.alpha:g}, in layers {', '.join(map(str, info.layers))}"
