"""The methods of `client.jobs`."""

import os
from collections.abc import Callable, Iterator
from typing import Any, Literal

from skulens_client.resources.base import Resource
from skulens_client.results import Job, JobSummary
from skulens_client.waiting import JOB_SECONDS, Wait


class Jobs(Resource):
    """The service's long work, such as training."""

    _ROUTE = "/v1/jobs"

    def create(
        self,
        kind: str,
        *,
        idempotency_key: str | None = None,
        wait: bool = True,
        timeout: float | None = JOB_SECONDS,
        progress: Callable[[Job], object] | None = None,
        **fields: Any,
    ) -> Job:
        """Start a job such as `train`, `improve` or `calibrate`, with that kind's `fields`, and wait for it."""
        waiting = Wait(self._connection, Job, timeout, progress)
        return waiting.start(self._ROUTE, wait=wait, json={"kind": kind, **fields}, idempotency_key=idempotency_key)

    def get(self, job_id: str) -> Job:
        """Return a job as it is now."""
        return Job.model_validate(self._connection.request("GET", self._path(job_id)))

    def wait(
        self, job_id: str, *, timeout: float | None = JOB_SECONDS, progress: Callable[[Job], object] | None = None
    ) -> Job:
        """Return a job once it has succeeded. Raise `JobFailed` if it does not, or `WaitTimeout` after `timeout`.

        `progress` is given the unfinished job about once a second.
        """
        return Wait(self._connection, Job, timeout, progress).finish(job_id)

    def list(self, *, state: str | None = None, kind: str | None = None) -> Iterator[JobSummary]:
        """Yield jobs, newest first."""
        return map(JobSummary.model_validate, self._connection.paginate(self._ROUTE, {"state": state, "kind": kind}))

    def log(self, job_id: str) -> str:
        """Return a job's log."""
        return self._connection.read(self._path(job_id, "log")).decode(errors="replace")

    def download(
        self,
        job_id: str,
        output: Literal["report", "index", "problems", "export", "changes"],
        target: str | os.PathLike[str],
    ) -> None:
        """Save one of a job's `outputs` as the file `target`."""
        self._connection.download(self._path(job_id, output), target)

    def cancel(self, job_id: str) -> Job:
        """Ask a job to stop, and return it. A running one takes a moment to end."""
        return Job.model_validate(self._connection.request("POST", self._path(job_id, "cancel")))

    def retry(self, job_id: str) -> Job:
        """Queue a failed or cancelled job again, and return it without waiting."""
        return Job.model_validate(self._connection.request("POST", self._path(job_id, "retry")))

    def delete(self, job_id: str) -> None:
        """Delete a job that has ended, with its log and its outputs."""
        self._connection.request("DELETE", self._path(job_id))
