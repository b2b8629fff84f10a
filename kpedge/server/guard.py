"""Keeps out web pages, and whoever lacks the key."""

import ipaddress
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from kpedge.server.failures import Refusal

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)


@dataclass(frozen=True)
class Rules:
    """`names` are this machine's, besides localhost and loopback's addresses. With None, any Host will do."""

    key: str | None
    names: Sequence[str] | None
    origins: Sequence[str]


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, rules: Rules) -> None:
        self._app, self._rules = app, rules

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        await (refusal.response if refusal else self._app)(scope, receive, send)

    def _refusal(self, headers: Headers, path: str) -> Refusal | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # A page can point its own name at loopback. Its requests then need no Origin, but still carry that name.
        if not self._is_own(host):
            return Refusal(
                403, "host_not_allowed", "The Host header names another machine. Use 127.0.0.1 or localhost."
            )
        if origin is not None and origin.lower() not in (f"http://{host}", *self._rules.origins):
            message = "A web page may not use this server. To let one in, start it with --allow-origin ORIGIN."
            return Refusal(403, "origin_not_allowed", message)
        if path != "/health" and not self._has_key(headers.get("authorization", "")):
            return Refusal(401, "invalid_api_key", "The API key is wrong or missing. Send `Authorization: Bearer KEY`.")
        return None

    def _is_own(self, host: str) -> bool:
        if self._rules.names is None:
            return True
        name = (match[1] or match[2]) if (match := _HOST.fullmatch(host)) else ""
        return name in ("localhost", *self._rules.names) or is_loopback(name)

    def _has_key(self, authorization: str) -> bool:
        if not self._rules.key:
            return True
        scheme, _, given = authorization.partition(" ")
        is_same = secrets.compare_digest(given.strip().encode("latin-1"), self._rules.key.encode())
        return scheme.lower() == "bearer" and is_same
