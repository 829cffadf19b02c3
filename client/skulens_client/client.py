"""The client itself."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from typing import Any, Self

import httpx

from skulens_client import waiting
from skulens_client.connection import Connection, Fields
from skulens_client.files import File, Files
from skulens_client.resources.base import as_box
from skulens_client.resources.catalogue import Assortments, References, Skus
from skulens_client.resources.history import Changes
from skulens_client.resources.imports import Exports, Imports
from skulens_client.resources.jobs import Jobs
from skulens_client.resources.models import Models
from skulens_client.resources.planograms import Planograms, Shelves
from skulens_client.resources.reports import Reports
from skulens_client.resources.scans import Scans
from skulens_client.results import Detections, Json, Lookup, Progress, Readiness, Scan
from skulens_client.retry import Retry

Boxes = Iterable[Iterable[float]]

_DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """A connection to a skulens service. Threads may share one.

    Args:
        url: The service's address. The default is `SKULENS_URL`, or else http://127.0.0.1:8000.
        key: An API key. The default is `SKULENS_KEY`.
        timeout: The seconds for which one request may go without sending or receiving anything.
        retry: How failed requests are sent again. The default is `Retry()`.
        transport: An httpx transport, for certificates or a proxy of your own, or to stand in for the service.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 300,
        retry: Retry | None = None,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        url = url or os.environ.get("SKULENS_URL") or _DEFAULT_URL
        key = os.environ.get("SKULENS_KEY", "") if key is None else key
        connection = Connection(url, key, timeout=timeout, retry=retry or Retry(), transport=transport)
        self._connection = connection
        self.url = connection.url
        self.scans = Scans(connection)
        self.skus = Skus(connection)
        self.references = References(connection)
        self.assortments = Assortments(connection)
        self.changes = Changes(connection)
        self.planograms = Planograms(connection)
        self.shelves = Shelves(connection)
        self.reports = Reports(connection)
        self.imports = Imports(connection)
        self.exports = Exports(connection)
        self.jobs = Jobs(connection)
        self.models = Models(connection)

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the open connections. The client cannot be used afterwards."""
        self._connection.close()

    def scan(
        self,
        images: Files,
        *,
        store: str | None = None,
        shelf: str | None = None,
        taken_at: date | str | None = None,
        assortment: str | None = None,
        planogram: str | None = None,
        boxes: Boxes | None = None,
        details: bool = False,
        idempotency_key: str | None = None,
        wait: bool = True,
        timeout: float | None = waiting.SCAN_SECONDS,
        progress: Callable[[Scan], object] | None = None,
    ) -> Scan:
        """Find, name and count the products on a shelf, and return the scan once it has succeeded.

        Args:
            images: One photo, or up to 20 that overlap.
            store: The store's name, by which scans are listed and reported.
            shelf: The shelf's name. A shelf that is set up gives the assortment and the planogram.
            taken_at: When the photo was taken. A time with no offset is UTC, and the default is now.
            assortment: What the shelf should carry, which gives the missing and the misplaced SKUs.
            planogram: What the shelf is checked against.
            boxes: For one photo, each product's `[x, y, width, height]`, in the detector's place.
            details: Whether counts and matches have their SKUs' labels and barcodes.
            idempotency_key: Your own name for this scan, so that sending it again makes no second one.
            wait: If false, the scan is returned as soon as it is accepted.
            timeout: The seconds after which `WaitTimeout` is raised, or None for no limit.
            progress: Is given the unfinished scan about once a second.

        Raises:
            ScanFailed: The scan was accepted, and then failed.
        """
        data = {
            "store": store,
            "shelf": shelf,
            "taken_at": taken_at,
            "assortment": assortment,
            "planogram": planogram,
            "boxes": _boxes_field(boxes),
            "details": details,
        }
        return waiting.Wait(self._connection, Scan, timeout, progress).start(
            "/v1/scans",
            wait=wait,
            params={"details": details},
            data=data,
            files={"images": images},
            idempotency_key=idempotency_key,
        )

    def lookup(
        self,
        images: Files,
        *,
        k: int | None = None,
        assortment: str | None = None,
        boxes: Boxes | None = None,
        details: bool = False,
    ) -> Lookup:
        """Return up to `k` SKUs for each of up to 500 crops, or for each of the `boxes` on one image.

        An unusable image spoils only its own result, but if all are unusable, `InvalidRequest` is raised.
        """
        data = {"k": k, "assortment": assortment, "boxes": _boxes_field(boxes), "details": details}
        return Lookup.model_validate(self.request("POST", "/v1/lookup", data=data, files={"images": images}))

    def detect(self, image: File, *, min_score: float | None = None) -> Detections:
        """Return the boxes of the products on a photo, without naming them. Nothing is stored."""
        answer = self.request("POST", "/v1/detect", data={"min_score": min_score}, files={"image": image})
        return Detections.model_validate(answer)

    def wait_until_ready(
        self, *, timeout: float | None = waiting.READY_SECONDS, progress: Callable[[Progress], object] | None = None
    ) -> Readiness:
        """Return the active models once the service has loaded them. A first start downloads its encoder."""
        return waiting.wait_until_ready(self._connection, timeout, progress)

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Fields | None = None,
        json: Any = None,
        data: Fields | None = None,
        files: Mapping[str, Files] | None = None,
        headers: Mapping[str, str] | None = None,
        idempotency_key: str | None = None,
    ) -> Any:
        """Call any route, with the usual retries and errors, and return its JSON, or None if it has no body.

        `params` is the query, and `data` and `files` are a form. Values of None are left out of the query and the form.
        """
        return self._connection.request(
            method,
            path,
            params=params,
            json=json,
            data=data,
            files=files,
            headers=headers,
            idempotency_key=idempotency_key,
        )

    def paginate(self, path: str, *, params: Fields | None = None) -> Iterator[Json]:
        """Yield the items of any list, and fetch its pages as they are needed."""
        return self._connection.paginate(path, params)

    def read(self, path: str, *, params: Fields | None = None) -> bytes:
        """Return the body of any route that answers with a file, such as a picture."""
        return self._connection.read(path, params)

    def download(
        self,
        path: str,
        target: str | os.PathLike[str],
        *,
        params: Fields | None = None,
        progress: Callable[[int, int | None], object] | None = None,
    ) -> None:
        """Save the body of any route as the file `target`, which is replaced only once the new one is whole.

        `progress` is given the number of bytes so far, and their total if that is known.
        """
        self._connection.download(path, target, params, progress)


def _boxes_field(boxes: Boxes | None) -> str | None:
    return None if boxes is None else json.dumps([as_box(box) for box in boxes])
