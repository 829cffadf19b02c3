"""The one place that speaks HTTP. It sends requests, retries them, and follows the pages of a list."""

import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from skulens_client.errors import ConnectionFailed, SkulensError
from skulens_client.files import Files, multipart
from skulens_client.responses import read_error, read_json, warn_of_ignored_parameters
from skulens_client.results import Json
from skulens_client.retry import Retry, is_repeatable, pause_before_retry, takes_idempotency_key

T = TypeVar("T")
Fields = Mapping[str, Any]

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_CONNECT_SECONDS = 10
# The service closes an idle connection after 5 seconds, and a write that met the closing could not be retried.
_POOL = httpx.Limits(max_connections=100, keepalive_expiry=3)
_FIRST_PAGE_ITEMS = 100  # so that a look at the newest few is cheap
_PAGE_ITEMS = 1_000
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)


class Connection:
    """A pool of connections to one service, which threads may share."""

    def __init__(
        self, url: str, key: str, *, timeout: float, retry: Retry, transport: httpx.BaseTransport | None
    ) -> None:
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self.retry = retry
        self.timeout = timeout
        try:
            address = httpx.URL(self.url)
        except httpx.InvalidURL as error:
            raise ValueError(f"{url} is not a URL: {error}.") from error
        if address.scheme not in ("http", "https") or not address.host:
            raise ValueError(f"{url} is not a URL: it must start with http:// or https://, and name a host.")
        key = key.strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("The API key holds characters that no key has. Copy it again.")
        self._http = httpx.Client(
            base_url=self.url,
            headers={"User-Agent": "skulens-client"} | ({"Authorization": f"Bearer {key}"} if key else {}),
            limits=_POOL,
            transport=transport,
            trust_env=address.host not in _LOOPBACK,  # no proxy for this machine
        )

    def close(self) -> None:
        """Close the open connections."""
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Send a request, and return the answer's JSON, or None if it has no body. `options` are those of `_send`."""
        return self._send(method, path, partial(read_json, self.url), **options)

    def paginate(self, path: str, params: Fields | None = None) -> Iterator[Json]:
        """Yield the items of a list, and fetch each page only when its first item is needed."""
        params = given(**params or {})
        page = self.request("GET", path, params={"limit": _FIRST_PAGE_ITEMS} | params)
        yield from self.items_from(page, path, params)

    def items_from(self, page: Json, path: str, params: Fields) -> Iterator[Json]:
        """Yield the items of a page that has been fetched, and then those of the pages after it."""
        yield from page["items"]
        while page["next"]:
            page = self.request("GET", path, params={"limit": _PAGE_ITEMS, **params, "cursor": page["next"]})
            yield from page["items"]

    def read(self, path: str, params: Fields | None = None) -> bytes:
        """Return the body of the answer to a GET."""
        return self._send("GET", path, httpx.Response.read, params=params)

    def download(
        self,
        path: str,
        target: str | os.PathLike[str],
        params: Fields | None = None,
        progress: Callable[[int, int | None], object] | None = None,
    ) -> None:
        """Save the body of the answer to a GET. An existing file is replaced only once the new one is whole."""
        unfinished = Path(f"{os.fspath(target)}.partial")

        def save(response: httpx.Response) -> None:
            total = int(response.headers.get("content-length", 0)) or None
            with unfinished.open("wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    if progress:
                        progress(response.num_bytes_downloaded, total)

        try:
            self._send("GET", path, save, params=params)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)

    def _send(
        self,
        method: str,
        path: str,
        consume: Callable[[httpx.Response], T],
        *,
        params: Fields | None = None,
        json: Any = None,
        data: Fields | None = None,
        files: Mapping[str, Files] | None = None,
        headers: Mapping[str, str] | None = None,
        idempotency_key: str | None = None,
        hold: int = 0,
        timeout: float | None = None,
        retry: Retry | None = None,
    ) -> T:
        """Send a request until it succeeds or must not be repeated, and return what `consume` makes of the answer.

        `hold` is the seconds of `Prefer: wait`, which are added to the timeout.
        """
        if not path.startswith("/"):  # a whole URL would take the key to another host
            raise ValueError(f"A path must start with a slash, as /v1/skus does, and {path!r} does not.")
        method, route = method.upper(), path.partition("?")[0]
        url = httpx.URL(path).copy_merge_params(_as_text(params))
        all_headers = httpx.Headers(headers)
        if takes_idempotency_key(method, route):
            all_headers.setdefault("Idempotency-Key", idempotency_key or uuid.uuid4().hex)
        elif idempotency_key:
            raise ValueError(f"{method} {route} does not honour an idempotency key.")
        if hold:
            all_headers["Prefer"] = f"wait={hold}"
        seconds = (timeout or self.timeout) + hold
        timeouts = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        # A conditional write that had been carried out would be refused, as if someone else had changed the record.
        repeatable = is_repeatable(method, route) and "If-Match" not in all_headers
        with multipart(files or {}) as parts:
            # httpx rewinds a form's files each time that the request is sent.
            request = self._http.build_request(
                method, url, json=json, data=_as_text(data), files=parts, headers=all_headers, timeout=timeouts
            )
            return self._retrying(request, consume, retry or self.retry, repeatable=repeatable)

    def _retrying(
        self, request: httpx.Request, consume: Callable[[httpx.Response], T], retry: Retry, *, repeatable: bool
    ) -> T:
        retried, was_sent = 0, False
        while True:
            try:
                return self._attempt(request, consume)
            except SkulensError as error:
                was_sent |= not isinstance(error, ConnectionFailed) or error.sent
                pause = pause_before_retry(retry, error, retried=retried, repeatable=repeatable)
                if pause is None and was_sent and error.code == "unreachable":  # an earlier attempt may have arrived
                    raise ConnectionFailed(self.url, "it cannot be reached any more", sent=True) from error
                if pause is None:
                    raise
            time.sleep(pause)
            retried += 1

    def _attempt(self, request: httpx.Request, consume: Callable[[httpx.Response], T]) -> T:
        try:
            with closing(self._http.send(request, stream=True)) as response:
                warn_of_ignored_parameters(response)
                if not response.is_success:
                    raise read_error(self.url, response)
                return consume(response)
        except _NEVER_SENT as error:
            raise ConnectionFailed(self.url, str(error) or type(error).__name__, sent=False) from error
        except httpx.RequestError as error:
            raise ConnectionFailed(self.url, type(error).__name__, sent=True) from error


def quote_segment(text: str) -> str:
    """Escape a code, a name or an id for use in a path. Dots are escaped too, or `..` would name the parent."""
    return quote(text, safe="").replace(".", "%2E")


def given(**fields: Any) -> Json:
    """Return the fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def _as_text(fields: Fields | None) -> Json:
    """Return the fields of a query or a form that are not None, with dates and times in ISO 8601."""
    return {
        name: value.isoformat() if isinstance(value, date) else value for name, value in given(**fields or {}).items()
    }
