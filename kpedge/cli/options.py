"""What the commands share: their common flags, the workspace, and how a failure ends."""

import contextlib
import functools
import glob
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

import kpedge
from kpedge.cli.screen import Screen

# Windows' shells leave `*.pdf` to the program.
SHELL_EXPANDS = os.name != "nt"

_DEBUG = "kpedge.debug"


def _enable_debug(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        context.meta[_DEBUG] = True
        logging.basicConfig(format="%(message)s")
        logging.getLogger("kpedge").setLevel(logging.DEBUG)


debug_option = click.option(
    "--debug", is_flag=True, expose_value=False, callback=_enable_debug, help="Show llama.cpp's log, and tracebacks."
)
model_option = click.option(
    "--model",
    "model_name",
    metavar="MODEL",
    help="A name from `kpedge model list`, a GGUF file, a safetensors folder, or hf:OWNER/REPO[/FILE].",
)
pack_option = click.option("--pack", "packs", metavar="NAME", multiple=True, help="Use this pack. Can be repeated.")


def in_workspace(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --json and --debug, and calls the command with a workspace and a screen before its own arguments."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
    @debug_option
    @functools.wraps(command)
    def run(*, as_json: bool, model_name: str | None = None, **arguments: Any) -> None:
        screen = Screen(as_json=as_json)
        if "paths" in arguments and not SHELL_EXPANDS:
            arguments["paths"] = _expanded(arguments["paths"])
        with ending(screen), kpedge.Workspace(model=model_name, on_event=screen.show_event) as workspace:
            command(workspace, screen, **arguments)

    return run


def _expanded(paths: Sequence[str]) -> tuple[str, ...]:
    """Only * and ? are wildcards, since no name on Windows has them. A pattern without a match stays, to be named."""
    found = []
    for path in paths:
        pattern = os.path.expanduser(path).replace("[", "[[]")  # noqa: PTH111
        matches = glob.glob(pattern, recursive=True) if "*" in path or "?" in path else []  # noqa: PTH207
        found += sorted(matches) or [path]
    return tuple(found)


@contextlib.contextmanager
def ending(screen: Screen) -> Iterator[None]:
    """Turns a failure into its message and exit status."""
    try:
        with screen:
            yield
    except (KeyboardInterrupt, click.Abort):
        screen.note("Interrupted. What was stored is kept.")
        sys.exit(130)
    except (click.ClickException, BrokenPipeError):
        raise
    except Exception as error:
        if click.get_current_context().meta.get(_DEBUG):
            raise
        expected = isinstance(error, kpedge.KpedgeError)
        screen.error(str(error) if expected else f"{type(error).__name__}: {error}. --debug shows where.")
        sys.exit(1)
