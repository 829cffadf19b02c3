"""The requests and responses of the catalogue's routes."""

import enum
from datetime import datetime
from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from skulens.catalogue import barcodes
from skulens.core import limits
from skulens.core.paging import Paging
from skulens.core.text import Code, Name, Paragraphs, Query, ShortLine
from skulens.core.times import EndTime, Time
from skulens.web.schemas import Body, RowSchema, omittable, optional_input

Barcode = Annotated[ShortLine, AfterValidator(barcodes.reject_rounded)]
Barcodes = Annotated[list[Barcode], Field(max_length=limits.BARCODES), AfterValidator(barcodes.distinct)]
Labels = Annotated[dict[ShortLine, Paragraphs], Field(max_length=limits.LABELS, fail_fast=True)]
Codes = Annotated[list[Code], Field(max_length=limits.ASSORTMENT_SKUS, fail_fast=True)]

LabelFilter = Annotated[
    str, Field(max_length=limits.CODE_LENGTH + limits.LABEL_LENGTH + 1, pattern=r"^[^\x00]+:[^\x00]*$")
]

_FROM = "When it starts to be matched. A date alone means the start of that day in UTC."
_UNTIL = "When it stops being matched. A date alone means the end of that day in UTC."
_CONFIRMED = "A person has said that its SKU is right, so health does not list it as mislabelled."
_BY_BARCODE = "Each by its code, an alias or a barcode."


class Kind(enum.StrEnum):
    """Where a reference was taken: in a studio or in a store."""

    PACKSHOT = "packshot"
    STORE = "store"


class Reference(RowSchema):
    """A picture of a SKU in the catalogue."""

    id: str
    sku: str
    filename: str
    kind: Kind | None
    group: str | None
    sha256: str
    confirmed: bool = Field(description=_CONFIRMED)
    active_from: datetime | None
    active_until: datetime | None
    created_at: datetime


class AddedReference(Reference):
    """The reference that an uploaded image became."""

    created: bool = Field(description="False if the SKU had this picture already.")


class AddedReferences(BaseModel):
    """The references that a request's images became."""

    references: list[AddedReference] = Field(description="One for each image, in order.")
    change: str | None = Field(None, description="The id by which to undo this. Null if nothing has changed.")


class ReferencesForm(Body):
    """Pictures to add to one SKU."""

    sku: Code
    images: list[UploadFile] = Field(min_length=1)
    name: Name = optional_input("Creates the SKU if it is missing. An existing SKU keeps its name.")
    kind: Kind = optional_input("A studio picture, or one taken in a store.")
    group: list[Annotated[Name | None, BeforeValidator(lambda value: value or None)]] = Field(
        [], description="The photo that an image was cut from: one value, or one for each. An empty value is none."
    )
    active_from: Time = optional_input(_FROM)
    active_until: EndTime = optional_input(_UNTIL)


class ReferenceUpdate(Body):
    """The fields of a reference to change."""

    sku: Code = omittable("The SKU to move it to.")
    kind: Kind | None = None
    group: Name | None = None
    confirmed: bool = omittable(_CONFIRMED)
    active_from: Time | None = Field(None, description=_FROM)
    active_until: EndTime | None = Field(None, description=_UNTIL)


class SkuSummary(RowSchema):
    """A SKU as lists show it."""

    sku: str
    name: str
    barcodes: list[str]
    labels: dict[str, str]
    active: bool
    active_from: datetime | None
    active_until: datetime | None
    active_now: bool = Field(description="Whether it is `active`, and the present lies between its dates.")
    reference_count: int
    cover: str | None = Field(description="The id of the reference to show it by: a packshot, if it has one.")
    created_at: datetime
    updated_at: datetime


class Sku(SkuSummary):
    """A SKU with its references."""

    aliases: list[str] = Field(description="The codes that were merged into it.")
    references: list[Reference]
    etag: str = Field(description="As in the header `ETag`. Any write to the SKU or its references changes it.")


class SkuQuery(Paging):
    """The query parameters that choose a page of SKUs."""

    q: Query = Field("", description="Words that must all occur in the code, name or barcodes, in any letter case.")
    code: Code | None = Field(None, description="Only the SKU with exactly this code or alias.")
    assortment: Code | None = Field(None, description="Only the SKUs that this assortment holds.")
    active: bool | None = Field(None, description="Only the SKUs whose `active_now` is this.")
    label: list[LabelFilter] = Field([], max_length=20, description="`name:value`, exactly. Repeat it to ask for all.")


class _SkuBody(Body):
    @model_validator(mode="before")
    @classmethod
    def _skip_read_only(cls, body: Any) -> Any:
        """Drop the read-only fields, so that what a GET gave can be edited and sent back."""
        if not isinstance(body, dict):
            return body
        return {key: value for key, value in body.items() if key in cls.model_fields or key not in Sku.model_fields}


class SkuReplace(_SkuBody):
    """A whole SKU, to create or replace."""

    name: Name
    barcodes: Barcodes = Field([])
    labels: Labels = Field({})
    active: bool = True
    active_from: Time | None = Field(None, description=_FROM)
    active_until: EndTime | None = Field(None, description=_UNTIL)
    sku: Code = omittable("If given, the code in the path.")


class SkuUpdate(_SkuBody):
    """The fields of a SKU to change."""

    sku: Code = omittable("A new code.")
    name: Name = omittable()
    barcodes: Barcodes = omittable()
    labels: Labels = omittable()
    active: bool = omittable()
    active_from: Time | None = Field(None, description=_FROM)
    active_until: EndTime | None = Field(None, description=_UNTIL)
    aliases: Annotated[list[Code], Field(max_length=limits.ALIASES)] = omittable("Those to keep. The rest are freed.")


class AssortmentSummary(BaseModel):
    """An assortment as lists show it."""

    name: str
    sku_count: int


class Assortment(AssortmentSummary):
    """The SKUs that one store or shelf carries."""

    skus: list[str]


class AssortmentReplace(Body):
    """A whole assortment, to create or replace."""

    skus: Codes = Field(description=_BY_BARCODE)
    name: Code = omittable("If given, the name in the path.")
    sku_count: int = omittable("Ignored, so that what a GET gave can be edited and sent back.")


class AssortmentUpdate(Body):
    """The SKUs to add to an assortment, those to remove, and its new name."""

    add: Codes = Field([], description=_BY_BARCODE)
    remove: Codes = Field([], description=_BY_BARCODE)
    name: Code = omittable("A new name. Shelves follow it, and earlier scans keep the old one.")
