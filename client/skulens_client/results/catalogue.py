"""SKUs, references and assortments."""

from datetime import datetime

from pydantic import Field

from skulens_client.results.base import Record


class Reference(Record):
    """A picture of a SKU. `kind` is `packshot`, `store` or None, and `group` names the photo that it was cut from."""

    id: str
    sku: str
    filename: str
    kind: str | None
    group: str | None
    sha256: str
    confirmed: bool = False
    active_from: datetime | None = None
    active_until: datetime | None = None
    created_at: datetime


class AddedReference(Reference):
    """A reference that was just sent. `created` is false if the SKU had that picture already."""

    created: bool


class SkuSummary(Record):
    """A SKU as a list gives it. `cover` is the id of the reference to show it by."""

    sku: str
    name: str
    barcodes: list[str]
    labels: dict[str, str]
    active: bool
    active_from: datetime | None = None
    active_until: datetime | None = None
    active_now: bool = Field(default_factory=lambda fields: fields["active"])
    reference_count: int
    cover: str | None
    created_at: datetime
    updated_at: datetime


class Sku(SkuSummary):
    """A SKU with its references. `aliases` are the codes that were merged into it, and `etag` is for `if_match`."""

    aliases: list[str] = Field(default_factory=list)
    references: list[Reference]
    etag: str = ""


class AssortmentSummary(Record):
    """An assortment as a list gives it."""

    name: str
    sku_count: int


class Assortment(AssortmentSummary):
    """The SKUs that one store or shelf carries."""

    skus: list[str]
