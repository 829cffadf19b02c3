"""The made-up stores that `skulens demo --stores` leaves, so that the reports have something to show."""

from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

from skulens.cli.client import Client, Failure, segment
from skulens.cli.output import say
from skulens.cli.scan import scan_photos
from skulens.vision import packages

_NAME = "demo"  # of the planogram
_SHELF = "Breakfast"
_COFFEE, _MILK, _, _, _, _CHOCOLATE = packages.PACKAGES
_STOCKED = dict.fromkeys([4, 5], _CHOCOLATE)
# For each store and week, oldest first: the places, in reading order, that hold another package or none.
_VISITS: dict[str, list[dict[int, packages.Package | None]]] = {
    "Demo North": [{**_STOCKED}, {**_STOCKED, 2: None}, {**_STOCKED}],
    "Demo Harbour": [{**_STOCKED, 7: None}, {1: None, 7: None}, {7: _COFFEE, 8: _COFFEE}],
    "Demo Airport": [{4: _MILK, 5: _MILK}, {**_STOCKED, 12: None, 13: None}, {**_STOCKED, 12: None}],
}


def leave_stores(client: Client, codes: dict[packages.Package, str], folder: Path) -> None:
    """Set up a planogram and a shelf in each store, and scan a drawing of each for each of a few weeks."""
    rows = [
        [{"sku": codes.get(package), "facings": facings, "stacked": stacked} for package, facings, stacked in row]
        for row in packages.PLAN
    ]
    client.call("PUT", f"/v1/planograms/{_NAME}", json={"rows": rows, "version": 0})
    for package, code in codes.items():
        labels = client.call("GET", f"/v1/skus/{segment(code)}")["labels"]
        client.call("PATCH", f"/v1/skus/{segment(code)}", json={"labels": {"brand": package.brand} | labels})
    say("", f"Scanning drawn shelves of {len(_VISITS)} made-up stores, over three weeks.")
    for store in _VISITS:
        client.call("PUT", "/v1/shelves", json={"store": store, "shelf": _SHELF, "planogram": _NAME})
    for week, store in product(range(3), _VISITS):
        packages.shelves(_VISITS[store][week]).save(photo := folder / f"{store}, week {week + 1}.jpg", quality=92)
        taken_at = (datetime.now(UTC) - timedelta(weeks=2 - week)).isoformat()
        (scan,) = scan_photos(client, [[photo]], {"store": store, "shelf": _SHELF, "taken_at": taken_at})
        if scan["state"] == "failed":
            raise Failure(f"A scan failed. {scan['error']['detail']}")
    say("See Reports in the console, or try:", "  skulens report share --by brand", "  skulens report availability")
    say("  skulens report compliance", f"  skulens scans compliance {scan['id']} --draw faults.jpg")
