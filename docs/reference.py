"""Writes docs/reference.md from what the commands print for --help."""

import re
from collections.abc import Iterator
from pathlib import Path

import click

from kpedge.cli import kpedge

FILE = Path(__file__).with_suffix(".md")

_OPENING = """# Command reference

`python docs/reference.py` makes this page from `--help`. `kpedge --version` prints the version.

Every command also takes `-h`, and `--debug`, which shows llama.cpp's log and tracebacks. Where a usage line has them,
`--json` prints [one JSON value](commands.md#json), and `--model` chooses [the model](models.md#your-own-model).
"""
_SHARED = {"--model": "[--model MODEL]", "--json": "[--json]"}
_SHARED_LINE = re.compile(r"(?m)^  (?:-h, --help|--debug|--model|--json) .*\n(?: {8,}.*\n)*")


def page() -> str:
    top = click.Context(kpedge, info_name="kpedge", terminal_width=110, **kpedge.context_settings)
    return "\n".join([_OPENING, *_sections(top)])


def _sections(context: click.Context) -> Iterator[str]:
    if isinstance(group := context.command, click.Group):
        for name, command in sorted(group.commands.items()):
            yield from _sections(click.Context(command, context, name))
    else:
        yield f"## {context.command_path}\n\n```text\n{_help(context)}\n```\n"


def _help(context: click.Context) -> str:
    """With the options that most commands share moved into the usage line."""
    text = context.get_help() + "\n"
    shared = [usage for flag, usage in _SHARED.items() if f"\n  {flag} " in text]
    text = _SHARED_LINE.sub("", text).removesuffix("Options:\n").rstrip()
    options = ["[OPTIONS]"] if "\nOptions:\n" in text else []
    return text.removeprefix("Usage: ").replace("[OPTIONS]", " ".join([*options, *shared]), 1)


if __name__ == "__main__":
    FILE.write_text(page(), encoding="utf-8")
