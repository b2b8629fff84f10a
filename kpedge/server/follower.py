"""Keeps a server's packs in step with their files, whenever no request wants the model."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import AsyncIterator

from kpedge.errors import KpedgeError, MissingError
from kpedge.events import Rank
from kpedge.server.worker import Worker
from kpedge.workspace import Workspace

_log = logging.getLogger("kpedge.server")


@contextlib.asynccontextmanager
async def following(worker: Worker) -> AsyncIterator[None]:
    """Syncs each pack whose files change while the block runs."""
    loop, due = asyncio.get_running_loop(), asyncio.Queue[str]()
    with worker.workspace.watch(lambda pack: loop.call_soon_threadsafe(due.put_nowait, pack)):
        task = loop.create_task(_sync_each(worker, due))
        try:
            yield
        finally:
            task.cancel()


async def _sync_each(worker: Worker, due: asyncio.Queue[str]) -> None:
    while True:
        packs = [await due.get()]
        while not due.empty():
            packs.append(due.get_nowait())
        for pack in dict.fromkeys(packs):
            await _sync(worker, pack)


async def _sync(worker: Worker, pack: str) -> None:
    """A failure ends only this sync. The pack's next change brings another."""
    try:
        done = await worker.run(functools.partial(Workspace.sync, name=pack), rank=Rank.IDLE)
    except MissingError:
        return  # It was removed meanwhile.
    except Exception as error:
        _log.warning("Cannot sync %r: %s", pack, error, exc_info=not isinstance(error, KpedgeError))
        return
    for problem in done.skipped:
        _log.warning("Skipped: %r %s", problem.path, problem.reason)
