from fastapi import UploadFile
from pydantic import BaseModel, Field

from skulens import limits
from skulens.matching.rule import Status
from skulens.text import Code
from skulens.web.errors import Cause
from skulens.web.schemas import Body, optional_input


class LookupForm(Body):
    images: list[UploadFile] = Field(min_length=1, description="Crops, or one photo with `boxes`.")
    k: int = Field(5, ge=1, le=limits.MATCHES, description="How many SKUs to list for each crop.")
    assortment: Code = optional_input("Only this assortment's SKUs are candidates.")
    boxes: str = optional_input("JSON `[[x, y, width, height], ...]`, in pixels of the upright picture.")


class Match(BaseModel):
    sku: str
    name: str
    score: float = Field(description="The cosine similarity to `reference`.")
    confidence: float = Field(description="An estimate, not calibrated, of the probability that this SKU is right.")
    reference: str = Field(description="The id of the SKU's closest picture.")


class Result(BaseModel):
    filename: str
    box: list[int | float] | None = Field(description="As it was sent.")
    status: Status
    matches: list[Match] = Field(description="Different SKUs, best first, whatever the status.")
    error: Cause | None = Field(None, exclude_if=lambda error: error is None)


class Answer(BaseModel):
    model: str
    results: list[Result] = Field(description="One for each image or box, in order.")
