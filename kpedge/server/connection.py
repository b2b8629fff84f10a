"""A client that may send too much, stall, or hang up."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

from kpedge.server.failures import Refusal
from kpedge.units import format_size

_SILENCE_SECONDS = 60

_Result = TypeVar("_Result")


async def body(request: Request, limit: int, advice: str) -> AsyncIterator[bytes]:
    too_large = Refusal(413, "request_too_large", f"The body is over {format_size(limit)}. {advice}")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    chunks, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise Refusal(
                408, "timeout", f"No more of the body came for {_SILENCE_SECONDS} s. Send it again."
            ) from None
        if chunk is None:
            return
        if (size := size + len(chunk)) > limit:
            raise too_large
        yield chunk


async def while_connected(request: Request, work: Coroutine[Any, Any, _Result]) -> _Result:
    """Cancels the work if the client hangs up. The body must have been read."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    task, watch = asyncio.create_task(work), asyncio.create_task(hang_up())
    try:
        await asyncio.wait([task, watch], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        watch.cancel()
