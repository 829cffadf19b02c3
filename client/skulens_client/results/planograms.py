"""Planograms, the shelves that have them, and a scan's compliance with one."""

from datetime import datetime

from pydantic import Field

from skulens_client.results.base import Cause, Located, Record


class Block(Record):
    """Facings of one product that stand side by side. A `sku` of None keeps a place for any product."""

    sku: str | None
    facings: int = 1
    stacked: int = 1
    above: list[str | None] = Field(default_factory=list)


class PlannedProduct(Record):
    """The name of a planogram's SKU, and the id of the reference to show it by."""

    name: str
    cover: str | None


class PlanogramSummary(Record):
    """A planogram as a list gives it."""

    name: str
    version: int
    shelves: int
    facings: int
    updated_at: datetime


class Planogram(PlanogramSummary):
    """What should stand where. `rows` has the shelves from the top, each with its blocks from the left."""

    rows: list[list[Block]]
    products: dict[str, PlannedProduct]
    unknown_skus: list[str]
    notes: list[str] = Field(default_factory=list)


class Shelf(Record):
    """A store's shelf, and what its scans are checked against."""

    store: str
    shelf: str
    planogram: str | None = None
    assortment: str | None = None


class Position(Record):
    """A pack that the planogram asks for. `state` is `ok`, `empty`, `wrong`, `unsure` or `not_visible`."""

    row: int
    position: int
    sku: str
    state: str
    item: str | None
    found: str | None
    place: Located | None


class Action(Record):
    """A thing to do at the shelf. `kind` is `remove`, `move`, `fill` or `check`."""

    kind: str
    detail: str
    sku: str | None
    facings: int
    row: int | None
    items: list[str]
    places: list[Located]
    to: list[Located]


class Remedy(Record):
    """Facings that were at fault in the earlier scan, and are right now."""

    row: int
    sku: str
    facings: int


class Since(Record):
    """What has been put right since the shelf's last scan."""

    scan: str
    taken_at: datetime
    score: float | None
    put_right: list[Remedy]
    fewer_extra: int


class Compliance(Record):
    """A scan compared with its planogram. `score` is the share of `ok` among the positions that could be judged."""

    planogram: str
    version: int
    score: float | None
    totals: dict[str, int]
    positions: list[Position]
    extra: list[str]
    outside: list[str]
    actions: list[Action]
    since: Since | None
    names: dict[str, str]
    warnings: list[Cause]
