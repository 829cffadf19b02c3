"""How a worker holds a job: one claim, kept alive by a lease. A claim that was lost can change nothing."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, select

from skulens.database import Database, now
from skulens.jobs.schemas import State
from skulens.jobs.tables import JobRow

LEASE = timedelta(seconds=20)
MAX_ATTEMPTS = 3


class ClaimLost(Exception):
    """The job has ended, or belongs to another attempt."""


def claim_next(db: Database) -> "Claim | None":
    """Take the oldest job that is queued, or whose worker has stopped renewing its lease."""
    with db.read() as session:  # an idle worker takes no write lock
        if session.scalar(select(JobRow.id).where(_claimable()).limit(1)) is None:
            return None
    with db.write() as session:
        oldest = select(JobRow).where(_claimable()).order_by(JobRow.id).limit(1).with_for_update(skip_locked=True)
        while row := session.scalar(oldest):
            if row.state == State.RUNNING:
                _put_back(row, "its worker stopped answering")
                continue
            row.state, row.claim, row.lease_ends_at = State.RUNNING, uuid.uuid4().hex, now() + LEASE
            row.attempts, row.started_at, row.message = row.attempts + 1, row.started_at or now(), "Starting"
            return Claim(db, row.id, row.claim)
    return None


@dataclass(frozen=True)
class Claim:
    """Every method raises `ClaimLost` if the job is no longer this attempt's."""

    db: Database
    job: int
    token: str

    def task(self) -> tuple[str, dict[str, Any]]:
        """The job's kind and parameters."""
        with self._row() as row:
            return row.kind, row.parameters

    def renew(self) -> bool:
        """Extend the lease. False means that the job is to be cancelled."""
        with self._row() as row:
            row.lease_ends_at = now() + LEASE
            return not row.cancel_requested

    def report(self, fraction: float, message: str) -> None:
        with self._row() as row:
            row.fraction, row.message = round(fraction, 3), message

    def succeed(self, result: dict[str, Any]) -> None:
        with self._row() as row:
            row.result, row.fraction, row.message = result, 1.0, "Done"
            _end(row, State.SUCCEEDED)

    def fail(self, code: str, detail: str) -> None:
        with self._row() as row:
            row.error = {"code": code, "detail": detail}
            _end(row, State.FAILED)

    def release(self) -> None:
        """Give up a job that was stopped on purpose, by a cancel or a shutdown. It costs no attempt."""
        with self._row() as row:
            row.attempts -= 1
            _put_back(row, "it was stopped")

    def died(self, cause: str) -> None:
        with self._row() as row:
            _put_back(row, cause)

    @contextmanager
    def _row(self) -> Iterator[JobRow]:
        with self.db.write() as session:
            row = session.get(JobRow, self.job, with_for_update=True)
            if row is None or row.claim != self.token:
                raise ClaimLost
            yield row


def _claimable() -> ColumnElement[bool]:
    return (JobRow.state == State.QUEUED) | ((JobRow.state == State.RUNNING) & (JobRow.lease_ends_at < now()))


def _put_back(row: JobRow, cause: str) -> None:
    if row.cancel_requested:
        _end(row, State.CANCELLED)
    elif row.attempts >= MAX_ATTEMPTS:
        row.error = {"code": "job_died", "detail": f"The job died {row.attempts} times, last because {cause}."}
        _end(row, State.FAILED)
    else:
        row.state, row.claim, row.lease_ends_at = State.QUEUED, None, None
        row.message = f"Waiting to run again, because {cause}"


def _end(row: JobRow, state: State) -> None:
    row.state, row.claim, row.lease_ends_at, row.finished_at = state, None, None, now()
