"""The tables of jobs and of their logs."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table, now
from skulens.core.ids import Ids

JOB_IDS = Ids("job", "job")
AUTOMATIC = "the catalogue, by itself"  # what automatic refits are exclusive to, so that several `serve`s queue one


class Leased:
    """The columns of a row that one attempt at a time claims: a job or a scan."""

    state: Mapped[str] = mapped_column(index=True)
    attempts: Mapped[int] = mapped_column(default=0)
    claim: Mapped[str | None]  # a token of the running attempt: only its holder may write to the row
    lease_ends_at: Mapped[datetime | None]  # nobody may claim the row until then


class JobRow(Leased, Table):
    """A job: what was asked for, how far it has got, and which attempt holds it."""

    __tablename__ = "jobs"
    __table_args__ = (Index("ix_jobs_kind_subject", "kind", "subject"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    queue: Mapped[str] = mapped_column(server_default="cpu")
    subject: Mapped[str | None]  # what it is exclusive to: see `JobRequest.exclusive_to`. This is no `Subject`
    owner: Mapped[int | None]  # the key that may see it without being an admin's
    idempotency_key: Mapped[str | None] = mapped_column(unique=True, index=True)
    parameters: Mapped[dict[str, Any]]
    # These three are fixed at submission. What they name cannot be deleted until the job ends.
    datasets: Mapped[dict[str, str]] = mapped_column(server_default="{}")  # each one's file, by its name
    models: Mapped[list[str]] = mapped_column(server_default="[]")
    upload: Mapped[str | None]  # a file that is the job's own

    fraction: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str] = mapped_column(default="Waiting for the worker")
    seconds_left: Mapped[int | None]
    epochs: Mapped[list[dict[str, Any]]] = mapped_column(JSON, server_default="[]", deferred=True)
    saved: Mapped[dict[str, str]] = mapped_column(server_default="{}", deferred=True)  # files to resume from, by path
    result: Mapped[dict[str, Any] | None]
    outputs: Mapped[list[str]] = mapped_column(server_default="[]")
    error: Mapped[dict[str, str] | None]

    cancel_requested: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class LogRow(Table):
    """One line of a job's log."""

    __tablename__ = "job_log"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey(JobRow.id, ondelete="CASCADE"), index=True)
    at: Mapped[datetime] = mapped_column(default=now)
    line: Mapped[str]
