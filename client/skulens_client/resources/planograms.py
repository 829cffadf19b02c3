"""The methods of `client.planograms` and `client.shelves`."""

from collections.abc import Iterable, Iterator

from skulens_client.connection import given, quote_segment
from skulens_client.files import File
from skulens_client.resources.base import Resource
from skulens_client.results import Block, Json, Planogram, PlanogramSummary, Shelf


class Planograms(Resource):
    """The plans of what should stand where."""

    _ROUTE = "/v1/planograms"

    def get(self, name: str) -> Planogram:
        """Return a planogram with its rows."""
        return Planogram.model_validate(self._connection.request("GET", self._path(name)))

    def list(self) -> Iterator[PlanogramSummary]:
        """Yield every planogram."""
        return map(PlanogramSummary.model_validate, self._connection.paginate(self._ROUTE))

    def put(self, name: str, rows: Iterable[Iterable[Block | Json]], *, version: int | None = None) -> Planogram:
        """Create or replace a planogram from its blocks, from the top left, and return it.

        With `version`, it is refused unless that is the stored one, or 0 for a new one.
        """
        blocks = [[block.to_json() if isinstance(block, Block) else block for block in row] for row in rows]
        body = given(rows=blocks, version=version)
        return Planogram.model_validate(self._connection.request("PUT", self._path(name), json=body))

    def upload(self, name: str, file: File, *, from_bottom: bool = False) -> Planogram:
        """Import a table or Azure's JSON, and return the planogram. With `from_bottom`, shelf 1 is the lowest."""
        data = {"name": name, "from_bottom": from_bottom}
        return Planogram.model_validate(self._connection.request("POST", self._ROUTE, data=data, files={"file": file}))

    def from_scan(self, name: str, scan_id: str) -> Planogram:
        """Make a new planogram of a confirmed scan, and return it."""
        path = f"/v1/scans/{quote_segment(scan_id)}/planogram"
        return Planogram.model_validate(self._connection.request("POST", path, json={"name": name}))

    def delete(self, name: str) -> None:
        """Delete a planogram. Scans keep the version that they were checked against."""
        self._connection.request("DELETE", self._path(name))


class Shelves(Resource):
    """The stores' shelves, each of which remembers its planogram and its assortment."""

    _ROUTE = "/v1/shelves"

    def list(self, *, store: str | None = None, planogram: str | None = None) -> Iterator[Shelf]:
        """Yield the shelves that are set up."""
        params = {"store": store, "planogram": planogram}
        return map(Shelf.model_validate, self._connection.paginate(self._ROUTE, params))

    def put(self, store: str, shelf: str, *, planogram: str | None = None, assortment: str | None = None) -> Shelf:
        """Set what a shelf's scans are checked against, and return the shelf. What is left out is cleared."""
        body = given(store=store, shelf=shelf, planogram=planogram, assortment=assortment)
        return Shelf.model_validate(self._connection.request("PUT", self._ROUTE, json=body))

    def delete(self, store: str, shelf: str) -> None:
        """Forget a shelf. Its scans stay."""
        self._connection.request("DELETE", self._ROUTE, params={"store": store, "shelf": shelf})
