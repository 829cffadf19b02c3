"""Changes to the catalogue."""

from datetime import datetime

from skulens_client.results.base import Json, Record
from skulens_client.results.catalogue import Sku


class Difference(Record):
    """One value before and after a change, as text. `picture` is the SHA-256 of the one that it is about, if any."""

    field: str
    old: str | None
    new: str | None
    picture: str | None = None


class Change(Record):
    """A change to a SKU or an assortment. `key` is the name of the key that made it."""

    id: str
    at: datetime
    key: str | None
    job: str | None
    action: str
    sku: str | None
    assortment: str | None
    before: Json | None
    after: Json | None
    differences: list[Difference]
    omitted: int
    undoes: str | None
    undone_by: str | None


class Merged(Sku):
    """The SKU that another went into. `change` is the id that undoes the merge, or None if they were one already."""

    change: str | None
