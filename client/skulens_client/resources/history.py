"""The methods of `client.changes`."""

from collections.abc import Iterator

from skulens_client.resources.base import Resource
from skulens_client.results import Change


class Changes(Resource):
    """The catalogue's history."""

    _ROUTE = "/v1/changes"

    def get(self, change_id: str) -> Change:
        """Return a change."""
        return Change.model_validate(self._connection.request("GET", self._path(change_id)))

    def list(self, *, sku: str | None = None, job: str | None = None, key: str | None = None) -> Iterator[Change]:
        """Yield changes, newest first: all, or those to one SKU, of one job, or by the key with one name."""
        params = {"sku": sku, "job": job, "key": key}
        return map(Change.model_validate, self._connection.paginate(self._ROUTE, params))

    def undo(self, change_id: str) -> Change:
        """Undo a change, and return the change that this makes. Raise `Conflict` if it would overwrite a later one."""
        return Change.model_validate(self._connection.request("POST", self._path(change_id, "undo")))
