"""Keeps out web pages, and whoever is not the owner and lacks the key."""

import asyncio
import ipaddress
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from kpedge.server import accounts, key_file
from kpedge.server.failures import Refusal

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
# A container calls this machine by that name.
_FROM_CONTAINER = "host.docker.internal"
_FROM_PROXY = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass(frozen=True)
class Rules:
    """`names` are this machine's, besides localhost and loopback's addresses. With None, any Host will do.

    If the user chose the `key`, it is asked of all, for all but /health. If not, the owner needs none.
    """

    key: str | None
    names: Sequence[str] | None
    origins: Sequence[str]
    is_key_chosen: bool = False


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, rules: Rules) -> None:
        self._app, self._rules = app, rules

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await self._refusal(scope) if scope["type"] == "http" else None
        await (refusal.response if refusal else self._app)(scope, receive, send)

    async def _refusal(self, scope: Scope) -> Refusal | None:
        headers, rules = Headers(scope=scope), self._rules
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = (match[1] or match[2]) if (match := _HOST.fullmatch(host)) else ""
        # A page can point its own name at loopback. Its requests then need no Origin, but still carry that name.
        is_local = name in ("localhost", *(rules.names or ())) or is_loopback(name)
        if not (is_local or name == _FROM_CONTAINER or rules.names is None):
            return Refusal(
                403, "host_not_allowed", "The Host header names another machine. Use 127.0.0.1 or localhost."
            )
        if origin is not None and origin.lower() not in (f"http://{host}", *rules.origins):
            message = "A web page may not use this server. To let one in, start it with --allow-origin ORIGIN."
            return Refusal(403, "origin_not_allowed", message)
        if self._has_key(headers.get("authorization", "")):
            return None
        if rules.is_key_chosen:
            message = "The API key is wrong or missing. Send `Authorization: Bearer KEY`."
            return None if scope["path"] == "/health" else Refusal(401, "invalid_api_key", message)
        # A proxy, or Docker Desktop, may run as the owner, and speaks for others.
        is_direct = is_local and not any(header in headers for header in _FROM_PROXY)
        client, server = scope.get("client"), scope.get("server")
        if is_direct and client and server and await asyncio.to_thread(accounts.is_own, client, server):
            return None
        return Refusal(
            401,
            "invalid_api_key",
            "This server is its owner's, and cannot tell that you are the owner. Send `Authorization: Bearer KEY`, "
            f"with the key from the file {key_file.NAME}, whose place `kpedge serve` prints.",
        )

    def _has_key(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        key = self._rules.key
        if not key or scheme.lower() != "bearer":
            return False
        return secrets.compare_digest(given.strip().encode("latin-1"), key.encode())
