"""Queueing a job. Submissions take turns with each other, and with the deletion of what jobs use."""

import uuid
from typing import IO, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import Database, count_rows
from skulens.core.problems import Conflict, Problem
from skulens.jobs.kinds import JobKind, JobRequest
from skulens.jobs.schemas import UNFINISHED, Job, State
from skulens.jobs.service import latest_row, show_job
from skulens.jobs.tables import JOB_IDS, JobRow
from skulens.receipts.service import Receipt, Replay, hash_request, key_reused
from skulens.storage import FileStore
from skulens.web.callers import Caller, Role


class Order(NamedTuple):
    """A request for a job, with who made it. The service's own orders have no caller."""

    kind: JobKind
    request: JobRequest
    caller: Caller | None = None
    idempotency_key: str | None = None

    @property
    def owner(self) -> int | None:
        """The key that may see the job without being an admin's."""
        return self.caller.key if self.caller and self.kind.role != Role.ADMIN else None

    @property
    def receipt(self) -> Receipt:
        """What answers a retry once the job has been deleted. Until then, the job itself does."""
        owner, request_hash = (
            self.caller.key if self.caller else 0,
            hash_request(self.kind.name, self.request.parameters()),
        )
        return Receipt(owner=owner, scope="jobs", key=self.idempotency_key, request_hash=request_hash, status=202)


def submit(db: Database, order: Order) -> Job:
    """Queue a job and return it. For a repeated order, return the job that it made the first time."""
    with db.write(exclusive=True) as session:
        return show_job(session, _find_existing(session, order) or _add(session, order, None))


def submit_with_file(db: Database, files: FileStore, order: Order, file: IO[bytes]) -> Job:
    """Queue a job as `submit` does, and store `file` as its upload."""
    with db.read() as session:  # before gigabytes are stored in vain
        if row := _find_existing(session, order):
            return show_job(session, row)
        order.request.admit(session)
    upload = f"uploads/{uuid.uuid4().hex}"
    files.put(upload, file)
    try:
        with db.write(exclusive=True) as session:
            row = _find_existing(session, order) or _add(session, order, upload)
            job = show_job(session, row)
    except (Problem, Replay):
        files.delete(upload)
        raise
    if row.upload != upload:
        files.delete(upload)
    return job


def refuse_if_used(session: Session, *, dataset: str | None = None, model: str | None = None) -> None:
    """Raise `Conflict` if an unfinished job uses the dataset or the model."""
    unfinished = select(JobRow.id, JobRow.datasets, JobRow.models).where(JobRow.state.in_(UNFINISHED))
    for number, datasets, models in session.execute(unfinished):
        if dataset in datasets or model in models:
            detail = f"{JOB_IDS.show(number)} uses {dataset or model}. Wait for it to end, or cancel it."
            raise Conflict("dataset_in_use" if dataset else "model_in_use", detail)


def _find_existing(session: Session, order: Order) -> JobRow | None:
    """Return the job that an order repeats, or None. Raise a problem if the order clashes with another job."""
    key, kind = order.idempotency_key, order.kind.name
    parameters, exclusive_to = order.request.parameters(), order.request.exclusive_to()
    row = session.scalar(select(JobRow).where(JobRow.idempotency_key == key)) if key else None
    if row:
        if (row.kind, row.parameters, row.owner) != (kind, parameters, order.owner):
            raise key_reused(JOB_IDS.show(row.id))
        return row
    order.receipt.replay(session)
    row = latest_row(session, kind, exclusive_to) if exclusive_to else None
    if row is None or row.state not in UNFINISHED:
        return None
    if key or row.cancel_requested or row.parameters != parameters:  # a new key asks for a job of its own
        remedy = "It is being cancelled; try again shortly" if row.cancel_requested else "Wait for it, or cancel it"
        detail = f"{JOB_IDS.show(row.id)} ({row.kind}) is at work on {row.subject}. {remedy}."
        raise Conflict("job_under_way", detail, job=JOB_IDS.show(row.id))
    return row


def _add(session: Session, order: Order, upload: str | None) -> JobRow:
    """Add an order's row, if its request is admitted and its queue has room."""
    datasets = order.request.admit(session) or {}
    queue = order.kind.queue(order.request) if callable(order.kind.queue) else order.kind.queue
    waiting = select(JobRow.id).where(JobRow.state == State.QUEUED, JobRow.queue == queue)
    if count_rows(session, waiting) >= limits.QUEUED_JOBS:
        raise Conflict("too_many_jobs", f"{limits.QUEUED_JOBS:,} jobs are waiting already. Wait, or cancel some.")
    row = JobRow(
        kind=order.kind.name,
        queue=queue,
        subject=order.request.exclusive_to(),
        owner=order.owner,
        idempotency_key=order.idempotency_key,
        parameters=order.request.parameters(),
        datasets=datasets,
        models=list(order.request.models()),
        upload=upload,
        state=State.QUEUED,
    )
    session.add(row)
    session.flush()
    order.receipt.keep(session, show_job(session, row))
    return row
