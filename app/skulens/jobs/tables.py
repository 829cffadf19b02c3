from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from skulens.database import NEVER_REUSE_IDS, Table, now


class JobRow(Table):
    __tablename__ = "jobs"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    subject: Mapped[str | None]  # what it works on, where two such jobs at once would be pointless
    parameters: Mapped[dict[str, Any]]
    state: Mapped[str] = mapped_column(index=True)
    fraction: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str] = mapped_column(default="Waiting for the worker")
    result: Mapped[dict[str, Any] | None]
    error: Mapped[dict[str, str] | None]
    cancel_requested: Mapped[bool] = mapped_column(default=False)
    attempts: Mapped[int] = mapped_column(default=0)
    claim: Mapped[str | None]  # a token of the running attempt: only its holder may write to the row
    lease_ends_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
