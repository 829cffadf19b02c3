"""Routers that check the key, the role, the rate and the size of a request before they read its body.

FastAPI parses a form before it runs any dependency, so a key checked in one would let strangers upload.
"""

import hashlib
import hmac
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from typing import Any

import anyio
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from python_multipart.multipart import parse_options_header
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import Message

from skulens.core import limits
from skulens.core.problems import Forbidden, Problem, TooLarge, TooMany, Unauthorized
from skulens.receipts.service import Receipt, Replay
from skulens.vision.turns import client
from skulens.web.admission import Admission, Quota
from skulens.web.callers import Caller, Role
from skulens.web.errors import ERROR_RESPONSES
from skulens.web.uploads import MAX_FIELD_BYTES, MAX_FIELDS, FormLimiter

SESSION_COOKIE = "skulens_session"

_GUARD_ERRORS = (
    "401 missing_key",
    "401 invalid_key",
    "429 busy",
    "429 rate_limited",
    "503 database_unavailable",
    "503 storage_unavailable",
    "503 disk_full",
)


class _CodeConvertor(PathConvertor):
    """A path parameter that takes the rest of the path, as codes may hold slashes.

    Line breaks match too, so that validation can name them.
    """

    regex = r"[\s\S]*"


register_url_convertor("code", _CodeConvertor())
_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="An API key.")


def guarded_router(role: Role, *, tag: str, max_bytes: int = limits.JSON_BYTES, pictures: bool = False) -> APIRouter:
    """Return a router under /v1 whose routes all need `role`. With `pictures`, they count as held requests."""

    class GuardedRoute(APIRoute):
        @property
        def role(self) -> Role:
            return role

        @property
        def errors(self) -> tuple[str, ...]:
            """The errors that the guard adds to those that the route declares."""
            return (
                *_GUARD_ERRORS,
                *(["403 forbidden"] if role != Role.LOOKUP else []),
                *(["403 csrf_failed"] if self.methods != {"GET"} else []),
                *(["503 busy"] if pictures else []),
            )

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                request.state.caller = caller = await _authorise(request, role)
                request.app.state.request_rate.take(caller.key, 1, caller.requests_per_minute)
                client.set(caller.key)
                admission: Admission = request.app.state.admission
                if admission.unread.held_by(caller.key) >= limits.UNREAD_BYTES:
                    raise TooMany("busy", "This key has left too many answers unread. Read them, or close them.")
                with ExitStack() as admitted:
                    request.state.admitted = admitted
                    request = _limit_body(request, max_bytes)
                    if max_bytes <= limits.UPLOAD_BYTES:  # a larger one is a dataset or a model, which goes to disk
                        request = _count_body(request, admission.received, caller.key, admitted)
                    if pictures:
                        admitted.enter_context(admission.requests.holding(caller.key, 1, limits.HELD_REQUESTS))
                    return await _handle_once(handle, request)

            return guarded

    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=GuardedRoute,
        dependencies=[Depends(_bearer)],  # gives the OpenAPI pages their Authorize button
        responses=ERROR_RESPONSES,
        form_limits={"max_files": limits.IMAGES, "max_fields": MAX_FIELDS, "max_part_size": MAX_FIELD_BYTES},
    )


async def release_upload(request: Request) -> None:
    """Close a request's files, and stop counting it in admission control. This is for a route that goes on to wait."""
    await request.close()
    request.state.admitted.close()


async def replay_if_answered(request: Request) -> None:
    """Raise `Replay` if a request has a receipt, and its first copy has been answered."""

    def replay(receipt: Receipt) -> None:
        with request.app.state.database.read() as session:
            receipt.replay(session)

    if receipt := getattr(request.state, "receipt", None):
        await run_in_threadpool(replay, receipt)


def csrf_token(session: str) -> str:
    """Return a session's CSRF token. A page may be given it, as the session's own token cannot be derived from it."""
    return hashlib.sha256(f"csrf {session}".encode()).hexdigest()


async def by_key(request: Request) -> Caller:
    """Return the caller that the bearer key identifies, or raise `Unauthorized`."""
    bearer = await _bearer(request)
    if bearer is None:
        raise Unauthorized("missing_key", "Send an API key in the header `Authorization: Bearer KEY`.")
    caller: Caller | None = await run_in_threadpool(request.app.state.caller_by_key, bearer.credentials)
    if caller is None:
        raise Unauthorized("invalid_key", "The API key is unknown, revoked or expired. Ask an admin for a new one.")
    request.state.credential = bearer.credentials
    return caller


async def by_session(request: Request) -> Caller | None:
    """Return the caller that the session cookie identifies, or None.

    A browser sends the cookie whichever site's page asks, so a request that changes anything needs the CSRF token too.
    """
    session = request.cookies.get(SESSION_COOKIE)
    if session is None:
        return None
    caller: Caller | None = await run_in_threadpool(request.app.state.caller_by_session, session)
    has_token = hmac.compare_digest(request.headers.get("x-csrf-token", "").encode(), csrf_token(session).encode())
    if caller and request.method not in ("GET", "HEAD") and not has_token:
        raise Forbidden("csrf_failed", "The request did not come from the console's page. Reload the page.")
    request.state.credential = session
    return caller


async def _authorise(request: Request, needed: Role) -> Caller:
    caller = (None if "authorization" in request.headers else await by_session(request)) or await by_key(request)
    if not caller.role.includes(needed):
        raise Forbidden("forbidden", f"This needs a key with the {needed} role; yours has the {caller.role} role.")
    return caller


async def _handle_once(handle: Callable[[Request], Coroutine[Any, Any, Response]], request: Request) -> Response:
    """Return a route's response and store it on any receipt, or return the response that a copy of the request got."""
    try:
        try:
            response = await handle(request)
        except Problem:
            await replay_if_answered(request)  # a copy that ran at the same time may be the cause
            raise
    except Replay as first:
        headers = {"Idempotent-Replayed": "true", "Cache-Control": "no-store"}
        return Response(first.body, first.status, headers, "application/json" if first.body else None)
    if receipt := getattr(request.state, "receipt", None):
        await run_in_threadpool(receipt.finish, request.app.state.database, response.status_code, bytes(response.body))
    return response


def _count_body(request: Request, received: Quota, key: int, admitted: ExitStack) -> Request:
    """Return the request with a body that counts against its key as it arrives, until `admitted` is closed.

    A length that is only declared holds nothing, so it cannot keep others out.
    """
    if declared := int(request.headers.get("content-length", 0)):
        received.require_room(key, declared, limits.HELD_BYTES)
    held = 0
    admitted.callback(lambda: received.add(key, -held))

    async def receive() -> Message:
        nonlocal held
        message = await request.receive()
        if size := len(message.get("body", b"")):
            received.require_room(key, size, limits.HELD_BYTES)
            received.add(key, size)
            held += size
        return message

    return Request(request.scope, receive)


def _limit_body(request: Request, max_bytes: int) -> Request:
    """Return the request with a body that raises once it is too large or stalls.

    FastAPI's own body limit would answer in plain text, without naming the limit, and in place of a 401.
    """
    advice = "the limit. Send less at a time."
    too_large = TooLarge("request_too_large", f"The request is over {max_bytes // 2**20:,} MiB, {advice}")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    media_type, options = parse_options_header(request.headers.get("content-type"))
    form: FormLimiter | None = None
    received = values = 0

    async def receive() -> Message:
        nonlocal form, received, values
        with anyio.move_on_after(limits.SILENT_SECONDS) as silence:
            message = await request.receive()
        if silence.cancelled_caught:
            raise HTTPException(408, f"No more of the body came for {limits.SILENT_SECONDS} seconds. Send it again.")
        body = message.get("body", b"")
        received += len(body)
        if received > max_bytes:
            raise too_large
        if not media_type.lower().startswith(b"multipart/"):
            values += sum(map(body.count, (b",", b"[", b"{")))  # each takes far more memory once parsed
        elif b"boundary" in options:
            form = form or FormLimiter(options[b"boundary"])  # made here, where a bad boundary counts as a bad body
            form.write(body)
        if values > limits.JSON_VALUES:
            raise TooLarge("request_too_large", f"The body has over {limits.JSON_VALUES:,} values, {advice}")
        return message

    return Request(request.scope, receive)
