"""Reports, and the rows of each kind."""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from typing import Generic, Self, TypeVar

from pydantic import Field, PrivateAttr

from skulens_client.results.base import Json, Record

Row = TypeVar("Row", bound=Record)


class LeftOut(Record):
    """The numbers of scans that a report left out, for a warning or for want of a name, and the newest of them."""

    untrusted: int
    unnamed: int
    scans: list[str]


class Point(Record):
    """A figure for the days from `start` to `end`, and the number of shelves that it rests on."""

    start: date = Field(alias="from")
    end: date = Field(alias="to")
    value: float | None
    shelves: int


class Series(Record):
    """A figure over time."""

    name: str
    group: str | None = None
    points: list[Point]


class Report(Record, Generic[Row]):
    """A report's figures for all stores together and over time. `rows()` gives its `total` rows."""

    start: date = Field(alias="from")
    end: date = Field(alias="to")
    stores: int
    shelves: int
    left_out: LeftOut
    total: int
    figures: dict[str, int | float | None]
    series: list[Series]

    _rows: Callable[[], Iterator[Row]] = PrivateAttr()

    @classmethod
    def from_page(cls, page: Json, rows: Callable[[], Iterator[Row]]) -> Self:
        """Return the report that a page belongs to. It hides the page's own rows, which could pass for all of them."""
        report = cls.model_validate({name: value for name, value in page.items() if name not in ("items", "next")})
        report._rows = rows
        return report

    def rows(self) -> Iterator[Row]:
        """Yield every row, and fetch further pages as they are needed."""
        return self._rows()


class _ProductRow(Record):
    labels: dict[str, str] | None = None
    barcodes: list[str] | None = None


class ShareRow(_ProductRow):
    """The share of shelf of one SKU, or of one value of a label, which is the `group`."""

    group: str | None
    name: str
    facings: int
    sure: int
    share: float
    unsure_share: float
    area_share: float
    unsure_area_share: float
    scan: str


class AvailabilityRow(_ProductRow):
    """One SKU in one store. `state` is `missing`, `unsure` or `present`."""

    store: str
    sku: str
    name: str
    state: str
    facings: int
    since: datetime
    or_earlier: bool
    shelf: str
    scan: str
    taken_at: datetime


class MisplacedRow(_ProductRow):
    """A SKU on a shelf where it does not belong."""

    store: str
    shelf: str
    sku: str
    name: str
    facings: int
    sure: int
    scan: str
    taken_at: datetime


class ComplianceRow(Record):
    """One store's score, and its positions in each state."""

    store: str
    shelves: int
    score: float | None
    ok: int
    empty: int
    wrong: int
    unsure: int
    not_visible: int
    extra: int
    scan: str


class ShelfRow(Record):
    """The figures of one shelf's newest scan."""

    store: str
    shelf: str
    scan: str
    taken_at: datetime
    facings: int
    sure: int
    share: float
    missing: int
    misplaced: int
    planogram: str | None
    score: float | None
