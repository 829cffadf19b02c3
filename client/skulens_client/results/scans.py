"""A scan, and its parts."""

from datetime import datetime

from pydantic import Field

from skulens_client.results.base import Box, Cause, Located, Progress, Record
from skulens_client.results.lookups import Doubt, Match


class Seconds(Record):
    """The time that a scan took."""

    detect: float
    recognise: float
    total: float


class Panorama(Record):
    """The size of the one picture into which a scan's photos were joined."""

    width: int
    height: int


class Photo(Record):
    """The size of a scan's photo, and whether it has been cleared for its age."""

    width: int
    height: int
    cleared: bool


class Item(Located):
    """One visible product. `row` and `position` count from 1, and `sku` is None if its `status` is `unknown`."""

    id: str
    row: int
    position: int
    sku: str | None
    name: str | None
    status: str
    reason: Doubt | None = None
    corrected: bool
    misplaced: bool
    matches: list[Match]


class Gap(Located):
    """Room on a shelf for a product, with none in it."""

    row: int


class Count(Record):
    """The `facings` of one SKU, how many of those are `sure`, and their `share` of all items' area."""

    sku: str
    name: str
    labels: dict[str, str] | None = None
    barcodes: list[str] | None = None
    facings: int
    sure: int
    share: float


class FoundBox(Record):
    """A product that a running scan has found. `sku` and `name` are None until it has been named."""

    photo: int
    box: Box
    sku: str | None = None
    name: str | None = None


class ScanSummary(Record):
    """A scan as a list gives it. `state` is `queued`, `running`, `succeeded` or `failed`."""

    id: str
    state: str
    progress: Progress
    error: Cause | None
    store: str | None
    shelf: str | None
    assortment: str | None
    planogram: str | None
    taken_at: datetime
    created_at: datetime
    finished_at: datetime | None
    confirmed_at: datetime | None
    model: str | None
    draft_model: str | None = None
    detector: str | None
    seconds: Seconds | None
    photos: list[Photo]
    facings: int
    unknown: int
    warnings: list[Cause]

    @property
    def finished(self) -> bool:
        """Whether the scan has succeeded or failed."""
        return self.state in ("succeeded", "failed", "cancelled")


class Scan(ScanSummary):
    """One look at one shelf. While it runs, `boxes` holds what has been found so far."""

    panorama: Panorama | None = None
    items: list[Item]
    gaps: list[Gap]
    counts: list[Count]
    missing: list[str]
    unsure: list[str]
    names: dict[str, str]
    boxes: list[FoundBox] = Field(default_factory=list)
