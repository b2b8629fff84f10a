"""`kpedge serve` and `kpedge mcp`."""

import gc
import importlib.util

import click

from kpedge.cli.options import debug_option, ending, model_option
from kpedge.cli.screen import Screen
from kpedge.errors import KpedgeError

unload_option = click.option(
    "--unload-after",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Free the model when it has been idle this long. The next request loads it again.",
)


@click.command()
@click.option("--host", default="127.0.0.1", metavar="H", show_default=True, help="Other machines need the key.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, metavar="P", help="0 takes a free one.  [default: 8000]"
)
@click.option(
    "--api-key", envvar="KPEDGE_API_KEY", metavar="K", help="Ask all clients for this key.  [env: KPEDGE_API_KEY]"
)
@click.option(
    "--allow-origin", "origins", multiple=True, metavar="ORIGIN", help="Let this web site in. Can be repeated."
)
@unload_option
@model_option
@debug_option
def serve(
    host: str,
    port: int,
    api_key: str | None,
    origins: tuple[str, ...],
    unload_after: float | None,
    model_name: str | None,
) -> None:
    """Serve your packs over HTTP, to any client of OpenAI's chat API."""
    screen = Screen(as_json=False)
    with ending(screen):
        _set_up("starlette", "uvicorn", "pydantic")
        from kpedge.server import http, worker

        def announce(url: str) -> None:
            screen.note(f"Serving at {url} as the model kpedge. Ctrl-C stops.")

        http.serve(worker.Worker(model_name, unload_after), host, port, api_key, origins, screen.show_event, announce)


@click.command()
@unload_option
@model_option
@debug_option
def mcp(unload_after: float | None, model_name: str | None) -> None:
    """Offer your packs to another assistant, as an MCP server on standard input and output."""
    with ending(Screen(as_json=False)):
        _set_up("mcp")
        from kpedge.server import tools, worker

        tools.serve(worker.Worker(model_name, unload_after))


def _set_up(*modules: str) -> None:
    gc.set_threshold(2000)  # `main` has put collecting off, which suits only a short run.
    if not all(map(importlib.util.find_spec, modules)):
        raise KpedgeError("This needs the extra `serve`. Install kpedge with it; in a checkout: pip install '.[serve]'")


COMMANDS = (serve, mcp)
