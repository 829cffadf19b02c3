"""The requests and responses of feedback and the review queue."""

from datetime import datetime
from typing import Annotated

from fastapi import UploadFile
from pydantic import BaseModel, Field, StrictInt

from skulens.catalogue.schemas import AddedReferences
from skulens.core import limits
from skulens.core.paging import Paging
from skulens.core.text import Code, Name, ShortLine
from skulens.lookup.schemas import Match
from skulens.matching.matcher import Status
from skulens.web.schemas import Body, RowSchema, omittable, optional_input

_CREATES = "Creates the SKU if it is missing."
_CropLimit = Annotated[StrictInt, Field(ge=0, le=limits.REVIEW_CROPS)]


class FeedbackForm(Body):
    """A looked-up crop, and the SKU that it really shows."""

    image: UploadFile = Field(description="The crop that was looked up, or its photo with `box`.")
    sku: Code = Field(description="What it really shows.")
    box: str = optional_input("JSON `[x, y, width, height]`, as in the lookup.")
    name: Name = optional_input(_CREATES)


class FeedbackAnswer(AddedReferences):
    """The reference that feedback made or, from a field key, the crop that now waits for review."""

    review: str | None = Field(None, description="The waiting crop's id. `references` is then empty.")


class QueueUpdate(Body):
    """The review queue's settings to change."""

    limit: _CropLimit = omittable("How many crops to keep. 0 keeps none.")
    days: Annotated[StrictInt, Field(ge=1, le=limits.REVIEW_DAYS)] = omittable("How long to keep each.")


class Queue(RowSchema):
    """The review queue's settings and size."""

    limit: int
    days: int
    crops: int = Field(description="How many are waiting.")
    proposals: int = Field(description="How many of those a field key has proposed. `limit` does not count them.")


class CropQuery(Paging):
    """The query parameters that choose a page of waiting crops."""

    proposed: bool = Field(False, description="Only those that a field key has proposed.")


class Proposal(BaseModel):
    """What a field key says that a crop shows."""

    sku: str
    name: str | None = Field(description="Its name: the catalogue's, or the one proposed for a new SKU.")
    is_new: bool = Field(description="Whether the catalogue lacks it.")
    key: str = Field(description="The key's name.")


class KeptCrop(RowSchema):
    """A crop that waits for review."""

    id: str
    filename: str
    status: Status = Field(description="As its lookup answered.")
    matches: list[Match] = Field(description="By the catalogue as it is now. Empty for a while after a model switch.")
    created_at: datetime
    expires_at: datetime = Field(description="A proposal stays beyond this, until it is resolved or dismissed.")
    proposal: Proposal | None


class Group(BaseModel):
    """Waiting crops that look alike."""

    crops: list[str] = Field(description="Their ids.")
    matches: list[Match] = Field(description="The SKUs nearest to the most typical of them.")


class Crops(Body):
    """A choice of waiting crops."""

    crops: list[ShortLine] = Field(min_length=1, max_length=limits.IMAGES, description="Their ids.")


class Resolution(Crops):
    """Waiting crops, and the SKU that they show."""

    sku: Code = omittable("What they all show. Leave it out to accept what they all propose.")
    name: Name = omittable(_CREATES)
