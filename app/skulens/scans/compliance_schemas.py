"""The response that compares a scan with its planogram."""

import enum
from datetime import datetime

from pydantic import BaseModel, Field

from skulens.core.text import Code
from skulens.scans.schemas import Located
from skulens.shelf.findings import State
from skulens.web.errors import Cause
from skulens.web.schemas import Body


class Position(BaseModel):
    """One facing that the planogram asks for."""

    row: int = Field(description="The planogram's shelf, from 1 at the top.")
    position: int = Field(description="From 1 at the left. A stack is numbered from its top down.")
    sku: str
    state: State
    item: str | None = Field(description="The id of the item that stands there.")
    found: str | None = Field(description="The SKU there if the state is `wrong`, or null for an unknown product.")
    place: Located | None = Field(description="Where it is, or is to be filled, if that can be told.")


class Verb(enum.StrEnum):
    """What to do. At one place, they are done in this order."""

    REMOVE = "remove"
    MOVE = "move"
    FILL = "fill"
    CHECK = "check"


class Action(BaseModel):
    """One thing to do at the shelf."""

    kind: Verb
    detail: str = Field(description="As a sentence.")
    sku: str | None
    facings: int
    row: int | None = Field(description="The planogram's shelf, or null between two of them.")
    items: list[str]
    places: list[Located]
    to: list[Located] = Field(description="Where a `move` goes.")


class Remedy(BaseModel):
    """Facings of one SKU on one shelf that were at fault, and are now right."""

    row: int
    sku: str
    facings: int


class Since(BaseModel):
    """What has been put right since the shelf's last trusted scan against the same version of the planogram."""

    scan: str
    taken_at: datetime
    score: float | None
    put_right: list[Remedy]
    fewer_extra: int


class Compliance(BaseModel):
    """A scan against the version of its planogram that it was sent with."""

    planogram: str
    version: int
    score: float | None = Field(description="The share of `ok` among `ok`, `empty` and `wrong`, or null with none.")
    totals: dict[State, int] = Field(description="The number of positions in each state.")
    positions: list[Position]
    extra: list[str] = Field(description="The ids of the items within the planogram that no position asks for.")
    outside: list[str] = Field(description="The ids of the items beside, above or below it. They are no faults.")
    actions: list[Action] = Field(description="In walking order.")
    since: Since | None
    names: dict[str, str] = Field(description="The names of the SKUs above, by code.")
    warnings: list[Cause] = Field(description="The scan's.")


class NewPlanogram(Body):
    """The planogram to make of a scan."""

    name: Code
