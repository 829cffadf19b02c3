"""The event that tells webhooks that a job has ended."""

from sqlalchemy.orm import Session

from skulens.jobs.tables import AUTOMATIC, JOB_IDS, JobRow
from skulens.webhooks.events import EndedJob
from skulens.webhooks.outbox import emit, short_cause


def announce_end(session: Session, job: JobRow) -> None:
    """Queue the event of a job that ends in this transaction.

    An automatic refit has none: nobody waits for it, and the next one deletes its job.
    """

    def describe() -> EndedJob:
        return EndedJob.from_row(job, id=JOB_IDS.show(job.id), error=short_cause(job.error))

    if job.subject != AUTOMATIC:
        emit(session, f"job.{job.state}", describe)
