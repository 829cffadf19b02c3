"""Middleware that bounds what a client can hold by not reading its answers."""

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skulens.core import limits
from skulens.web.admission import Quota

_PIECE = 2**17
_LEAST_BYTES = 2**20  # what a waiting answer counts as, for its buffers and its open file


class CountUnread:
    """Send each answer in pieces, as fast as its client reads, and count it against its key meanwhile.

    The server would otherwise buffer a whole body and forget it. The guard refuses a key that leaves too much unread,
    and an answer of which nothing is read for `SILENT_SECONDS` is dropped.
    """

    def __init__(self, app: ASGIApp, unread: Quota) -> None:
        self._app, self._unread = app, unread

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state = scope.setdefault("state", {})

        async def send_in_pieces(message: Message) -> None:
            body, has_more = message.get("body", b""), message.get("more_body", False)
            if "caller" not in state or (len(body) <= _PIECE and not has_more):
                return await send(message)
            key, held = state["caller"].key, max(len(body), _LEAST_BYTES)
            self._unread.add(key, held)
            try:
                for start in range(0, len(body), _PIECE):
                    is_last = not has_more and start + _PIECE >= len(body)
                    with anyio.fail_after(limits.SILENT_SECONDS):
                        await send({**message, "body": body[start : start + _PIECE], "more_body": not is_last})
            finally:
                self._unread.add(key, -held)

        return await self._app(scope, receive, send_in_pieces)
