"""Middleware that lets the pages of some other origins call the API with a key (CORS)."""

from collections.abc import Collection

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from skulens.web.guard import SESSION_COOKIE
from skulens.web.headers import RESPONSE_HEADERS

_PATHS = ("/v1/", "/healthz", "/readyz", "/openapi.json")
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_REQUEST_HEADERS = ("Authorization", "Content-Type", "Idempotency-Key", "If-Match", "If-None-Match", "Prefer")
_PREFLIGHT_SECONDS = 3_600  # for which a browser may remember the answer to a preflight


class AllowOrigins:
    """Starlette's CORS, for the API but never for the console or its session."""

    def __init__(self, app: ASGIApp, origins: Collection[str]) -> None:
        self._app = app
        self._cors = CORSMiddleware(
            app,
            allow_origins=origins,
            allow_methods=_METHODS,
            allow_headers=_REQUEST_HEADERS,
            allow_private_network=True,
            expose_headers=list(RESPONSE_HEADERS),
            max_age=_PREFLIGHT_SECONDS,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].removeprefix(scope.get("root_path", "")).startswith(_PATHS):
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        if SESSION_COOKIE in request.cookies and "authorization" not in request.headers:
            # What the session opens is allowed to no origin. Refusing credentials would not be enough, as a browser
            # may cache the answer, and then give it to a request from the same page that has none.
            scope = {**scope, "headers": [header for header in scope["headers"] if header[0] != b"origin"]}
        return await self._cors(scope, receive, send)
