"""The methods of `client.skus`, `client.references` and `client.assortments`."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Literal

from skulens_client.connection import given
from skulens_client.files import Files
from skulens_client.resources.base import Resource, as_list
from skulens_client.results import AddedReference, Assortment, AssortmentSummary, Json, Merged, Sku, SkuSummary

Kind = Literal["packshot", "store"]
Date = date | str  # a day in UTC, or a time. In an update, "" removes the one that is set


class Skus(Resource):
    """The products of the catalogue."""

    _ROUTE = "/v1/skus"

    def get(self, sku: str) -> Sku:
        """Return a SKU with its references."""
        return Sku.model_validate(self._connection.request("GET", self._path(sku)))

    def list(
        self,
        search: str | None = None,
        *,
        assortment: str | None = None,
        active: bool | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Iterator[SkuSummary]:
        """Yield the SKUs whose code, name or barcodes contain all the words of `search`, or every SKU.

        `active` asks whether they are matched now, and `labels` for exact values.
        """
        label = [f"{name}:{value}" for name, value in (labels or {}).items()]
        params = {"q": search, "assortment": assortment, "active": active, "label": label}
        return map(SkuSummary.model_validate, self._connection.paginate(self._ROUTE, params))

    def put(
        self,
        sku: str,
        name: str,
        *,
        barcodes: str | Iterable[str] = (),
        labels: Mapping[str, str] | None = None,
        active: bool = True,
        active_from: Date | None = None,
        active_until: Date | None = None,
        if_match: str | None = None,
    ) -> Sku:
        """Create a SKU or replace all its fields, and return it. Its references stay.

        With the `etag` of an earlier read as `if_match`, `Conflict` is raised if someone has changed it since.
        """
        body = {"name": name, "barcodes": as_list(barcodes), "labels": dict(labels or {}), "active": active}
        return self._write("PUT", sku, body | _dates(active_from, active_until), if_match)

    def update(
        self,
        sku: str,
        *,
        new_sku: str | None = None,
        name: str | None = None,
        barcodes: str | Iterable[str] | None = None,
        labels: Mapping[str, str] | None = None,
        active: bool | None = None,
        active_from: Date | None = None,
        active_until: Date | None = None,
        aliases: Iterable[str] | None = None,
        if_match: str | None = None,
    ) -> Sku:
        """Change the fields that are given, and return the SKU.

        `new_sku` changes its code, and `aliases` are those to keep.
        """
        body = given(
            sku=new_sku,
            name=name,
            barcodes=None if barcodes is None else as_list(barcodes),
            labels=None if labels is None else dict(labels),
            active=active,
            aliases=None if aliases is None else as_list(aliases),
        )
        return self._write("PATCH", sku, body | _dates(active_from, active_until), if_match)

    def delete(self, sku: str, *, if_match: str | None = None) -> None:
        """Delete a SKU and its references."""
        self._connection.request("DELETE", self._path(sku), headers=given(**{"If-Match": if_match}))

    def merge(self, sku: str, *, into: str) -> Merged:
        """Merge a SKU into another, and return that. Its code stays as an alias."""
        return Merged.model_validate(self._connection.request("POST", "/v1/merges", json={"from": sku, "into": into}))

    def _write(self, method: str, sku: str, body: Json, if_match: str | None) -> Sku:
        headers = given(**{"If-Match": if_match})
        return Sku.model_validate(self._connection.request(method, self._path(sku), json=body, headers=headers))


class References(Resource):
    """The pictures by which SKUs are recognised."""

    _ROUTE = "/v1/references"

    def add(
        self,
        sku: str,
        images: Files,
        *,
        name: str | None = None,
        kind: Kind | None = None,
        group: str | Iterable[str] | None = None,
        active_from: Date | None = None,
        active_until: Date | None = None,
    ) -> list[AddedReference]:
        """Add pictures to a SKU, all of them or none, and return them. With `name`, a missing SKU is created.

        `group` names the photo that they were cut from: one for all the images, or one for each.
        """
        data = {"sku": sku, "name": name, "kind": kind, "group": None if group is None else as_list(group)}
        data |= _dates(active_from, active_until)
        answer = self._connection.request("POST", self._ROUTE, data=data, files={"images": images})
        return [AddedReference.model_validate(reference) for reference in answer["references"]]

    def image(self, reference_id: str) -> bytes:
        """Return a picture as it was uploaded."""
        return self._connection.read(self._path(reference_id, "image"))

    def update(
        self,
        reference_id: str,
        *,
        sku: str | None = None,
        kind: Kind | None = None,
        group: str | None = None,
        confirmed: bool | None = None,
        active_from: Date | None = None,
        active_until: Date | None = None,
    ) -> None:
        """Move a reference to another SKU, confirm its SKU, or change its kind, its group or its dates."""
        body = given(sku=sku, kind=kind, group=group, confirmed=confirmed) | _dates(active_from, active_until)
        self._connection.request("PATCH", self._path(reference_id), json=body)

    def delete(self, reference_id: str) -> None:
        """Delete a reference."""
        self._connection.request("DELETE", self._path(reference_id))


class Assortments(Resource):
    """The sets of SKUs that stores or shelves carry."""

    _ROUTE = "/v1/assortments"

    def get(self, name: str) -> Assortment:
        """Return an assortment with its SKUs."""
        return Assortment.model_validate(self._connection.request("GET", self._path(name)))

    def list(self) -> Iterator[AssortmentSummary]:
        """Yield every assortment."""
        return map(AssortmentSummary.model_validate, self._connection.paginate(self._ROUTE))

    def put(self, name: str, skus: str | Iterable[str]) -> Assortment:
        """Create or replace an assortment, and return it. Each SKU may be given by a barcode."""
        return Assortment.model_validate(
            self._connection.request("PUT", self._path(name), json={"skus": as_list(skus)})
        )

    def update(
        self, name: str, *, add: str | Iterable[str] = (), remove: str | Iterable[str] = (), new_name: str | None = None
    ) -> Assortment:
        """Add and remove SKUs or rename the assortment, and return it."""
        body = {"add": as_list(add), "remove": as_list(remove), **given(name=new_name)}
        return Assortment.model_validate(self._connection.request("PATCH", self._path(name), json=body))

    def delete(self, name: str) -> None:
        """Delete an assortment. Its SKUs stay."""
        self._connection.request("DELETE", self._path(name))


def _dates(active_from: Date | None, active_until: Date | None) -> Json:
    """Return the dates that are given as a body has them."""
    dates = given(active_from=active_from, active_until=active_until)
    return {name: value.isoformat() if isinstance(value, date) else value or None for name, value in dates.items()}
