"""Finding the service and a key for it, and talking to it."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import httpx
import typer

from skulens.cli.output import progress_bar
from skulens.core import limits
from skulens.core.settings import read_settings

DEFAULT_PORT = 8000

Url = Annotated[
    str | None, typer.Option(envvar="SKULENS_URL", help="The service.", show_default="the one on this machine")
]
Key = Annotated[str | None, typer.Option(envvar="SKULENS_KEY", help="An API key.", show_default="the saved admin key")]

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_BUSY_TRIES = 5
_LONGEST_WAIT = 120  # seconds


class Failure(Exception):
    """Ends a command. Its message is one line for the user."""


class Unreachable(Failure):
    pass


class Refused(Failure):
    """The service answered with a problem."""

    def __init__(self, status: int, problem: dict[str, Any], retry_after: int = 0) -> None:
        super().__init__(problem["detail"])
        self.retry_after = retry_after
        self.status = status
        self.problem = problem


class Client:
    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        settings = read_settings()
        own = settings.address_file.read_text(encoding="utf-8").strip() if settings.address_file.is_file() else None
        url = url or own or f"http://127.0.0.1:{DEFAULT_PORT}"
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        try:
            local = self.url == own or httpx.URL(self.url).host in _LOOPBACK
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
        """The answer's JSON, or None. Waits a little for a busy service. Raises `Failure`."""
        for _ in range(_BUSY_TRIES):
            try:
                return self._send(method, path, **options)
            except Refused as refusal:
                if refusal.problem.get("code") not in ("busy", "rate_limited") or refusal.retry_after > _LONGEST_WAIT:
                    raise
                time.sleep(refusal.retry_after)
        return self._send(method, path, **options)

    def upload(self, path: str, files: Sequence[Path], **fields: str | None) -> Any:
        if len(files) > limits.IMAGES or sum(file.stat().st_size for file in files) > limits.UPLOAD_BYTES:
            limit = f"{limits.IMAGES} images and {limits.UPLOAD_BYTES // 2**20} MiB"
            raise Refused(413, {"detail": f"{files[0]}: one request takes at most {limit}."})
        return self.call(
            "POST",
            path,
            data={name: as_utf8(value) for name, value in fields.items() if value is not None},
            files=[("images", (as_utf8(file.name), file.read_bytes())) for file in files],
        )

    def items(self, path: str, **parameters: str) -> Iterator[dict[str, Any]]:
        """Every item of a list."""
        parameters = {name: as_utf8(value) for name, value in parameters.items()} | {"limit": str(limits.PAGE_ITEMS)}
        while True:
            page = self.call("GET", path, params=parameters)
            yield from page["items"]
            if not page["next"]:
                return
            parameters["cursor"] = page["next"]

    def wait_until_ready(self) -> str:
        """On a first start, the model is still being downloaded. Returns its id."""
        with progress_bar(count=False) as bar:
            task = bar.add_task("", total=1, visible=False)
            while True:
                try:
                    return str(self._send("GET", "/readyz")["model"])
                except Refused as refusal:
                    if refusal.problem.get("code") != "model_loading":
                        raise
                    progress = refusal.problem["progress"]
                    bar.update(task, completed=progress["fraction"], description=progress["message"], visible=True)
                time.sleep(0.5)

    @contextmanager
    def streaming(self, path: str) -> Iterator[httpx.Response]:
        """A successful answer, whose body is still to be read. Raises `Failure`."""
        with self._reaching(), self._http.stream("GET", path) as response:
            if not response.is_success:
                response.read()
                self._read(response)
            yield response

    def _send(self, method: str, path: str, **options: Any) -> Any:
        with self._reaching():
            return self._read(self._http.request(method, path, **options))

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol) as error:
            detail = f"Cannot reach skulens at {self.url}. Start it with `skulens serve`, or give its --url."
            raise Unreachable(detail) from error
        except httpx.TransportError as error:
            raise Unreachable(f"skulens at {self.url} stopped answering ({type(error).__name__}).") from error

    def _read(self, response: httpx.Response) -> Any:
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
    """A file name or an argument, with bytes that are not UTF-8 replaced: they cannot be sent."""
    return os.fsencode(text).decode(errors="replace")


def segment(text: str) -> str:
    """A code or an id, as part of a path. Dots are escaped too, or `..` would name the path above."""
    return quote(as_utf8(text), safe="").replace(".", "%2E")
