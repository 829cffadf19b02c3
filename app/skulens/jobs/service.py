from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.database import Database, now
from skulens.ids import Ids
from skulens.jobs.schemas import UNFINISHED, Job, Progress, State
from skulens.jobs.tables import JobRow
from skulens.paging import Page, Paging, paginate
from skulens.problems import Conflict
from skulens.web.errors import Cause

JOB_IDS = Ids("job", "job")


def submit_once(db: Database, *, kind: str, subject: str, parameters: dict[str, Any]) -> Job:
    """Queue a job, unless one of this kind is already under way for `subject`; return whichever it is."""
    with db.write() as session:
        row = _latest(session, kind, subject)
        if row is None or row.state not in UNFINISHED:
            row = JobRow(kind=kind, subject=subject, parameters=parameters, state=State.QUEUED)
            session.add(row)
    return _show(row)


def latest_job(db: Database, *, kind: str, subject: str) -> Job | None:
    with db.read() as session:
        row = _latest(session, kind, subject)
        return _show(row) if row else None


def get_job(db: Database, *, job_id: str) -> Job:
    with db.read() as session:
        return _show(_find(session, job_id))


def list_jobs(db: Database, *, paging: Paging) -> Page[Job]:
    with db.read() as session:
        return paginate(session, select(JobRow), paging, by=JobRow.id, show=_show, descending=True)


def cancel_job(db: Database, *, job_id: str) -> Job:
    """A queued job ends now, a running one when its worker next looks, and a finished one stays as it is."""
    with db.write() as session:
        row = _find(session, job_id, lock=True)
        if row.state == State.QUEUED:
            row.state, row.finished_at = State.CANCELLED, now()
        elif row.state == State.RUNNING:
            row.cancel_requested = True
    return _show(row)


def retry_job(db: Database, *, job_id: str) -> Job:
    with db.write() as session:
        row = _find(session, job_id, lock=True)
        if row.state not in (State.FAILED, State.CANCELLED):
            raise Conflict("job_not_retryable", f"Only a failed or cancelled job can be retried; this is {row.state}.")
        latest = _latest(session, row.kind, row.subject) if row.subject else None
        if latest and latest is not row:
            raise Conflict("job_not_retryable", f"{JOB_IDS.show(latest.id)} has taken this job's place. See that one.")
        row.state, row.attempts, row.cancel_requested = State.QUEUED, 0, False
        row.fraction, row.message = 0.0, "Waiting for the worker"
        row.error = row.started_at = row.finished_at = None
    return _show(row)


def _latest(session: Session, kind: str, subject: str) -> JobRow | None:
    query = select(JobRow).where(JobRow.kind == kind, JobRow.subject == subject)
    return session.scalar(query.order_by(JobRow.id.desc()).limit(1))


def _find(session: Session, job_id: str, *, lock: bool = False) -> JobRow:
    row = session.get(JobRow, JOB_IDS.parse(job_id), with_for_update=lock)
    if row is None:
        raise JOB_IDS.not_found(job_id)
    return row


def _show(row: JobRow) -> Job:
    return Job(
        id=JOB_IDS.show(row.id),
        kind=row.kind,
        parameters=row.parameters,
        state=State(row.state),
        progress=Progress(fraction=row.fraction, message=row.message),
        result=row.result,
        error=Cause(**row.error) if row.error else None,
        attempts=row.attempts,
        created_at=row.created_at,
        started_at=row.started_at,
        finished_at=row.finished_at,
    )
