import enum
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from skulens.web.errors import Cause


class State(enum.StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)


class Queue(enum.StrEnum):
    GPU = "gpu"  # whatever trains, on a GPU or not
    CPU = "cpu"  # all else, which so never waits behind training


class Output(enum.StrEnum):
    """A file that a job may leave."""

    REPORT = "report"
    INDEX = "index"
    PROBLEMS = "problems"
    EXPORT = "export"


class Progress(BaseModel):
    fraction: float
    message: str
    seconds_left: int | None = Field(None, description="An estimate, while the job runs.")


class JobSummary(BaseModel):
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
    epochs: list[dict[str, Any]] = Field(description="The figures of each epoch so far; in a sweep, of its last run.")
