"""Downloads of the pictures that a table names by URL. The command line does this, as the service fetches no URL."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote
from zipfile import ZipFile

import httpx

from skulens.cli.output import progress_bar
from skulens.core import limits
from skulens.imports.contents import FAILED, fetched_name

_THREADS = 8
_BATCH_SIZE = 64
_TIMEOUT_SECONDS = 120  # for one picture
_ATTEMPTS = 3
_TRANSIENT_STATUSES = (429, 500, 502, 503, 504)


def fetch_into(zip_file: Path, urls: Sequence[str]) -> None:
    """Download pictures and add them to a ZIP.

    The reason for a failure is stored in the picture's place, for the service to report with the rows that it spoils.
    """
    headers = {"User-Agent": f"skulens/{version('skulens')}"}
    with (
        ZipFile(zip_file, "a") as archive,
        httpx.Client(headers=headers, follow_redirects=True, timeout=30) as web,  # it holds no API key
        ThreadPoolExecutor(_THREADS) as pool,
        progress_bar() as bar,
    ):
        task = bar.add_task("Fetching pictures", total=len(urls))
        for start in range(0, len(urls), _BATCH_SIZE):
            batch = urls[start : start + _BATCH_SIZE]
            for url, found in zip(batch, pool.map(lambda url: _fetch(web, url), batch), strict=True):
                archive.writestr(fetched_name(url) + (FAILED if isinstance(found, str) else ""), found)
                bar.advance(task)


def over_http(url: str) -> str:
    """Return the public HTTPS address of a `gs://` URL, and any other URL as it is."""
    return f"https://storage.googleapis.com/{quote(url.removeprefix('gs://'))}" if url.startswith("gs://") else url


def _fetch(web: httpx.Client, url: str) -> bytes | str:
    """Return the picture's bytes, or a message that says why it could not be fetched."""
    for attempt in range(_ATTEMPTS):
        time.sleep(attempt)
        try:
            with web.stream("GET", over_http(url)) as response:
                if response.is_success:
                    return _read_body(response)
            cause = f"the server answered {response.status_code}"
            if response.status_code not in _TRANSIENT_STATUSES:
                break
        except (httpx.UnsupportedProtocol, httpx.InvalidURL, UnicodeError):
            return "It is not a usable http, https or gs URL."
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
    remedy = " Copy a private bucket into the table's folder, and import that." if url.startswith("gs://") else ""
    return f"It could not be fetched: {cause.rstrip('.')}.{remedy}"


def _read_body(response: httpx.Response) -> bytes | str:
    """Return the body's bytes, or a message if it is too large or too slow."""
    content, deadline = bytearray(), time.monotonic() + _TIMEOUT_SECONDS
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > limits.FETCHED_BYTES or time.monotonic() > deadline:
            return f"It is over {limits.FETCHED_BYTES // 2**20} MiB, or took over {_TIMEOUT_SECONDS} seconds to fetch."
    return bytes(content)
