"""The queue of scans, and an attempt's claim on one. As with a job, a claim that was lost can change nothing."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skulens.core.database import Database, now
from skulens.core.text import printable
from skulens.jobs.claims import MAX_ATTEMPTS, ClaimLost, claimable
from skulens.jobs.schemas import UNFINISHED, State
from skulens.scans.events import announce_end
from skulens.scans.tables import ScanRow

QUEUE = "scan"
TASK = "skulens.run_scan"

LEASE = timedelta(seconds=10)  # shorter than a job's, as a person waits for the scan of a process that was killed
WORKER_PATIENCE = timedelta(seconds=10)  # with a broker, how long the API leaves a scan to workers that take none


def enqueue(scan: ScanRow) -> None:
    """Make a new or a failed scan wait for its first attempt."""
    scan.state, scan.attempts, scan.fraction, scan.message = State.QUEUED, 0, 0.0, "Waiting for its turn"
    scan.error = scan.finished_at = scan.worker_seen_at = scan.kept_since = None
    scan.expiring = False


def waiting_scans(db: Database) -> Sequence[int]:
    """Return the scans that are queued, or whose process has stopped renewing its lease, oldest first."""
    with db.read() as session:
        return session.scalars(select(ScanRow.id).where(claimable(ScanRow)).order_by(ScanRow.id)).all()


def first_scans_by_key(db: Database) -> dict[int, int]:
    """Return each key's oldest waiting scan, by the key."""
    firsts = select(ScanRow.owner, func.min(ScanRow.id)).where(claimable(ScanRow)).group_by(ScanRow.owner)
    with db.read() as session:
        return dict(session.execute(firsts).all())


def unattended_scans(db: Database) -> Sequence[int]:
    """Return the scans that have waited in vain for a Celery worker, because none is running or can be reached.

    One that a worker has begun is left to the workers, so that a scan which kills its process spares the API.
    """
    since = now() - WORKER_PATIENCE
    neglected = claimable(ScanRow) & (ScanRow.created_at < since) & ScanRow.worker_seen_at.is_(None)
    with db.read() as session:
        if session.scalar(select(ScanRow.id).where(ScanRow.worker_seen_at > since).limit(1)):
            return []
        return session.scalars(select(ScanRow.id).where(neglected).order_by(ScanRow.id)).all()


def read_backlog(db: Database) -> tuple[int, float]:
    """Return the number of unfinished scans, and the age of the oldest in seconds."""
    query = select(func.count(), func.min(ScanRow.created_at)).where(ScanRow.state.in_(UNFINISHED))
    with db.read() as session:
        count, oldest = session.execute(query).one()
    return count, (now() - oldest).total_seconds() if count else 0.0


def claim_scan(db: Database, scan: int, *, by_worker: bool = False) -> "ScanClaim | None":
    """Claim a scan. Return None if it is not waiting, as when its message comes a second time."""
    with db.write() as session:
        row = session.scalar(select(ScanRow).where(ScanRow.id == scan, claimable(ScanRow)).with_for_update())
        if row is None:
            return None
        if row.attempts >= MAX_ATTEMPTS:
            detail = f"The process died {row.attempts} times during this scan, perhaps for lack of memory."
            _fail(session, row, "scan_died", f"{detail} Retry it, or send a smaller photo.")
            return None
        claim = ScanClaim(db, scan, uuid.uuid4().hex, by_worker)
        row.state, row.claim, row.attempts = State.RUNNING, claim.token, row.attempts + 1
        row.preview = None
        claim.extend(row, 0.0, "Starting")
        return claim


@dataclass(frozen=True)
class ScanClaim:
    """One attempt's hold on a scan. Its methods raise `ClaimLost` once the scan is deleted, or is another's."""

    db: Database
    scan: int
    token: str
    by_worker: bool

    def renew(self, fraction: float, message: str, preview: list[Any] | None = None) -> None:
        """Extend the lease, and store the progress. `preview` replaces the boxes that are shown so far."""
        with self._locked_row() as (_, row):
            self.extend(row, fraction, message)
            if preview is not None:
                row.preview = preview

    def extend(self, row: ScanRow, fraction: float, message: str) -> None:
        """Do as `renew` does, to a row that the caller has locked."""
        row.lease_ends_at, row.fraction, row.message = now() + LEASE, round(fraction, 3), message
        if self.by_worker:
            row.worker_seen_at = now()

    @contextmanager
    def succeeding(self) -> Iterator[tuple[Session, ScanRow]]:
        """Open the transaction that stores the result. The scan succeeds when it commits."""
        with self._locked_row() as (session, row):
            yield session, row
            row.fraction = 1.0
            _end(session, row, State.SUCCEEDED, "Done")

    def fail(self, code: str, detail: str) -> None:
        """Mark the scan as failed."""
        with self._locked_row() as (session, row):
            _fail(session, row, code, detail)

    def release(self, message: str, *, pause: timedelta = timedelta()) -> None:
        """Put the scan back for a reason that is not its own fault, so at the cost of no attempt."""
        with self._locked_row() as (_, row):
            row.state, row.claim, row.lease_ends_at = State.QUEUED, None, now() + pause
            row.attempts, row.fraction, row.message = row.attempts - 1, 0.0, printable(message)
            row.preview = None

    @contextmanager
    def _locked_row(self) -> Iterator[tuple[Session, ScanRow]]:
        with self.db.write() as session:
            row = session.get(ScanRow, self.scan, with_for_update=True)
            if row is None or row.claim != self.token:
                raise ClaimLost
            yield session, row


def _fail(session: Session, row: ScanRow, code: str, detail: str) -> None:
    row.error = {"code": code, "detail": printable(detail)}
    _end(session, row, State.FAILED, "Failed")


def _end(session: Session, row: ScanRow, state: State, message: str) -> None:
    row.state, row.message = state, message
    row.finished_at = row.kept_since = now()
    row.claim = row.lease_ends_at = row.preview = None
    announce_end(session, row)
