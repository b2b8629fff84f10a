"""The commands about this installation: its settings, its state of health and its speed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kpedge import settings
from kpedge.cli.options import in_workspace, model_option
from kpedge.cli.screen import Screen, table
from kpedge.display import count, duration
from kpedge.units import format_size

if TYPE_CHECKING:
    from kpedge import Workspace


@click.command()
@click.argument("key", required=False)
@click.argument("value", required=False)
@in_workspace
def config(workspace: Workspace, screen: Screen, key: str | None, value: str | None) -> None:
    """Show the settings, show one, or change one. The VALUE `default` resets it.

    \b
    model            the saved choice of model
    disk_budget      the most that saved states may take, such as 500MB; or auto
    bank_tokens      the largest bank, for packs added afterwards
    embedding_model  for search by meaning: a name from `kpedge model list`, auto or off
    reranker         chooses the evidence: a name from `kpedge model list`, auto or off
    checking         on or off: whether the helper models check answers
    threads          a number; or auto, which is measured
    flash_attention  on or off; or auto, which is measured
    state_bits       16, 8 or 4, for the states of documents that are added afterwards
    compose          exact or relink: how text from further banks joins a prompt
    relink_percent   how much of a relinked bank is read again
    gpu_layers       a number; or auto, which is as many as fit
    thinking         on or off, for models that can think before they answer
    theme            of the app: dark or light
    """
    if key is not None:
        settings.require_key(key)
        if value is not None:
            workspace.configure(key, value)
    values = workspace.settings()
    shown = {name: "default" if setting is None else str(setting) for name, setting in values.items()}
    if key is None:
        screen.result(values, table(list(shown.items())))
    else:
        screen.result(values[key], [shown[key] if value is None else f"{key} is now {shown[key]}."])


@click.command()
@click.option("--measure", is_flag=True, help="Choose threads and flash attention again.")
@model_option
@in_workspace
def doctor(workspace: Workspace, screen: Screen, measure: bool) -> None:
    """Show how the model runs on this machine, and where things are kept."""
    found = workspace.doctor(measure=measure)
    on_gpu = f"; {found.gpu_layers} of {found.layers} layers on it" if found.layers and found.backend != "CPU" else ""
    rows = [
        ("Engine", found.engine),
        ("Back end", f"{found.backend} ({', '.join(found.devices)}){on_gpu}"),
        ("Memory", format_size(found.memory_bytes)),
        ("Model", found.model),
        (
            "Model file",
            found.model_path or f"not on disk; the first question gets it, or `kpedge model pull {found.model}`",
        ),
        ("Runs with", _running(found.threads, found.flash_attention) if found.threads else "not measured yet"),
        ("Search", f"keywords and {found.embedding_model}" if found.embedding_model else "keywords alone"),
        ("Evidence", f"chosen by {' or '.join(found.rerankers)}" if found.rerankers else "chosen by keywords"),
        ("Checks", f"by {' and '.join(found.checkers)}" if found.checkers else "only word for word"),
        ("Models", found.models_dir),
        ("Home", found.home),
        ("States", f"{format_size(found.cache_bytes)} of a budget of {format_size(found.disk_budget_bytes)}"),
    ]
    screen.result(found, [*table(rows), *([f"\n{found.advice}"] if found.advice else [])])


@click.command()
@click.option(
    "--tokens", type=click.IntRange(min=1), default=2048, metavar="N", help="The bank's size.  [default: 2048]"
)
@model_option
@in_workspace
def bench(workspace: Workspace, screen: Screen, tokens: int) -> None:
    """Measure what a saved state saves on this machine."""
    found = workspace.bench(tokens=tokens)
    rows = [
        ("First token, with --no-cache", duration(found.no_cache_ms), ""),
        ("First token, from the state", duration(found.first_token_ms), f"{found.speedup:.1f}× sooner"),
        ("One memcpy of the state", duration(found.memcpy_ms), ""),
        ("Read, check and restore it", duration(found.restore_ms), f"{found.restore_ratio:.1f}× the memcpy"),
    ]
    lines = [
        f"{found.model} on {found.backend}, {_running(found.threads, found.flash_attention)}",
        f"A bank of {found.restored_tokens:,} tokens ({format_size(found.state_bytes)}), and "
        f"{found.question_tokens} more for the question\n",
        *table(rows, (1,)),
        f"\nThe answers {'are the same' if found.same_answer else 'DIFFER'}.",
    ]
    screen.result(found, lines)


def _running(threads: int, flash_attention: bool | None) -> str:
    return f"{count(threads, 'thread')}, flash attention {'on' if flash_attention else 'off'}"


COMMANDS = (config, doctor, bench)
