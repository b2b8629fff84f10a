"""POST /v1/chat/completions."""

import asyncio
import contextlib
import dataclasses
import json
import logging
import secrets
import time
from collections.abc import Callable
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from kpedge.errors import KpedgeError, MissingError
from kpedge.events import Event, Notice, Piece, Thought
from kpedge.results import Answer
from kpedge.server import bodies, chat_request, connection, failures
from kpedge.server.chat_request import ChatRequest
from kpedge.server.worker import Worker
from kpedge.workspace import Workspace

_Fields = dict[str, Any]
_STREAM_HEADERS = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]


class Completions:
    """An ASGI app, so that the status can wait for the first piece: until then, a failure is an ordinary reply."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with self._worker.admitted():
            completion = _Completion(self._worker, await bodies.read(request, ChatRequest))
            if completion.asked.stream:
                with contextlib.suppress(ClientDisconnect):  # Its status may have been sent already.
                    await connection.while_connected(request, completion.stream(send))
                    await send({"type": "http.response.body", "body": b"data: [DONE]\n\n"})
            else:
                whole = await connection.while_connected(request, completion.whole())
                await Response(json.dumps(whole), media_type="application/json")(scope, receive, send)


class _Completion:
    def __init__(self, worker: Worker, asked: ChatRequest) -> None:
        self.asked = asked
        self._worker, self._arguments = worker, asked.arguments()
        self._label = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": asked.model}
        self._notices: list[str] = []
        self._has_begun = False

    async def whole(self) -> _Fields:
        answer = await self._answer(lambda delta: None)
        message = {"role": "assistant", "content": answer.text, "refusal": None, **self._refusal(answer)}
        message |= {"reasoning_content": answer.thinking} if answer.thinking else {}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": answer.finish_reason}
        fields = {"object": "chat.completion", "choices": [choice], "usage": _usage(answer)}
        return self._label | fields | self._extras(answer)

    async def stream(self, send: Send) -> None:
        # The model never waits for a slow reader.
        deltas: asyncio.Queue[_Fields | None] = asyncio.Queue()
        task = asyncio.create_task(self._answer(deltas.put_nowait))
        task.add_done_callback(lambda _: deltas.put_nowait(None))
        try:
            while (delta := await deltas.get()) is not None:
                await self._send_delta(send, delta)
            answer = task.result()
        except Exception as error:
            if not self._has_begun:
                raise
            if not isinstance(error, KpedgeError):
                logging.getLogger("kpedge.server").exception("An answer failed.")
            await _send_event(send, failures.refusal_for(error).body)
            return
        finally:
            task.cancel()
        if (refusal := self._refusal(answer)) or not self._has_begun:
            await self._send_delta(send, refusal or {"content": ""})
        await _send_event(send, self._chunk({}, answer.finish_reason) | self._extras(answer))
        if self.asked.stream_options.include_usage:
            await _send_event(send, self._chunk({}) | {"choices": [], "usage": _usage(answer)})

    async def _answer(self, on_delta: Callable[[_Fields], None]) -> Answer:
        is_prose = self._arguments["schema"] is None
        is_json: bool | None = None

        def listen(event: Event) -> None:
            nonlocal is_json
            match event:
                case Notice(text):
                    self._notices.append(text)
                case Thought(text):
                    on_delta({"reasoning_content": text})
                case Piece(text):
                    is_json = _starts_json(text) if is_json is None else is_json
                    if is_prose or is_json:
                        on_delta({"content": text})

        try:
            return await self._worker.run(lambda each: each.ask(**self._arguments), listen, then=self._read_ahead)
        except MissingError:
            if self.asked.model == chat_request.MODEL:
                raise
            raise chat_request.no_model(self.asked.model) from None

    def _read_ahead(self, workspace: Workspace, answer: Answer) -> None:
        """The client is likely to send all this back, with another question."""
        given = self._arguments
        if answer.found and given["schema"] is None:
            history = [*given["history"], (given["question"], answer.text)]
            workspace.prepare(history, packs=given["packs"], styles=given["styles"], system=given["system"])

    def _refusal(self, answer: Answer) -> _Fields:
        """A declined question has no JSON to give."""
        is_refused = self._arguments["schema"] is not None and not _starts_json(answer.text)
        return {"content": None, "refusal": answer.text} if is_refused and not answer.found else {}

    async def _send_delta(self, send: Send, delta: _Fields) -> None:
        if not self._has_begun:
            self._has_begun, delta = True, {"role": "assistant", **delta}
            await send({"type": "http.response.start", "status": 200, "headers": list(_STREAM_HEADERS)})
        await _send_event(send, self._chunk(delta))

    def _chunk(self, delta: _Fields, finish_reason: str | None = None) -> _Fields:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        return self._label | {"object": "chat.completion.chunk", "choices": [choice]}

    def _extras(self, answer: Answer) -> _Fields:
        fields = dataclasses.asdict(answer)
        names = "sources", "verdict", "confidence", "calibrated", "claims", "found", "nearest", "exact"
        return {name: fields[name] for name in names} | {"notices": self._notices}


def _starts_json(text: str) -> bool:
    return text[:1] in '{["-0123456789tfn'


def _usage(answer: Answer) -> _Fields:
    usage = answer.usage
    prompt = usage.restored_tokens + usage.prefilled_tokens
    return {
        "prompt_tokens": prompt,
        "completion_tokens": usage.generated_tokens,
        "total_tokens": prompt + usage.generated_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.restored_tokens},
    }


async def _send_event(send: Send, fields: _Fields) -> None:
    await send({"type": "http.response.body", "body": f"data: {json.dumps(fields)}\n\n".encode(), "more_body": True})
