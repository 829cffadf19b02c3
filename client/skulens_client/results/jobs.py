"""Jobs, which are the service's long work."""

from datetime import datetime

from skulens_client.results.base import Cause, Json, Progress, Record


class JobSummary(Record):
    """A job as a list gives it. `state` is `queued`, `running`, `succeeded`, `failed` or `cancelled`."""

    id: str
    kind: str
    queue: str
    parameters: Json
    state: str
    progress: Progress
    result: Json | None
    error: Cause | None
    outputs: list[str]
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def finished(self) -> bool:
        """Whether the job has succeeded, failed or been cancelled."""
        return self.state in ("succeeded", "failed", "cancelled")


class Job(JobSummary):
    """A job. The keys of its `result` depend on its `kind`."""

    epochs: list[Json]
    retryable: bool = False
