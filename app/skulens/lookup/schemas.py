"""The request and the response of a lookup."""

from fastapi import UploadFile
from pydantic import BaseModel, Field

from skulens.catalogue.details import DETAILS_HELP, Detailed
from skulens.core import limits
from skulens.core.text import Code
from skulens.matching.matcher import Reason, Status
from skulens.web.errors import Cause
from skulens.web.schemas import Body, optional_input


class LookupForm(Body):
    """The crops to look up."""

    images: list[UploadFile] = Field(min_length=1, description="Crops, or one photo with `boxes`.")
    k: int = Field(5, ge=1, le=limits.MATCHES, description="How many SKUs to list for each crop.")
    assortment: Code = optional_input("Only this assortment's SKUs are candidates.")
    boxes: str = optional_input("JSON `[[x, y, width, height], ...]`, in pixels of the upright picture.")
    details: bool = Field(False, description=DETAILS_HELP)


class Match(Detailed):
    """A SKU that a crop may show."""

    score: float = Field(description="How alike they are, up to 1. SKUs are ranked by it; decide by `confidence`.")
    confidence: float = Field(description="An estimate of the probability that this SKU is right.")
    reference: str = Field(description="The id of the SKU's closest picture.")


class Doubt(BaseModel):
    """Why an answer is not a match."""

    code: Reason
    detail: str
    skus: list[str] = Field(description="The SKUs that `detail` names: two for `lookalikes`.")


class Result(BaseModel):
    """The outcome for one crop."""

    filename: str
    box: list[int | float] | None = Field(description="As it was sent.")
    status: Status
    matches: list[Match] = Field(description="Different SKUs, best first, whatever the status.")
    reason: Doubt | None = Field(None, description="Given if the status is `ambiguous` or `unknown`.")
    error: Cause | None = Field(None, exclude_if=lambda error: error is None)
    review: str | None = Field(
        None, exclude_if=lambda review: review is None, description="Its id, if it is kept for review."
    )


class Answer(BaseModel):
    """The results of a lookup."""

    model: str
    calibrated: bool = Field(description="Whether `confidence` is fitted to this catalogue, or a rule of thumb.")
    results: list[Result] = Field(description="One for each image or box, in order.")
