"""Functions that turn a response into its JSON, an error or a warning."""

import inspect
import math
import warnings
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import unquote

import httpx

from skulens_client.errors import ERRORS_BY_STATUS, ApiError, IgnoredParameterWarning, SkulensError, UnexpectedResponse


def read_json(url: str, response: httpx.Response) -> Any:
    """Return a successful response's JSON, or None if it has no body."""
    response.read()
    if response.status_code == 204:
        return None
    if response.headers.get("content-type", "").startswith("application/json"):
        with suppress(ValueError):
            return response.json()
    raise UnexpectedResponse(url, response.status_code)


def read_error(url: str, response: httpx.Response) -> SkulensError:
    """Return the error that an unsuccessful response from the service at `url` stands for."""
    response.read()
    status, seconds = response.status_code, _seconds_until(response.headers.get("retry-after", ""))
    if response.headers.get("content-type", "").startswith("application/problem+json"):
        with suppress(ValueError, KeyError, TypeError):  # a gateway's problem has no code
            return ERRORS_BY_STATUS.get(status, ApiError)(url, status, response.json(), seconds)
    return UnexpectedResponse(url, status, seconds)


def warn_of_ignored_parameters(response: httpx.Response) -> None:
    """Give an `IgnoredParameterWarning` if the service names query parameters that it passed over."""
    listed = response.headers.get_list("skulens-ignored-parameters", split_commas=True)
    names = tuple(unquote(name) for name in listed if name)
    if not names:
        return
    route = f"{response.request.method} {response.request.url.path}"
    warning = IgnoredParameterWarning(f"{route} ignored what it does not know: {', '.join(map(repr, names))}.")
    warning.names = names
    warnings.warn(warning, stacklevel=_depth_of_caller())


def _seconds_until(retry_after: str) -> float | None:
    """Return the seconds that a `Retry-After` header names, as a number or as a date, or None if it names none."""
    with suppress(ValueError):
        seconds = float(retry_after)
        return max(seconds, 0) if math.isfinite(seconds) else None
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    return None


def _depth_of_caller() -> int:
    """Return the `stacklevel` of the first frame outside this package, so that a warning names the user's line."""
    frame, depth = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, depth = frame.f_back, depth + 1
    return depth
