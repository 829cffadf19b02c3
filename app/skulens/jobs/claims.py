"""How a worker holds a job: one claim, kept alive by a lease. A claim that was lost can change nothing."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import Database, now
from skulens.core.text import printable
from skulens.jobs.schemas import UNFINISHED, Queue, State
from skulens.jobs.tables import JobRow, LogRow

LEASE = timedelta(seconds=20)
MAX_ATTEMPTS = 3
PAUSE = timedelta(seconds=15)  # after an outage, times the square of the attempts so far

_LONGEST_LINE = 2_000


class ClaimLost(Exception):
    """The job has ended, or belongs to another attempt."""


class JobSpec(NamedTuple):
    """What a claimed job is to do. The fields are those of `JobRow`."""

    kind: str
    queue: Queue
    parameters: dict[str, Any]
    datasets: dict[str, str]
    upload: str | None
    saved: dict[str, str]


def waiting(db: Database, queue: Queue) -> Sequence[int]:
    """The jobs that are queued, or whose worker has stopped renewing its lease. Oldest first."""
    with db.read() as session:
        return session.scalars(select(JobRow.id).where(JobRow.queue == queue, _claimable()).order_by(JobRow.id)).all()


def claim_next(db: Database, queue: Queue) -> "Claim | None":
    return next(filter(None, (claim_job(db, job) for job in waiting(db, queue))), None)


def claim_job(db: Database, job: int) -> "Claim | None":
    """None if the job is not waiting, as when its message comes a second time."""
    with db.write() as session:
        row = session.scalar(select(JobRow).where(JobRow.id == job, _claimable()).with_for_update())
        if row and row.state == State.RUNNING:
            _put_back(session, row, "its worker stopped answering")
        if row is None or row.state != State.QUEUED:
            return None
        row.state, row.claim, row.lease_ends_at = State.RUNNING, uuid.uuid4().hex, now() + LEASE
        row.attempts, row.started_at, row.message = row.attempts + 1, row.started_at or now(), "Starting"
        _log(session, row, f"Attempt {row.attempts} starts.")
        return Claim(db, row.id, row.claim)


def live_tokens(db: Database) -> set[str | None]:
    with db.read() as session:
        return set(session.scalars(select(JobRow.claim).where(JobRow.state == State.RUNNING)))


@dataclass(frozen=True)
class Claim:
    """Every method raises `ClaimLost` if the job is no longer this attempt's."""

    db: Database
    job: int
    token: str

    def spec(self) -> JobSpec:
        with self._held() as (_, row):
            return JobSpec(row.kind, Queue(row.queue), row.parameters, row.datasets, row.upload, row.saved)

    def renew(self) -> bool:
        """Extend the lease. False means that the job is to be cancelled."""
        with self._held() as (_, row):
            row.lease_ends_at = now() + LEASE
            return not row.cancel_requested

    def report(self, fraction: float, message: str, seconds_left: int | None = None) -> None:
        with self._held() as (_, row):
            row.fraction, row.message, row.seconds_left = round(fraction, 3), printable(message), seconds_left

    def report_epochs(self, epochs: list[dict[str, Any]]) -> None:
        with self._held() as (_, row):
            row.epochs = epochs

    def log(self, text: str) -> None:
        with self._held() as (session, row):
            _log(session, row, text)

    def save(self, files: dict[str, str]) -> None:
        """Name the files that a later attempt resumes from."""
        with self._held() as (_, row):
            row.saved = files

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that only the holder can commit."""
        with self._held() as (session, _):
            yield session

    def succeed(
        self, result: dict[str, Any], *, outputs: Sequence[str] = (), record: Callable[[Session], None] | None = None
    ) -> bool:
        """What `record` writes commits with the success, so a job that is cancelled or fails has changed nothing.

        False if the job was cancelled just in time.
        """
        with self._held() as (session, row):
            if row.cancel_requested:
                _put_back(session, row, "it was stopped")
                return False
            if record:
                record(session)
            row.result, row.outputs, row.fraction, row.upload, row.saved = result, list(outputs), 1.0, None, {}
            _end(session, row, State.SUCCEEDED, "Done")
            return True

    def fail(self, code: str, detail: str) -> None:
        with self._held() as (session, row):
            _fail(session, row, code, detail)

    def release(self) -> None:
        """Give up a job that was stopped on purpose, by a cancel or a shutdown. It costs no attempt."""
        with self._held() as (session, row):
            row.attempts -= 1
            _put_back(session, row, "it was stopped")

    def died(self, cause: str, *, outage: bool = False) -> None:
        """After an `outage` the job pauses, or a short one would use up all its attempts."""
        with self._held() as (session, row):
            _put_back(session, row, printable(cause))
            if outage and row.state == State.QUEUED:
                row.lease_ends_at = now() + PAUSE * row.attempts**2

    @contextmanager
    def _held(self) -> Iterator[tuple[Session, JobRow]]:
        with self.db.write() as session:
            row = session.get(JobRow, self.job, with_for_update=True)
            if row is None or row.claim != self.token:
                raise ClaimLost
            yield session, row


def _claimable() -> ColumnElement[bool]:
    return JobRow.state.in_(UNFINISHED) & (JobRow.lease_ends_at.is_(None) | (JobRow.lease_ends_at < now()))


def _put_back(session: Session, row: JobRow, cause: str) -> None:
    if row.cancel_requested:
        _end(session, row, State.CANCELLED, "Cancelled")
    elif row.attempts >= MAX_ATTEMPTS:
        _fail(session, row, "job_died", f"The job died {row.attempts} times, last because {cause}.")
    else:
        row.state, row.claim, row.lease_ends_at, row.seconds_left = State.QUEUED, None, None, None
        row.message = f"Waiting to run again, because {cause}"
        _log(session, row, f"{row.message}.")


def _fail(session: Session, row: JobRow, code: str, detail: str) -> None:
    row.error = {"code": code, "detail": printable(detail)}
    _log(session, row, detail)
    _end(session, row, State.FAILED, "Failed")


def _end(session: Session, row: JobRow, state: State, message: str) -> None:
    row.state, row.message, row.finished_at = state, message, now()
    row.claim = row.lease_ends_at = row.seconds_left = None
    _log(session, row, f"{message}.")


def _log(session: Session, row: JobRow, text: str) -> None:
    session.add_all(LogRow(job_id=row.id, line=printable(line[:_LONGEST_LINE])) for line in text.splitlines())
    own = LogRow.job_id == row.id
    too_old = select(LogRow.id).where(own).order_by(LogRow.id.desc()).offset(limits.LOG_LINES).limit(1)
    session.execute(delete(LogRow).where(own, LogRow.id <= too_old.scalar_subquery()))
