"""The methods of `client.scans`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date

from skulens_client.connection import given
from skulens_client.resources.base import Resource, as_box, as_list
from skulens_client.results import Compliance, Item, Scan, ScanSummary
from skulens_client.waiting import SCAN_SECONDS, Wait


class Scans(Resource):
    """Scans that have been sent. `Client.scan` sends a new one."""

    _ROUTE = "/v1/scans"

    def get(self, scan_id: str, *, details: bool = False) -> Scan:
        """Return a scan as it is now. With `details`, its SKUs have their labels and barcodes."""
        return Scan.model_validate(self._connection.request("GET", self._path(scan_id), params={"details": details}))

    def wait(
        self,
        scan_id: str,
        *,
        details: bool = False,
        timeout: float | None = SCAN_SECONDS,
        progress: Callable[[Scan], object] | None = None,
    ) -> Scan:
        """Return a scan once it has succeeded. Raise `ScanFailed` if it fails, or `WaitTimeout` after `timeout`.

        `progress` is given the unfinished scan about once a second.
        """
        return Wait(self._connection, Scan, timeout, progress).finish(scan_id, params={"details": details})

    def list(
        self,
        *,
        store: str | None = None,
        shelf: str | None = None,
        start: date | str | None = None,
        end: date | str | None = None,
    ) -> Iterator[ScanSummary]:
        """Yield scans, the most recently taken first. `start` and `end` are days or times, and both are included."""
        params = {"store": store, "shelf": shelf, "from": start, "to": end}
        return map(ScanSummary.model_validate, self._connection.paginate(self._ROUTE, params))

    def compliance(self, scan_id: str) -> Compliance:
        """Return a scan's comparison with its planogram, and what to do about its faults."""
        return Compliance.model_validate(self._connection.request("GET", self._path(scan_id, "compliance")))

    def photo(self, scan_id: str, number: int = 0, *, size: int | None = None) -> bytes:
        """Return one of a scan's photos as a JPEG, of at most `size` pixels a side if that is given."""
        return self._connection.read(self._path(scan_id, "photos", str(number)), {"size": size})

    def correct(self, scan_id: str, item_ids: str | Iterable[str], *, sku: str | None) -> Scan:
        """Set the SKU of some items, and return the scan with its new counts. None means "not one of ours"."""
        body = {"items": as_list(item_ids), "sku": sku}
        return Scan.model_validate(self._connection.request("PATCH", self._path(scan_id, "items"), json=body))

    def add_item(self, scan_id: str, box: Sequence[float], *, photo: int = 0, sku: str | None = None) -> Item:
        """Add a product that the scan missed, and return it. Without `sku`, it is recognised."""
        body = given(box=as_box(box), photo=photo, sku=sku)
        return Item.model_validate(self._connection.request("POST", self._path(scan_id, "items"), json=body))

    def move_item(self, scan_id: str, item_id: str, box: Sequence[float]) -> Item:
        """Give an item another box, and return it. It is recognised again, unless a person has set its SKU."""
        path = self._path(scan_id, "items", item_id)
        return Item.model_validate(self._connection.request("PATCH", path, json={"box": as_box(box)}))

    def remove_item(self, scan_id: str, item_id: str) -> None:
        """Remove an item that is no product, or that counts one twice."""
        self._connection.request("DELETE", self._path(scan_id, "items", item_id))

    def confirm(self, scan_id: str) -> Scan:
        """Vouch for a scan, and return it. Its corrected items become references."""
        return Scan.model_validate(self._connection.request("POST", self._path(scan_id, "confirm")))

    def retry(self, scan_id: str) -> Scan:
        """Queue a failed scan again, and return it without waiting."""
        return Scan.model_validate(self._connection.request("POST", self._path(scan_id, "retry")))

    def delete(self, scan_id: str) -> None:
        """Delete a scan and its photos."""
        self._connection.request("DELETE", self._path(scan_id))
