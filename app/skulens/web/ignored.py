"""Middleware that names the query parameters which a route ignored, so that a misspelt filter is noticed.

Bodies need nothing of the kind, as a JSON body or a form with an unknown field is refused.
"""

from collections.abc import Collection
from urllib.parse import quote

from fastapi import params
from fastapi.dependencies.utils import get_flat_params, get_validation_alias
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skulens.core import limits
from skulens.web.headers import IGNORED_PARAMETERS


class NameIgnoredParameters:
    """Middleware that adds the header `Skulens-Ignored-Parameters` to the answer of any route."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["query_string"]:
            return await self._app(scope, receive, send)

        async def add_header(message: Message) -> None:
            route = scope.get("route")  # the router has set it by now
            if message["type"] == "http.response.start" and isinstance(route, APIRoute) and message["status"] != 405:
                ignored = _list_unknown(QueryParams(scope["query_string"]).keys(), query_parameters(route))
                if ignored:
                    MutableHeaders(scope=message)[IGNORED_PARAMETERS] = ignored
            await send(message)

        return await self._app(scope, receive, add_header)


def query_parameters(route: APIRoute) -> set[str]:
    """Return the names of the query parameters that a route and its dependencies take."""
    elsewhere = (params.Path, params.Header, params.Cookie)  # the fields of a query's model have no such mark
    fields = get_flat_params(route.dependant)
    return {get_validation_alias(field) for field in fields if not isinstance(field.field_info, elsewhere)}


def _list_unknown(names: Collection[str], known: Collection[str]) -> str:
    """Return the first few unknown names as a header's value. A long one is cut between two characters."""
    unknown = [name for name in names if name and name not in known][: limits.IGNORED_NAMES]
    shortened = (name.encode()[: limits.IGNORED_NAME_BYTES].decode(errors="ignore") for name in unknown)
    return ",".join(quote(name, safe="") for name in shortened)
