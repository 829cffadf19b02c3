"""The HTTP client that the commands use, and the errors that end a command."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from skulens.cli.output import progress_reporter
from skulens.core import limits
from skulens.core.settings import read_settings

DEFAULT_PORT = 8000

Json = dict[str, Any]

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_BUSY_CODES = ("busy", "rate_limited")
_BUSY_RETRIES = 5
_MAX_RETRY_AFTER = 120  # seconds


class Failure(Exception):
    """An error that ends a command. Its message is one line for the user."""


class Unreachable(Failure):
    """A failure to get any answer from the service."""


class Refused(Failure):
    """A failure that the service itself reported, as a problem document."""

    def __init__(self, status: int, problem: Json, retry_after: int = 0) -> None:
        super().__init__(problem["detail"])
        self.retry_after = retry_after
        self.status = status
        self.problem = problem


class Client:
    """A connection to the service.

    With no `url` or `key`, it uses the address and the admin key that `serve` left in the data folder.
    """

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        settings = read_settings()
        address_file = settings.address_file
        saved_url = address_file.read_text(encoding="utf-8").strip() if address_file.is_file() else None
        url = url or saved_url or f"http://127.0.0.1:{DEFAULT_PORT}"
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        try:
            local = self.url == saved_url or httpx.URL(self.url).host in _LOOPBACK
        except httpx.InvalidURL as error:
            raise Failure(f"{url} is not a URL: {error}.") from error
        key = key or (settings.admin_key and settings.admin_key.get_secret_value()) or None
        self._key = key or (settings.saved_admin_key() if local else None)  # the saved key never leaves this machine
        if self._key and not (self._key.isascii() and self._key.isprintable()):
            raise Failure("The API key holds characters that no key has. Copy it again.")
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self._key.strip()}"} if self._key else None,
            timeout=httpx.Timeout(3600, connect=10),
            trust_env=not local,  # no proxy for this machine
        )

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Send a request, and return the answer's JSON, or None if it has no body.

        `options` are those of `httpx.request`. Text in `params`, `data` and `json` goes through `as_utf8`. A request
        that finds the service busy is retried a few times. Any other error raises `Failure`.
        """
        for part in options.keys() & {"params", "data", "json"}:
            options[part] = {name: _sendable(value) for name, value in options[part].items()}
        for _ in range(_BUSY_RETRIES):
            try:
                return self._send(method, path, **options)
            except Refused as refusal:
                if refusal.problem.get("code") not in _BUSY_CODES or refusal.retry_after > _MAX_RETRY_AFTER:
                    raise
                time.sleep(refusal.retry_after)
        return self._send(method, path, **options)

    def submit(self, path: str, **options: Any) -> Json:
        """POST a request with an idempotency key, so that it makes one job however often it is retried."""
        return dict(self.call("POST", path, headers={"Idempotency-Key": uuid.uuid4().hex}, **options))

    def upload_images(self, path: str, files: Sequence[Path], **fields: str | None) -> Any:
        """POST pictures as `images`, with the form fields that are not None, and return the answer."""
        if len(files) > limits.IMAGES or sum(file.stat().st_size for file in files) > limits.UPLOAD_BYTES:
            limit = f"{limits.IMAGES} images and {limits.UPLOAD_BYTES // 2**20} MiB"
            raise Refused(413, {"detail": f"{files[0]}: one request takes at most {limit}."})
        images = [("images", (as_utf8(file.name), file.read_bytes())) for file in files]
        return self.call("POST", path, data=without_none(**fields), files=images)

    def items(self, path: str, **parameters: str) -> list[Json]:
        """Return the items of every page of a list."""
        parameters["limit"] = str(limits.PAGE_ITEMS)
        items: list[Json] = []
        while True:
            page = self.call("GET", path, params=parameters)
            items += page["items"]
            if not page["next"]:
                return items
            parameters["cursor"] = page["next"]

    def wait_until_ready(self) -> str:
        """Wait until the service has loaded its model, which a first start downloads, and return the model's id."""
        with progress_reporter(hidden_at_first=True) as report:
            while True:
                try:
                    return str(self._send("GET", "/readyz")["model"])
                except Refused as refusal:
                    if refusal.problem.get("code") != "model_loading":
                        raise
                    report(refusal.problem["progress"]["message"], refusal.problem["progress"]["fraction"])
                time.sleep(0.5)

    @contextmanager
    def streaming(self, path: str) -> Iterator[httpx.Response]:
        """Yield a successful answer whose body is still to be read, or raise `Failure`."""
        with self._translate_errors(), self._http.stream("GET", path) as response:
            if not response.is_success:
                response.read()
                self._parse(response)
            yield response

    def _send(self, method: str, path: str, **options: Any) -> Any:
        with self._translate_errors():
            return self._parse(self._http.request(method, path, **options))

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Turn connection errors into `Unreachable`."""
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol) as error:
            detail = f"Cannot reach skulens at {self.url}. Start it with `skulens serve`, or give its --url."
            raise Unreachable(detail) from error
        except httpx.TransportError as error:
            raise Unreachable(f"skulens at {self.url} stopped answering ({type(error).__name__}).") from error

    def _parse(self, response: httpx.Response) -> Any:
        """Return a successful answer's JSON, or raise the `Failure` that explains the answer."""
        if response.status_code == 204:
            return None
        if response.status_code == 401:
            cause = "does not know this API key" if self._key else "needs an API key"
            raise Failure(f"skulens at {self.url} {cause}. Set SKULENS_KEY, or give --key.")
        media_type = response.headers.get("content-type", "")
        if media_type.startswith("application/problem+json"):
            raise Refused(response.status_code, response.json(), int(response.headers.get("retry-after", 0)))
        if not response.is_success or not media_type.startswith("application/json"):
            raise Failure(f"{self.url} answered {response.status_code}, and not as skulens does. Check --url.")
        return response.json()


def as_utf8(text: str) -> str:
    """Replace the bytes of a file name or an argument that are not UTF-8, as those cannot be sent."""
    return os.fsencode(text).decode(errors="replace")


def segment(text: str) -> str:
    """Escape a code or an id for use in a URL's path. Dots are escaped too, or `..` would name the parent."""
    return quote(as_utf8(text), safe="").replace(".", "%2E")


def without_none(**fields: Any) -> Json:
    """Return the fields that were given a value."""
    return {name: value for name, value in fields.items() if value is not None}


def _sendable(value: Any) -> Any:
    """Apply `as_utf8` to a text, or to each text of a list."""
    if isinstance(value, list):
        return [_sendable(item) for item in value]
    return as_utf8(value) if isinstance(value, str) else value
