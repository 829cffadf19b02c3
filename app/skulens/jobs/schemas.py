"""A job as the API shows it, and the query that lists jobs."""

import enum
from datetime import datetime
from typing import Any

from pydantic import Field

from skulens.core.paging import Paging
from skulens.core.text import ShortLine
from skulens.web.errors import Cause
from skulens.web.schemas import RowSchema


class State(enum.StrEnum):
    """The state of a job."""

    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)


class Queue(enum.StrEnum):
    """The queue in which a job waits for a worker."""

    GPU = "gpu"  # whatever trains, on a GPU or not
    CPU = "cpu"  # everything else, so that it never waits behind training


class Output(enum.StrEnum):
    """A file that a job may leave."""

    REPORT = "report"
    INDEX = "index"
    PROBLEMS = "problems"
    EXPORT = "export"
    CHANGES = "changes"


class Progress(RowSchema):
    """The share of a job that is done, and what it is doing."""

    fraction: float
    message: str
    seconds_left: int | None = Field(None, description="An estimate, while the job runs.")


class JobSummary(RowSchema):
    """A job as it is listed."""

    id: str
    kind: str
    queue: Queue
    parameters: dict[str, Any]
    state: State
    progress: Progress
    result: dict[str, Any] | None
    error: Cause | None
    outputs: list[Output] = Field(description="Each can be fetched from `/v1/jobs/{id}/OUTPUT`.")
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Job(JobSummary):
    """A job in full."""

    epochs: list[dict[str, Any]] = Field(description="The figures of each epoch so far; in a sweep, of its last run.")
    retryable: bool = Field(description="Whether it has failed or been cancelled, and a retry could end otherwise.")


class JobQuery(Paging):
    """The query parameters that choose which jobs to list."""

    state: State | None = None
    kind: list[ShortLine] = Field([], max_length=20, description="May be repeated.")
