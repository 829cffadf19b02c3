"""The requests and responses of planograms and of stores' shelves."""

from datetime import datetime
from typing import Annotated

from fastapi import UploadFile
from pydantic import AfterValidator, BaseModel, Field, StrictInt

from skulens.core import limits
from skulens.core.paging import Paging
from skulens.core.text import Code, ShortLine
from skulens.web.schemas import Body, RowSchema, omittable


class Block(Body):
    """Facings of one product that stand side by side."""

    sku: Code | None = Field(description="Null keeps a place for any product, and is not checked.")
    facings: Annotated[StrictInt, Field(ge=1, le=limits.PLANOGRAM_FACINGS)] = Field(1, description="Side by side.")
    stacked: Annotated[StrictInt, Field(ge=1, le=limits.STACK_HEIGHT)] = Field(
        1, description="How many packs high each of those is.", exclude_if=lambda stacked: stacked == 1
    )
    above: list[Code | None] = Field(
        [],
        max_length=limits.STACK_HEIGHT,
        description="Other products that lie on each stack, from the lowest up.",
        exclude_if=lambda above: not above,
    )

    @property
    def stack(self) -> list[str | None]:
        """The SKUs of one of its stacks, from the shelf up."""
        return [self.sku] * self.stacked + self.above


def count_facings(rows: list[list[Block]]) -> int:
    """Return how many packs some rows have a place for."""
    return sum(block.facings * len(block.stack) for row in rows for block in row)


def _within_limits(rows: list[list[Block]]) -> list[list[Block]]:
    if not any(rows):
        raise ValueError("must hold at least one facing")
    if (count := count_facings(rows)) > limits.PLANOGRAM_FACINGS:
        raise ValueError(f"holds {count:,} facings, and the limit is {limits.PLANOGRAM_FACINGS:,}. Split it into bays")
    return rows


Rows = Annotated[list[list[Block]], Field(max_length=limits.PLANOGRAM_SHELVES), AfterValidator(_within_limits)]


class PlanogramReplace(Body):
    """A planogram's whole content."""

    rows: Rows = Field(description="The shelves from the top, each with its blocks from the left.")
    version: StrictInt = omittable("The version that was edited, or 0 for a new planogram. Any other is a conflict.")


class PlanogramForm(Body):
    """A planogram's file."""

    name: Code
    file: UploadFile = Field(description="A CSV file or a workbook, or the JSON of Azure's shelf analysis.")
    from_bottom: bool = Field(False, description="Whether a table numbers its shelves from the bottom.")


class PlanogramSummary(RowSchema):
    """A planogram as it is listed."""

    name: str
    version: int = Field(description="From 1. Each change adds one.")
    shelves: int
    facings: int
    updated_at: datetime


class PlannedProduct(BaseModel):
    """A product of a planogram."""

    name: str
    cover: str | None = Field(description="The id of a picture of it.")


class Planogram(PlanogramSummary):
    """What should stand where."""

    rows: list[list[Block]]
    products: dict[str, PlannedProduct] = Field(description="By code, those that the catalogue has.")
    unknown_skus: list[str] = Field(description="The codes that it lacks. Their positions are never `ok`.")
    notes: list[str] = Field([], description="What was assumed or left out when it was made.")


class ShelfName(Body):
    """A store's shelf. Letter case and spacing do not tell two names apart."""

    store: ShortLine
    shelf: ShortLine


class Shelf(ShelfName):
    """What a shelf's scans are checked against, unless they say otherwise."""

    planogram: Code | None = None
    assortment: Code | None = None


class ShelfQuery(Paging):
    """The query parameters that choose a page of shelves."""

    store: ShortLine | None = None
    planogram: Code | None = None
