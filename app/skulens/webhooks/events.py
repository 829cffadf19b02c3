"""The events that a webhook is sent. They are thin: a receiver reads the rest from the API."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field

from skulens.web.errors import Cause
from skulens.web.schemas import RowSchema

ScanEventType = Literal["scan.succeeded", "scan.failed"]
JobEventType = Literal["job.succeeded", "job.failed", "job.cancelled"]
EventType = Literal[ScanEventType, JobEventType]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)


class ScanTotals(BaseModel):
    """The totals of a scan when it ended, before any correction."""

    items: int
    unknown: int = Field(description="The items that have no SKU.")
    skus: int = Field(description="The different SKUs among the other items.")


class EndedScan(RowSchema):
    """A scan that has ended. `GET /v1/scans/{id}` has its items and counts."""

    id: str = Field(examples=["scan_12"])
    state: Literal["succeeded", "failed"]
    store: str | None
    shelf: str | None
    planogram: str | None
    taken_at: datetime
    totals: ScanTotals | None = Field(description="Null if it failed.")
    error: Cause | None


class EndedJob(RowSchema):
    """A job that has ended. `GET /v1/jobs/{id}` has its result."""

    id: str = Field(examples=["job_7"])
    kind: str = Field(examples=["import"])
    state: Literal["succeeded", "failed", "cancelled"]
    error: Cause | None


class PingedWebhook(BaseModel):
    """The webhook that an admin is testing."""

    id: str = Field(examples=["webhook_1"])


class ScanEvent(BaseModel):
    """The event that a scan has ended."""

    type: ScanEventType
    timestamp: datetime = Field(description="When it ended.")
    data: EndedScan


class JobEvent(BaseModel):
    """The event that a job has ended."""

    type: JobEventType
    timestamp: datetime = Field(description="When it ended.")
    data: EndedJob


class PingEvent(BaseModel):
    """The event with which an admin tests a webhook."""

    type: Literal["webhook.test"]
    timestamp: datetime = Field(description="When it was asked for.")
    data: PingedWebhook


Event = Annotated[ScanEvent | JobEvent | PingEvent, Field(discriminator="type")]
