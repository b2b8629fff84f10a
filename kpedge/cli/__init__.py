"""The `kpedge` command."""

import gc
import os
import sys

import click

from kpedge.cli import add, ask, chat, check, evaluate, kpack, machine, models, packs, servers, shrink, styles
from kpedge.cli.options import debug_option, model_option


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}, invoke_without_command=True
)
@click.version_option(package_name="kpedge", message="kpedge %(version)s")
@model_option
@debug_option
@click.pass_context
def kpedge(context: click.Context, model_name: str | None) -> None:
    """Private, offline chat with your own documents. The model reads a document once.

    \b
    Open the app: kpedge
    Ask a file:   kpedge ask "How long is parental leave?" handbook.md
    Keep a pack:  kpedge add notes/
    Ask them all: kpedge ask "When is the review due?"
    Check a text: kpedge check "The review is due in May."
    """
    if context.invoked_subcommand:
        if model_name:
            raise click.UsageError(
                f"--model comes after the command: kpedge {context.invoked_subcommand} --model MODEL"
            )
    elif chat.has_terminal():
        context.invoke(chat.chat, model_name=model_name)
    else:
        click.echo(context.get_help())


for command in (ask.ask, chat.chat, check.check, evaluate.evaluate, shrink.shrink, styles.style, models.model):
    kpedge.add_command(command)
for command in (*add.COMMANDS, *packs.COMMANDS, *kpack.COMMANDS, *servers.COMMANDS, *machine.COMMANDS):
    kpedge.add_command(command)


def main() -> None:
    # Imports make many objects and next to no garbage.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # Windows would write to a file or a pipe in its ANSI code page, which lacks most characters.
            is_chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")
    try:
        # On Windows, click would expand $NAME, ~, * and ? in every argument, even in a password or a question.
        kpedge(prog_name="kpedge", windows_expand_args=False)
    except SystemExit as stop:
        if stop.code == 130:
            # An interrupted quantization cannot be stopped, and must not see the interpreter shut down around it.
            sys.stderr.flush()
            os._exit(130)
        gc.freeze()  # Or the interpreter would look through all objects for garbage, only to end.
        raise
