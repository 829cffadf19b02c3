"""The commands' use of `skulens_client`: where the service is, how arguments are sent, and how errors are put."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import httpx

import skulens_client
from skulens.cli.output import progress_reporter
from skulens.core import limits
from skulens.core.settings import read_settings
from skulens_client import (
    ConnectionFailed,
    InvalidRequest,
    Retry,
    SkulensError,
    Unauthorized,
    UnexpectedResponse,
    quote_segment,
)

DEFAULT_PORT = 8000

Json = dict[str, Any]

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_TIMEOUT_SECONDS = 3600
_RETRY = Retry(connect=False)  # a person would rather hear at once that the service is down


class Failure(Exception):
    """An error that ends a command. Its message is one line for the user."""


class Client:
    """A connection to the service, whose typed client is `api`. The methods here return JSON, which commands print.

    With no `url` or `key`, it uses the address and the admin key that `serve` left in the data folder.
    """

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        settings = read_settings()
        address_file = settings.address_file
        saved_url = address_file.read_text(encoding="utf-8").strip() if address_file.is_file() else None
        url = url or saved_url or f"http://127.0.0.1:{DEFAULT_PORT}"
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        try:
            is_loopback = httpx.URL(self.url).host in _LOOPBACK
        except httpx.InvalidURL as error:
            raise Failure(f"{url} is not a URL: {error}.") from error
        local = is_loopback or self.url == saved_url
        key = key or (settings.admin_key and settings.admin_key.get_secret_value()) or None
        key = key or (settings.saved_admin_key() if local else None)  # the saved key never leaves this machine
        # No proxy is used for this machine. The typed client knows that only of a loopback address.
        transport = httpx.HTTPTransport(trust_env=False) if local and not is_loopback else None
        try:
            self.api = skulens_client.Client(
                url, key or "", timeout=_TIMEOUT_SECONDS, retry=_RETRY, transport=transport
            )
        except ValueError as error:
            raise Failure(str(error)) from error

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Send a request, and return the answer's JSON, or None if it has no body.

        `options` are those of `skulens_client.Client.request`. Text in `params`, `data` and `json` goes through
        `as_utf8`.
        """
        for part in options.keys() & {"params", "data", "json"}:
            options[part] = _sendable(options[part])
        return self.api.request(method, path, **options)

    def submit(self, path: str, **options: Any) -> Json:
        """POST a request that makes something, such as a job, and return that."""
        return dict(self.call("POST", path, **options))

    def upload_images(self, path: str, files: Sequence[Path], **fields: str | None) -> Any:
        """POST pictures as `images`, with the form fields that are not None, and return the answer."""
        if len(files) > limits.IMAGES or sum(file.stat().st_size for file in files) > limits.UPLOAD_BYTES:
            limit = f"{limits.IMAGES} images and {limits.UPLOAD_BYTES // 2**20} MiB"
            problem = {"code": "request_too_large", "detail": f"{files[0]}: one request takes at most {limit}."}
            raise InvalidRequest(self.url, 413, problem)
        return self.call("POST", path, data=fields, files={"images": files})

    def items(self, path: str, **parameters: object) -> list[Json]:
        """Return the items of every page of a list."""
        return list(self.api.paginate(path, params=_sendable(parameters) | {"limit": limits.PAGE_ITEMS}))

    def wait_until_ready(self) -> str:
        """Wait until the service has loaded its model, which a first start downloads, and return the model's id."""
        with progress_reporter(hidden_at_first=True) as report:
            return self.api.wait_until_ready(timeout=None, progress=lambda now: report(now.message, now.fraction)).model


def explain(error: SkulensError) -> str:
    """Return one line that gives an error's cause, and its remedy on the command line."""
    if isinstance(error, Unauthorized):
        cause = "needs an API key" if error.code == "missing_key" else "does not know this API key, or it has expired"
        return f"skulens at {error.url} {cause}. Set SKULENS_KEY, or give --key."
    if isinstance(error, ConnectionFailed) and not error.sent:
        return f"Cannot reach skulens at {error.url}. Start it with `skulens serve`, or give its --url."
    if isinstance(error, UnexpectedResponse):
        return f"{error.detail} Check --url."
    return error.detail


def as_utf8(text: str) -> str:
    """Replace the bytes of a file name or an argument that are not UTF-8, as those cannot be sent."""
    return os.fsencode(text).decode(errors="replace")


def segment(text: str) -> str:
    """Escape a code or an id from the command line for use in a URL's path."""
    return quote_segment(as_utf8(text))


def without_none(**fields: Any) -> Json:
    """Return the fields that were given a value."""
    return {name: value for name, value in fields.items() if value is not None}


def _sendable(value: Any) -> Any:
    """Apply `as_utf8` to a text, or to each text in a list or among a dictionary's values."""
    if isinstance(value, dict):
        return {name: _sendable(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_sendable(item) for item in value]
    return as_utf8(value) if isinstance(value, str) else value
