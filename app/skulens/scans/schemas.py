"""The requests and responses of scans and of the detector."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import UploadFile
from pydantic import BaseModel, Field, StrictInt, model_validator

from skulens.catalogue.details import DETAILS_HELP, Detailed
from skulens.core import limits
from skulens.core.paging import Paging
from skulens.core.problems import Invalid
from skulens.core.text import Code, Name, ShortLine
from skulens.core.times import EndTime, Time
from skulens.jobs.schemas import State
from skulens.lookup.crops import BoxField
from skulens.lookup.schemas import Doubt, Match
from skulens.matching.matcher import Status
from skulens.scans.tables import Box
from skulens.web.errors import Cause
from skulens.web.schemas import Body, RowSchema, omittable, optional_input

_BOX = "`[x, y, width, height]`, in pixels of the upright photo."
_PANORAMA_BOX = "The same place in pixels of the panorama, in a scan of several photos."
_SKU = "What it really is. Null means that it is none of your products."


class DetectForm(Body):
    """A photo to find products on."""

    image: UploadFile
    min_score: Annotated[float, Field(ge=0, le=1)] = optional_input("By default, the threshold that a scan uses.")


class Detection(BaseModel):
    """A product that the detector found."""

    box: Box = Field(description=_BOX)
    score: float = Field(description="From 0 to 1.")


class Detections(BaseModel):
    """The products on one photo."""

    detector: str
    width: int
    height: int
    boxes: list[Detection] = Field(description="Best first.")


class ScanForm(Body):
    """The photos of a shelf, and what is known about it."""

    images: list[UploadFile] = Field(min_length=1, description="One photo, or several that overlap.")
    store: ShortLine = optional_input("The store's name.")
    shelf: ShortLine = optional_input("The shelf's name.")
    taken_at: Time = optional_input("When the photo was taken; now by default. A time with no offset is UTC.")
    assortment: Code = optional_input("What the shelf should carry. It gives `missing`, `unsure` and `misplaced`.")
    planogram: Code = optional_input("What should stand where. This and the assortment are the shelf's by default.")
    boxes: str = optional_input("JSON `[[x, y, width, height], ...]`, which takes the detector's place on one photo.")
    details: bool = Field(False, description=DETAILS_HELP)


class ScanQuery(Paging):
    """The query parameters that choose a page of scans."""

    store: ShortLine | None = None
    shelf: ShortLine | None = None
    start: Time | None = Field(None, alias="from", description="Taken at this time or later. A date will do.")
    end: EndTime | None = Field(None, alias="to", description="Taken at this time or earlier. A date includes its day.")


class NewItem(Body):
    """A product that the scan missed. Without `sku`, it is recognised."""

    box: BoxField = omittable(_BOX)
    photo: Annotated[StrictInt, Field(ge=0, lt=limits.IMAGES)] = 0
    panorama_box: BoxField = omittable("In place of `box` and `photo`: a box in pixels of the panorama.")
    sku: Code | None = Field(None, description=_SKU)

    @model_validator(mode="after")
    def _has_one_box(self) -> Self:
        if bool(self.box) == bool(self.panorama_box):
            raise Invalid("invalid_request", "Send either `box` or `panorama_box`.")
        return self


class ItemUpdate(Body):
    """A correction of an item. A moved box is recognised again, but keeps a SKU that a person has set."""

    box: BoxField = omittable(_BOX)
    panorama_box: BoxField = omittable("In place of `box`: a box in pixels of the panorama.")
    sku: Code | None = Field(None, description=_SKU)

    @model_validator(mode="after")
    def _has_a_field(self) -> Self:
        if not self.model_fields_set:
            raise Invalid("invalid_request", "Send `sku`, `box` or both.")
        if self.box and self.panorama_box:
            raise Invalid("invalid_request", "Send either `box` or `panorama_box`.")
        return self


class ItemIds(BaseModel):
    """Some items of one scan."""

    items: list[str] = Field(description="Their ids, the most alike first.")


class ItemsUpdate(Body):
    """One correction for several items."""

    items: list[ShortLine] = Field(min_length=1, max_length=limits.SCAN_ITEMS, description="Their ids.")
    sku: Code | None = Field(description=_SKU)


class Registration(Body):
    """The SKU that an item's box becomes a reference of."""

    sku: Code
    name: Name = omittable("Creates the SKU if it is missing.")


class ScanProgress(RowSchema):
    """The share of a scan that is done, and what it is doing or waiting for."""

    fraction: float
    message: str


class Seconds(BaseModel):
    """The time that a scan took, without its wait in the queue."""

    detect: float = Field(description="Reading the photos, finding their products, and joining several.")
    recognise: float = Field(description="Cutting, embedding and matching the items.")
    total: float = Field(description="Those two, and checking the gaps.")


class Photo(BaseModel):
    """A photo of a scan, as it is upright."""

    width: int
    height: int
    cleared: bool = Field(description="Whether its days have passed, so that it can no longer be fetched.")


class Panorama(BaseModel):
    """The size of the one straightened picture that a scan's photos make."""

    width: int
    height: int


class Located(BaseModel):
    """A place on the photo that shows it best."""

    photo: int
    box: Box = Field(description=_BOX)
    panorama_box: Box | None = Field(None, exclude_if=lambda box: box is None, description=_PANORAMA_BOX)


class Item(Located):
    """One visible product: a facing."""

    id: str
    row: int = Field(description="Its shelf, from 1 at the top.")
    position: int = Field(description="Its place in the row, from 1 at the left.")
    sku: str | None = Field(description="The best guess, or what a person set. Null if the status is `unknown`.")
    name: str | None
    status: Status = Field(description="As in a lookup. A corrected item is a `match`, or `unknown` with no SKU.")
    reason: Doubt | None = Field(None, description="Why it is not a match, unless a person has set its SKU.")
    corrected: bool = Field(description="Whether a person set its SKU.")
    misplaced: bool = Field(description="Whether its SKU is outside the scan's assortment.")
    matches: list[Match] = Field(description="What was recognised, best first, whatever a person set.")


class Gap(Located):
    """Room on a shelf for a product, with none in it."""

    row: int


class Count(Detailed):
    """How much of the shelf one SKU has."""

    facings: int = Field(description="The items with this SKU.")
    sure: int = Field(description="Those of them that are a `match`, or that a person set.")
    share: float = Field(description="Its part of all items' area, unknown ones included.")


class FoundBox(BaseModel):
    """A product that a running scan has found."""

    photo: int
    box: Box = Field(description=_BOX)
    sku: str | None = Field(description="The best guess so far, which may change. Null while there is none.")
    name: str | None


class ScanSummary(RowSchema):
    """A scan as it is listed."""

    id: str
    state: State
    progress: ScanProgress
    error: Cause | None
    store: str | None
    shelf: str | None
    assortment: str | None
    planogram: str | None
    taken_at: datetime
    created_at: datetime
    finished_at: datetime | None
    confirmed_at: datetime | None
    model: str | None = Field(description="The encoder that recognised its items.")
    draft_model: str | None = Field(description="The small encoder that looked at them first, if one did.")
    detector: str | None = Field(description="Null if boxes were given.")
    seconds: Seconds | None
    photos: list[Photo]
    facings: int = Field(description="All its items.")
    unknown: int = Field(description="The items with no SKU.")
    warnings: list[Cause] = Field(description="Reasons not to trust the counts.")


class Scan(ScanSummary):
    """A scan in full. Its lists are empty until it has succeeded, except for `boxes`."""

    panorama: Panorama | None = Field(None, description="Null for a scan of one photo.")
    boxes: list[FoundBox] = Field([], description="What has been found so far. Empty unless it is `running`.")
    items: list[Item] = Field(description="In reading order.")
    gaps: list[Gap]
    counts: list[Count] = Field(description="Most facings first.")
    missing: list[str] = Field(description="The assortment's SKUs that are not on the shelf.")
    unsure: list[str] = Field(description="The assortment's uncounted SKUs that may be on the shelf all the same.")
    names: dict[str, str] = Field(description="The names of the SKUs in `missing` and `unsure`, by code.")
