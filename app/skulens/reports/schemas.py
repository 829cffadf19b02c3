"""The queries and the responses of reports."""

from datetime import date, datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from skulens.catalogue.details import DETAILS_HELP
from skulens.core import limits
from skulens.core.paging import Page, Paging
from skulens.core.text import Code, Query, ShortLine
from skulens.web.downloads import TableFormat

Row = TypeVar("Row", bound=BaseModel)
StockState = Literal["missing", "unsure", "present"]


def _is_no_timestamp(day: object) -> object:
    """Refuse a number, which pydantic would read as seconds since 1970."""
    if isinstance(day, str) and day[4:5] != "-":
        raise ValueError("must be like 2026-01-31")
    return day


_Day = Annotated[date, Field(ge=date(1970, 1, 1), lt=date(9999, 1, 1)), BeforeValidator(_is_no_timestamp)]


def _has_value(label: str) -> str:
    if label.find("=") < 1:
        raise ValueError("must be a label's name and its value, such as brand=Korvia")
    return label


class ReportQuery(Paging):
    """The query parameters that every report takes."""

    start: _Day | None = Field(
        None, alias="from", description="The first day, in UTC. By default, 30 days are covered."
    )
    end: _Day | None = Field(None, alias="to", description="The last day. By default it is today.")
    store: ShortLine | None = None
    shelf: ShortLine | None = None
    sku: Code | None = None
    label: list[Annotated[Query, AfterValidator(_has_value)]] = Field(
        [], max_length=limits.LABELS, description="Such as `brand=Korvia`. A SKU needs one of each name's values."
    )
    interval: Literal["day", "week", "month"] = Field("week", description="Of the points in `series`.")
    details: bool = Field(False, description=DETAILS_HELP)
    format: TableFormat | None = Field(None, description="Downloads every row, in place of a page of JSON.")


class ShareQuery(ReportQuery):
    """The query parameters of the share of shelf."""

    by: ShortLine = Field("sku", description="`sku`, or the name of a label, such as `brand`.")
    measure: Literal["facings", "area"] = Field(
        "facings", description="Which share orders the rows, and is in `series`."
    )


class AvailabilityQuery(ReportQuery):
    """The query parameters of availability."""

    state: StockState | None = Field(None, description="Lists only the rows in this state.")


class Point(BaseModel):
    """A figure from the newest scan of each shelf in one interval."""

    start: date = Field(serialization_alias="from")
    end: date = Field(serialization_alias="to")
    value: float | None = Field(description="Null if no scan gives it.")
    shelves: int


class Series(BaseModel):
    """A figure over time."""

    name: str
    group: str | None = Field(None, description="As in the row of the share of shelf that it follows.")
    points: list[Point]


class LeftOut(BaseModel):
    """The scans of the period that no report counts."""

    untrusted: int = Field(description="Those with a warning.")
    unnamed: int = Field(description="The others that lack a store or a shelf, and so might count a shelf twice.")
    scans: list[str] = Field(description="The ids of the newest few.")


class Report(Page[Row], Generic[Row]):
    """One page of a report's rows, and what all of them rest on."""

    start: date = Field(serialization_alias="from")
    end: date = Field(serialization_alias="to")
    stores: int
    shelves: int
    left_out: LeftOut
    total: int = Field(description="The number of rows on all pages.")
    figures: dict[str, int | float | None] = Field(description="For all the stores together.")
    series: list[Series]


class WithDetails(BaseModel):
    """A row that may name a SKU."""

    labels: dict[str, str] | None = Field(None, exclude_if=lambda value: value is None, description="With `details`.")
    barcodes: list[str] | None = Field(None, exclude_if=lambda value: value is None, description="With `details`.")


class Share(WithDetails):
    """How much of the shelves one SKU, or one value of a label, has. Best guesses count."""

    group: str | None = Field(
        description="The code or the value. It is empty for no value, and null for unknown products."
    )
    name: str
    facings: int
    sure: int
    share: float = Field(description="Of all facings, unknown ones included.")
    unsure_share: float = Field(description="The part of `share` that rests on guesses.")
    area_share: float = Field(description="Of all items' area, where each shelf weighs as much as it has facings.")
    unsure_area_share: float
    scan: str = Field(description="The scan that shows the most of it.")


class Stock(WithDetails):
    """Whether one store has one SKU."""

    store: str
    sku: str
    name: str
    state: StockState = Field(description="`present` takes a sure facing. With only guesses, it is `unsure`.")
    facings: int
    since: datetime = Field(description="When the first scan was taken from which on it has been so.")
    or_earlier: bool = Field(description="Whether no scan before that was found to say otherwise.")
    shelf: str
    scan: str
    taken_at: datetime


class Misplaced(WithDetails):
    """A SKU that is outside its shelf's assortment, or stands where the planogram does not have it."""

    store: str
    shelf: str
    sku: str
    name: str
    facings: int
    sure: int
    scan: str
    taken_at: datetime


class StoreCompliance(BaseModel):
    """One store's shelves against their planograms, as numbers of positions."""

    store: str
    shelves: int
    score: float | None
    ok: int
    empty: int
    wrong: int
    unsure: int
    not_visible: int
    extra: int
    scan: str = Field(description="The scan of its worst shelf.")


class ShelfFigures(BaseModel):
    """One shelf's newest scan, and its figures for the SKUs that the query asks for."""

    store: str
    shelf: str
    scan: str
    taken_at: datetime
    facings: int
    sure: int
    share: float
    missing: int = Field(description="SKUs.")
    misplaced: int = Field(description="Facings.")
    planogram: str | None
    score: float | None = Field(description="Of the whole shelf against that planogram.")
