"""Exception handlers that answer every failure with an RFC 9457 problem."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel, Field
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from starlette.exceptions import HTTPException

from skulens.core.problems import Problem, is_disk_full
from skulens.storage import StorageError
from skulens.web.uploads import FILE_FIELDS

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"


class Cause(BaseModel):
    code: str = Field(description="Stable: programs may branch on it.")
    detail: str = Field(description="The cause and the way out, for a person.")


class ProblemBody(Cause):
    """An error, as RFC 9457 has it. Some codes come with further fields."""

    type: str
    title: str
    status: int


# For a router's `responses`, where it keeps FastAPI from describing a 422 in a form that is never sent.
ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {"4XX": {}}


def add_exception_handlers(app: FastAPI) -> None:
    """Register the exception handlers on an app."""

    @app.exception_handler(Problem)
    async def on_problem(request: Request, error: Problem) -> Response:
        return _response(error.status, error.code, error.detail, error.retry_after, **error.extra)

    @app.exception_handler(RequestValidationError)
    async def on_invalid_request(request: Request, error: RequestValidationError) -> Response:
        return _response(422, "invalid_request", " ".join(_describe(cause) for cause in error.errors()[:5]))

    @app.exception_handler(HTTPException)
    async def on_http_error(request: Request, error: HTTPException) -> Response:
        is_urlencoded = request.headers.get("content-type", "").lower().startswith("application/x-www-form-urlencoded")
        match error.status_code:
            case 400 if is_disk_full(error) or isinstance(error.__cause__, FileNotFoundError):  # no usable temp folder
                return _disk_full("temporary folder", error.__cause__)
            case 400 if isinstance(error.__cause__, Problem):  # FastAPI wraps whatever reading the body raises
                return await on_problem(request, error.__cause__)
            case 400 if is_urlencoded and not error.__cause__:  # such a form is refused only for its size
                return _response(413, "request_too_large", error.detail)
            case 400:
                return _response(422, "invalid_request", f"The body cannot be read: {error.detail}")
            case 408:
                return _response(408, "request_timeout", error.detail)
            case 404:
                return _response(404, "route_not_found", "There is no such route. /docs lists them.")
            case status:
                detail = f"{error.detail}. /docs lists what each route takes."
                response = _response(status, HTTPStatus(status).name.lower(), detail)
                response.headers.update(error.headers or {})
                if status == 405 and (methods := _methods_at(request)):
                    response.headers["Allow"] = ", ".join(methods)
                return response

    @app.exception_handler(OperationalError)
    @app.exception_handler(InterfaceError)
    async def on_database_error(request: Request, error: OperationalError | InterfaceError) -> Response:
        if is_disk_full(error):
            return _disk_full("database", error.orig)
        log.error("The database failed: %s", error.orig)
        return _response(503, "database_unavailable", "The database cannot be used just now; the log says why.")

    @app.exception_handler(PoolTimeout)
    async def on_pool_timeout(request: Request, error: PoolTimeout) -> Response:
        return _response(503, "database_unavailable", "Every connection to the database is in use. Try again shortly.")

    @app.exception_handler(StorageError)
    async def on_storage_error(request: Request, error: StorageError) -> Response:
        if is_disk_full(error):
            return _disk_full("file store", error)
        log.error("The file store failed: %s", error)
        return _response(503, "storage_unavailable", "The file store cannot be used just now; the log says why.")

    @app.exception_handler(OSError)
    async def on_os_error(request: Request, error: OSError) -> Response:
        if is_disk_full(error):
            return _disk_full("temporary or cache folder", error)
        raise error

    @app.exception_handler(FileNotFoundError)
    async def on_lost_file(request: Request, error: FileNotFoundError) -> Response:
        log.error("A file is missing or damaged: %s", error)
        return _response(404, "file_lost", "Its file is missing or damaged. Upload it again, or use a backup.")

    @app.exception_handler(Exception)
    async def on_unexpected_error(request: Request, error: Exception) -> Response:
        return _response(500, "internal_error", "The service failed on this request; its log has the cause.")


def _methods_at(request: Request) -> list[str]:
    """Return the methods of all the routes at a request's path. FastAPI names only those of the first."""
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    routes = (route for route in iter_route_contexts(request.app.routes) if route.methods)
    return sorted({method for route in routes if route.path_regex.match(path) for method in route.methods or ()})


def _disk_full(part: str, error: BaseException | None) -> Response:
    log.error("The disk of the %s is full: %s", part, error)
    return _response(503, "disk_full", f"The disk of the {part} is full. Make room, and send it again.", retry_after=30)


def _describe(error: Mapping[str, Any]) -> str:
    """Return one of pydantic's validation errors as a sentence that names the field."""
    if error["type"] == "json_invalid":
        return f"The body is not valid JSON: {error['ctx']['error']}."
    if error["type"] == "union_tag_invalid":
        return f"kind: must be one of {error['ctx']['expected_tags']}."
    if error["type"] == "union_tag_not_found":
        return "kind: Field required."
    source, *path = error["loc"]
    if source == "body" and not path:
        return "The body must be a JSON object, sent with `Content-Type: application/json`."
    field = ".".join(str(part)[:40] for part in path)
    if error["type"] == "value_error" and path[0] in FILE_FIELDS:
        return f"{field}: must be a file, not text (with curl, write -F {path[0]}=@FILE)."
    return f"{field}: {error['msg'].removeprefix('Value error, ')}."


def _response(status: int, code: str, detail: str, /, retry_after: int = 2, **extra: object) -> Response:
    body = ProblemBody(type="about:blank", title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    headers = {"Retry-After": str(retry_after)} if status in (429, 503) else {}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return Response(json.dumps(dict(body) | extra), status, headers, MEDIA_TYPE)
