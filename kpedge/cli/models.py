"""`kpedge model`."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

import click

from kpedge.cli.options import in_workspace
from kpedge.cli.screen import Screen, table
from kpedge.units import format_size

if TYPE_CHECKING:
    from kpedge import Workspace
    from kpedge.results import ModelInfo


@click.group()
def model() -> None:
    """List, get, choose and remove models.

    MODEL is a name from `kpedge model list`, a GGUF file, a safetensors folder, or hf:OWNER/REPO[/FILE].
    """


@model.command("list")
@in_workspace
def list_models(workspace: Workspace, screen: Screen) -> None:
    """List the known models, and those that Ollama, LM Studio and Hugging Face keep here. * marks the one in use."""
    models = workspace.models()
    rows = [
        ("*" * each.in_use, each.name, format_size(each.size_bytes), _status(each), each.summary) for each in models
    ]
    lines = table([("", "Model", "Size", "Status", ""), *rows], (2,))
    if helpers := sum(each.kind != "chat" for each in models):  # They come last.
        lines.insert(-helpers, "\nHelper models, which kpedge gets when it needs them:")
    screen.result(models, lines)


@model.command()
@click.argument("name", metavar="MODEL")
@in_workspace
def pull(workspace: Workspace, screen: Screen, name: str) -> None:
    """Download or convert a model. An interrupted download continues."""
    pulled = workspace.pull_model(name)
    screen.result(pulled, [f"{pulled.name} is on disk: {pulled.path}"])


@model.command()
@click.argument("name", metavar="MODEL")
@in_workspace
def use(workspace: Workspace, screen: Screen, name: str) -> None:
    """Get a model, and use it from now on."""
    chosen = workspace.use_model(name)
    screen.result(chosen, [f"Using {chosen.name}."])


@model.command()
@click.argument("name", metavar="MODEL")
@in_workspace
def remove(workspace: Workspace, screen: Screen, name: str) -> None:
    """Delete a model that kpedge downloaded or converted."""
    workspace.remove_model(name)
    screen.result({"removed": name}, [f"Removed {name}."])


def offer_found(workspace: Workspace, screen: Screen) -> None:
    """Before the first download, on a terminal. Elsewhere a notice names them."""
    is_chosen = click.get_current_context().params.get("model_name") or os.environ.get("KPEDGE_MODEL")
    if is_chosen or screen.as_json or not (sys.stdin.isatty() and sys.stderr.isatty()) or workspace.settings()["model"]:
        return
    default = next((each for each in workspace.models(elsewhere=False) if each.in_use and not each.path), None)
    if not default or not (found := [each for each in workspace.models() if each.path and each.kind == "chat"]):
        return
    choices = [*sorted(found, key=lambda each: not each.fits), default]
    rows = [(str(n), each.name, format_size(each.size_bytes), _status(each)) for n, each in enumerate(choices, 1)]
    for line in ("kpedge needs a model, and can use one that is here already.", *table(rows, (2,))):
        click.echo(line, err=True)
    first = 1 if choices[0].fits else len(choices)
    if (number := click.prompt("Which one", first, type=click.IntRange(1, len(choices)), err=True)) < len(choices):
        workspace.use_model(choices[number - 1].name)


def _status(info: ModelInfo) -> str:
    if info.path:
        place = "on disk"
    elif info.download_bytes:
        place = f"{format_size(info.download_bytes)} to download"
    else:
        place = "not on disk"
    return place if info.fits else f"{place}; needs more memory"
