"""The terminal app. Nothing here imports Textual until it runs, and the engine is imported behind the first screen."""

import os


def run(model: str | None = None) -> int:
    """Returns the exit status."""
    from kpedge.tui.app import KpedgeApp

    app = KpedgeApp(model=model)
    app.run()
    status = app.return_code or 0
    if not app.scheduler.is_closed:
        # A quantization or a stalled download cannot be stopped. Every write is atomic, so leaving loses nothing.
        os._exit(status)
    return status
