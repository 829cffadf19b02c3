"""Downloading the pictures that a table names by URL. That happens here, as the service never fetches one."""

import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from urllib.parse import quote
from zipfile import ZipFile

import httpx

from skulens.cli.output import progress_bar
from skulens.core import limits
from skulens.imports.contents import FAILED, fetched_name

_THREADS = 8
_AT_A_TIME = 64
_SECONDS = 120  # for one picture
_TRIES = 3
_PASSING = (429, 500, 502, 503, 504)


def fetch_into(archive: ZipFile, urls: Collection[str]) -> None:
    """A failure goes in too, for the service to report with the rows that it spoils."""
    headers, waiting = {"User-Agent": f"skulens/{version('skulens')}"}, list(urls)
    with (
        httpx.Client(headers=headers, follow_redirects=True, timeout=30) as web,  # it holds no API key
        ThreadPoolExecutor(_THREADS) as fetchers,
        progress_bar() as bar,
    ):
        task = bar.add_task("Fetching pictures", total=len(waiting))
        for start in range(0, len(waiting), _AT_A_TIME):
            some = waiting[start : start + _AT_A_TIME]
            for url, found in zip(some, fetchers.map(lambda url: _fetch(web, url), some), strict=True):
                archive.writestr(fetched_name(url) + FAILED * isinstance(found, str), found)
                bar.advance(task)


def over_http(url: str) -> str:
    return f"https://storage.googleapis.com/{quote(url.removeprefix('gs://'))}" if url.startswith("gs://") else url


def _fetch(web: httpx.Client, url: str) -> bytes | str:
    """The picture, or why there is none."""
    for tried in range(_TRIES):
        time.sleep(tried)
        try:
            with web.stream("GET", over_http(url)) as response:
                if response.is_success:
                    return _body(response)
            cause = f"the server answered {response.status_code}"
            if response.status_code not in _PASSING:
                break
        except (httpx.UnsupportedProtocol, httpx.InvalidURL, UnicodeError):
            return "It is not a usable http, https or gs URL."
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
    remedy = " Copy a private bucket into the table's folder, and import that." * url.startswith("gs://")
    return f"It could not be fetched: {cause.rstrip('.')}.{remedy}"


def _body(response: httpx.Response) -> bytes | str:
    content, deadline = bytearray(), time.monotonic() + _SECONDS
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > limits.FETCHED_BYTES or time.monotonic() > deadline:
            return f"It is over {limits.FETCHED_BYTES // 2**20} MiB, or took over {_SECONDS} seconds to fetch."
    return bytes(content)
