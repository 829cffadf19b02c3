"""Reading, cancelling, retrying and deleting jobs."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.core.paging import Page, paginate
from skulens.core.problems import Conflict, NotFound
from skulens.jobs.claims import end_job
from skulens.jobs.files import job_folder, model_folder, model_ids_of
from skulens.jobs.schemas import UNFINISHED, Job, JobQuery, JobSummary, Output, Progress, State
from skulens.jobs.tables import JOB_IDS, JobRow, LogRow
from skulens.storage import FileStore
from skulens.web.callers import Caller, Role

# A job that fails with one of these codes would fail again, so its upload is not kept.
_BAD_ZIP = ("broken_zip", "unsafe_zip", "zip_too_large")
BAD_UPLOAD = (*_BAD_ZIP, "unusable_dataset", "broken_bundle", "nothing_imported", "import_too_large")
# These follow from a job's settings and data, which a retry keeps.
_HOPELESS = (
    *("invalid_setting", "no_labels", "no_groups", "no_boxes", "no_queries", "unusable_weights", "collapsed"),
    *("too_few_skus", "too_few_images", "too_few_photos", "too_many_images", "too_many_boxes"),
    *("upload_lost", "model_not_found", "dataset_not_found"),
)


def latest_job(db: Database, *, kind: str, exclusive_to: str) -> JobSummary | None:
    """Return the newest job of a kind that is exclusive to the given thing, or None."""
    with db.read() as session:
        row = latest_row(session, kind, exclusive_to)
        return _summary(row) if row else None


def get_job(db: Database, *, job_id: str) -> Job:
    """Return a job, or raise `NotFound`."""
    with db.read() as session:
        return show_job(session, _find(session, job_id))


def require_own(db: Database, caller: Caller, *, job_id: str) -> None:
    """Raise `NotFound` unless the caller is an admin or owns the job. To others, it does not exist."""
    if caller.role != Role.ADMIN:
        with db.read() as session:
            if _find(session, job_id).owner != caller.key:
                raise JOB_IDS.not_found(job_id)


def list_jobs(db: Database, caller: Caller, *, query: JobQuery) -> Page[JobSummary]:
    """Return a page of the jobs that the caller may see, newest first."""
    jobs = select(JobRow) if caller.role == Role.ADMIN else select(JobRow).where(JobRow.owner == caller.key)
    if query.state:
        jobs = jobs.where(JobRow.state == query.state)
    if query.kind:
        jobs = jobs.where(JobRow.kind.in_(query.kind))
    with db.read() as session:
        return paginate(session, jobs, query, by=JobRow.id, show=_summary, descending=True)


def read_log(db: Database, *, job_id: str) -> str:
    """Return a job's log, with the time before each line."""
    with db.read() as session:
        lines = select(LogRow.at, LogRow.line).where(LogRow.job_id == _find(session, job_id).id).order_by(LogRow.id)
        return "".join(f"{at:%Y-%m-%dT%H:%M:%SZ} {line}\n" for at, line in session.execute(lines))


def output_file(db: Database, *, job_id: str, output: Output) -> str:
    """Return the name in the file store of a job's output. Raise `NotFound` if it has no such output."""
    with db.read() as session:
        row = _find(session, job_id)
    if output not in row.outputs:
        why = "yet: wait for it to end" if row.state in UNFINISHED else f"to fetch: its kind is {row.kind}, {row.state}"
        raise NotFound("output_not_found", f"{job_id} has no {output} {why}.")
    return f"{job_folder(row.id)}/{output}"


def cancel_job(db: Database, *, job_id: str) -> Job:
    """Cancel a job: a queued one now, and a running one when its lease is next renewed. Leave a finished one."""
    with db.write() as session:
        row = _find(session, job_id, lock=True)
        if row.state == State.QUEUED:
            end_job(session, row, State.CANCELLED, "Cancelled")
        elif row.state == State.RUNNING:
            row.cancel_requested = True
        return show_job(session, row)


def retry_job(db: Database, *, job_id: str) -> Job:
    """Queue a failed or cancelled job again. Raise `Conflict` if it cannot be retried."""
    with db.write(exclusive=True) as session:
        row = _find(session, job_id, lock=True)
        if reason := _reason_to_refuse_retry(session, row):
            raise Conflict("job_not_retryable", reason)
        row.state, row.attempts, row.cancel_requested = State.QUEUED, 0, False
        row.fraction, row.message = 0.0, "Waiting for the worker"
        row.error = row.started_at = row.finished_at = row.lease_ends_at = None
        return show_job(session, row)


def delete_job(db: Database, files: FileStore, *, job_id: str) -> None:
    """Delete a job that has ended, with its files."""
    files.check()  # or its files would stay, with no row to name them
    with db.write() as session:
        row = _find(session, job_id, lock=True)
        if row.state in UNFINISHED:
            raise Conflict("job_under_way", f"{job_id} is {row.state}. Cancel it first.", job=job_id)
        session.delete(row)
    files.delete_folder(job_folder(row.id))
    if row.state != State.SUCCEEDED:  # it may have stored a model that it never came to register
        for model in model_ids_of(row.id):
            files.delete_folder(model_folder(model))
    if row.upload:
        files.delete(row.upload)


def latest_row(session: Session, kind: str, exclusive_to: str) -> JobRow | None:
    """Return the row of `latest_job`, for a caller that has a transaction."""
    query = select(JobRow).where(JobRow.kind == kind, JobRow.subject == exclusive_to)
    return session.scalar(query.order_by(JobRow.id.desc()).limit(1))


def show_job(session: Session, row: JobRow) -> Job:
    """Return a row as the API shows it, with its epochs."""
    is_hopeless = row.error and row.error["code"] in _HOPELESS
    retryable = not (is_hopeless or _reason_to_refuse_retry(session, row))
    return Job(**dict(_summary(row)), epochs=row.epochs, retryable=retryable)


def _reason_to_refuse_retry(session: Session, row: JobRow) -> str | None:
    if row.state not in (State.FAILED, State.CANCELLED):
        return f"Only a failed or cancelled job can be retried; this is {row.state}."
    if row.error and row.error["code"] in BAD_UPLOAD:
        return "Its upload was refused, and is not kept. Mend it, and send it again."
    latest = latest_row(session, row.kind, row.subject) if row.subject else None
    if latest and latest is not row:
        return f"{JOB_IDS.show(latest.id)} has taken this job's place. See that one."
    return None


def _find(session: Session, job_id: str, *, lock: bool = False) -> JobRow:
    row = session.get(JobRow, JOB_IDS.parse(job_id), with_for_update=lock)
    if row is None:
        raise JOB_IDS.not_found(job_id)
    return row


def _summary(row: JobRow) -> JobSummary:
    return JobSummary.from_row(row, id=JOB_IDS.show(row.id), progress=Progress.from_row(row))
