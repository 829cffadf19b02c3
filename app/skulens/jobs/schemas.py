import enum
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from skulens.web.errors import Cause


class State(enum.StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)


class Progress(BaseModel):
    fraction: float
    message: str


class Job(BaseModel):
    id: str
    kind: str
    parameters: dict[str, Any]
    state: State
    progress: Progress
    result: dict[str, Any] | None
    error: Cause | None
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
