"""Routers that check the key, the role and the size of a request before they read its body.

FastAPI parses a form before it runs any dependency, so a key checked in one would let strangers upload.
"""

import enum
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import Message

from skulens import limits
from skulens.problems import Forbidden, Unauthorized
from skulens.web.errors import ERROR_RESPONSES


class Role(enum.StrEnum):
    """Each role may do all that the ones before it may."""

    LOOKUP = "lookup"
    OPERATOR = "operator"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        order = list(Role)
        return order.index(self) >= order.index(other)


class _CodeConvertor(PathConvertor):
    """The rest of the path, as codes hold slashes. Line breaks match too, so that validation can name them."""

    regex = r"[\s\S]*"


register_url_convertor("code", _CodeConvertor())
_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="An API key.")


def guarded_router(role: Role, *, tag: str, max_bytes: int = limits.JSON_BYTES) -> APIRouter:
    """A router under /v1 whose routes all need `role`."""

    class GuardedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                await _authorise(request, role)
                return await handle(_limited(request, max_bytes))

            return guarded

    return APIRouter(
        prefix="/v1",
        tags=[tag],
        route_class=GuardedRoute,
        dependencies=[Depends(_bearer)],  # gives the OpenAPI pages their Authorize button
        responses=ERROR_RESPONSES,
        form_limits={"max_files": limits.IMAGES},
    )


async def _authorise(request: Request, needed: Role) -> None:
    bearer = await _bearer(request)
    if bearer is None:
        raise Unauthorized("missing_key", "Send an API key in the header `Authorization: Bearer KEY`.")
    role: Role | None = await run_in_threadpool(request.app.state.role_of, bearer.credentials)
    if role is None:
        raise Unauthorized("invalid_key", "The API key is unknown or revoked. Ask an admin for a new one.")
    if not role.includes(needed):
        raise Forbidden("forbidden", f"This needs a key with the {needed} role; yours has the {role} role.")


def _limited(request: Request, max_bytes: int) -> Request:
    """FastAPI's own body limit answers in plain text, without the limit, and in place of a 401."""
    too_large = HTTPException(413, f"The request is over {max_bytes // 2**20:,} MiB, the limit. Send less at a time.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > max_bytes:
            raise too_large
        return message

    return Request(request.scope, receive)
