"""The figures of one week."""

from datetime import date

from pydantic import BaseModel, Field


class Week(BaseModel):
    """How the service did in one week. A share is null if there was nothing to take it of."""

    start: date = Field(description="Its Monday, in UTC.")
    answers: int = Field(description="Crops that were looked up, and items of scans.")
    matched: float | None = Field(description="The share of those that were a `match`.")
    unknown: float | None = Field(description="The share of those that were `unknown`.")
    checked: int = Field(description="Answers for registered products that a person confirmed or corrected.")
    top1: float | None = Field(description="The share of those whose first SKU was right.")
    checked_matches: int = Field(description="Matches that a person confirmed or corrected.")
    match_precision: float | None = Field(description="The share of those that were right.")
