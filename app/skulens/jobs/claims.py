"""A worker's claim on a job, which a lease keeps alive. A claim that was lost can change nothing."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import OUTAGES, Database, now
from skulens.core.text import printable
from skulens.jobs.events import announce_end
from skulens.jobs.schemas import UNFINISHED, Queue, State
from skulens.jobs.tables import JobRow, Leased, LogRow

LEASE = timedelta(seconds=20)
MAX_ATTEMPTS = 3
OUTAGE_SECONDS = 120  # for which a running job waits for the database
PAUSE = timedelta(seconds=15)  # after an outage, times the square of the attempts so far

_MAX_LINE_LENGTH = 2_000


class ClaimLost(Exception):
    """The sign that a job or a scan has ended, or belongs to another attempt."""


class JobSpec(NamedTuple):
    """The inputs of a claimed job. The fields are those of `JobRow`."""

    kind: str
    queue: Queue
    parameters: dict[str, Any]
    datasets: dict[str, str]
    upload: str | None
    saved: dict[str, str]


def waiting_jobs(db: Database, queue: Queue) -> Sequence[int]:
    """Return the jobs that are queued, or whose worker has stopped renewing its lease, oldest first."""
    with db.read() as session:
        waiting = select(JobRow.id).where(JobRow.queue == queue, claimable(JobRow))
        return session.scalars(waiting.order_by(JobRow.id)).all()


def claim_next(db: Database, queue: Queue) -> "Claim | None":
    """Claim the oldest waiting job of a queue. Return None if there is none."""
    return next(filter(None, (claim_job(db, job) for job in waiting_jobs(db, queue))), None)


def claim_job(db: Database, job: int) -> "Claim | None":
    """Claim a job. Return None if it is not waiting, as when its message comes a second time."""
    with db.write() as session:
        row = session.scalar(select(JobRow).where(JobRow.id == job, claimable(JobRow)).with_for_update())
        if row and row.state == State.RUNNING:
            _requeue_or_end(session, row, "its worker stopped answering")
        if row is None or row.state != State.QUEUED:
            return None
        row.state, row.claim, row.lease_ends_at = State.RUNNING, uuid.uuid4().hex, now() + LEASE
        row.started_at, row.message = row.started_at or now(), "Starting"
        row.attempts += 1
        _log(session, row, f"Attempt {row.attempts} starts.")
        return Claim(db, row.id, row.claim)


def live_tokens(db: Database) -> set[str | None]:
    """Return the claim tokens of all running jobs."""
    with db.read() as session:
        return set(session.scalars(select(JobRow.claim).where(JobRow.state == State.RUNNING)))


@dataclass(frozen=True)
class Claim:
    """One attempt's hold on a job. Every method raises `ClaimLost` if the job is no longer this attempt's."""

    db: Database
    job: int
    token: str

    def spec(self) -> JobSpec:
        """Return the job's inputs."""
        with self._locked_row() as (_, row):
            return JobSpec(row.kind, Queue(row.queue), row.parameters, row.datasets, row.upload, row.saved)

    def renew(self) -> bool:
        """Extend the lease. Return False if the job is to be cancelled."""
        with self._locked_row() as (_, row):
            row.lease_ends_at = now() + LEASE
            return not row.cancel_requested

    def report(self, fraction: float, message: str, seconds_left: int | None = None) -> None:
        """Store the job's progress, unless the database is down."""
        with suppress(*OUTAGES), self._locked_row() as (_, row):
            row.fraction, row.message, row.seconds_left = round(fraction, 3), printable(message), seconds_left

    def report_epochs(self, epochs: list[dict[str, Any]]) -> None:
        """Store the figures of every epoch so far."""
        with self._locked_row(patient=True) as (_, row):
            row.epochs = epochs

    def log(self, text: str) -> None:
        """Append text to the job's log, unless the database is down."""
        with suppress(*OUTAGES), self._locked_row() as (session, row):
            _log(session, row, text)

    def save(self, files: dict[str, str]) -> None:
        """Record the stored files that a later attempt resumes from, by their local paths."""
        with self._locked_row(patient=True) as (_, row):
            row.saved = files

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """Open a transaction that commits only while this attempt holds the job."""
        with self._locked_row(patient=True) as (session, _):
            yield session

    def succeed(
        self, result: dict[str, Any], *, outputs: Sequence[str] = (), record: Callable[[Session], None] | None = None
    ) -> bool:
        """Mark the job as succeeded. Return False instead if it was cancelled just in time.

        What `record` writes commits with the success, so a job that is cancelled or fails has changed nothing.
        """
        with self._locked_row(patient=True) as (session, row):
            if row.cancel_requested:
                _requeue_or_end(session, row, "it was stopped")
                return False
            if record:
                record(session)
            row.result, row.outputs, row.fraction = result, list(outputs), 1.0
            row.upload, row.saved = None, {}
            end_job(session, row, State.SUCCEEDED, "Done")
            return True

    def fail(self, code: str, detail: str) -> None:
        """Mark the job as failed."""
        with self._locked_row() as (session, row):
            _fail(session, row, code, detail)

    def release(self) -> None:
        """Give up a job that was stopped on purpose, by a cancel or a shutdown. It costs no attempt."""
        with self._locked_row() as (session, row):
            row.attempts -= 1
            _requeue_or_end(session, row, "it was stopped")

    def died(self, cause: str, *, outage: bool = False) -> None:
        """Record that this attempt died, and queue the job again if it has attempts left.

        After an `outage` the job pauses, or a short one would use up all its attempts.
        """
        with self._locked_row() as (session, row):
            _requeue_or_end(session, row, printable(cause))
            if outage and row.state == State.QUEUED:
                row.lease_ends_at = now() + PAUSE * row.attempts**2

    @contextmanager
    def _locked_row(self, *, patient: bool = False) -> Iterator[tuple[Session, JobRow]]:
        """Open a transaction with the job's row locked. If `patient`, first wait out a short outage."""
        deadline = time.monotonic() + OUTAGE_SECONDS * patient
        while True:
            is_open = False
            try:
                with self.db.write() as session:
                    row = session.get(JobRow, self.job, with_for_update=True)
                    if row is None or row.claim != self.token:
                        raise ClaimLost
                    is_open = True
                    yield session, row
                return
            except OUTAGES:
                if is_open or time.monotonic() >= deadline:
                    raise
            time.sleep(1)


def claimable(table: type[Leased]) -> ColumnElement[bool]:
    """Return the condition that a row is unfinished, and that no lease or pause holds it."""
    return table.state.in_(UNFINISHED) & (table.lease_ends_at.is_(None) | (table.lease_ends_at < now()))


def end_job(session: Session, row: JobRow, state: State, message: str) -> None:
    """End a job whose row is locked, and queue its event for the webhooks. Every job ends here."""
    row.state, row.message, row.finished_at = state, message, now()
    row.claim = row.lease_ends_at = row.seconds_left = None
    _log(session, row, f"{message}.")
    announce_end(session, row)


def _requeue_or_end(session: Session, row: JobRow, cause: str) -> None:
    """Queue a running job again, unless it is to be cancelled or has no attempts left."""
    if row.cancel_requested:
        end_job(session, row, State.CANCELLED, "Cancelled")
    elif row.attempts >= MAX_ATTEMPTS:
        _fail(session, row, "job_died", f"The job died {row.attempts} times, last because {cause}.")
    else:
        row.state, row.claim, row.lease_ends_at, row.seconds_left = State.QUEUED, None, None, None
        row.message = f"Waiting to run again, because {cause}"
        _log(session, row, f"{row.message}.")


def _fail(session: Session, row: JobRow, code: str, detail: str) -> None:
    row.error = {"code": code, "detail": printable(detail)}
    _log(session, row, detail)
    end_job(session, row, State.FAILED, "Failed")


def _log(session: Session, row: JobRow, text: str) -> None:
    """Append text to a job's log, and delete the lines that are over the limit."""
    session.add_all(LogRow(job_id=row.id, line=printable(line[:_MAX_LINE_LENGTH])) for line in text.splitlines())
    own = LogRow.job_id == row.id
    too_old = select(LogRow.id).where(own).order_by(LogRow.id.desc()).offset(limits.LOG_LINES).limit(1)
    session.execute(delete(LogRow).where(own, LogRow.id <= too_old.scalar_subquery()))
