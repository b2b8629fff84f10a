"""Writes docs/reference.md from what the commands print for --help."""

import re
from collections.abc import Iterator
from pathlib import Path

import click

from kpedge.cli import kpedge

FILE = Path(__file__).with_suffix(".md")

_OPENING = """# Command reference

`python docs/reference.py` makes this page from `--help`. [Commands](commands.md) explains their use.
Every command also takes `-h` and `--debug`, which shows llama.cpp's log and tracebacks.
`kpedge --version` prints the version, and `kpedge --model MODEL` opens the app with that model.
"""


def page() -> str:
    top = click.Context(kpedge, info_name="kpedge", terminal_width=110, **kpedge.context_settings)
    return "\n".join([_OPENING, *_sections(top)])


def _sections(context: click.Context) -> Iterator[str]:
    if isinstance(group := context.command, click.Group):
        for name, command in sorted(group.commands.items()):
            yield from _sections(click.Context(command, context, name))
    else:
        text = re.sub(r"(?m)^  (-h, --help|--debug) .*\n", "", context.get_help() + "\n")
        yield f"## {context.command_path}\n\n```text\n{text}```\n"


if __name__ == "__main__":
    FILE.write_text(page(), encoding="utf-8")
