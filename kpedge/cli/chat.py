"""`kpedge chat`."""

import os
import sys

import click

from kpedge import tui
from kpedge.cli.options import debug_option, model_option


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


@click.command()
@model_option
@debug_option
def chat(model_name: str | None = None) -> None:
    """Open the app, to chat and to manage packs. `kpedge` alone does the same."""
    if not has_terminal():
        raise click.ClickException('The app needs a terminal. In a script or a pipe, use: kpedge ask "QUESTION"')
    sys.exit(tui.run(model_name))
