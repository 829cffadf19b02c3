"""Middleware that compresses JSON answers with gzip."""

import re

from starlette.datastructures import Headers
from starlette.middleware.gzip import GZipResponder, IdentityResponder
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skulens.core import limits

_LEVEL = 5
_ZERO_WEIGHT = re.compile(r"q=0(\.0*)?")


class CompressJson:
    """Starlette's gzip, for JSON alone. It compresses a large body on a thread.

    An answer that is marked `no-store` holds a secret. It is sent as it is, because the length of compressed text tells
    an eavesdropper how much of the secret the rest of the text repeats (the BREACH attack).
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def app(scope: Scope, receive: Receive, compress: Send) -> None:
            target = send

            async def forward(message: Message) -> None:
                nonlocal target
                if message["type"] == "http.response.start" and _is_compressible(Headers(raw=message["headers"])):
                    target = compress
                await target(message)

            await self._app(scope, receive, forward)

        if accepts_gzip(",".join(Headers(scope=scope).getlist("accept-encoding"))):
            return await GZipResponder(app, limits.COMPRESSED_FROM_BYTES, _LEVEL)(scope, receive, send)
        return await IdentityResponder(app, limits.COMPRESSED_FROM_BYTES)(scope, receive, send)  # which adds `Vary`


def accepts_gzip(accept_encoding: str) -> bool:
    """Return whether an `Accept-Encoding` header allows gzip, by name or by `*`, with a weight above 0."""
    entries = (entry.partition(";") for entry in "".join(accept_encoding.lower().split()).split(","))
    allowed = {coding: not _ZERO_WEIGHT.fullmatch(weight) for coding, _, weight in entries}
    return allowed.get("gzip", allowed.get("*", False))


def _is_compressible(headers: Headers) -> bool:
    media_type = headers.get("content-type", "").partition(";")[0]
    is_json = media_type in ("application/json", "application/problem+json")
    return is_json and "content-disposition" not in headers and "no-store" not in headers.get("cache-control", "")
